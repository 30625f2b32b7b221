"""Where Direct3D and Vulkan count differently: the direction of y, and the first vertex and instance."""

from __future__ import annotations

from typing import Final

from shaderpipe.analysis.uses import Uses
from shaderpipe.errors import InputError
from shaderpipe.interface.decoding import peel_arrays
from shaderpipe.interface.model import Interface
from shaderpipe.ir.core import Inst
from shaderpipe.ir.emitter import Emitter
from shaderpipe.ir.module import Module, constant_bits
from shaderpipe.ir.rewriting import rewrite
from shaderpipe.ir.spv import BuiltIn, Capability, Decoration, Op, StorageClass

_BASES: Final[dict[str, int]] = {"VertexIndex": BuiltIn.BaseVertex, "InstanceIndex": BuiltIn.BaseInstance}
_SPIRV_1_3: Final = 0x10300


def flip_y(module: Module, interface: Interface) -> None:
    """Negate y where the position is stored, and again where it is read back."""
    if interface.stage == "hull":
        return
    uses = Uses(module)
    # Pointers to a position, with None, and to one of its components, with the index.
    places: dict[Inst, Inst | None] = {}
    for port in interface.outputs:
        if port.variable is not None:
            _find_positions(uses, port.variable, places)

    def flipped(code: Emitter, value: Inst, index: Inst | None) -> Inst:
        type = value.result_type
        if index is None:
            y = code.emit(Op.FNegate, type.ref(0), [code.component(value, 1)])
            return code.emit(Op.CompositeInsert, type, [y, value, 1])
        if constant_bits(index) == 1:
            return code.emit(Op.FNegate, type, [value])
        if constant_bits(index) is not None:
            return value
        is_y = code.test(Op.IEqual, index, module.constant(index.result_type, 1))
        return code.select(is_y, code.emit(Op.FNegate, type, [value]), value)

    def rule(code: Emitter, inst: Inst) -> Inst | None:
        if inst.op == Op.Store and inst.ref(0) in places:
            inst.operands[1] = flipped(code, inst.ref(1), places[inst.ref(0)])
        elif inst.op == Op.Load and inst.ref(0) in places:
            return flipped(code, code.load(inst.ref(0)), places[inst.ref(0)])
        return None

    rewrite(module, rule)


def _find_positions(uses: Uses, variable: Inst, places: dict[Inst, Inst | None]) -> None:
    """The position is the variable or a member of it, for one vertex or in an array of them."""
    type, dimensions, _ = peel_arrays(variable.result_type.ref(1))
    member, depth = -1, len(dimensions)
    if variable.decoration(Decoration.BuiltIn) != BuiltIn.Position:
        found = [at for at in range(len(type.operands)) if type.decoration(Decoration.BuiltIn, at) == BuiltIn.Position]
        if not found:
            return
        member, depth = found[0], depth + 1
    paths: dict[Inst, list[Inst]] = {variable: []}
    for pointer in uses.pointers_into(variable)[1:]:
        paths[pointer] = paths[pointer.ref(0)] + [pointer.ref(at) for at in range(1, len(pointer.operands))]
    for pointer, path in paths.items():
        if member >= 0 and len(path) >= depth and constant_bits(path[depth - 1]) != member:
            continue
        for user in uses.users(pointer):
            if user not in paths and (len(path) < depth or user.op not in (Op.Load, Op.Store)):
                message = "flip-y is not supported where the position is written with its neighbours, or by a call"
                raise InputError(message, hint="Use a negative viewport height.")
        if len(path) >= depth:
            places[pointer] = path[depth] if len(path) > depth else None


def _is_load_of(value: Inst, builtin: int) -> bool:
    return value.op == Op.Load and value.ref(0).decoration(Decoration.BuiltIn) == builtin


def keep_bases(module: Module, interface: Interface) -> None:
    """Undo what makes Vulkan's indices Direct3D's ids."""
    ids = {
        port.variable: _BASES[port.varying.builtin]
        for port in interface.inputs
        if port.variable is not None and port.varying.semantic and port.varying.builtin in _BASES
    }
    bases: set[Inst] = set()

    def rule(code: Emitter, inst: Inst) -> Inst | None:
        if (
            inst.op == Op.ISub
            and inst.ref(0).op == Op.Load
            and _is_load_of(inst.ref(1), ids.get(inst.ref(0).ref(0), -1))
        ):
            bases.add(inst.ref(1))
            return inst.ref(0)
        return None

    if ids:
        rewrite(module, rule)
        uses = Uses(module)
        rewrite(module, lambda code, inst: inst.ref(0) if inst in bases and not uses.users(inst) else None)


def add_bases(module: Module, interface: Interface) -> None:
    """Make the indices of a source that has Vulkan's count from 0, unless it does so itself."""
    uses = Uses(module)
    for port in interface.inputs:
        index, builtin = port.variable, _BASES.get(port.varying.builtin)
        if index is None or builtin is None or port.varying.semantic:
            continue
        users = [user for load in uses.users(index) for user in uses.users(load)]
        if not all([user.op == Op.ISub and _is_load_of(user.ref(1), builtin) for user in users]):
            _subtract(module, index, _base_variable(module, interface, builtin, index.result_type.ref(1)))


def _base_variable(module: Module, interface: Interface, builtin: int, type: Inst) -> Inst:
    listed = [] if interface.entry is None else interface.entry.interface
    for variable in listed:
        if variable.decoration(Decoration.BuiltIn) == builtin:
            return variable
    listed.append(module.add_variable(StorageClass.Input, type))
    listed[-1].decorate(Decoration.BuiltIn, builtin)
    module.require(Capability.DrawParameters)
    if module.version < _SPIRV_1_3:
        module.require_extension("SPV_KHR_shader_draw_parameters")
    return listed[-1]


def _subtract(module: Module, index: Inst, base: Inst) -> None:
    def rule(code: Emitter, inst: Inst) -> Inst | None:
        if inst.op == Op.Load and inst.ref(0) is index:
            return code.binary(Op.ISub, code.load(index), code.load(base))
        return None

    rewrite(module, rule)
