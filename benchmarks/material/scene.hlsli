// What the engine gives every shader.
#ifndef SCENE_HLSLI
#define SCENE_HLSLI

struct Light {
    float3 position;
    float range;
    float3 color;
    float cone;
    float3 direction;
    float bias;
    float4x4 toShadow;
};

cbuffer Frame : register(b0) {
    float4x4 viewProjection;
    float3 eye;
    float exposure;
    float3 fogColor;
    float fogDensity;
    float2 shadowTexel;
    float skyLevels;
};

cbuffer Object : register(b1) {
    float4x4 model;
    float4 tint;
    float alphaCutoff;
};

StructuredBuffer<Light> lights : register(t0);
Texture2DArray<float> shadows : register(t1);
TextureCube<float3> sky : register(t2);
SamplerState smooth : register(s0);
SamplerComparisonState nearer : register(s1);

#endif
