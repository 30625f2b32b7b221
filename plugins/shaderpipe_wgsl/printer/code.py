"""The function being printed: its scopes, and the expression that stands for each value."""

from __future__ import annotations

from typing import Final

from shaderpipe.errors import InternalError
from shaderpipe.ir import Inst, Op, constant_bits, op_name
from shaderpipe.ir.grammar import OpSet
from shaderpipe.ir.types import length_of, part_type
from shaderpipe_wgsl.features import lacks
from shaderpipe_wgsl.printer.expressions import ATOM, UNARY, Expr, converted, swizzle, type_name
from shaderpipe_wgsl.printer.plan import Plan, changes_only_sign
from shaderpipe_wgsl.printer.scopes import If, Item, Line, Local, Scope, Set
from shaderpipe_wgsl.printer.shader import LITERALS, Shader
from shaderpipe_wgsl.sizes import count_of

_OVERRIDES: Final = OpSet([Op.SpecConstant, Op.SpecConstantTrue, Op.SpecConstantFalse])
# WGSL folds these when their operands are constant, and they cannot fail.
GATHERS: Final = OpSet([Op.CompositeConstruct, Op.CompositeExtract, Op.VectorShuffle, Op.CopyObject])
# An expression that is longer gets a name. This also keeps it far below Tint's limit on depth.
_MAX_LENGTH: Final = 76


class Code:
    def __init__(self, shader: Shader, plan: Plan, leaders: dict[Inst, Inst]) -> None:
        self.shader = shader
        self.types = shader.types
        self.plan = plan
        self.leaders = leaders
        self.scope = Scope(None)
        self.locals: dict[Inst, Local] = {}
        # Names for values that have none.
        self.hints: dict[Inst, str] = {}
        # The values that wait for their one use, and those of them that read memory which a store could change.
        self.waiting: dict[Inst, Expr] = {}
        self.reading: dict[Inst, None] = {}
        # Whether the instruction at hand does, itself or through such a value.
        self.reads = False
        # Where values may be used before they are set, so that their kind cannot follow their expression's.
        self.fixes_kinds = False

    def add(self, item: Item) -> None:
        self.scope.items.append(item)

    def line(self, text: str) -> None:
        self.scope.items.append(Line(text))

    def open(self) -> Scope:
        self.scope = Scope(self.scope)
        return self.scope

    def close(self) -> None:
        self.scope.is_open = False
        self.scope = self.scope.parent or self.scope

    def get(self, value: Inst, kind: str = "") -> Expr:
        """`kind` chooses between u and i. Without it, an integer has whichever needs no conversion."""
        if LITERALS.has(value.op):
            return self.shader.literal(value, kind)
        if value in self.plan.free:
            if value.op == Op.CopyObject or changes_only_sign(value):
                return self.get(value.ref(0), kind)
            found = self.spell(value)
        elif value in self.waiting:
            found = self.waiting.pop(value)
            if value in self.reading:
                del self.reading[value]
                self.reads = True
        elif value in self.plan.inlined and value not in self.locals:
            raise InternalError(f"the result of {op_name(value.op)} is printed twice, but has no name")
        else:
            found = self.shader.globals.get(value) or self.local(value).value
        return converted(found, kind) if kind else found

    def declared(self, value: Inst) -> Expr:
        """With the sign that its type has."""
        return self.get(value, self.types.kind(value.result_type))

    def named(self, value: Inst, kind: str = "") -> Expr:
        """For a value that is written more than once."""
        self.settle(value)
        return self.get(value, kind)

    def settle(self, value: Inst) -> None:
        if value in self.waiting:
            self.reading.pop(value, None)
            self.set(value, self.waiting.pop(value))
        elif value in self.plan.free:
            for operand in value.operands:
                if isinstance(operand, Inst):
                    self.settle(operand)

    def is_constant(self, value: Inst) -> bool:
        """Whether WGSL would work it out before the shader runs."""
        if LITERALS.has(value.op) or _OVERRIDES.has(value.op):
            return True
        if (value in self.waiting or value in self.plan.free) and (GATHERS.has(value.op) or changes_only_sign(value)):
            return all([self.is_constant(operand) for operand in value.operands if isinstance(operand, Inst)])
        return False

    def at_run_time(self, value: Inst, kind: str = "") -> Expr:
        """What would be an error in a constant expression is none in a `let`."""
        return self.temporary(self.get(value, kind)) if self.is_constant(value) else self.get(value, kind)

    def temporary(self, value: Expr, is_mutable: bool = False) -> Expr:
        name = Expr(self.shader.names.numbered("v"), value.kind, value.count)
        self.line(f"{'var' if is_mutable else 'let'} {name.text} = {value.text};")
        return name

    def define(self, inst: Inst, value: Expr) -> None:
        if inst in self.plan.inlined and len(value.text) <= (
            _MAX_LENGTH if inst not in self.plan.final else 2 * _MAX_LENGTH
        ):
            self.waiting[inst] = value
            if self.reads:
                self.reading[inst] = None
        else:
            self.set(inst, value)

    def set(self, inst: Inst, value: Expr) -> None:
        is_own = inst not in self.leaders and inst.op != Op.Phi and not self.fixes_kinds
        is_new = self.leaders.get(inst, inst) not in self.locals
        local = self.local(inst, value.kind if is_own else "")
        statement = Set(local.value.text, converted(value, local.value.kind) if value.kind else value)
        self.add(statement)
        if is_new:
            local.first = statement
        else:
            local.is_mutable = True

    def before_write(self) -> None:
        """Name the values that still wait and read memory."""
        for value in list(self.reading):
            self.settle(value)

    def local(self, value: Inst, kind: str = "") -> Local:
        value = self.leaders.get(value, value)
        local = self.locals.get(value)
        if local is None:
            type = value.result_type.ref(1) if value.op == Op.Variable else value.result_type
            kind = self.types.kind(type) if value.op == Op.Variable else kind or self.kind_for(value)
            name = Expr(self._name(value, kind), kind, length_of(type))
            text = type_name(kind, name.count) if kind else self.types.text(type)
            local = self.locals[value] = Local(name, text, self.scope)
            last = self.scope.items[-1] if self.scope.items else None
            if isinstance(last, If):
                # What uses it must come after its declaration.
                last.is_guard = False
            if value.op == Op.Variable:
                local.is_mutable = True
                local.leave_loops()
        local.mention(self.scope)
        return local

    def kind_for(self, value: Inst) -> str:
        """Of the variable of a value that is set in several places."""
        declared = self.types.kind(value.result_type)
        return "i" if declared == "u" and self.leaders.get(value, value) in self.plan.signed else declared

    def name_if_any(self, value: Inst) -> str:
        local = self.locals.get(self.leaders.get(value, value))
        return "" if local is None else local.value.text

    def _name(self, value: Inst, kind: str) -> str:
        names = self.shader.names
        wanted = value.name or self.hints.get(value, "")
        if self.fixes_kinds:
            # It may become a private variable.
            return names.at_module(wanted or "v", "v")
        if not wanted and value in self.plan.counters:
            wanted = next(iter([letter for letter in "ijklmn" if names.is_free(letter)]), "i")
        return names.in_function(wanted) if wanted else names.numbered("c" if kind == "b" else "v")

    def spell(self, value: Inst) -> Expr:
        """A value that only picks from another."""
        op = value.op
        if op == Op.CopyObject or op == Op.UConvert or op == Op.SConvert:
            self.types.kind(value.ref(0).result_type)
            return self.get(value.ref(0))
        if op == Op.Load or op == Op.AccessChain or op == Op.InBoundsAccessChain:
            return self.reference(value.ref(0) if op == Op.Load else value)
        if op == Op.VectorShuffle:
            count = length_of(value.ref(0).result_type)
            letters = ["xyzw"[value.literal(at) % count] for at in range(2, len(value.operands))]
            return swizzle(self.get(value.ref(0)), "".join(letters))
        if op != Op.CompositeExtract:
            raise lacks("variables that hold textures or samplers", "Use each by its own name.")
        found, type = self.get(value.ref(0)), value.ref(0).result_type
        for at in range(1, len(value.operands)):
            found, type = self.part(found, type, value.literal(at)), part_type(type, value.literal(at))
        return found

    def part(self, whole: Expr, type: Inst, index: int) -> Expr:
        if type.op == Op.TypeVector:
            return swizzle(whole, "xyzw"[min(index, whole.count - 1)])
        inner = part_type(type, index)
        if type.op == Op.TypeStruct:
            step = f".{self.types.members(type)[index]}"
        elif type.op == Op.TypeRuntimeArray:
            step = f"[{index}]" if index >> 31 == 0 else f"[{index:#x}u]"
        else:
            step = f"[{min(index, count_of(type) - 1)}]"
        return Expr(whole.within(ATOM) + step, self.types.kind(inner), length_of(inner))

    def element(self, whole: Expr, type: Inst, index: Inst) -> Expr:
        known = constant_bits(index)
        if known is not None:
            return self.part(whole, type, known)
        kind = whole.kind if type.op == Op.TypeVector else self.types.kind(type.ref(0))
        return Expr(f"{whole.within(ATOM)}[{self.at_run_time(index).text}]", kind, length_of(type.ref(0)))

    def reference(self, pointer: Inst, steps: int = -1) -> Expr:
        """The memory that it points to. With `steps`, only that many of its last access chain are taken."""
        op = pointer.op
        if op == Op.Variable:
            return self.shader.globals.get(pointer) or self.local(pointer).value
        if op == Op.CopyObject:
            return self.reference(pointer.ref(0))
        if op == Op.FunctionParameter:
            type = pointer.result_type.ref(1)
            return Expr(f"*{self.local(pointer).value.text}", self.types.kind(type), length_of(type), UNARY)
        if op != Op.AccessChain and op != Op.InBoundsAccessChain:
            raise lacks("pointers that are chosen or computed while it runs", "Index one variable.")
        base = pointer.ref(0)
        found, type = self.reference(base), base.result_type.ref(1)
        for at in range(1, len(pointer.operands) if steps < 0 else steps + 1):
            index = pointer.ref(at)
            if at > 1 or base not in self.shader.bare:
                found = self.element(found, type, index)
            type = part_type(type, constant_bits(index) or 0)
        return found

    def kind_of(self, value: Inst) -> str:
        """The kind that `get` would give, or none for a constant integer, which takes any."""
        declared = self.types.kind(value.result_type)
        if declared != "u" and declared != "i":
            return declared
        while value in self.plan.free and value.op != Op.Load and value.op != Op.Undef:
            if not self.types.kind(value.ref(0).result_type):
                return self.types.kind(value.result_type)
            value = value.ref(0)
        if LITERALS.has(value.op):
            return ""
        if value in self.waiting:
            return self.waiting[value].kind
        if value in self.plan.free:
            return self.reference(value.ref(0)).kind
        return (self.shader.globals.get(value) or self.local(value).value).kind

    def common_kind(self, inst: Inst, values: list[Inst]) -> str:
        """For operands whose sign does not matter."""
        kinds = [self.kind_of(value) for value in values]
        if "i" in kinds and ("u" not in kinds or inst in self.plan.signed):
            return "i"
        return "u" if "u" in kinds else self.types.kind(values[0].result_type)
