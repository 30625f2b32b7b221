"""The variables that passes add: making them, finding their accesses, and where they are live."""

from __future__ import annotations

from typing import Final

from shaderpipe.errors import InputError
from shaderpipe.ir.core import Block, Function, Inst
from shaderpipe.ir.module import Module
from shaderpipe.ir.spv import Capability, Decoration, Op, StorageClass

_HANDLES: Final = frozenset(
    [Op.TypeImage, Op.TypeSampler, Op.TypeSampledImage, Op.TypeAccelerationStructureKHR, Op.TypeRayQueryKHR]
)

# A module may have these types for its buffers alone; a variable or a PHI needs the capability.
_NARROW: Final = {
    (Op.TypeInt, 8): (Capability.Int8, "Int8"),
    (Op.TypeInt, 16): (Capability.Int16, "Int16"),
    (Op.TypeFloat, 16): (Capability.Float16, "Float16"),
}


def is_handle_or_pointer(type: Inst) -> bool:
    return type.op == Op.TypePointer or type.op in _HANDLES


def is_described(inst: Inst) -> bool:
    """Whether it has decorations, or a name that came from SPIR-V, which must not be lost."""
    return inst.annotations is not None or (inst.id > 0 and inst.name != "")


def add_temporary(module: Module, function: Function, type: Inst) -> Inst:
    physical = type.op == Op.TypePointer and type.literal(0) == StorageClass.PhysicalStorageBuffer
    variable_pointer = type.op == Op.TypePointer and (
        Capability.VariablePointers in module.capabilities
        or Capability.VariablePointersStorageBuffer in module.capabilities
    )
    if is_handle_or_pointer(type) and not physical and not variable_pointer:
        raise InputError(
            f"{function.name or 'a function'} chooses between handles or pointers at run time (OpPhi or OpSelect), "
            "and Vulkan cannot keep those in a variable",
            hint="Put the resources in an array and choose the index instead.",
        )
    if module.source_bound > 0:
        _refuse_narrow(module, function, type)
    variable = module.add_local(function, type)
    variable.added = True
    if physical:
        variable.decorate(Decoration.AliasedPointer)
    return variable


def _refuse_narrow(module: Module, function: Function, type: Inst) -> None:
    """Without the capability, such a value can only be a scalar, a vector or a matrix."""
    while type.op == Op.TypeVector or type.op == Op.TypeMatrix:
        type = type.ref(0)
    # A float with a second operand has another encoding, and rules of its own.
    plain = type.op == Op.TypeInt or (type.op == Op.TypeFloat and len(type.operands) == 1)
    needed = _NARROW.get((type.op, type.literal(0))) if plain else None
    if needed is not None and needed[0] not in module.capabilities:
        raise InputError(
            f"{function.name or 'a function'} must keep a narrow value in a variable, which needs {needed[1]}",
            hint=f"Declare the capability {needed[1]}, or widen the value where it is loaded.",
        )


def store(variable: Inst, value: Inst) -> Inst:
    return Inst(Op.Store, None, [variable, value])


def load(variable: Inst) -> Inst:
    return Inst(Op.Load, variable.result_type.ref(1), [variable])


class Temporary:
    """The accesses of one added variable. Blocks are named by their index."""

    def __init__(self, variable: Inst) -> None:
        self.variable = variable
        # The last value that each block stores.
        self.stored: dict[int, Inst] = {}
        # The loads that no store in their own block comes before, and the others with the value that they see.
        self.exposed: list[tuple[int, Inst]] = []
        self.local: list[tuple[Inst, Inst]] = []

    def add_access(self, block: int, inst: Inst) -> None:
        if inst.op == Op.Store:
            self.stored[block] = inst.ref(1)
        elif (stored := self.stored.get(block)) is not None:
            self.local.append((inst, stored))
        else:
            self.exposed.append((block, inst))

    def size(self) -> int:
        return len(self.stored) + len(self.exposed) + len(self.local)

    def live_in(
        self, predecessors: list[list[int]], passable: set[int] | None = None, fenced: int = 0
    ) -> set[int] | None:
        """The blocks that it is live into, or None if they are too many to be worth finding.

        Of the blocks numbered below `fenced`, the search enters only those in `passable`.
        """
        live: set[int] = set()
        pending: list[int] = []
        for block, _ in self.exposed:
            if block not in live:
                live.add(block)
                pending.append(block)
        budget = 200 + 8 * self.size()
        while pending:
            sources = predecessors[pending.pop()]
            budget -= len(sources)
            if budget < 0:
                return None
            for source in sources:
                if source in self.stored or source in live:
                    continue
                if source >= fenced or passable is None or source in passable:
                    live.add(source)
                    pending.append(source)
        return live


def find_temporaries(function: Function, blocks: list[Block]) -> list[Temporary]:
    """The added variables that are only ever loaded and stored whole."""
    found = {variable: Temporary(variable) for variable in function.variables if variable.added}
    if not found:
        return []
    for block in blocks:
        for inst in block.body:
            for index, operand in enumerate(inst.operands):
                if isinstance(operand, Inst) and operand.added and (temporary := found.get(operand)) is not None:
                    if index == 0 and (inst.op == Op.Load or inst.op == Op.Store):
                        temporary.add_access(block.index, inst)
                    else:
                        del found[operand]
    return list(found.values())


def definitions(blocks: list[Block]) -> dict[Inst, int]:
    """The index of the block that defines each value."""
    home: dict[Inst, int] = {}
    for block in blocks:
        for inst in block.phis:
            home[inst] = block.index
        for inst in block.body:
            if inst.type is not None:
                home[inst] = block.index
    return home
