"""Statements and expressions as plain gotos. The pipeline structurizes them afterwards."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Protocol

from shaderpipe import ir
from shaderpipe.ir import Block, Inst, Op
from shaderpipe.ir.spv import GLSL, Scope
from shaderpipe_kernels.language import tree
from shaderpipe_kernels.language.effects import ATOMIC_WRITES, BARRIERS, COMBINING_ATOMICS, CONSOLE
from shaderpipe_kernels.language.tree import ACCESSORS, Expr, Inline, Loop, Node, Statement, Variable
from shaderpipe_kernels.language.types import BOOL, F32, I32, U32, VOID, Type
from shaderpipe_kernels.lowering.builtins import builtin, matrix_operator
from shaderpipe_kernels.lowering.code import Code, Place, Value
from shaderpipe_kernels.lowering.layout import Types
from shaderpipe_kernels.reduction import identity

_ATOMICS = {"+": "IAdd", "-": "ISub", "&": "And", "|": "Or", "^": "Xor", "min": "?Min", "max": "?Max", "=": "Exchange"}


class Surroundings(Protocol):
    """What a body leaves to the module that it is part of. `Shader` describes each."""

    types: Types
    scatters: dict[Variable, str]

    def place(self, variable: Variable) -> Place: ...
    def helper(self, function: tree.Function) -> ir.Function: ...
    def length(self, body: Body, array: Expr) -> Value: ...
    def effect(self, body: Body, call: Expr) -> Value | None: ...
    def inside(self, body: Body, array: Expr, index: Value) -> Value | None: ...
    def builtin(self, body: Body, name: str, type: Type, *values: Value) -> Value: ...
    def is_contended(self, variable: Variable) -> bool: ...


class Body(Code):
    def __init__(self, shader: Surroundings, function: ir.Function, source: Iterable[Node]) -> None:
        """`source` is all the code that will be lowered here."""
        super().__init__(shader.types, function)
        self.shader = shader
        self.assigned = {tree.root(node.target) for node in tree.walk(source) if isinstance(node, tree.Assign)}
        # Assigned only where control cannot go around, so that an assignment can simply name the new value.
        self.renamed: set[Variable] = set()
        self.names: dict[Variable, Place | Value] = {}
        self.breaks: dict[object, Block] = {}
        self.continues: dict[Loop, Block] = {}

    def define(self, variable: Variable, value: Value) -> None:
        if variable.is_global:
            self.write(self.shader.place(variable), value)
        elif variable in self.assigned or variable.type.kind == "array":
            self.names[variable] = self.local(variable.type, variable.name, value)
        else:
            self.names[variable] = value

    def run(self, statements: Iterable[Statement]) -> None:
        for statement in statements:
            match statement:
                case tree.Declare():
                    self.define(statement.variable, self.value(statement.value))
                case tree.Assign():
                    self._assign(statement)
                case tree.Evaluate():
                    self.value(statement.value)
                case tree.If():
                    self._if(statement)
                case tree.Switch():
                    self._switch(statement)
                case Loop():
                    self._loop(statement)
                case tree.Break():
                    self._end(Op.Branch, self.breaks[statement.target])
                case tree.Continue():
                    self._end(Op.Branch, self.continues[statement.target])
                case tree.Return():
                    self.leave(self.value(statement.value) if statement.value else None)
                case _:
                    self._end(Op.Kill)

    def leave(self, result: Value | None) -> None:
        if result is None:
            self._end(Op.Return)
        else:
            self._end(Op.ReturnValue, result.inst)

    def _end(self, op: int, *operands: Inst) -> None:
        self.block.terminator = Inst(op, None, [*operands])
        self.block = self.function.add_block()

    def _go(self, target: Block) -> None:
        self.block.branch(target)
        self.block = target

    def _if(self, statement: tree.If) -> None:
        test = self.value(statement.condition)
        then, after = self.function.add_block(), self.function.add_block()
        otherwise = self.function.add_block() if statement.otherwise else after
        self.block.branch_if(test.inst, then, otherwise)
        for self.block, arm in ((then, statement.then), (otherwise, statement.otherwise)):
            if self.block is not after:
                self.run(arm)
                self._go(after)

    def _switch(self, statement: tree.Switch) -> None:
        selector = self.value(statement.selector)
        arms = [(case, self.function.add_block()) for case in statement.cases]
        after = self.breaks[statement] = self.function.add_block()
        default = next((block for case, block in arms if case.is_default), after)
        labels = [(label, block) for case, block in arms if not case.is_default for label in case.labels]
        self.block.switch(selector.inst, default, labels)
        for case, self.block in arms:
            self.run(case.body)
            self.block.branch(after)
        self.block = after

    def _loop(self, loop: Loop) -> None:
        self.run(loop.start)
        header, after = self.function.add_block(), self.function.add_block()
        self.breaks[loop] = after
        self._go(header)
        if loop.condition is not None:
            test, inside = self.value(loop.condition), self.function.add_block()
            self.block.branch_if(test.inst, inside, after)
            self.block = inside
        self.iteration(loop)
        self.run(loop.step)
        self.block.branch(header)
        self.block = after

    def iteration(self, loop: Loop) -> None:
        end = self.continues[loop] = self.function.add_block()
        self.run(loop.body)
        self._go(end)

    def _assign(self, statement: tree.Assign) -> None:
        name = tree.root(statement.target)
        if name is not None and name in self.renamed:
            self.names[name] = self.value(statement.value)
            return
        place, value = self.place(statement.target), self.value(statement.value)
        if name in self.shader.scatters:
            self.atomic(self.shader.scatters[name], place, value)
        else:
            self.write(place, value)

    def place(self, node: Expr) -> Place:
        if node.op == "variable":
            found = self.names.get(node.value) or self.shader.place(node.value)
            return found if isinstance(found, Place) else self.local(node.type, value=found)
        if node.op not in ("field", "index"):
            return self.local(node.type, value=self.value(node))
        whole = self.place(node.args[0])
        if node.op == "field":
            return whole.part(self.module.u32(node.value), node.type)
        index = self.cast(self.value(node.args[1]), U32)
        if not whole.type.count:
            whole = whole._replace(inside=self.shader.inside(self, node.args[0], index))
        elif (known := ir.constant_bits(index.inst)) is not None:
            index = self.number(min(known, whole.type.count - 1))
        else:
            index = self.extended(GLSL.UMin, U32, index, self.number(whole.type.count - 1))
        return whole.part(index.inst, node.type)

    def value(self, node: Expr) -> Value:
        if node.op == "variable" or node.op in ACCESSORS:
            return self._access(node)
        match node.op:
            case "constant":
                return self.number(node.value, node.type)
            case "length":
                return self.shader.length(self, node.args[0])
            case "&&" | "||" | "?:":
                return self._conditional(node)
            case "inline":
                return self._inline(node.value)
            case "builtin" if node.value == "atomicLoad" and tree.root(node.args[0]) in self.shader.scatters:
                return self.value(node.args[0])
            case "builtin" if node.value.startswith("atomic"):
                return self._atomic_call(node)
            case "builtin" if node.value.startswith("texture") or node.value in (*BARRIERS, CONSOLE):
                return self.shader.effect(self, node) or self._nothing()
        values = [self.value(each) for each in node.args]
        match node.op:
            case "call":
                return self.op(Op.FunctionCall, node.type, self.shader.helper(node.value), *values)
            case "builtin":
                return self.shader.builtin(self, node.value, node.type, *values)
            case "convert":
                return self.convert(values[0], node.type.scalar)
            case "construct" if node.type.lanes and [each.type.lanes for each in values] == [1]:
                return self.splat(values[0], node.type.lanes)
            case "construct":
                return self.compose(node.type, values) if values else self.zero(node.type)
        if any(each.type.kind == "matrix" for each in values):
            return matrix_operator(self, node.op, node.type, *values)
        return self.apply(node.op, *values)

    def _nothing(self) -> Value:
        return Value(self.module.void_type(), VOID)

    def _access(self, node: Expr) -> Value:
        name = tree.root(node)
        if name in self.shader.scatters:
            # What is then stored is the operand that the atomic applies.
            self.place(node)
            op = self.shader.scatters[name]
            return self.assemble(node.type, lambda type: self.number(identity(op, type) if type != F32 else 0, type))
        if node.op == "swizzle":
            whole = self.value(node.args[0])
            return self.op(Op.VectorShuffle, node.type, whole, whole, *node.value)
        held = self.names.get(name) if name else None
        if node.op == "variable" and isinstance(held, Value):
            return held
        if node.op == "field" and (name is None or isinstance(held, Value)):
            return self.member(self.value(node.args[0]), node.value)
        place = self.place(node)
        if node.type.kind == "struct" and not place.indices and place.rule:
            # A block has a type of its own.
            parts = (place.part(self.module.u32(at), part) for at, part in enumerate(node.type.parts()))
            return self.compose(node.type, [self.read(part) for part in parts])
        return self.read(place)

    def _conditional(self, node: Expr) -> Value:
        test = self.value(node.args[0])
        costly = ("call", "inline", "index", "builtin")
        if node.type.lanes and not any(isinstance(n, Expr) and n.op in costly for n in tree.walk(node.args[1:])):
            arms = [self.value(each) for each in node.args[1:]]
            return self.choose(test, *arms) if node.op == "?:" else self.apply(node.op[0], test, *arms)
        result = self.local(node.type)
        decided = tree.constant(node.op == "||", BOOL, node.at)
        choices = {"?:": node.args[1:], "&&": (node.args[1], decided), "||": (decided, node.args[1])}[node.op]
        then, otherwise, after = (self.function.add_block() for _ in range(3))
        self.block.branch_if(test.inst, then, otherwise)
        for self.block, choice in zip((then, otherwise), choices, strict=True):
            self.write(result, self.value(choice))
            self._go(after)
        return self.read(result)

    def _inline(self, inline: Inline) -> Value:
        after = self.breaks[inline] = self.function.add_block()
        self.run(inline.body)
        self._go(after)
        return self.value(tree.use(inline.result, inline.result.at)) if inline.result else self._nothing()

    def _atomic_call(self, node: Expr) -> Value:
        name, place = tree.root(node.args[0]), self.place(node.args[0])
        assert name is not None
        op = "-" if node.value == "atomicSub" else COMBINING_ATOMICS.get(node.value, "=")
        operands = [self.value(each) for each in node.args[1:]]
        if self.shader.is_contended(name):
            if node.value in ATOMIC_WRITES:
                return self.atomic(op, place, operands[0], name.space == "workgroup")
            return self.op(Op.AtomicLoad, place.type, *self.atomic_target(place, name.space == "workgroup"))
        old = self.read(place)
        for new in operands:
            if op != "=":
                new = builtin(self, op, old.type, old, new) if op in ("min", "max") else self.apply(op, old, new)
            self.write(place, new)
        return old

    def atomic(self, op: str, place: Place, operand: Value, in_workgroup: bool = False) -> Value:
        """Its result is only good for a place with no guard."""
        opcode = getattr(Op, "Atomic" + _ATOMICS[op].replace("?", "S" if place.type == I32 else "U"))
        with self.when(place.inside):
            return self.op(opcode, place.type, *self.atomic_target(place, in_workgroup), operand)

    def atomic_target(self, place: Place, in_workgroup: bool) -> tuple[Inst, Inst, Inst]:
        return (
            self.pointer(place),
            self.module.u32(Scope.Workgroup if in_workgroup else Scope.Device),
            self.module.u32(0),
        )
