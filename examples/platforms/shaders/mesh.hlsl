cbuffer Scene : register(b0) {
    float4x4 view_projection;
    float3 light;
    float fog_density;
};
Texture2D<float4> albedo : register(t0);
SamplerState bilinear : register(s0);

struct Corner {
    float4 position : SV_Position;
    float3 normal : NORMAL;
    float2 uv : TEXCOORD;
#ifdef FOG
    float fog : FOG_AMOUNT;
#endif
};

Corner VSMain(float3 position : POSITION, float3 normal : NORMAL, float2 uv : TEXCOORD) {
    Corner corner;
    corner.position = mul(view_projection, float4(position, 1));
    corner.normal = normal;
    corner.uv = uv;
#ifdef FOG
    corner.fog = saturate(corner.position.w * fog_density);
#endif
    return corner;
}

float4 PSMain(Corner corner) : SV_Target {
#ifdef CHEAP_LIGHT
    float3 normal = corner.normal;
#else
    float3 normal = normalize(corner.normal);
#endif
    float3 color = albedo.Sample(bilinear, corner.uv).rgb * saturate(dot(normal, light));
#ifdef FOG
    color = lerp(color, 0.5, corner.fog);
#endif
    return float4(color, 1);
}
