"""The body of one function in bitcode."""

from bisect import bisect_left
from typing import Final

from shaderpipe.errors import InputError, past_limit
from shaderpipe_dxil.llvm import debug, instructions, limits, model
from shaderpipe_dxil.llvm.bitcode_values import Tables, binary, cast
from shaderpipe_dxil.llvm.bitstream import BLOCK, END
from shaderpipe_dxil.llvm.body import Forward, finish_body, is_terminator
from shaderpipe_dxil.llvm.context import invalid, is_data, is_debug_intrinsic, not_dxil
from shaderpipe_dxil.llvm.model import VOID, Argument, Block, Constant, DebugNode, Function, Instruction, Type, Value

CONSTANTS_BLOCK: Final = 11
NAMES_BLOCK: Final = 14
VALUE_NAME: Final = 1
_BLOCK_NAME: Final = 2
_ATTACHMENTS_BLOCK: Final = 16

_DECLARE_BLOCKS: Final = 1
_BINARY: Final = 2
_CAST: Final = 3
_EXTRACT_ELEMENT: Final = 6
_INSERT_ELEMENT: Final = 7
_SHUFFLE: Final = 8
_RET: Final = 10
_BRANCH: Final = 11
_SWITCH: Final = 12
_UNREACHABLE: Final = 15
_PHI: Final = 16
_ALLOCA: Final = 19
_LOAD: Final = 20
_EXTRACT_VALUE: Final = 26
_INSERT_VALUE: Final = 27
_COMPARE: Final = 28
_SELECT: Final = 29
_SAME_LOCATION: Final = 33
_CALL: Final = 34
_LOCATION: Final = 35
_FENCE: Final = 36
_ATOMIC: Final = 38
_ELEMENT_POINTER: Final = 43
_STORE: Final = 44
_COMPARE_EXCHANGE: Final = 46
_FOREIGN: Final = {
    13: "invoke",
    23: "va_arg",
    31: "indirectbr",
    39: "resume",
    40: "landingpad",
    41: "load atomic",
    45: "store atomic",
    47: "landingpad",
}
_CALL_HAS_TYPE: Final = 1 << 15
_ALLOCA_HAS_TYPE: Final = 1 << 6

# What a call of a debug intrinsic is read as. It keeps its number, by which attachments find their instructions.
_DROPPED: Final = Instruction(VOID, model.CALL, [])


def _miscounted(callee: Function) -> InputError:
    return invalid(f"a call of {callee.name!r} has the wrong number of arguments")


class BodyReader:
    def __init__(self, tables: Tables, function: Function) -> None:
        self._tables = tables
        self._stream = tables.stream
        self._context = tables.context
        self._values = tables.values
        self._function = function
        self._instructions: list[Instruction] = []
        self._dropped: list[int] = []  # their numbers
        self._last = _DROPPED
        self._forwards: list[tuple[int, Forward]] = []
        self._last_place: DebugNode | None = None

    def read(self) -> None:
        stream = self._stream
        function = self._function
        values = self._values
        first_local = len(values)
        self._context.spend(limits.FUNCTION_COST + len(function.signature.members))
        function.arguments = [Argument(type) for type in function.signature.members]
        values.extend(function.arguments)
        read = self._instructions
        current = start = 0  # the index of the block, and of its first instruction
        while (code := stream.next()) != END:
            if code == BLOCK:
                self._read_inner_block(first_local)
            elif code == _DECLARE_BLOCKS:
                self._declare_blocks(stream.operand())
            elif code in (_LOCATION, _SAME_LOCATION):
                self._place(stream.rest())
            else:
                instruction = self._last = self._instruction(code)
                if instruction is _DROPPED:
                    self._dropped.append(len(read) + len(self._dropped))
                    continue
                self._context.spend(1 + ((len(instruction.operands) + len(instruction.indices)) >> 3))
                read.append(instruction)
                instruction.block = current
                if instruction.type is not VOID:
                    values.append(instruction)
                elif is_terminator(instruction):
                    self._block(current).instructions = read[start:]
                    current, start = current + 1, len(read)
        if start < len(read):
            self._block(current)
        if not current or current != len(function.blocks):
            raise invalid(f"a block of {function.name!r} has no terminator")
        for number, forward in self._forwards:
            if number < len(values):
                forward.target = values[number]
        finish_body(function)
        del values[first_local:]

    def _place(self, record: list[int]) -> None:
        """It follows its instruction. An empty record repeats the last."""
        if len(record) >= 4:
            self._last_place = debug.location(record[0], record[1], record[2], record[3])
        if self._last_place is not None and self._last is not _DROPPED:
            self._context.module.places[self._last] = self._last_place

    def _declare_blocks(self, count: int) -> None:
        if count > limits.BLOCKS:
            raise past_limit("the number of blocks in a function", limits.BLOCKS)
        if self._function.blocks:
            raise invalid("a function declares its blocks twice")
        self._context.spend(count * limits.BLOCK_COST)
        self._function.blocks = [Block(index) for index in range(count)]

    def _read_inner_block(self, first_local: int) -> None:
        stream = self._stream
        kind = stream.block
        if kind not in (CONSTANTS_BLOCK, NAMES_BLOCK, _ATTACHMENTS_BLOCK):
            stream.skip()
            return
        stream.enter()
        if kind == CONSTANTS_BLOCK:
            if self._instructions or self._dropped:
                # A forward reference must lead to an instruction, as the typing rules assumed.
                raise invalid("a function has constants after its instructions")
            self._tables.read_constants()
            return
        while (code := stream.record()) != END:
            if kind == _ATTACHMENTS_BLOCK:
                self._attach(stream.rest())
            elif code == _BLOCK_NAME:
                block = self._next_block()
                block.name = stream.text()
            elif code == VALUE_NAME:
                number = stream.operand()
                value = self._tables.value(number)
                if number < first_local or isinstance(value, Constant):
                    raise invalid("a function names a value that is not its own")
                value.name = stream.text()

    def _attach(self, record: list[int]) -> None:
        if len(record) % 2 == 0:  # it belongs to the function itself
            return
        number, dropped = record[0], self._dropped
        if number >= len(self._instructions) + len(dropped):
            raise invalid("metadata is attached to an instruction that does not exist")
        before = bisect_left(dropped, number) if dropped else 0
        if before == len(dropped) or dropped[before] != number:
            instruction = self._instructions[number - before]
            self._context.spend(len(record) // 2)
            for at in range(1, len(record), 2):
                kind = self._tables.attachment_kinds.get(record[at], "")
                instructions.attach(instruction, kind, self._tables.node(record[at + 1]))

    def _block(self, index: int) -> Block:
        blocks = self._function.blocks
        if index >= len(blocks):
            raise invalid(f"{self._function.name!r} has no block {index}")
        return blocks[index]

    def _next_block(self) -> Block:
        return self._block(self._stream.operand())

    def _type(self) -> Type:
        return self._tables.next_type()

    def _typed_value(self) -> Value:
        """A value by its distance back; one that lies ahead is followed by its type."""
        distance = self._stream.operand()
        count = len(self._values)
        if 0 < distance <= count:
            return self._values[count - distance]
        return self._forward((count - distance) & 0xFFFF_FFFF, self._type())

    def _value(self, type: Type) -> Value:
        return self._relative(self._stream.operand(), type)

    def _relative(self, distance: int, type: Type) -> Value:
        count = len(self._values)
        if 0 < distance <= count:
            return self._values[count - distance]
        return self._forward((count - distance) & 0xFFFF_FFFF, type)

    def _forward(self, number: int, type: Type) -> Value:
        if not is_data(type) or number < len(self._values):
            raise invalid("an operand is out of range")
        self._context.spend(1)
        forward = Forward(type)
        self._forwards.append((number, forward))
        return forward

    def _instruction(self, code: int) -> Instruction:
        if code == _CALL:
            return self._call()
        if code == _BINARY:
            left = self._typed_value()
            right = self._value(left.type)
            return binary(self._stream.operand(), left, right, self._stream.optional())
        if code == _EXTRACT_VALUE:
            return instructions.extract_value(self._typed_value(), self._stream.rest())
        if code == _LOAD:
            pointer = self._typed_value()
            first = self._stream.optional()
            has_type = self._stream.pass_rest() == 2  # the alignment and "volatile"
            return instructions.load(pointer, self._tables.type(first) if has_type else pointer.type.element)
        if code == _ELEMENT_POINTER:
            self._stream.operand()  # "inbounds"
            pointee = self._type()
            operands: list[Value] = []
            while self._stream.more():
                operands.append(self._typed_value())
            return instructions.element_pointer(self._context, pointee, operands)
        if code == _BRANCH:
            targets = [self._next_block()]
            if not self._stream.more():
                return instructions.branch([], targets)
            targets.append(self._next_block())
            return instructions.branch([self._value(model.I1)], targets)
        if code == _PHI:
            return self._phi()
        if code == _COMPARE:
            left = self._typed_value()
            right = self._value(left.type)
            return instructions.compare(self._context, self._stream.operand(), left, right, self._stream.optional())
        if code == _STORE:
            return instructions.store(self._typed_value(), self._typed_value())
        if code == _CAST:
            value = self._typed_value()
            type = self._type()
            return cast(self._stream.operand(), value, type)
        if code == _SELECT:
            then = self._typed_value()
            otherwise = self._value(then.type)
            return instructions.select(self._typed_value(), then, otherwise)
        return self._rare_instruction(code)

    def _rare_instruction(self, code: int) -> Instruction:
        if code == _RET:
            return instructions.ret(self._function, [self._typed_value()] if self._stream.more() else [])
        if code == _SWITCH:
            return self._switch()
        if code == _UNREACHABLE:
            return Instruction(VOID, model.UNREACHABLE, [])
        if code == _FENCE:
            return Instruction(VOID, model.FENCE, [])
        if code == _ALLOCA:
            record = self._stream.rest()
            type = self._tables.type(record[0])
            allocated = type if record[3] & _ALLOCA_HAS_TYPE else type.element
            return instructions.alloca(self._context, allocated, self._tables.value(record[2]))
        if code == _INSERT_VALUE:
            return instructions.insert_value(self._typed_value(), self._typed_value(), self._stream.rest())
        if code == _EXTRACT_ELEMENT:
            return instructions.extract_element(self._typed_value(), self._typed_value())
        if code == _INSERT_ELEMENT:
            vector = self._typed_value()
            return instructions.insert_element(vector, self._value(vector.type.element), self._typed_value())
        if code == _SHUFFLE:
            vector = self._typed_value()
            second = self._value(vector.type)
            return instructions.shuffle(self._context, vector, second, self._value(model.I32))
        if code == _ATOMIC:
            pointer = self._typed_value()
            value = self._value(pointer.type.element)
            return instructions.atomic(self._stream.operand(), pointer, value)
        if code == _COMPARE_EXCHANGE:
            pointer = self._typed_value()
            expected = self._typed_value()
            return instructions.compare_exchange(self._context, pointer, expected, self._value(expected.type))
        raise not_dxil(f"the instruction {_FOREIGN.get(code, f'with the code {code}')}")

    def _call(self) -> Instruction:
        stream = self._stream
        stream.operand()  # the attributes
        if stream.operand() & _CALL_HAS_TYPE:
            stream.operand()
        callee = self._typed_value()
        if not isinstance(callee, Function):
            raise not_dxil("a call through a pointer")
        parameters = callee.signature.members
        if parameters and parameters[0] is model.METADATA and is_debug_intrinsic(callee):
            return _DROPPED
        arguments = [self._argument(callee, type) for type in parameters]
        if stream.more():
            raise _miscounted(callee)
        return instructions.call(callee, arguments)

    def _argument(self, callee: Function, type: Type) -> Value:
        if not self._stream.more():
            raise _miscounted(callee)
        return self._value(type)

    def _phi(self) -> Instruction:
        type = self._type()
        values: list[Value] = []
        sources: list[Block] = []
        while self._stream.more():
            signed = self._stream.operand()
            values.append(self._relative(-(signed >> 1) if signed & 1 else signed >> 1, type))
            sources.append(self._next_block())
        return instructions.phi(type, values, sources)

    def _switch(self) -> Instruction:
        selector = self._value(self._type())
        targets = [self._next_block()]
        cases: list[Value] = []
        while self._stream.more():
            cases.append(self._tables.value(self._stream.operand()))
            targets.append(self._next_block())
        return instructions.switch(selector, cases, targets)
