"""Instructions that only compute, as lines of code."""

from __future__ import annotations

from shaderpipe.engine import operations
from shaderpipe.engine.layout import count_of, scalar_size
from shaderpipe.engine.runtime import UnsupportedError
from shaderpipe.engine.values import Values, as_signed, as_tuple, quick_limit
from shaderpipe.ir import Inst, Op
from shaderpipe.ir.grammar import op_name
from shaderpipe.ir.grammar_tables import GLSL_NAMES
from shaderpipe.ir.types import length_of, scalar_of, width_of

_UNDEFINED_COMPONENT = 0xFFFFFFFF


def arguments_of(inst: Inst, start: int = 0) -> list[Inst]:
    return [operand for operand in inst.operands[start:] if isinstance(operand, Inst)]


def compute(values: Values, inst: Inst, rounded: bool) -> list[str]:
    name, op = values.text(inst), inst.op
    if op == Op.ExtInst:
        if inst.ref(0).operands[0] != "GLSL.std.450":
            if str(inst.ref(0).operands[0]).startswith("NonSemantic."):
                return []
            raise UnsupportedError(f"the CPU engine does not run {inst.ref(0).operands[0]!r}")
        op, arguments = inst.literal(1), arguments_of(inst, 2)
        each, whole = operations.GLSL_COMPONENTWISE.get(op), operations.GLSL_WHOLE.get(op)
    else:
        arguments, each, whole = arguments_of(inst), operations.COMPONENTWISE.get(op), operations.WHOLE.get(op)
    if each:
        return _assign(values, inst, _each(values, each, inst.result_type, arguments), rounded)
    if whole:
        fields = {"scalar": "" if inst.result_type.op == Op.TypeVector else "[0]"}
        for letter, argument in zip("abcd", arguments, strict=False):
            text = fields[letter] = values.text(argument)
            fields["v" + letter] = text if argument.result_type.op == Op.TypeVector else f"({text},)"
        if inst.result_type.op != Op.TypeVector:
            return _assign(values, inst, [whole.format_map(fields)])
        parts = [f"{name}[{at}]" for at in range(count_of(inst.result_type))]
        return [f"{name} = {whole.format_map(fields)}", *_assign(values, inst, parts)]
    if inst.op == Op.ExtInst:
        raise UnsupportedError(f"the CPU engine does not run {GLSL_NAMES.get(op, op)} of GLSL.std.450")
    return [f"{name} = {_rearranged(values, inst, arguments)}"]


def _each(values: Values, template: str, type: Inst, arguments: list[Inst]) -> list[str]:
    width = 8 * scalar_size(type)
    fields = {"M": str((1 << width) - 1), "S": str(1 << width - 1), "Q": str(quick_limit(width))}
    fields["W"] = str(width_of(arguments[0].result_type))
    parts = []
    for at in range(length_of(type)):
        for letter, argument in zip("abcd", arguments, strict=False):
            fields[letter] = values.component(argument, at)
            fields["s" + letter] = as_signed(fields[letter], 8 * scalar_size(argument.result_type))
        parts.append(template.format_map(fields))
    return parts


def _assign(values: Values, inst: Inst, parts: list[str], rounded: bool = True) -> list[str]:
    """Give `inst` these components, rounded to its type."""
    type, lines = inst.result_type, []
    narrow = type.op != Op.TypeMatrix and scalar_of(type).op == Op.TypeFloat and width_of(type) < 64
    if rounded and narrow and inst.op not in operations.EXACT and (values.mode.round_floats or inst.op == Op.FConvert):
        if width_of(type) == 16:
            parts = [f"round_half({part})" for part in parts]
        else:
            lines = [f"single[{at}] = {part}" for at, part in enumerate(parts)]
            parts = [f"single[{at}]" for at in range(len(parts))]
    return [*lines, f"{values.text(inst)} = {_joined(type, parts)}"]


def _joined(type: Inst, parts: list[str]) -> str:
    return as_tuple(parts) if type.op == Op.TypeVector else parts[0]


def _rearranged(values: Values, inst: Inst, arguments: list[Inst]) -> str:
    op, texts = inst.op, [values.text(argument) for argument in arguments]
    if op in operations.PAIRS:
        member = inst.result_type.ref(0)
        return as_tuple([_joined(member, _each(values, each, member, arguments)) for each in operations.PAIRS[op]])
    if op in (Op.CopyObject, Op.CopyLogical):
        return texts[0]
    if op == Op.CompositeExtract:
        return texts[0] + "".join(f"[{index}]" for index in inst.operands[1:])
    if op == Op.CompositeInsert:
        return f"replaced({texts[1]}, {tuple(inst.operands[2:])}, {texts[0]})"
    if op == Op.CompositeConstruct:
        flat = inst.result_type.op == Op.TypeVector
        return as_tuple([part for argument in arguments for part in values.components(argument)] if flat else texts)
    if op == Op.VectorShuffle:
        parts = values.components(arguments[0]) + values.components(arguments[1])
        picks = map(inst.literal, range(2, len(inst.operands)))
        return as_tuple([parts[0 if pick == _UNDEFINED_COMPONENT else pick] for pick in picks])
    if op == Op.Bitcast and Op.TypePointer not in (inst.result_type.op, arguments[0].result_type.op):
        return _bitcast(values.components(arguments[0]), arguments[0].result_type, inst.result_type)
    raise UnsupportedError(f"the CPU engine does not run {op_name(op)}")


def _bitcast(parts: list[str], source: Inst, target: Inst) -> str:
    old, new = width_of(source), width_of(target)
    if scalar_of(source).op == Op.TypeFloat:
        parts = [f"to_bits({part}, {old})" for part in parts]
    if old != new:
        whole = f"join_bits({as_tuple(parts)}, {old})"
        parts = [f"{whole} >> {at * new} & {(1 << new) - 1}" for at in range(count_of(target))]
    if scalar_of(target).op == Op.TypeFloat:
        parts = [f"to_float({part}, {new})" for part in parts]
    return _joined(target, parts)
