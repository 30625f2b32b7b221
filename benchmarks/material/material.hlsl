// Both stages are built with all of the material's macros, though BONES and INSTANCED change only the vertex shader.
#include "lighting.hlsli"

struct Varyings {
    float4 clip : SV_Position;
    float3 position : POSITION;
    float3 normal : NORMAL;
    float4 tangent : TANGENT;
    float2 uv : TEXCOORD;
};

#if __SHADER_TARGET_STAGE == __SHADER_STAGE_VERTEX

StructuredBuffer<float4x4> transforms : register(t3);
StructuredBuffer<float2> influences : register(t4);

Varyings main(float3 position : POSITION, float3 normal : NORMAL, float4 tangent : TANGENT, float2 uv : TEXCOORD,
              uint vertex : SV_VertexID, uint instance : SV_InstanceID) {
#if INSTANCED
    float4x4 world = transforms[instance];
#else
    float4x4 world = model;
#endif
#if BONES
    float4x4 skin = 0;
    for (uint bone = 0; bone < BONES; bone++) {
        float2 influence = influences[vertex * BONES + bone];
        skin += transforms[uint(influence.x)] * influence.y;
    }
    world = mul(world, skin);
#endif
    Varyings result;
    result.position = mul(world, float4(position, 1)).xyz;
    result.clip = mul(viewProjection, float4(result.position, 1));
    result.normal = mul((float3x3)world, normal);
    result.tangent = float4(mul((float3x3)world, tangent.xyz), tangent.w);
    result.uv = uv;
    return result;
}

#else

Texture2D albedoMap : register(t3);
Texture2D<float2> normalMap : register(t4);
Texture2D<float3> finishMap : register(t5);

float4 main(Varyings input) : SV_Target {
    float4 albedo = albedoMap.Sample(smooth, input.uv) * tint;
    clip(albedo.a - alphaCutoff);
    float3 finish = finishMap.Sample(smooth, input.uv);

    Surface surface;
    surface.position = input.position;
    surface.normal = normalize(input.normal);
#if NORMAL_MAP
    float2 slope = normalMap.Sample(smooth, input.uv) * 2 - 1;
    float3 bitangent = cross(surface.normal, input.tangent.xyz) * input.tangent.w;
    float3x3 frame = float3x3(input.tangent.xyz, bitangent, surface.normal);
    surface.normal = normalize(mul(float3(slope, sqrt(saturate(1 - dot(slope, slope)))), frame));
#endif
    surface.view = normalize(eye - input.position);
    surface.diffuse = albedo.rgb * (1 - finish.b);
    surface.specular = lerp(0.04, albedo.rgb, finish.b);
    surface.roughness = max(finish.g, 0.05);

    float3 color = ambient(surface) * finish.r;
    for (uint index = 0; index < LIGHTS; index++)
        color += direct(surface, index);
#if FOG
    color = lerp(fogColor, color, exp2(-fogDensity * distance(eye, input.position)));
#endif
    return float4(color * exposure, albedo.a);
}

#endif
