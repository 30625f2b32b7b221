cbuffer Camera : register(b0, space1) { float4x4 to_clip; }

struct Varyings
{
    float3 normal : TEXCOORD0;
    float2 uv : TEXCOORD1;
    float4 position : SV_Position;
};

Varyings main(float3 position : TEXCOORD0, float3 normal : TEXCOORD1)
{
    Varyings result;
    result.normal = normal;
    result.uv = position.xy * float2(0.5, -0.5) + 0.5;
    result.position = mul(to_clip, float4(position, 1));
    return result;
}
