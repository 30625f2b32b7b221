"""From Vulkan's terms, which the contract uses, to WebGPU's."""

import re
from array import array

from shaderpipe.device import RefusedError, Work
from shaderpipe.ir.spv import BuiltIn, Capability, Decoration, ExecutionMode, Op
from shaderpipe_validate.executors.interface import Shader, instructions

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
    words = array("I", shader.spirv[:20])
    for op, args in instructions(shader.spirv):
        if not (
            (op == Op.Capability and args[0] in capabilities)
            or (op == Op.ExecutionMode and args[1] in modes)
            or (op == Op.Extension and array("I", args).tobytes().startswith(b"SPV_KHR_float_controls\0"))
        ):
            words.extend([(len(args) + 1) << 16 | op, *args])
    return shader._replace(spirv=words.tobytes())


def flip_position(shader: Shader) -> bytes:
    """A vertex shader that negates its position's y as it returns, since WebGPU's first row is y = +1."""
    code = [(op, list(operands)) for op, operands in instructions(shader.spirv)]
    marked = [args[0] for op, args in code if op == Op.Decorate and args[1:] == [Decoration.BuiltIn, BuiltIn.Position]]
    entries = [args[1] for op, args in code if op == Op.EntryPoint]
    if len(marked) != 1 or len(entries) != 1:
        raise RefusedError("the wgpu executor needs one entry point, with Position as a variable of its own")
    pointer = next(args[0] for op, args in code if op == Op.Variable and args[1] == marked[0])
    vector = next(args[2] for op, args in code if op == Op.TypePointer and args[0] == pointer)
    scalar = next(args[1] for op, args in code if op == Op.TypeVector and args[0] == vector)
    words, function = array("I", shader.spirv[:20]), 0
    for op, args in code:
        added = []
        if op == Op.Function:
            function = args[1]
        elif op == Op.Return and function == entries[0]:
            old, y, negated, new = range(words[3], words[3] + 4)
            words[3] += 4
            added = [
                (Op.Load, [vector, old, marked[0]]),
                (Op.CompositeExtract, [scalar, y, old, 1]),
                (Op.FNegate, [scalar, negated, y]),
                (Op.CompositeInsert, [vector, new, negated, old, 1]),
                (Op.Store, [marked[0], new]),
            ]
        for opcode, operands in [*added, (op, args)]:
            words.extend([(len(operands) + 1) << 16 | opcode, *operands])
    return words.tobytes()
