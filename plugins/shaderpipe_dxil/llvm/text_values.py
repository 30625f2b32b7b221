"""Types, constants and metadata in LLVM text."""

import struct
from typing import Final

from shaderpipe.errors import past_limit
from shaderpipe_dxil.llvm import context as make
from shaderpipe_dxil.llvm import instructions, limits, model
from shaderpipe_dxil.llvm.context import Context, invalid, not_dxil
from shaderpipe_dxil.llvm.model import FLOATING, INTEGER, Float, Instruction, Integer, Node, Type, Value
from shaderpipe_dxil.llvm.tokens import Tokens, is_number, is_string, name_of, string_bytes

OPCODES: Final = {name: opcode for opcode, name in enumerate(model.OPCODE_NAMES)}
_FAST_MATH: Final = {
    "fast": model.FAST,
    "nnan": model.NO_NANS,
    "ninf": model.NO_INFINITIES,
    "nsz": model.NO_SIGNED_ZEROS,
    "arcp": model.ALLOW_RECIPROCAL,
    # These only allow more poison, so they are dropped.
    "nuw": 0,
    "nsw": 0,
    "exact": 0,
    "inbounds": 0,
}
_PLAIN_TYPES: Final = {str(type): type for type in (model.VOID, model.HALF, model.FLOAT, model.DOUBLE, model.METADATA)}
_SPELLINGS_KEPT: Final = 4096
# In place of an opcode, in the key of a constant that is no expression.
_AGGREGATE: Final = -1
_UNDEF: Final = -2
_FOREIGN_TYPES: Final = ("x86_fp80", "fp128", "ppc_fp128", "x86_mmx", "ptr", "bfloat")


def _narrowed(bits: int, width: int) -> int:
    """A double's bits in a narrower float type, or -1 if it does not hold the value exactly."""
    if width == 64:
        return bits
    fraction_width = 23 if width == 32 else 10
    dropped = 52 - fraction_width
    if (bits >> 52) & 0x7FF == 0x7FF:  # by hand, since a conversion would quieten a signalling NaN
        fraction = bits & ((1 << 52) - 1)
        if fraction & ((1 << dropped) - 1):
            return -1
        return (bits >> 63) << (width - 1) | ((1 << (width - 1)) - (1 << fraction_width)) | fraction >> dropped
    value: float = struct.unpack("<d", struct.pack("<Q", bits))[0]
    code = "<f" if width == 32 else "<e"
    try:
        packed = struct.pack(code, value)
    except OverflowError:
        return -1
    return int.from_bytes(packed, "little") if struct.unpack(code, packed)[0] == value else -1


def _float_bits(token: str, width: int) -> int:
    """-1 if the token is not a float of this width."""
    if "_" in token or not token.isascii():
        return -1
    try:
        if token.startswith("0xH"):
            return int("0x" + token[3:], 16) if width == 16 and len(token) <= 7 else -1
        if token.startswith("0x"):
            return _narrowed(int(token, 16), width) if len(token) <= 18 else -1
        return _narrowed(int.from_bytes(struct.pack("<d", float(token)), "little"), width) if "." in token else -1
    except ValueError:
        return -1


class ValueParser:
    """Equal constants come out as one object."""

    def __init__(self, tokens: Tokens) -> None:
        self.tokens = tokens
        self.context = Context()
        self.type_rows: dict[str, int] = {}
        self.globals: dict[str, Value] = {}
        self.nodes: dict[str, Node] = {}  # every one that the text defines, by its token
        self._types = dict(_PLAIN_TYPES)  # by token
        self._named_types: dict[str, Type] = {}
        self._spelled: dict[tuple[Type, str], Value] = {}
        self._scalars: dict[Type, dict[int, Value]] = {}
        self._composites: dict[tuple[Type, int, int, tuple[Value, ...]], Value] = {}

    def _check_depth(self, depth: int) -> None:
        if depth > limits.NESTING:
            raise past_limit("the nesting of a type, a constant or metadata", limits.NESTING)

    def type(self, depth: int = 0) -> Type:
        tokens = self.tokens
        type = self._types.get(tokens.token)
        if type is None:
            type = self._base_type(depth + 1)
        else:
            tokens.take()
        while True:
            token = tokens.token
            if token == "*":
                tokens.take()
                type = self.context.pointer(type, 0)
            elif token == "addrspace":
                type = self.context.pointer(type, self.address_space())
                tokens.expect("*")
            elif token == "(":
                tokens.take()
                type = self.context.function(type, self._type_list(")", depth + 1))
            else:
                return type

    def address_space(self) -> int:
        tokens = self.tokens
        if not tokens.accept("addrspace"):
            return 0
        tokens.expect("(")
        space = tokens.number()
        tokens.expect(")")
        return space

    def _base_type(self, depth: int) -> Type:
        self._check_depth(depth)
        tokens = self.tokens
        token = tokens.token
        if token.startswith("%"):
            type = self._types[token] = self.named_type(token, depth)
            tokens.take()
            return type
        if token.startswith("i") and is_number(token[1:]):
            type = self._types[token] = make.integer_type(int(token[1:]))
            tokens.take()
            return type
        if token == "{" or (token == "<" and tokens.peek() == "{"):
            return self.context.struct(self._members(depth), token == "<")
        if token in ("[", "<"):
            tokens.take()
            count = tokens.number()
            tokens.expect("x")
            element = self.type(depth)
            tokens.expect("]" if token == "[" else ">")
            return self.context.array(element, count) if token == "[" else self.context.vector(element, count)
        if token in _FOREIGN_TYPES:
            raise tokens.placed(not_dxil(f"the type {token}"), tokens.at)
        raise tokens.unexpected("a type")

    def _members(self, depth: int) -> list[Type]:
        packed = self.tokens.accept("<")
        self.tokens.expect("{")
        members = self._type_list("}", depth)
        if packed:
            self.tokens.expect(">")
        return members

    def _type_list(self, closer: str, depth: int) -> list[Type]:
        self._check_depth(depth)
        types: list[Type] = []
        while self.tokens.more(closer, not types):
            types.append(self.type(depth))
        return types

    def named_type(self, token: str, depth: int) -> Type:
        """Its definition is read on first use, with a cursor of its own."""
        name = name_of(token)
        type = self._named_types.get(name)
        if type is not None:
            return type
        outer = self.tokens
        if name not in self.type_rows:
            raise outer.error(f"the type {token[:200]} is not defined", outer.at)
        if self.type_rows[name] < 0:
            raise outer.placed(not_dxil(f"the type {token[:200]}, which holds itself,"), outer.at)
        tokens = self.tokens = Tokens(outer.lines)
        tokens.seek(self.type_rows[name])
        self.type_rows[name] = -1
        tokens.take()
        tokens.expect("=")
        tokens.expect("type")
        packed = tokens.token == "<"
        opaque = tokens.accept("opaque")
        members = [] if opaque else self._members(depth)
        tokens.end_line()
        type = self.context.named_struct("" if is_number(token[1:]) else name, members, packed)
        type.opaque = opaque
        self._named_types[name] = type
        self.tokens = outer
        return type

    def flags(self) -> int:
        flags = 0
        while self.tokens.token in _FAST_MATH:
            flags |= _FAST_MATH[self.tokens.take()]
        return flags

    def predicate(self, opcode: int) -> int:
        names = model.FLOAT_PREDICATES if opcode == model.FCMP else model.INTEGER_PREDICATES
        if self.tokens.token not in names:
            raise self.tokens.unexpected("a comparison")
        return names.index(self.tokens.take()) + (0 if opcode == model.FCMP else 32)

    def typed_constant(self, depth: int) -> Value:
        return self.constant(self.type(depth), depth)

    def constant(self, type: Type, depth: int) -> Value:
        tokens = self.tokens
        token = tokens.token
        value = self._spelled.get((type, token))
        if value is not None:
            tokens.take()
            return value
        if token in ("[", "{", "<") or token in OPCODES:
            self._check_depth(depth)
            self.context.spend(2)  # with its entry in the table
            value = self._expression(depth + 1) if token in OPCODES else self._aggregate(type, depth + 1)
        else:
            value = self._simple_constant(type, token)
            if len(self._spelled) < _SPELLINGS_KEPT:
                self._spelled[type, token] = value
            tokens.take()
        if value.type is not type:
            raise invalid(f"a constant of type {value.type} is used as {type}")
        return value

    def _simple_constant(self, type: Type, token: str) -> Value:
        if token.startswith("@"):
            found = self.globals.get(name_of(token))
            if found is None:
                raise self.tokens.error(f"{token[:200]} is not defined", self.tokens.at)
            return found
        if token == "undef":
            return self._interned(make.undef(type), _UNDEF, 0, [])
        bits = -1
        if token == "zeroinitializer" or (token == "null" and type.kind == model.POINTER):
            bits = 0
        elif type is model.I1 and token in ("true", "false"):
            bits = int(token == "true")
        elif type.kind == INTEGER and is_number(token.removeprefix("-")):
            number = int(token)
            if -(1 << (type.width - 1)) <= number < 1 << type.width:
                bits = number & ((1 << type.width) - 1)
        elif type.kind == FLOATING:
            bits = _float_bits(token, type.width)
        elif token.startswith('c"') and is_string(token[1:]):
            self.context.spend(2 + len(token) // 8)
            elements = [self._scalar(model.I8, byte) for byte in string_bytes(token)]
            return self._interned(make.aggregate(type, elements), _AGGREGATE, 0, elements)
        if bits < 0:
            raise self.tokens.unexpected(f"a value of type {type}")
        return self._scalar(type, bits)

    def _scalar(self, type: Type, bits: int) -> Value:
        known = self._scalars.get(type)
        if known is None:
            known = self._scalars[type] = {}
        value = known.get(bits)
        if value is None:
            self.context.spend(1)
            value = make.zero(type) if not bits else Integer(type, bits) if type.kind == INTEGER else Float(type, bits)
            known[bits] = value
        return value

    def _interned(self, value: Value, opcode: int, predicate: int, parts: list[Value]) -> Value:
        return self._composites.setdefault((value.type, opcode, predicate, tuple(parts)), value)

    def _constant_list(self, closer: str, depth: int) -> list[Value]:
        values: list[Value] = []
        while self.tokens.more(closer, not values):
            values.append(self.typed_constant(depth))
        self.context.spend(len(values) // 4)
        return values

    def _aggregate(self, type: Type, depth: int) -> Value:
        tokens = self.tokens
        if type.count > limits.WEIGHT:
            raise past_limit("the size of a constant", limits.WEIGHT)
        opener = tokens.take()
        packed = opener == "<" and type.kind == model.STRUCT
        if packed:
            tokens.expect("{")
        elements = self._constant_list("]" if opener == "[" else "}" if packed or opener == "{" else ">", depth)
        if packed:
            tokens.expect(">")
        return self._interned(make.aggregate(type, elements), _AGGREGATE, 0, elements)

    def _expression(self, depth: int) -> Value:
        tokens = self.tokens
        opcode = OPCODES[tokens.take()]
        self.flags()
        predicate = self.predicate(opcode) if opcode in (model.ICMP, model.FCMP) else 0
        tokens.expect("(")
        if model.TRUNC <= opcode <= model.ADDRSPACECAST:
            value = self.typed_constant(depth)
            tokens.expect("to")
            made = instructions.cast(opcode, value, self.type(depth))
            tokens.expect(")")
        elif opcode == model.GETELEMENTPTR:
            pointee = self.type(depth)
            tokens.expect(",")
            made = instructions.element_pointer(self.context, pointee, self._constant_list(")", depth))
        else:
            made = self._operation(opcode, predicate, self._constant_list(")", depth))
        return self._interned(make.expression(made), opcode, predicate, made.operands)

    def _operation(self, opcode: int, predicate: int, operands: list[Value]) -> Instruction:
        if len(operands) == 2 and model.ADD <= opcode <= model.XOR:
            return instructions.binary(opcode, operands[0], operands[1], 0)
        if len(operands) == 2 and opcode in (model.ICMP, model.FCMP):
            return instructions.compare(self.context, predicate, operands[0], operands[1], 0)
        if len(operands) == 3 and opcode == model.SELECT:
            return instructions.select(operands[0], operands[1], operands[2])
        raise not_dxil(f"a constant {model.OPCODE_NAMES[opcode]} of {len(operands)} operands")

    def node(self, depth: int) -> Node:
        """A reference to a node, or one written in place."""
        node = self.nodes.get(self.tokens.token)
        if node is None:
            self.context.spend(1)
            node = Node()
            self.fill_node(node, depth)
        else:
            self.tokens.take()
        return node

    def fill_node(self, node: Node, depth: int) -> None:
        self._check_depth(depth)
        tokens = self.tokens
        if tokens.token.startswith(("!DI", "!GenericDI")):
            tokens.take()
            self.skip_parentheses()
            return
        if tokens.token.startswith("!") and is_number(tokens.token[1:]):
            raise tokens.error(f"{tokens.token} is not defined", tokens.at)
        tokens.expect("!")
        tokens.expect("{")
        operands = node.operands
        while tokens.more("}", not operands):
            if tokens.accept("null"):
                operands.append(None)
            elif tokens.token.startswith('!"'):
                self.context.spend(1)
                operands.append(name_of(tokens.take()))
            elif tokens.token.startswith("!"):
                operands.append(self.node(depth + 1))
            else:
                operands.append(self.typed_constant(depth))
        self.context.spend(1 + len(operands) // 4)

    def skip_parentheses(self) -> None:
        self.tokens.expect("(")
        depth = 1
        while depth:
            token = self.tokens.take()
            depth += 1 if token == "(" else -1 if token == ")" else 0

    def skip_attributes(self) -> None:
        """Those of a parameter or a result, which change nothing about what a call does."""
        tokens = self.tokens
        while tokens.token in _ATTRIBUTES:
            if tokens.take() == "align":
                tokens.number()
            elif tokens.token == "(":
                self.skip_parentheses()


_ATTRIBUTES: Final = frozenset(
    "zeroext signext inreg sret noalias nocapture nest returned nonnull dereferenceable "  # noqa: SIM905
    "dereferenceable_or_null readnone readonly align ccc fastcc coldcc".split()
)
