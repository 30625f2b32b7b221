/* Paints a texture in a compute pass, draws a lit pyramid with it, and saves the picture. It needs no window. */

#include <SDL3/SDL.h>
#include <stddef.h>
#include <stdlib.h>

enum { SIZE = 64, TEXELS = 4 };

typedef struct { float position[3], normal[3]; } Vertex;

/* Seen from above: the apex, and two corners of the base, for each face. */
static const Vertex PYRAMID[] = {
    {{0, 0, 1}, {1, 0, 1}},  {{1, -1, 0}, {1, 0, 1}},   {{1, 1, 0}, {1, 0, 1}},
    {{0, 0, 1}, {0, 1, 1}},  {{1, 1, 0}, {0, 1, 1}},    {{-1, 1, 0}, {0, 1, 1}},
    {{0, 0, 1}, {-1, 0, 1}}, {{-1, 1, 0}, {-1, 0, 1}},  {{-1, -1, 0}, {-1, 0, 1}},
    {{0, 0, 1}, {0, -1, 1}}, {{-1, -1, 0}, {0, -1, 1}}, {{1, -1, 0}, {0, -1, 1}},
};
static const float COLORS[2][4] = {{1, 0.4f, 0.2f, 1}, {0.2f, 0.8f, 1, 1}};
/* By columns: three quarters of the picture, and a little to the right. */
static const float TO_CLIP[4][4] = {{0.75f, 0, 0, 0}, {0, 0.75f, 0, 0}, {0, 0, -0.5f, 0}, {0.125f, 0, 0.75f, 1}};
static const struct { float to_light[3], ambient; } LIGHT = {{0.36f, 0.48f, 0.8f}, 0.2f};

static SDL_GPUDevice *device;

static void require(bool holds)
{
    if (!holds) {
        SDL_Log("%s", SDL_GetError());
        exit(EXIT_FAILURE);
    }
}

static void *checked(void *result)
{
    require(result != NULL);
    return result;
}

static void *load(const char *name, const char *suffix, size_t *size)
{
    char *path;
    require(SDL_asprintf(&path, "%s/%s%s", SHADERS, name, suffix) >= 0);
    void *data = checked(SDL_LoadFile(path, size));
    SDL_free(path);
    return data;
}

/* The reflection's `sdl3` object has SDL's own field names. An engine would use its JSON parser. */
static Uint32 count(const char *reflection, const char *quoted_key)
{
    const char *key = SDL_strstr(reflection, quoted_key);
    require(key || SDL_SetError("the reflection lacks %s", quoted_key));
    return (Uint32)SDL_atoi(SDL_strchr(key, ':') + 1);
}
#define COUNT(field) .field = count(reflection, "\"" #field "\"")

static SDL_GPUShader *create_shader(const char *name, SDL_GPUShaderStage stage)
{
    size_t size;
    Uint8 *code = load(name, ".spv", &size);
    char *reflection = load(name, ".json", NULL);
    SDL_GPUShader *shader = checked(SDL_CreateGPUShader(device, &(SDL_GPUShaderCreateInfo){
        .code = code, .code_size = size, .entrypoint = "main", .format = SDL_GPU_SHADERFORMAT_SPIRV, .stage = stage,
        COUNT(num_samplers), COUNT(num_storage_textures), COUNT(num_storage_buffers), COUNT(num_uniform_buffers),
    }));
    SDL_free(code);
    SDL_free(reflection);
    return shader;
}

static SDL_GPUComputePipeline *create_painter(void)
{
    size_t size;
    Uint8 *code = load("paint", ".spv", &size);
    char *reflection = load("paint", ".json", NULL);
    SDL_GPUComputePipeline *pipeline = checked(SDL_CreateGPUComputePipeline(device, &(SDL_GPUComputePipelineCreateInfo){
        .code = code, .code_size = size, .entrypoint = "main", .format = SDL_GPU_SHADERFORMAT_SPIRV,
        COUNT(num_samplers), COUNT(num_readonly_storage_textures), COUNT(num_readonly_storage_buffers),
        COUNT(num_readwrite_storage_textures), COUNT(num_readwrite_storage_buffers), COUNT(num_uniform_buffers),
        COUNT(threadcount_x), COUNT(threadcount_y), COUNT(threadcount_z),
    }));
    SDL_free(code);
    SDL_free(reflection);
    return pipeline;
}

static SDL_GPUGraphicsPipeline *create_drawer(void)
{
    SDL_GPUShader *vertex = create_shader("mesh", SDL_GPU_SHADERSTAGE_VERTEX);
    SDL_GPUShader *fragment = create_shader("lit", SDL_GPU_SHADERSTAGE_FRAGMENT);
    const SDL_GPUVertexAttribute attributes[] = {
        {.location = 0, .format = SDL_GPU_VERTEXELEMENTFORMAT_FLOAT3, .offset = offsetof(Vertex, position)},
        {.location = 1, .format = SDL_GPU_VERTEXELEMENTFORMAT_FLOAT3, .offset = offsetof(Vertex, normal)},
    };
    SDL_GPUGraphicsPipeline *pipeline = checked(SDL_CreateGPUGraphicsPipeline(device, &(SDL_GPUGraphicsPipelineCreateInfo){
        .vertex_shader = vertex,
        .fragment_shader = fragment,
        .vertex_input_state = {&(SDL_GPUVertexBufferDescription){.pitch = sizeof(Vertex)}, 1, attributes, 2},
        .target_info = {
            .color_target_descriptions = &(SDL_GPUColorTargetDescription){.format = SDL_GPU_TEXTUREFORMAT_R8G8B8A8_UNORM},
            .num_color_targets = 1,
        },
    }));
    SDL_ReleaseGPUShader(device, vertex);
    SDL_ReleaseGPUShader(device, fragment);
    return pipeline;
}

static SDL_GPUTexture *create_texture(Uint32 size, SDL_GPUTextureUsageFlags usage)
{
    return checked(SDL_CreateGPUTexture(device, &(SDL_GPUTextureCreateInfo){
        .format = SDL_GPU_TEXTUREFORMAT_R8G8B8A8_UNORM, .usage = usage,
        .width = size, .height = size, .layer_count_or_depth = 1, .num_levels = 1,
    }));
}

static SDL_GPUTransferBuffer *create_transfer(SDL_GPUTransferBufferUsage usage, Uint32 size)
{
    return checked(SDL_CreateGPUTransferBuffer(device, &(SDL_GPUTransferBufferCreateInfo){.usage = usage, .size = size}));
}

static SDL_GPUBuffer *upload_mesh(SDL_GPUCommandBuffer *commands)
{
    SDL_GPUBufferCreateInfo info = {.usage = SDL_GPU_BUFFERUSAGE_VERTEX, .size = sizeof PYRAMID};
    SDL_GPUBuffer *mesh = checked(SDL_CreateGPUBuffer(device, &info));
    SDL_GPUTransferBuffer *upload = create_transfer(SDL_GPU_TRANSFERBUFFERUSAGE_UPLOAD, sizeof PYRAMID);
    SDL_memcpy(checked(SDL_MapGPUTransferBuffer(device, upload, false)), PYRAMID, sizeof PYRAMID);
    SDL_UnmapGPUTransferBuffer(device, upload);
    SDL_GPUCopyPass *pass = SDL_BeginGPUCopyPass(commands);
    SDL_UploadToGPUBuffer(
        pass, &(SDL_GPUTransferBufferLocation){upload, 0}, &(SDL_GPUBufferRegion){mesh, 0, sizeof PYRAMID}, false);
    SDL_EndGPUCopyPass(pass);
    SDL_ReleaseGPUTransferBuffer(device, upload);
    return mesh;
}

static void paint(SDL_GPUCommandBuffer *commands, SDL_GPUTexture *albedo)
{
    SDL_GPUComputePipeline *pipeline = create_painter();
    SDL_GPUStorageTextureReadWriteBinding canvas = {.texture = albedo};
    SDL_GPUComputePass *pass = SDL_BeginGPUComputePass(commands, &canvas, 1, NULL, 0);
    SDL_BindGPUComputePipeline(pass, pipeline);
    SDL_PushGPUComputeUniformData(commands, 0, COLORS, sizeof COLORS);
    SDL_DispatchGPUCompute(pass, 1, 1, 1);
    SDL_EndGPUComputePass(pass);
    SDL_ReleaseGPUComputePipeline(device, pipeline);
}

static void draw(SDL_GPUCommandBuffer *commands, SDL_GPUTexture *albedo, SDL_GPUTexture *picture)
{
    SDL_GPUGraphicsPipeline *pipeline = create_drawer();
    SDL_GPUSampler *nearest = checked(SDL_CreateGPUSampler(device, &(SDL_GPUSamplerCreateInfo){0}));
    SDL_GPUBuffer *mesh = upload_mesh(commands);
    SDL_GPUColorTargetInfo target = {.texture = picture, .load_op = SDL_GPU_LOADOP_CLEAR};
    SDL_GPURenderPass *pass = SDL_BeginGPURenderPass(commands, &target, 1, NULL);
    SDL_BindGPUGraphicsPipeline(pass, pipeline);
    SDL_BindGPUVertexBuffers(pass, 0, &(SDL_GPUBufferBinding){mesh, 0}, 1);
    SDL_BindGPUFragmentSamplers(pass, 0, &(SDL_GPUTextureSamplerBinding){albedo, nearest}, 1);
    SDL_PushGPUVertexUniformData(commands, 0, TO_CLIP, sizeof TO_CLIP);
    SDL_PushGPUFragmentUniformData(commands, 0, &LIGHT, sizeof LIGHT);
    SDL_DrawGPUPrimitives(pass, SDL_arraysize(PYRAMID), 1, 0, 0);
    SDL_EndGPURenderPass(pass);
    SDL_ReleaseGPUBuffer(device, mesh);
    SDL_ReleaseGPUSampler(device, nearest);
    SDL_ReleaseGPUGraphicsPipeline(device, pipeline);
}

static void submit_and_save(SDL_GPUCommandBuffer *commands, SDL_GPUTexture *picture, const char *path)
{
    SDL_GPUTransferBuffer *download = create_transfer(SDL_GPU_TRANSFERBUFFERUSAGE_DOWNLOAD, SIZE * SIZE * 4);
    SDL_GPUCopyPass *pass = SDL_BeginGPUCopyPass(commands);
    SDL_DownloadFromGPUTexture(pass, &(SDL_GPUTextureRegion){.texture = picture, .w = SIZE, .h = SIZE, .d = 1},
                               &(SDL_GPUTextureTransferInfo){.transfer_buffer = download});
    SDL_EndGPUCopyPass(pass);
    require(SDL_SubmitGPUCommandBuffer(commands) && SDL_WaitForGPUIdle(device));

    const Uint8 *pixels = checked(SDL_MapGPUTransferBuffer(device, download, false));
    SDL_IOStream *file = checked(SDL_IOFromFile(path, "wb"));
    require(SDL_IOprintf(file, "P6 %d %d 255\n", SIZE, SIZE) > 0);
    for (int at = 0; at < SIZE * SIZE; at++)
        require(SDL_WriteIO(file, pixels + 4 * at, 3) == 3);
    require(SDL_CloseIO(file));
    SDL_UnmapGPUTransferBuffer(device, download);
    SDL_ReleaseGPUTransferBuffer(device, download);
}

int main(int argc, char **argv)
{
    require(argc == 2 || SDL_SetError("usage: pyramid OUTPUT.ppm"));
    SDL_SetHint(SDL_HINT_VIDEO_DRIVER, "offscreen");
    require(SDL_Init(SDL_INIT_VIDEO));
    /* Debug mode turns on Vulkan's validation layer, if it is installed. */
    device = checked(SDL_CreateGPUDevice(SDL_GPU_SHADERFORMAT_SPIRV, true, NULL));

    SDL_GPUTexture *albedo = create_texture(TEXELS, SDL_GPU_TEXTUREUSAGE_COMPUTE_STORAGE_WRITE | SDL_GPU_TEXTUREUSAGE_SAMPLER);
    SDL_GPUTexture *picture = create_texture(SIZE, SDL_GPU_TEXTUREUSAGE_COLOR_TARGET);
    SDL_GPUCommandBuffer *commands = checked(SDL_AcquireGPUCommandBuffer(device));
    paint(commands, albedo);
    draw(commands, albedo, picture);
    submit_and_save(commands, picture, argv[1]);

    SDL_ReleaseGPUTexture(device, albedo);
    SDL_ReleaseGPUTexture(device, picture);
    SDL_DestroyGPUDevice(device);
    SDL_Quit();
    return EXIT_SUCCESS;
}
