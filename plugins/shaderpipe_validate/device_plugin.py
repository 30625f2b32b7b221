"""Registers the executors and `shaderpipe doctor`."""

from shaderpipe.hooks import Command, Executor, Program, Section

_PACKAGE = "shaderpipe_validate"
GLSLANG = Program(
    "glslangValidator",
    "compiles Vulkan GLSL for validation",
    f"{_PACKAGE}.routes.glslang:locate",
    "Install it with `apt install glslang-tools` or `brew install glslang`, or with the Vulkan SDK.",
)
TINT = Program(
    "Tint",
    "compiles WGSL as Chrome does, for validation",
    f"{_PACKAGE}.webgpu.tint:locate",
    "Install Node.js, and run `npm install webgpu` in this folder or one above it; or set NODE_PATH.",
)


def shaderpipe_executors() -> list[Executor]:
    return [
        Executor("wgpu", "wgpu, which translates again through naga", f"{_PACKAGE}.executors.wgpu.device:WgpuDevice"),
        Executor("vulkan", "Vulkan, given the exact bytes", f"{_PACKAGE}.executors.vulkan.device:VulkanDevice"),
        Executor("gl", "OpenGL and ES, given GLSL", f"{_PACKAGE}.executors.gl.device:GlDevice"),
    ]


def shaderpipe_programs() -> list[Program]:
    return [GLSLANG, TINT]


def shaderpipe_sections() -> list[Section]:
    return [Section(GLSLANG.name, "where glslang is, and its time limit", "shaderpipe.external:ProgramOptions")]


def shaderpipe_commands() -> list[Command]:
    summary = "list the adapters, programs and libraries, and how to install what is missing"
    return [Command("doctor", summary, f"{_PACKAGE}.doctor:configure", f"{_PACKAGE}.doctor:run")]
