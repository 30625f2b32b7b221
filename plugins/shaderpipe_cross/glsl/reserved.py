"""The words that no version of GLSL lets a shader declare: keywords, reserved words, types and built-in functions."""

from typing import Final

from shaderpipe_cross.names import reserving

_WORDS: Final = """
active asm atomic_uint attribute bool break buffer case cast centroid class coherent common const continue default
demote devicecoherent discard do double else enum extern external false filter fixed flat float for goto half highp if
in inline inout input int interface invariant layout long lowp main mediump namespace noinline nonprivate noperspective
out output packed partition patch pervertexEXT perprimitiveEXT precise precision public queuefamilycoherent readonly
resource restrict return row_major sample shadercallcoherent shared short sizeof smooth static struct subgroupcoherent
subroutine superp switch template this true typedef uint uniform union unsigned using varying void volatile while
workgroupcoherent writeonly defined VULKAN
abs acos acosh all any asin asinh atan atanh barrier bitCount bitfieldExtract bitfieldInsert bitfieldReverse ceil clamp
cos cosh cross degrees determinant distance dot equal exp exp2 faceforward findLSB findMSB floor fma fract frexp
ftransform greaterThan greaterThanEqual groupMemoryBarrier imulExtended inverse inversesqrt isinf isnan ldexp length
lessThan lessThanEqual log log2 matrixCompMult max min mix mod modf normalize not notEqual outerProduct pow radians
reflect refract round roundEven sign sin sinh smoothstep sqrt step tan tanh transpose trunc uaddCarry umulExtended
usubBorrow controlBarrier EmitVertex EmitStreamVertex EndPrimitive EndStreamPrimitive
"""
_FAMILIES: Final = r"""
(?:[bdfhiu]|[fiu](?:8|16|32|64))?vec[234]  (?:d|f16|f32|f64)?mat[234](?:x[234])?  (?:u?int|float)(?:8|16|32|64)_t
(?:[iu]|f16|[iu]64)?(?:sampler|image|texture|subpassInput)(?:[123]D|Cube|Buffer|External|Shadow|MS)\w*
[iu]?subpassInput  sampler
texture(?:Size|Query\w+|Samples|Proj\w*|Lod\w*|Offset|Grad\w*|Gather\w*|Clamp\w*)?  texelFetch(?:Offset)?
image(?:Size|Samples|Load|Store|Atomic\w+)  atomic(?:Add|Min|Max|And|Or|Xor|Exchange|CompSwap|Counter\w*|Load|Store)
shadow[12]D\w*  noise[1-4]  (?:dFd[xy]|fwidth)(?:Fine|Coarse)?  interpolateAt\w+  memoryBarrier\w*  subgroup[A-Z]\w*
(?:un)?pack(?:[A-Z][a-z]+[24]x)?(?:8|16|32|64)  \w+BitsTo[A-Z]\w+  (?:any|all)Invocations?(?:Equal)?
\w+[a-z](?:EXT|ARB|NV)  GL_\w*  _?webgl_\w*
"""
is_reserved: Final = reserving(_WORDS, _FAMILIES)
