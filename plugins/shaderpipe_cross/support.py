"""The frame of a language's table of what each version supports.

A row names a feature and lists its signs: what shows that a module uses it. A sign is spelled as in
`shaderpipe.ir.spv`: "Op.ImageGather", "GLSL.Fma", "BuiltIn.ViewIndex", "Decoration.Index", "Capability.Int64",
"ExecutionModel.Geometry", "ExecutionMode.Invocations", "StorageClass.Workgroup" or "Dim.Dim1D".
"""

from collections.abc import Callable, Iterable
from typing import Generic, NamedTuple, TypeVar

from shaderpipe.errors import InputError
from shaderpipe.interface.linking import interface_of
from shaderpipe.ir import Inst, Module, Op, located, spv
from shaderpipe_cross.images import extras_of

Needs = TypeVar("Needs")
Sign = tuple[str, int]


class Row(NamedTuple, Generic[Needs]):
    # It follows "has no", as in "GLSL ES 3.00 has no compute shaders".
    feature: str
    # Separated by spaces. Any one will do.
    signs: str
    # Whatever the language decides by, such as the first version that has it.
    needs: Needs
    # Narrows the signs. It is given the instruction, type or variable that shows one; the entry's function for a
    # capability, a model or a mode.
    only: Callable[[Inst], bool] | None = None


# Neither HLSL nor MSL has these in any version, so each needs its hint.
PRINTF = Row("printf", "Op.ExtInst", "Leave it out.", lambda inst: inst.ref(0).operands[0] == "NonSemantic.DebugPrintf")
FOUR_OFFSETS = Row(
    "gather with four offsets",
    "Op.ImageGather Op.ImageDrefGather",
    "Gather once for each offset.",
    lambda inst: "ConstOffsets" in extras_of(inst),
)


def signs_of(prefix: str, names: str) -> str:
    return " ".join(prefix + name for name in names.split())


def refuse_missing(module: Module, dialect: str, table: Iterable[Row[Needs]], lacks: Callable[[Needs], str]) -> "Signs":
    """Refuse the first row that the module uses and for which `lacks` gives a hint. Call it after `emit`."""
    uses = Signs(module)
    for row in table:
        hint = lacks(row.needs)
        found = uses.first(row.signs, row.only) if hint else None
        if found is not None:
            is_named = found.op == Op.Variable and found.name
            message = f"{dialect} has no {row.feature}" + (f", which {found.name!r} needs" if is_named else "")
            raise located(uses.place(found).location, InputError(message, hint=hint))
    return uses


class Signs:
    """What the functions and the interface of a module show."""

    def __init__(self, module: Module) -> None:
        self.found: dict[Sign, list[Inst]] = {}
        # For a type or a constant, the first instruction or variable that leads to it.
        self.users: dict[Inst, Inst] = {}
        self.globals = set(module.globals)
        for entry in module.entry_points:
            self._add("ExecutionModel", entry.model, entry.function)
            for variable in entry.interface:
                self._reach(variable, variable)
        for function in module.functions:
            for inst in [function, *function.parameters, *function.variables]:
                self._visit(inst)
            for block in function.blocks:
                for inst in block.instructions():
                    self._visit(inst)
        interface = interface_of(module)
        if interface is not None and interface.entry is not None:
            for name in interface.stated.capabilities:
                self._add("Capability", getattr(spv.Capability, name, -1), interface.entry.function)

    def first(self, signs: str, only: Callable[[Inst], bool] | None = None) -> Inst | None:
        for sign in signs.split():
            kind, name = sign.split(".")
            for inst in self.found.get((kind, getattr(getattr(spv, kind), name)), ()):
                if only is None or only(inst):
                    return inst
        return None

    def place(self, inst: Inst) -> Inst:
        """The instruction whose line a message about `inst` should give."""
        return self.users.get(inst, inst)

    def _add(self, kind: str, value: int, inst: Inst) -> None:
        self.found.setdefault((kind, value), []).append(inst)

    def _visit(self, inst: Inst) -> None:
        self._note(inst)
        for part in (inst.type, *inst.operands):
            if isinstance(part, Inst) and part not in self.users and part in self.globals:
                self._reach(part, inst)

    def _reach(self, start: Inst, user: Inst) -> None:
        pending = [start]
        while pending:
            inst = pending.pop()
            if inst not in self.users and inst in self.globals:
                self.users[inst] = user
                self._note(inst)
                pending += [part for part in (inst.type, *inst.operands) if isinstance(part, Inst)]

    def _note(self, inst: Inst) -> None:
        self._add("Op", inst.op, inst)
        if inst.op == Op.ExtInst and inst.ref(0).operands[0] == "GLSL.std.450":
            self._add("GLSL", inst.literal(1), inst)
        elif inst.op == Op.Variable:
            self._add("StorageClass", inst.literal(0), inst)
        elif inst.op == Op.TypeImage:
            self._add("Dim", inst.literal(1), inst)
        for note in inst.annotations or ():
            if note.op in (Op.ExecutionMode, Op.ExecutionModeId):
                self._add("ExecutionMode", note.literal(0), inst)
            elif note.op in (Op.Decorate, Op.MemberDecorate):
                at = int(note.op == Op.MemberDecorate)
                self._add("Decoration", note.literal(at), inst)
                if note.literal(at) == spv.Decoration.BuiltIn:
                    self._add("BuiltIn", note.literal(at + 1), inst)
