"""From Vulkan's terms, which the contract uses, to WebGPU's."""

import re
from typing import Any

from shaderpipe.device import RefusedError, Work
from shaderpipe.ir import Builder, Op
from shaderpipe.ir.spv import BuiltIn, Capability, Decoration, ExecutionMode
from shaderpipe.spirv.reader import read_spirv
from shaderpipe.spirv.writer import write_spirv
from shaderpipe_validate.executors.interface import Shader

_NUMBERS = {"sfloat": "float", "uint": "uint", "sint": "sint", "unorm": "unorm", "snorm": "snorm"}
_SIMPLE_KINDS = ("storage buffer", "uniform buffer", "sampler")


def _parts(format: str) -> tuple[str, str, str]:
    layout, _, number = format.partition("_")
    widths = set(re.findall(r"\d+", layout))
    if len(widths) != 1 or number not in _NUMBERS:
        raise RefusedError(f"wgpu has no format {format}")
    return re.sub(r"\d", "", layout), widths.pop(), _NUMBERS[number]


def texture_format(format: str) -> str:
    channels, bits, number = _parts(format)
    return f"{'depth' if channels == 'd' else channels}{bits}{number}"


def vertex_format(format: str) -> str:
    channels, bits, number = _parts(format)
    return f"{number}{bits}x{len(channels)}".removesuffix("x1")


def word(name: str) -> str:
    """An enumerant, such as "less_or_equal"."""
    return name.replace("_or_", "_").replace("mirrored", "mirror").replace("_", "-")


def in_python(value: Any) -> Any:
    """WebGPU's descriptors, with their keys as wgpu spells them."""
    if isinstance(value, dict):
        return {
            re.sub("[A-Z]", lambda found: f"_{found[0].lower()}", key): in_python(item) for key, item in value.items()
        }
    return list(map(in_python, value)) if isinstance(value, list) else value


def check_expressible(work: Work, shaders: list[Shader]) -> None:
    """Refuse early what wgpu would refuse late, or abort on."""
    lacking = ["push constants"] * any(shader.uses_push_constants for shader in shaders)
    for shader in shaders:
        if shader.stage not in ("compute", "vertex", "fragment"):
            lacking.append(f"{shader.stage} shaders")
        if any(name.startswith("GroupNonUniform") for name in shader.capabilities):
            lacking.append("wave operations that keep their lanes")
        for used in shader.descriptors:
            if used.length != 1:
                lacking.append("descriptor arrays")
            if used.kind not in _SIMPLE_KINDS and (not used.kind.endswith("image") or "multisampled" in used.kind):
                lacking.append(used.kind + "s")
    if draw := work.draw:
        asked = {
            "stencil attachments": draw.stencil,
            "layered attachments": draw.layers > 1 or draw.view_mask,
            "dual-source blending": draw.dual_source,
            f"{draw.topology} topology": "adjacency" in draw.topology or "patch" in draw.topology,
        }
        lacking += [name for name, wanted in asked.items() if wanted]
    if lacking:
        raise RefusedError(f"the wgpu executor has no {', '.join(dict.fromkeys(lacking))}")


def without_float_controls(shader: Shader) -> Shader:
    """naga refuses what `precise` and exact numerics ask of a device, and WebGPU has no way to ask it."""
    capabilities = (Capability.SignedZeroInfNanPreserve, Capability.RoundingModeRTE)
    modes = (ExecutionMode.SignedZeroInfNanPreserve, ExecutionMode.RoundingModeRTE)
    if {"SignedZeroInfNanPreserve", "RoundingModeRTE"}.isdisjoint(shader.capabilities):
        return shader
    module = read_spirv(shader.spirv)
    module.capabilities = [each for each in module.capabilities if each not in capabilities]
    module.extensions = [each for each in module.extensions if each != "SPV_KHR_float_controls"]
    for function in module.functions:
        notes = function.annotations or []
        function.annotations = [note for note in notes if note.op != Op.ExecutionMode or note.literal(0) not in modes]
    return shader._replace(spirv=write_spirv(module))


def flip_position(shader: Shader) -> bytes:
    """A vertex shader that negates its position's y as it returns, since WebGPU's first row is y = +1."""
    module = read_spirv(shader.spirv)
    marked = [each for each in module.globals if each.decoration(Decoration.BuiltIn) == BuiltIn.Position]
    if len(marked) != 1 or len(module.entry_points) != 1:
        raise RefusedError("the wgpu executor needs one entry point, with Position as a variable of its own")
    function, real = module.entry_points[0].function, module.float_type()
    for block in function.blocks:
        if block.terminator.op == Op.Return:
            builder = Builder(module, function, block)
            y = builder.access(real, marked[0], [module.u32(1)])
            builder.store(y, builder.emit(Op.FNegate, real, [builder.load(y)]))
    return write_spirv(module)
