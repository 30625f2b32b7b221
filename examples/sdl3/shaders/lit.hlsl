Texture2D albedo : register(t0, space2);
SamplerState albedo_filter : register(s0, space2);
cbuffer Light : register(b0, space3) { float3 to_light; float ambient; }

float4 main(float3 normal : TEXCOORD0, float2 uv : TEXCOORD1) : SV_Target
{
    float light = ambient + (1 - ambient) * saturate(dot(normalize(normal), to_light));
    return float4(albedo.Sample(albedo_filter, uv).rgb * light, 1);
}
