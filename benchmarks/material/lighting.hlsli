#include "scene.hlsli"

static const float PI = 3.14159265;

struct Surface {
    float3 position, normal, view, diffuse, specular;
    float roughness;
};

float3 fresnel(float3 head_on, float cosine) {
    return head_on + (1 - head_on) * pow(saturate(1 - cosine), 5);
}

float distribution(float cosine, float alpha) {
    float spread = cosine * cosine * (alpha * alpha - 1) + 1;
    return alpha * alpha / (PI * spread * spread);
}

float visibility(float to_view, float to_light, float alpha) {
    return 0.5 / max(lerp(2 * to_light * to_view, to_light + to_view, alpha), 1e-4);
}

float shadow(Light light, uint layer, float3 position) {
#if SHADOW_TAPS
    float4 clip = mul(light.toShadow, float4(position, 1));
    float3 at = clip.xyz / clip.w * float3(0.5, -0.5, 1) + float3(0.5, 0.5, -light.bias);
    float lit = 0;
    for (int tap = 0; tap < SHADOW_TAPS; tap++) {
        float2 offset;
        sincos(tap * 2.39996, offset.x, offset.y);
        offset *= sqrt(tap + 0.5) * shadowTexel;
        lit += shadows.SampleCmpLevelZero(nearer, float3(at.xy + offset, layer), at.z);
    }
    return lit / SHADOW_TAPS;
#else
    return 1;
#endif
}

float3 direct(Surface surface, uint index) {
    Light light = lights[index];
    float3 way = light.position - surface.position;
    float3 to_light = normalize(way), halfway = normalize(to_light + surface.view);
    float falloff = saturate(1 - length(way) / light.range);
    falloff *= falloff * smoothstep(light.cone, 1, dot(-to_light, light.direction));
    float alpha = surface.roughness * surface.roughness, facing = saturate(dot(surface.normal, to_light));
    float3 specular = fresnel(surface.specular, dot(halfway, surface.view))
        * distribution(saturate(dot(surface.normal, halfway)), alpha)
        * visibility(saturate(dot(surface.normal, surface.view)), facing, alpha);
    return (surface.diffuse / PI + specular) * light.color * facing * falloff * shadow(light, index, surface.position);
}

float3 ambient(Surface surface) {
    float3 mirrored = sky.SampleLevel(smooth, reflect(-surface.view, surface.normal), surface.roughness * skyLevels);
    return sky.SampleLevel(smooth, surface.normal, skyLevels) * surface.diffuse
        + mirrored * fresnel(surface.specular, dot(surface.normal, surface.view));
}
