"""The frame of a language's table of what each version supports.

A row names a feature and lists its signs: what shows that a module uses it. A sign is spelled as in
`shaderpipe.ir.spv`: "Op.ImageGather", "GLSL.Fma", "BuiltIn.ViewIndex", "Decoration.Index", "Capability.Int64",
"ExecutionModel.Geometry", "ExecutionMode.Invocations", "StorageClass.Workgroup" or "Dim.Dim1D".
"""

from collections.abc import Callable
from typing import Final, Generic, TypeVar

from shaderpipe.errors import InputError
from shaderpipe.interface.linking import interface_of
from shaderpipe.ir import Inst, Module, Op, located, spv
from shaderpipe.ir.core import new_mark
from shaderpipe_cross.images import extras_of

Needs = TypeVar("Needs")
# A sign's key is its value times the number of kinds, plus its kind.
_KINDS: Final = [
    "Op",
    "GLSL",
    "BuiltIn",
    "Decoration",
    "Capability",
    "ExecutionModel",
    "ExecutionMode",
    "StorageClass",
    "Dim",
]
_OP: Final = 0
_GLSL: Final = 1
_BUILT_IN: Final = 2
_DECORATION: Final = 3
_CAPABILITY: Final = 4
_MODEL: Final = 5
_MODE: Final = 6
_STORAGE: Final = 7
_DIM: Final = 8


def _key(kind: int, value: int) -> int:
    return value * len(_KINDS) + kind


class Row(Generic[Needs]):
    def __init__(self, feature: str, signs: str, needs: Needs, only: Callable[[Inst], bool] | None = None) -> None:
        # It follows "has no", as in "GLSL ES 3.00 has no compute shaders".
        self.feature = feature
        # The signs are separated by spaces. Any one will do.
        pairs = [sign.split(".") for sign in signs.split()]
        self.keys = [_key(_KINDS.index(kind), getattr(getattr(spv, kind), name)) for kind, name in pairs]
        # Whatever the language decides by, such as the first version that has it.
        self.needs = needs
        # Narrows the signs. It is given the instruction, type or variable that shows one; the entry's function for a
        # capability, a model or a mode.
        self.only = only


# Several languages lack these in every version, so each needs its hint.
PRINTF: Final = Row(
    "printf", "Op.ExtInst", "Leave it out.", lambda inst: inst.ref(0).operands[0] == "NonSemantic.DebugPrintf"
)
FOUR_OFFSETS: Final = Row(
    "gather with four offsets",
    "Op.ImageGather Op.ImageDrefGather",
    "Gather once for each offset.",
    lambda inst: "ConstOffsets" in extras_of(inst),
)
STREAM_OUTPUT: Final = Row(
    "stream output", "ExecutionMode.Xfb", "Write SPIR-V, or remove bindings.stream-output or xfb_buffer."
)


def signs_of(prefix: str, names: str) -> str:
    return " ".join(prefix + name for name in names.split())


class Signs:
    """What the functions and the interface of a module show. Make it after `emit`, which finds the capabilities."""

    def __init__(self, module: Module) -> None:
        self._found: dict[int, list[Inst]] = {}
        # For a type or a constant, the first instruction or variable that leads to it.
        self._users: dict[Inst, Inst] = {}
        self._unreached = new_mark()
        for inst in module.globals:
            inst.mark = self._unreached
        for entry in module.entry_points:
            self._add(_MODEL, entry.model, entry.function)
            for variable in entry.interface:
                self._reach(variable, variable)
        for function in module.functions:
            self._visit([function, *function.parameters, *function.variables])
            for block in function.blocks:
                self._visit(block.instructions())
        interface = interface_of(module)
        if interface is not None and interface.entry is not None:
            for name in interface.stated.capabilities:
                self._add(_CAPABILITY, getattr(spv.Capability, name, -1), interface.entry.function)

    def shown(self, table: list[Row[Needs]]) -> list[Row[Needs]]:
        """The rows that have one of these signs, before `only` narrows them."""
        found: list[Row[Needs]] = []
        for row in table:
            for key in row.keys:
                if key in self._found:
                    found.append(row)
                    break
        return found

    def first(self, row: Row[Needs]) -> Inst | None:
        for key in row.keys:
            for inst in self._found.get(key) or []:
                if row.only is None or row.only(inst):
                    return inst
        return None

    def refuse_missing(self, dialect: str, table: list[Row[Needs]], lacks: Callable[[Needs], str] = str) -> None:
        """Refuse the first row that the module uses and for which `lacks` gives a hint. By default `needs` is one."""
        for row in self.shown(table):
            hint = lacks(row.needs)
            found = self.first(row) if hint else None
            if found is not None:
                is_named = found.op == Op.Variable and found.name
                message = f"{dialect} has no {row.feature}" + (f", which {found.name!r} needs" if is_named else "")
                raise located(self._users.get(found, found).location, InputError(message, hint=hint))

    def _add(self, kind: int, value: int, inst: Inst) -> None:
        key = _key(kind, value)
        known = self._found.get(key)
        if known is None:
            self._found[key] = [inst]
        else:
            known.append(inst)

    def _visit(self, insts: list[Inst]) -> None:
        for inst in insts:
            self._note(inst)
            if inst.type is not None and inst.type.mark == self._unreached:
                self._reach(inst.type, inst)
            for part in inst.operands:
                if isinstance(part, Inst) and part.mark == self._unreached:
                    self._reach(part, inst)

    def _reach(self, start: Inst, user: Inst) -> None:
        pending = [start]
        while pending:
            inst = pending.pop()
            if inst.mark == self._unreached:
                inst.mark = 0
                self._users[inst] = user
                self._note(inst)
                if inst.type is not None:
                    pending.append(inst.type)
                for part in inst.operands:
                    if isinstance(part, Inst):
                        pending.append(part)

    def _note(self, inst: Inst) -> None:
        self._add(_OP, inst.op, inst)
        if inst.op == Op.ExtInst and inst.ref(0).operands[0] == "GLSL.std.450":
            self._add(_GLSL, inst.literal(1), inst)
        elif inst.op == Op.Variable:
            self._add(_STORAGE, inst.literal(0), inst)
        elif inst.op == Op.TypeImage:
            self._add(_DIM, inst.literal(1), inst)
        if inst.annotations is None:
            return
        for note in inst.annotations:
            if note.op in (Op.ExecutionMode, Op.ExecutionModeId):
                self._add(_MODE, note.literal(0), inst)
            elif note.op in (Op.Decorate, Op.MemberDecorate):
                at = 1 if note.op == Op.MemberDecorate else 0
                self._add(_DECORATION, note.literal(at), inst)
                if note.literal(at) == spv.Decoration.BuiltIn:
                    self._add(_BUILT_IN, note.literal(at + 1), inst)
