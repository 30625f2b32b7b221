"""Running SPIR-V from a test, on the vulkan executor, in the worker process.

    run_compute(spirv, {U: bytes(16), B: words(1, 2)})[U]          # bytes; B's range makes it a uniform buffer
    draw([vertex, pixel], size=(2, 2)).targets[0]                  # `full_screen()` serves as a vertex stage

A key is a binding in set 0, or (set, binding). A value is bytes, an array, or anything from `shaderpipe.device`.
"""

import functools
import struct

from shaderpipe.device import Buffer, Draw, Image, Sampler, Scene, Stage, Work, run
from support.tools import assemble

# The default bindings of t0, s0, b0 and u0.
T, S, B, U = 0, 128, 256, 384


def words(*values):
    """Floats as 32-bit floats, and integers as 32-bit integers."""
    return b"".join(struct.pack("<f", v) if isinstance(v, float) else struct.pack("<I", v % 2**32) for v in values)


def as_uints(data):
    return list(memoryview(data).cast("I"))


def as_floats(data):
    return list(memoryview(data).cast("f"))


def _slot(key):
    return key if isinstance(key, tuple) else (0, key)


def _resource(binding, value):
    if isinstance(value, list):
        return [_resource(binding, item) for item in value]
    if isinstance(value, Buffer | Image | Sampler | Scene):
        return value
    return Buffer(bytes(memoryview(value)), "uniform" if B <= binding < U else "storage")


def _contents(resource):
    if isinstance(resource, list):
        return [_contents(item) for item in resource]
    return resource.data if isinstance(resource, Buffer) else resource.levels[0]


def run_stages(stages, resources=None, groups=1, *, executor="vulkan", **fields):
    """The `Outcome` of any work. `fields` are those of `Work`."""
    bound = {_slot(key): _resource(_slot(key)[1], value) for key, value in (resources or {}).items()}
    stages = tuple(stage if isinstance(stage, Stage) else Stage(stage) for stage in stages)
    groups = (groups, 1, 1) if isinstance(groups, int) else groups
    return run(Work(stages, bound, groups, **fields), executor, time_limit=120)


def run_compute(spirv, resources, groups=1, **options):
    """The bytes of each writable resource after a dispatch, under the keys that were given."""
    written = run_stages([spirv], resources, groups, **options).resources
    return {key: _contents(written[_slot(key)]) for key in resources if _slot(key) in written}


def draw(stages, resources=None, groups=1, *, executor="vulkan", push_constants=b"", **fields):
    """The `Outcome` of a draw. `fields` are those of `Draw`."""
    return run_stages(stages, resources, groups, executor=executor, push_constants=push_constants, draw=Draw(**fields))


@functools.cache
def full_screen():
    """A vertex shader whose three vertices cover the target at depth 0.5. It has no other output."""
    return assemble("""
        OpCapability Shader
        OpMemoryModel Logical GLSL450
        OpEntryPoint Vertex %main "main" %index %position
        OpDecorate %index BuiltIn VertexIndex
        OpDecorate %position BuiltIn Position
        %void = OpTypeVoid
        %signature = OpTypeFunction %void
        %bool = OpTypeBool
        %uint = OpTypeInt 32 0
        %float = OpTypeFloat 32
        %float4 = OpTypeVector %float 4
        %in = OpTypePointer Input %uint
        %out = OpTypePointer Output %float4
        %index = OpVariable %in Input
        %position = OpVariable %out Output
        %second = OpConstant %uint 1
        %third = OpConstant %uint 2
        %low = OpConstant %float -1
        %high = OpConstant %float 3
        %z = OpConstant %float 0.5
        %w = OpConstant %float 1
        %main = OpFunction %void None %signature
        %entry = OpLabel
        %i = OpLoad %uint %index
        %right = OpIEqual %bool %i %second
        %below = OpIEqual %bool %i %third
        %x = OpSelect %float %right %high %low
        %y = OpSelect %float %below %high %low
        %value = OpCompositeConstruct %float4 %x %y %z %w
        OpStore %position %value
        OpReturn
        OpFunctionEnd
    """)
