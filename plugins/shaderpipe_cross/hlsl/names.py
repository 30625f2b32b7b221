"""The `hlsl-names` pass.

    Buffer<float> lerp;    ->    Buffer<float> lerp_;

Our own text names resources and members, so they must have names that spirv-cross and HLSL both leave alone.
"""

from typing import Final

from shaderpipe.hooks import Job
from shaderpipe.interface.linking import interface_of
from shaderpipe_cross.glsl import reserved
from shaderpipe_cross.names import rename, reserving
from shaderpipe_cross.unnamed import prepare_names

_WORDS: Final = """
asm_fragment auto catch cbuffer char column_major compile compile_fragment const_cast delete dynamic_cast explicit
export friend fxgroup globallycoherent groupshared indices line lineadj linear matrix mutable new nointerpolation NULL
operator packoffset pass payload pixelfragment point primitives private protected register reinterpret_cast signed snorm
stateblock stateblock_state static_cast string tbuffer technique technique10 technique11 throw triangle triangleadj try
typename unorm vector vertexfragment vertices virtual center sampler_state RayDesc RayQuery
asdouble asfloat asfloat16 asint asint16 asuint asuint16 atan2 countbits ddx ddx_coarse ddx_fine ddy ddy_coarse ddy_fine
f16tof32 f32tof16 firstbithigh firstbitlow fmod frac lerp mad mul reversebits rsqrt saturate select and or
NonUniformResourceIndex IsHelperLane GetAttributeAtVertex stage_input stage_output vert_main frag_main comp_main
"""
_FAMILIES: Final = r"""
(?:bool|dword|half|double|(?:min1[026])?(?:float|u?int)|(?:float|u?int)(?:16|32|64)_t)(?:[1-4](?:x[1-4])?)?
(?:RW|RasterizerOrdered|Feedback)?(?:Texture(?:[123]D|Cube)(?:MS)?(?:Array)?|Buffer)
(?:RW|RasterizerOrdered|Append|Consume)?(?:Structured|ByteAddress)Buffer
(?:Constant|Texture)Buffer  (?:Blend|DepthStencil|Rasterizer|Sampler|SamplerComparison)State  (?:In|Out)putPatch
(?:DepthStencil|RenderTarget)View  (?:Compile|Compute|Domain|Geometry|Hull|Pixel|Vertex)Shader
Wave(?:Active|Prefix|Read|Get|Is)\w+  QuadRead\w+  Interlocked[A-Z]\w+  \w+MemoryBarrier\w*  EvaluateAttribute\w+
(?:Resource|Sampler)DescriptorHeap  RaytracingAccelerationStructure  sp[A-Z]\w*
(?:Line|Point|Triangle)Stream
"""
_is_own: Final = reserving(_WORDS, _FAMILIES)


def run(job: Job, _: None) -> None:
    module, interface = job.module, interface_of(job.module)
    if interface is None or interface.entry is None:
        return
    prepare_names(job, interface)
    first = [variable for binding in interface.bindings for variable in binding.variables]
    for port in interface.inputs + interface.outputs:
        if port.variable is not None and port.varying.semantic and not module.source_bound:
            port.variable.name = port.variable.name or port.varying.semantic
    # spirv-cross renames GLSL's words in every language.
    rename(module, lambda name: _is_own(name) or reserved.is_reserved(name), first)
