//> place vs_6_0
//> shade ps_6_0
cbuffer Scene : register(b0) {
    float3x3 turn;
    float3 light;
};
Texture2D<float4> picture : register(t0);
SamplerState bilinear : register(s0);

struct Corner {
    float4 position : SV_Position;
    float3 normal : NORMAL;
    float2 uv : TEXCOORD;
};

Corner place(float3 position : POSITION, float3 normal : NORMAL, float2 uv : TEXCOORD) {
    float3 turned = mul(turn, position);
    Corner corner = { float4(turned.xy * 3, 2.5, 5.5 - turned.z), mul(turn, normal), uv };
    return corner;
}

float4 shade(Corner corner) : SV_Target {
    float lit = 0.3 + 0.7 * saturate(dot(normalize(corner.normal), light));
    return float4(picture.Sample(bilinear, corner.uv).rgb * lit, 1);
}
