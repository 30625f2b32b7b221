"""The `hlsl-textures` pass.

    ImageDrefGather(shadow, s, uv, z)    ->    shadow.GatherCmp(s, uv, z)
    RWTexture2D<float4>, of one channel  ->    RWTexture2D<float>

spirv-cross refuses some ways to sample. It takes others for their neighbours: a comparison at any level for one at
level zero, and the unclamped level of detail for the clamped one. It also leaves out a UAV's sample index.
"""

import functools
from typing import Final

from shaderpipe.errors import InputError
from shaderpipe.hooks import Job
from shaderpipe.interface.decoding import peel_arrays
from shaderpipe.interface.linking import interface_of
from shaderpipe.interface.model import Binding
from shaderpipe.ir import Inst, Module, Op, constant_bits, located
from shaderpipe.ir.emitter import Emitter
from shaderpipe.ir.rewriting import rewrite
from shaderpipe.ir.spv import Dim, ImageFormat
from shaderpipe.ir.types import is_signed, length_of, width_of
from shaderpipe_cross.addresses import is_nonuniform
from shaderpipe_cross.hlsl.own_text import Arguments, OwnText, own_text
from shaderpipe_cross.images import extras_of, is_level_zero
from shaderpipe_cross.unused import drop_unused
from shaderpipe_cross.variables import instructions, path_of, remove_variables
from shaderpipe_cross.views import merge_images, with_stated_format

COMPARISONS: Final = (Op.ImageSampleDrefImplicitLod, Op.ImageSampleDrefExplicitLod, Op.ImageDrefGather)
_SAMPLES: Final = (Op.ImageSampleImplicitLod, Op.ImageSampleExplicitLod)
# spirv-cross spells a UAV's element by its format. These stand for 1 to 4 channels.
_FORMATS: Final = {
    "float": (ImageFormat.R32f, ImageFormat.Rg32f, ImageFormat.R11fG11fB10f, ImageFormat.Rgba32f),
    "unorm": (ImageFormat.R8, ImageFormat.Rg8, ImageFormat.Rgba8, ImageFormat.Rgba8),
    "snorm": (ImageFormat.R8Snorm, ImageFormat.Rg8Snorm, ImageFormat.Rgba8Snorm, ImageFormat.Rgba8Snorm),
    "int": (ImageFormat.R32i, ImageFormat.Rg32i, ImageFormat.Rgba32i, ImageFormat.Rgba32i),
    "uint": (ImageFormat.R32ui, ImageFormat.Rg32ui, ImageFormat.Rgba32ui, ImageFormat.Rgba32ui),
}


def run(job: Job, _: None) -> None:
    module, interface, own = job.module, interface_of(job.module), own_text(job)
    bindings = [binding for binding in interface.bindings if binding.variables] if interface else []
    for binding in bindings:
        if binding.resource.kind in ("texture", "typed-buffer"):
            merge_images(module, binding, functools.partial(_as_declared, module, binding))
    rewrite(module, lambda code, inst: _rule(own, code, inst))
    drop_unused(module)
    printed = {_variable_of(inst.ref(1)) for inst in instructions(module) if inst.op == Op.SampledImage}
    for binding in bindings:
        variable = binding.variables[0]
        # spirv-cross knows a comparison sampler only by the comparisons that it prints itself.
        if variable in own.named and variable not in printed and _compares(own, binding):
            slot, lengths = binding.slots["hlsl"], peel_arrays(variable.result_type.ref(1))[1]
            space = f", space{slot['space']}" * (job.config.options("hlsl").shader_model != "5.0")
            arrays = "".join(f"[{length or ''}]" for length in lengths)
            own.before.append(f"SamplerComparisonState {variable.name}{arrays} : register({slot['register']}{space});")
            del own.named[variable]
            remove_variables(module, {variable})
            binding.variables = []


def _compares(own: OwnText, binding: Binding) -> bool:
    return binding.resource.comparison or binding.variables[0] in own.comparing


def _as_declared(module: Module, binding: Binding, images: list[Inst]) -> Inst:
    image = with_stated_format(images)
    is_unknown = image.op == Op.TypeImage and image.literal(5) == 2 and image.literal(6) == ImageFormat.Unknown
    if not is_unknown or module.source_bound or width_of(image.ref(0)) != 32:
        return image
    kind = "int" if is_signed(image.ref(0)) else "uint"
    if image.ref(0).op == Op.TypeFloat:
        kind = binding.resource.normalized or "float"
    channels = binding.resource.components * (2 if binding.resource.scalar.endswith("64") else 1)
    return module.intern(Op.TypeImage, None, [*image.operands[:6], _FORMATS[kind][min(channels or 4, 4) - 1]])


def _variable_of(handle: Inst) -> Inst | None:
    variable = path_of(handle.ref(0))[0] if handle.op == Op.Load else None
    return variable if variable is not None and variable.op == Op.Variable else None


def _spelled(own: OwnText, arguments: Arguments, handle: Inst, user: Inst) -> str:
    variable = _variable_of(handle)
    if variable is None or handle.result_type.op == Op.TypeSampledImage:
        message = "HLSL cannot be written for this way to sample a combined sampler, or a function's parameter"
        raise located(user.location, InputError(message, hint="Use a texture and a sampler, by their own names."))
    return arguments.element(own.name_of(variable), path_of(handle.ref(0))[1], is_nonuniform(handle))


def _rule(own: OwnText, code: Emitter, inst: Inst) -> Inst | None:
    if inst.op in (Op.ImageRead, Op.ImageWrite) and "Sample" in extras_of(inst):
        return None if inst.ref(0).result_type.literal(1) == Dim.SubpassData else _one_sample(own, code, inst)
    if inst.op not in (*COMPARISONS, *_SAMPLES, Op.ImageGather, Op.ImageQueryLod):
        return None
    extras, is_integer = (
        extras_of(inst),
        inst.result_type.op == Op.TypeVector and inst.result_type.ref(0) is not code.float,
    )
    is_plain = inst.op in (*_SAMPLES, Op.ImageGather) or (
        inst.op == Op.ImageSampleDrefImplicitLod and "Bias" not in extras
    )
    if (is_plain or (inst.op in COMPARISONS and is_level_zero(inst))) and "MinLod" not in extras and not is_integer:
        return None
    sampled, arguments = inst.ref(0), Arguments()
    pair = [sampled.ref(0), sampled.ref(1)] if sampled.op == Op.SampledImage else [sampled] * 2
    texture, sampler = (_spelled(own, arguments, handle, inst) for handle in pair)
    words = [sampler, arguments.add(inst.ref(1))]
    if inst.op == Op.ImageQueryLod:
        levels = [f"{texture}.CalculateLevelOfDetail{kind}({', '.join(words)})" for kind in ("", "Unclamped")]
        return own.in_place(code, "Levels", inst.result_type, f"float2({', '.join(levels)})", arguments.values)
    name = "Gather" if inst.op == Op.ImageDrefGather else "Sample"
    if inst.op == Op.ImageGather:
        name = "Gather" + ("Red", "Green", "Blue", "Alpha")[(constant_bits(inst.ref(2)) or 0) & 3]
    if inst.op in COMPARISONS:
        own.comparing.add(_variable_of(pair[1]))
        name, words = f"{name}Cmp", [*words, arguments.add(inst.ref(2))]
    if inst.op in COMPARISONS and is_level_zero(inst):
        name, extras = f"{name}LevelZero", {key: extras[key] for key in extras if key != "Lod"}
    for extra, suffix in (("Bias", "Bias"), ("Lod", "Level"), ("Grad", "Grad")):
        name += suffix * (extra in extras)
        words += [arguments.add(value) for value in extras.get(extra, ())]
    words += [arguments.constant(offset) for offset in extras.get("ConstOffset") or extras.get("Offset", [])]
    if "MinLod" in extras:
        has_offset = "ConstOffset" in extras or pair[0].result_type.literal(1) == Dim.Cube
        words += [*["0"] * (not has_offset), arguments.add(extras["MinLod"][0])]
    return own.in_place(code, name, inst.result_type, f"{texture}.{name}({', '.join(words)})", arguments.values)


def _one_sample(own: OwnText, code: Emitter, inst: Inst) -> Inst:
    arguments, format = Arguments(), inst.ref(0).result_type.literal(6)
    texture = _spelled(own, arguments, inst.ref(0), inst)
    texel = f"{texture}.sample[{arguments.add(extras_of(inst)['Sample'][0])}][{arguments.add(inst.ref(1))}]"
    channels = max([at + 1 for row in _FORMATS.values() for at in range(4) if row[at] == format], default=4)
    if inst.op == Op.ImageWrite:
        value = f"{arguments.add(inst.ref(2))}.{'xyzw'[:channels]}"
        return own.effect(code, "Store", None, [f"{texel} = {value}"], arguments.values)
    letters = "xyzw"[:channels].ljust(4, "x")[: length_of(inst.result_type)]
    return own.in_place(code, "Load", inst.result_type, f"{texel}.{letters}", arguments.values)
