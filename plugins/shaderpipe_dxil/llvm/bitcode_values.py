"""The numbered types and values of a bitcode module, and the blocks that define types and constants."""

from typing import Final

from shaderpipe.errors import past_limit
from shaderpipe_dxil.llvm import context as make
from shaderpipe_dxil.llvm import instructions, limits, model
from shaderpipe_dxil.llvm.bitstream import END, Bitstream
from shaderpipe_dxil.llvm.context import Context, invalid, not_dxil
from shaderpipe_dxil.llvm.model import FLOATING, INTEGER, Float, Instruction, Integer, Type, Value

_TYPE_COUNT: Final = 1
_TYPE_OPAQUE: Final = 6
_TYPE_INTEGER: Final = 7
_TYPE_POINTER: Final = 8
_TYPE_ARRAY: Final = 11
_TYPE_VECTOR: Final = 12
_TYPE_STRUCT: Final = 18
_TYPE_NAME: Final = 19
_TYPE_NAMED_STRUCT: Final = 20
_TYPE_FUNCTION: Final = 21
_PLAIN_TYPES: Final = {
    2: model.VOID,
    3: model.FLOAT,
    4: model.DOUBLE,
    5: model.LABEL,
    10: model.HALF,
    16: model.METADATA,
}

_SET_TYPE: Final = 1
_NULL: Final = 2
_UNDEF: Final = 3
_INTEGER: Final = 4
_FLOAT: Final = 6
_AGGREGATE: Final = 7
_STRING: Final = 8
_C_STRING: Final = 9
_BINARY: Final = 10
_CAST: Final = 11
_ELEMENT_POINTER: Final = 12
_SELECT: Final = 13
_COMPARE: Final = 17
_INBOUNDS_ELEMENT_POINTER: Final = 20
_DATA: Final = 22

_INTEGER_OPERATIONS: Final = [
    *(model.ADD, model.SUB, model.MUL, model.UDIV, model.SDIV, model.UREM, model.SREM),
    *(model.SHL, model.LSHR, model.ASHR, model.AND, model.OR, model.XOR),
]
_FLOAT_OPERATIONS: Final = [model.FADD, model.FSUB, model.FMUL, -1, model.FDIV, -1, model.FREM]

# Holds the place of a constant whose parts may come later in its block.
_PENDING: Final = Value(model.VOID)


def binary(code: int, left: Value, right: Value, flags: int) -> Instruction:
    operations = _FLOAT_OPERATIONS if instructions.scalar(left.type).kind == FLOATING else _INTEGER_OPERATIONS
    opcode = operations[code] if code < len(operations) else -1
    if opcode < 0:
        raise invalid(f"there is no binary operation {code} on {left.type}")
    return instructions.binary(opcode, left, right, flags)


def cast(code: int, value: Value, result: Type) -> Instruction:
    if code > model.ADDRSPACECAST - model.TRUNC:
        raise invalid(f"there is no cast {code}")
    return instructions.cast(model.TRUNC + code, value, result)


def _scalar(type: Type, bits: int) -> Value:
    if bits >> type.width or not INTEGER <= type.kind <= FLOATING:
        raise invalid(f"a constant does not fit its type {type}")
    return Integer(type, bits) if type.kind == INTEGER else Float(type, bits)


def _integer(type: Type, encoded: int) -> Value:
    """The sign is the lowest bit, and "minus zero" is the most negative 64-bit number."""
    if type.kind != INTEGER:
        raise invalid(f"an integer constant has the type {type}")
    value = encoded >> 1
    if encoded & 1:
        value = -value if value else 1 << 63
    return Integer(type, value & ((1 << type.width) - 1))


class Tables:
    def __init__(self, stream: Bitstream) -> None:
        self.stream = stream
        self.context = Context()
        self.types: list[Type] = []
        self.values: list[Value] = []
        self.metadata: list[model.Node | Value | str] = []
        self.attachment_kinds: dict[int, str] = {}
        self._pending: dict[int, tuple[int, Type, list[int]]] = {}

    def type(self, number: int) -> Type:
        if number >= len(self.types):
            raise invalid(f"type {number} is not defined")
        return self.types[number]

    def value(self, number: int) -> Value:
        if number >= len(self.values):
            raise invalid(f"value {number} is not defined")
        return self.values[number]

    def node(self, number: int) -> model.Node:
        found = self.metadata[number] if number < len(self.metadata) else None
        if not isinstance(found, model.Node):
            raise invalid(f"metadata {number} is not a node")
        return found

    def read_types(self) -> None:
        stream = self.stream
        name = ""
        stream.longest = limits.WEIGHT
        while (code := stream.record()) != END:
            if code == _TYPE_NAME:
                name = stream.text()
            elif code in (_TYPE_NAMED_STRUCT, _TYPE_OPAQUE):
                packed = stream.operand() != 0
                type = self.context.named_struct(name, self._remaining_types(), packed)
                type.opaque = code == _TYPE_OPAQUE
                self.types.append(type)
                name = ""
            elif code != _TYPE_COUNT:
                self.types.append(self._unnamed_type(code))
        stream.longest = limits.RECORD_OPERANDS

    def next_type(self) -> Type:
        return self.type(self.stream.operand())

    def _remaining_types(self) -> list[Type]:
        types: list[Type] = []
        while self.stream.more():
            types.append(self.next_type())
        return types

    def _unnamed_type(self, code: int) -> Type:
        context, stream = self.context, self.stream
        if code == _TYPE_POINTER:
            return context.pointer(self.next_type(), stream.optional())
        if code == _TYPE_INTEGER:
            return make.integer_type(stream.operand())
        if code == _TYPE_FUNCTION:
            if stream.operand():
                raise not_dxil("a function with variable arguments")
            return context.function(self.next_type(), self._remaining_types())
        if code in (_TYPE_ARRAY, _TYPE_VECTOR):
            count, element = stream.operand(), self.next_type()
            return context.array(element, count) if code == _TYPE_ARRAY else context.vector(element, count)
        if code == _TYPE_STRUCT:
            packed = stream.operand() != 0
            return context.struct(self._remaining_types(), packed)
        if code not in _PLAIN_TYPES:
            raise not_dxil(f"the kind of type {code}")
        return _PLAIN_TYPES[code]

    def read_constants(self) -> None:
        stream = self.stream
        values = self.values
        type = model.I32
        stream.longest = limits.WEIGHT
        while (code := stream.record()) != END:
            if code == _SET_TYPE:
                type = self.next_type()
                continue
            self.context.spend(1)
            if code == _INTEGER:
                values.append(_integer(type, stream.operand()))
            elif code == _FLOAT and type.kind == FLOATING:
                values.append(_scalar(type, stream.operand()))
            elif code == _NULL:
                values.append(make.zero(type))
            elif code == _UNDEF:
                values.append(make.undef(type))
            else:
                record = stream.rest()
                self.context.spend(1 + len(record))
                self._pending[len(values)] = (code, type, record)
                values.append(_PENDING)
        stream.longest = limits.RECORD_OPERANDS
        for number in self._pending:
            self._constant(number, 0)
        self._pending.clear()

    def _constant(self, number: int, depth: int) -> Value:
        value = self.value(number)
        if value is _PENDING:
            if depth > limits.NESTING:
                raise past_limit("the nesting of a constant", limits.NESTING)
            code, type, record = self._pending[number]
            value = self.values[number] = self._composite(code, type, record, depth + 1)
            if value.type is not type:
                raise invalid(f"a constant of type {value.type} is declared as {type}")
        return value

    def _composite(self, code: int, type: Type, record: list[int], depth: int) -> Value:
        if code == _AGGREGATE:
            return make.aggregate(type, [self._constant(number, depth) for number in record])
        if code in (_DATA, _STRING, _C_STRING):
            numbers = [*record, 0] if code == _C_STRING else record
            return make.aggregate(type, [_scalar(type.element, bits) for bits in numbers])
        if code in (_ELEMENT_POINTER, _INBOUNDS_ELEMENT_POINTER):
            # Pairs of type and value, after the pointee's type if there is one.
            operands = [self._constant(record[at], depth) for at in range(len(record) % 2 + 1, len(record), 2)]
            made = instructions.element_pointer(self.context, operands[0].type.element, operands)
        elif code == _CAST:
            made = cast(record[0], self._constant(record[2], depth), type)
        elif code == _BINARY:
            made = binary(record[0], self._constant(record[1], depth), self._constant(record[2], depth), 0)
        elif code == _COMPARE:
            left, right = self._constant(record[1], depth), self._constant(record[2], depth)
            made = instructions.compare(self.context, record[3], left, right, 0)
        elif code == _SELECT:
            operands = [self._constant(number, depth) for number in record[:3]]
            made = instructions.select(operands[0], operands[1], operands[2])
        else:
            raise not_dxil(f"the kind of constant {code}")
        return make.expression(made)
