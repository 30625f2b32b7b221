"""Moving one instruction into a function of its own, where control flow can be put around it.

The text languages cannot pass a pointer into a buffer, so the function finds it again from its indices.
"""

from collections.abc import Callable
from typing import Final

from shaderpipe.ir import Function, Inst, Module, Op, Operand
from shaderpipe.ir.emitter import Emitter, start_function
from shaderpipe.ir.spv import Decoration

_HANDLES: Final = (Op.TypePointer, Op.TypeImage)
_LEADS_TO_HANDLE: Final = (Op.AccessChain, Op.InBoundsAccessChain, Op.ImageTexelPointer, Op.CopyObject, Op.Load)


class Outliner:
    """`build(emitter, operands, inst)` fills in a function. Instructions of one shape share it."""

    def __init__(self, module: Module, name: str, build: Callable[[Emitter, list[Operand], Inst], None]) -> None:
        self.module, self.name, self.build = module, name, build
        self.globals = set(module.globals)
        self.functions: dict[object, Function] = {}

    def call(self, code: Emitter, inst: Inst) -> Inst:
        arguments: list[Inst] = []
        shape = (inst.op, inst.type, *[self._shape(operand, arguments) for operand in inst.operands])
        if shape not in self.functions:
            inside = start_function(self.module, self.name, inst.type, [each.result_type for each in arguments])
            given = dict(zip(arguments, inside.function.parameters, strict=True))
            self.build(inside, [self._again(inside, operand, given) for operand in inst.operands], inst)
            self.functions[shape] = inside.function
        return code.call(self.functions[shape], arguments)

    def _shape(self, operand: Operand, arguments: list[Inst]) -> object:
        if not isinstance(operand, Inst) or operand in self.globals:
            return operand
        if _is_found_again(operand):
            parts = [self._shape(part, arguments) for part in operand.operands]
            return (operand.op, operand.decoration(Decoration.NonUniform), *parts)
        if operand not in arguments:
            arguments.append(operand)
        return operand.type, arguments.index(operand)

    def _again(self, code: Emitter, operand: Operand, given: dict[Inst, Inst]) -> Operand:
        if not isinstance(operand, Inst) or operand in self.globals:
            return operand
        if operand in given:
            return given[operand]
        copy = code.emit(operand.op, operand.type, [self._again(code, part, given) for part in operand.operands])
        if operand.decoration(Decoration.NonUniform) is not None:
            copy.decorate(Decoration.NonUniform)
        return copy


def _is_found_again(value: Inst) -> bool:
    if value.op == Op.CopyObject and value.decoration(Decoration.NonUniform) is not None:
        return True
    return value.op in _LEADS_TO_HANDLE and value.result_type.op in _HANDLES
