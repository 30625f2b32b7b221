"""The module's overrides, and its workgroup and private variables."""

from __future__ import annotations

from shaderpipe.errors import InputError
from shaderpipe.ir import Inst, Op, constant_bits, located
from shaderpipe.ir.spv import Decoration, StorageClass
from shaderpipe.ir.types import length_of
from shaderpipe_wgsl.printer.expressions import Expr
from shaderpipe_wgsl.printer.shader import LITERALS, Shader, is_finite
from shaderpipe_wgsl.sizes import round_up


class Variables:
    def __init__(self, shader: Shader) -> None:
        self.overrides: list[str] = []
        self.lines: list[str] = []
        # Each variable whose first value is no constant expression, which the entry point must set.
        self.late: list[Inst] = []
        self.workgroup_bytes = 0
        for inst in shader.module.globals:
            try:
                if inst.op in (Op.SpecConstant, Op.SpecConstantTrue, Op.SpecConstantFalse):
                    self._override(shader, inst)
                elif inst in shader.survey.used and inst.literal(0) in (StorageClass.Private, StorageClass.Workgroup):
                    self._variable(shader, inst)
            except InputError as error:
                raise located(inst.location, error) from None

    def _override(self, shader: Shader, inst: Inst) -> None:
        type, number = inst.result_type, inst.decoration(Decoration.SpecId)
        text, name = shader.types.text(type), shader.names.at_module(inst.name, "constant")
        default = shader.module.constant(
            type, inst.literal(0) if inst.operands else int(inst.op == Op.SpecConstantTrue)
        )
        if not is_finite(default) or (number or 0) > 0xFFFF:
            raise InputError(
                f"WGSL has no override such as {name}", hint="Give it an id below 65536, and a finite value."
            )
        shader.globals[inst] = Expr(name, shader.types.kind(type))
        attribute = "" if number is None else f"@id({number}) "
        self.overrides.append(f"{attribute}override {name}: {text} = {shader.literal(default).text};")

    def _variable(self, shader: Shader, variable: Inst) -> None:
        types, type = shader.types, variable.result_type.ref(1)
        is_shared = variable.literal(0) == StorageClass.Workgroup
        name = shader.names.at_module(variable.name, "shared_data" if is_shared else "data")
        shader.globals[variable] = Expr(name, types.kind(type), length_of(type))
        text = types.text(type, types.atomics.get((variable, -1), ""))
        initial = variable.ref(1) if len(variable.operands) > 1 else None
        value = ""
        if is_shared:
            self.workgroup_bytes += round_up(types.sizes.size(type), 16)
        elif initial is not None and not (LITERALS.has(initial.op) and is_finite(initial)):
            self.late.append(variable)
        elif initial is not None and initial.op != Op.ConstantNull and constant_bits(initial) != 0:
            value = f" = {_wrapped(shader.literal(initial).text)}"
        self.lines.append(f"var<{'workgroup' if is_shared else 'private'}> {name}: {text}{value};")


def _wrapped(text: str) -> str:
    """A table, in lines."""
    if len(text) < 60 or not text.startswith("array"):
        return text
    start = text.index("(")
    lines = [""]
    for piece in text[start + 1 : -1].split(", "):
        if len(lines[-1]) + len(piece) > 100 and lines[-1].count("(") == lines[-1].count(")"):
            lines.append("")
        lines[-1] += f" {piece},"
    return text[: start + 1] + "".join([f"\n   {line}" for line in lines]) + "\n)"
