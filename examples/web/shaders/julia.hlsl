//> paint cs_6_0
cbuffer Fractal : register(b0) {
    float2 seed;
    uint steps;
};
RWTexture2D<float4> picture : register(u0);

[numthreads(8, 8, 1)]
void paint(uint2 id : SV_DispatchThreadID) {
    float2 size;
    picture.GetDimensions(size.x, size.y);
    float2 z = ((id + 0.5) / size - 0.5) * 3;
    uint taken = 0;
    for (; taken < steps && dot(z, z) <= 256; taken++) {
        z = float2(z.x * z.x - z.y * z.y, 2 * z.x * z.y) + seed;
    }
    float glow = dot(z, z) > 256 ? sqrt(saturate((taken + 3 - log2(log2(dot(z, z)))) / steps)) : 0;
    picture[id] = float4(0.5 + 0.5 * cos(3.3 + glow * 5 + float3(0, 0.7, 1.2)), 1);
}
