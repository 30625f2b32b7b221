"""Typed nodes to LLVM functions. A value that is wanted in another type is cast once, right after it is made."""

from __future__ import annotations

from typing import Final

from shaderpipe_dxil.dxbc import graph
from shaderpipe_dxil.dxbc.graph import CONSTANT, NOT_EQUAL, UNDEFINED, Array, Node
from shaderpipe_dxil.llvm import instructions
from shaderpipe_dxil.llvm import model as llvm
from shaderpipe_dxil.llvm.context import Context, aggregate
from shaderpipe_dxil.program.metadata import UNTYPED
from shaderpipe_dxil.program.opcodes import NUMBERS

_TYPES: Final = {"v": llvm.VOID, "b": llvm.I1, "c": llvm.I8, "i": llvm.I32, "f": llvm.FLOAT, "d": llvm.DOUBLE}
_STRUCT_NAMES: Final = {
    "ffffi": "ResRet.f32", "iiiii": "ResRet.i32", "ffff": "CBufRet.f32", "iiii": "CBufRet.i32", "ii": "twoi32",
    "ff": "SamplePos",
}  # fmt: skip
# Node.flags: the types in which it is wanted.
_WANTED: Final = {"i": 1, "f": 2, "b": 4}
# The operand that says where in a buffer, or in its element, each operation goes.
_OFFSETS: Final = {"CBufferLoadLegacy": 1, "BufferLoad": 2, "BufferStore": 2}
_GROUPSHARED: Final = 3


class Writer:
    """Of one module."""

    def __init__(self, context: Context) -> None:
        self.context = context
        self.handle_type = context.named_struct("dx.types.Handle", [context.pointer(llvm.I8, 0)], False)
        self._operations: dict[tuple[str, str, str], llvm.Function] = {}
        self._literals: dict[tuple[str, int], llvm.Value] = {}
        self._values: dict[Node, llvm.Value] = {}
        self._casts: dict[tuple[Node, str], llvm.Value] = {}
        self._block = llvm.Block(0)
        self._allocas: list[llvm.Instruction] = []

    def literal(self, letter: str, bits: int) -> llvm.Value:
        """Undefined if `bits` is -1."""
        value = self._literals.get((letter, bits))
        if value is None:
            type = _TYPES[letter]
            if bits < 0:
                value = llvm.Undef(type)
            elif type.kind == llvm.FLOATING:
                value = llvm.Float(type, bits)
            else:
                value = llvm.Integer(type, int(bits != 0) if letter == "b" else bits)
            self._literals[letter, bits] = value
        return value

    def function(self, name: str, sources: list[graph.Block]) -> llvm.Function:
        function = self._declare(name, llvm.VOID, [])
        blocks = function.blocks = [llvm.Block(source.index) for source in sources]
        self._allocas = []
        for source in sources:
            for node in source.phis + source.nodes:
                if node.live:
                    for position, operand in enumerate(node.operands):
                        operand.flags |= _WANTED.get(node.wants[position], 0)
        phis: list[tuple[Node, llvm.Instruction]] = []
        for source in sources:
            self._block = blocks[source.index]
            own = [phi for phi in source.phis if phi.live]
            for phi in own:
                made = instructions.phi(_TYPES[phi.type], [], [blocks[each.index] for each in source.predecessors])
                self._values[phi] = self._append(made)
                phis.append((phi, made))
            for phi in own:
                self._add_casts(phi)
            for node in source.nodes[:-1]:
                if node.live:
                    self._write(node)
            self._append(self._terminator(function, source))
        for phi, made in phis:
            made.operands = self._operands(phi)
        blocks[0].instructions[:0] = self._allocas
        return function

    def _declare(self, name: str, result: llvm.Type, parameters: list[llvm.Type]) -> llvm.Function:
        function = llvm.Function(self.context.pointer(self.context.function(result, parameters), 0))
        function.name = name
        self.context.module.functions.append(function)
        return function

    def _append(self, instruction: llvm.Instruction) -> llvm.Instruction:
        instruction.block = self._block.index
        self._block.instructions.append(instruction)
        return instruction

    def _operands(self, node: Node) -> list[llvm.Value]:
        return [self._value(operand, node.wants[position]) for position, operand in enumerate(node.operands)]

    def _value(self, node: Node, want: str) -> llvm.Value:
        if node.opcode == CONSTANT or node.opcode == UNDEFINED:
            return self.literal(want, node.number if node.opcode == CONSTANT else -1)
        if isinstance(node, Array):
            return self._values.get(node) or self._variable(node)
        return self._values[node] if want == node.type or want == "*" else self._casts[node, want]

    def _add_casts(self, node: Node) -> None:
        others = node.flags & ~_WANTED.get(node.type, 0)
        if not others:
            return
        word = self._values[node]
        if node.type != "i":
            opcode = llvm.SEXT if node.type == "b" else llvm.BITCAST
            word = self._casts[node, "i"] = self._append(instructions.cast(opcode, word, llvm.I32))
        if others & _WANTED["f"]:
            self._casts[node, "f"] = self._append(instructions.cast(llvm.BITCAST, word, llvm.FLOAT))
        if others & _WANTED["b"]:
            test = instructions.compare(self.context, NOT_EQUAL, word, self.literal("i", 0), 0)
            self._casts[node, "b"] = self._append(test)

    def _variable(self, array: Array) -> llvm.Value:
        context = self.context
        type = context.array(_TYPES[array.type], array.length)
        variable: llvm.Value
        if array.shared or array.initial is not None:
            made = llvm.Global(context.pointer(type, _GROUPSHARED if array.shared else 0))
            made.is_constant, made.initializer = not array.shared, llvm.Undef(type)
            if array.initial is not None:
                made.initializer = aggregate(type, [self.literal(array.type, word) for word in array.initial])
            context.module.globals.append(made)
            variable = made
        else:
            self._allocas.append(instructions.alloca(context, type, self.literal("i", 1)))
            variable = self._allocas[-1]
        variable.name = array.name
        self._values[array] = variable
        return variable

    def _terminator(self, function: llvm.Function, source: graph.Block) -> llvm.Instruction:
        node, targets = source.nodes[-1], [function.blocks[target.index] for target in source.targets]
        if node.opcode == llvm.RET:
            return instructions.ret(function, [])
        if node.opcode == llvm.BR:
            return instructions.branch(self._operands(node), targets)
        default = targets.pop(source.cases.index(-1))
        cases = [self.literal("i", case) for case in source.cases if case >= 0]
        return instructions.switch(self._operands(node)[0], cases, [default, *targets])

    def _write(self, node: Node) -> None:
        operands = self._operands(node)
        if len(node.type) == 1:
            made = self._values[node] = self._append(self._instruction(node, node.type, operands))
            if node.precise and (node.opcode == llvm.CALL or len(operands) == 1):
                instructions.attach(made, "dx.precise", llvm.Node())
            self._add_casts(node)
            return
        # Words of both types in one row, or in one element, are read by one call for each type.
        wholes: dict[str, llvm.Instruction] = {}
        parts = [part for part in node.parts or [] if part.live]
        for result in [node.type.replace("o", part.type) for part in parts] or [node.type]:
            if result not in wholes:
                wholes[result] = self._append(self._instruction(node, result, list(operands)))
        for part in parts:
            whole = wholes[node.type.replace("o", part.type)]
            self._values[part] = self._append(instructions.extract_value(whole, [part.number]))
            self._add_casts(part)

    def _instruction(self, node: Node, result: str, operands: list[llvm.Value]) -> llvm.Instruction:
        opcode, flags = node.opcode, 0 if node.precise else llvm.FAST
        if opcode == llvm.CALL:
            return self._call(node, result, operands)
        if llvm.ADD <= opcode <= llvm.XOR:
            return instructions.binary(opcode, operands[0], operands[1], flags)
        if opcode == llvm.ICMP or opcode == llvm.FCMP:
            return instructions.compare(self.context, node.number, operands[0], operands[1], flags)
        if opcode == llvm.SELECT:
            return instructions.select(operands[0], operands[1], operands[2])
        if len(operands) == 1:
            return instructions.cast(opcode, operands[0], _TYPES[result])
        array, steps = operands[0].type.element, [operands[0], self.literal("i", 0), operands[1]]
        pointer = self._append(instructions.element_pointer(self.context, array, steps))
        if opcode == llvm.LOAD:
            return instructions.load(pointer, array.element)
        if opcode == llvm.STORE:
            return instructions.store(pointer, operands[2])
        if opcode == llvm.ATOMICRMW:
            return instructions.atomic(node.number, pointer, operands[2])
        return instructions.compare_exchange(self.context, pointer, operands[2], operands[3])

    def _call(self, node: Node, result: str, operands: list[llvm.Value]) -> llvm.Instruction:
        number = self.literal("i", NUMBERS[node.name])
        call = instructions.call(self._operation(node.name, result, node.wants), [number, *operands])
        if node.name in _OFFSETS and not isinstance(operands[_OFFSETS[node.name]], llvm.Constant):
            base = llvm.Node()
            if node.name == "CBufferLoadLegacy":
                base.operands.append(self.literal("i", node.number))
            instructions.attach(call, UNTYPED, base)
        return call

    def _operation(self, name: str, result: str, wants: str) -> llvm.Function:
        function = self._operations.get((name, result, wants))
        if function is None:
            parameters = [llvm.I32, *[self._type(letter) for letter in wants]]
            function = self._declare(f"dx.op.{name}.{result}.{wants}", self._type(result), parameters)
            self._operations[name, result, wants] = function
        return function

    def _type(self, letters: str) -> llvm.Type:
        if len(letters) == 1:
            return self.handle_type if letters == "H" else _TYPES[letters]
        name = f"dx.types.{_STRUCT_NAMES[letters]}"
        known = self.context.module.structs.get(name)
        return known or self.context.named_struct(name, [_TYPES[letter] for letter in letters], False)
