// A checkerboard. Registers and spaces are those that SDL_gpu.h asks for.
RWTexture2D<float4> canvas : register(u0, space1);
cbuffer Colors : register(b0, space2) { float4 colors[2]; }

[numthreads(4, 4, 1)]
void main(uint2 texel : SV_DispatchThreadID)
{
    canvas[texel] = colors[(texel.x + texel.y) & 1];
}
