"""The body of one function in LLVM text."""

from typing import Final

from shaderpipe.errors import past_limit
from shaderpipe_dxil.llvm import debug, instructions, limits, model
from shaderpipe_dxil.llvm.body import Forward, finish_body, is_terminator
from shaderpipe_dxil.llvm.context import invalid, is_data, is_debug_intrinsic, not_dxil
from shaderpipe_dxil.llvm.model import VOID, Argument, Block, Function, Instruction, Integer, Type, Value
from shaderpipe_dxil.llvm.text_values import OPCODES, ValueParser
from shaderpipe_dxil.llvm.tokens import is_number, is_string, name_of

_ORDERINGS: Final = ("singlethread", "unordered", "monotonic", "acquire", "release", "acq_rel", "seq_cst")
_CALL_ATTRIBUTES: Final = ("nounwind", "readnone", "readonly", "noreturn", "noduplicate", "convergent")
_FOREIGN: Final = ("invoke", "va_arg", "indirectbr", "resume", "landingpad")


def _key(token: str) -> str:
    """One spelling for each local: `%"a"` is `%a`, but `%"1"` is not `%1`."""
    if not token.endswith('"'):
        return token[1:]
    name = name_of(token)
    return f'"{name}"' if not name or name.isdigit() or name.endswith('"') else name


def _name(token: str, key: str) -> str:
    """The key itself where possible, to hold one string and not two."""
    return "" if key.isdigit() else name_of(token) if key.endswith('"') else key


class BodyParser:
    def __init__(self, parser: ValueParser, function: Function) -> None:
        self._parser = parser
        self._tokens = parser.tokens
        self._context = parser.context
        self._function = function
        self._values: dict[str, Value] = {}
        self._forwards: list[tuple[str, Forward]] = []
        self._blocks: dict[str, Block] = {}
        self._undefined_blocks: dict[str, tuple[int, int]] = {}  # the row and token of the first use
        self._unnamed = 0

    def parse(self, argument_tokens: list[str]) -> None:
        """From the end of the line with the opening brace."""
        tokens = self._tokens
        function = self._function
        self._context.spend(limits.FUNCTION_COST)
        for type, token in zip(function.signature.members, argument_tokens, strict=True):
            argument = Argument(type)
            function.arguments.append(argument)
            self._define(token, argument)
        block: Block | None = None
        while True:
            tokens.skip_line_ends()
            if tokens.token == "}" or tokens.peek() == ":":
                if block is not None or (tokens.token == "}" and not function.blocks):
                    raise tokens.error("the block before this has no terminator", tokens.at)
                label = tokens.take()
                if label == "}":
                    break
                block = self._start_block("%" + label)
                tokens.take()
                continue
            if block is None:
                block = self._start_block("")
            if self._statement(block):
                block = None
        tokens.end_line()
        for key, (row, at) in self._undefined_blocks.items():
            tokens.seek(row)
            raise tokens.error(f"the label %{key[:200]} is not defined", at)
        for key, forward in self._forwards:
            forward.target = self._values.get(key)
        finish_body(function)

    def _claim(self, token: str) -> str:
        """The key of a new local. Those without a name take the next number."""
        key = _key(token)
        if not key or key.isdigit():
            expected = str(self._unnamed)
            if key and key != expected:
                raise self._tokens.error(f"%{key[:200]} is out of sequence: the next number is %{expected}", 0)
            self._unnamed += 1
            return expected
        if key in self._values or (key in self._blocks and key not in self._undefined_blocks):
            raise self._tokens.error(f"%{key[:200]} is defined twice", 0)
        return key

    def _define(self, token: str, value: Value) -> None:
        key = self._claim(token)
        self._values[key] = value
        value.name = _name(token, key)

    def _start_block(self, token: str) -> Block:
        blocks = self._function.blocks
        if len(blocks) == limits.BLOCKS:
            raise past_limit("the number of blocks in a function", limits.BLOCKS)
        key = self._claim(token)
        block = self._block(key)
        del self._undefined_blocks[key]
        block.index = len(blocks)
        block.name = _name(token, key)
        blocks.append(block)
        return block

    def _block(self, key: str) -> Block:
        block = self._blocks.get(key)
        if block is None:
            self._context.spend(limits.BLOCK_COST)
            block = self._blocks[key] = Block(-1)
            self._undefined_blocks[key] = (self._tokens.row, self._tokens.at)
        return block

    def _block_name(self) -> Block:
        if not self._tokens.token.startswith("%"):
            raise self._tokens.unexpected("a label")
        block = self._block(_key(self._tokens.token))
        self._tokens.take()
        return block

    def _label(self) -> Block:
        self._tokens.expect(",")
        self._tokens.expect("label")
        return self._block_name()

    def _value(self, type: Type) -> Value:
        tokens = self._tokens
        if not tokens.token.startswith("%"):
            return self._parser.constant(type, 0)
        key = _key(tokens.token)
        value = self._values.get(key)
        if value is None:
            if not is_data(type):
                raise invalid(f"no value can have the type {type}")
            self._context.spend(1)
            value = Forward(type)
            value.name = key
            self._forwards.append((key, value))
        elif value.type is not type:
            raise tokens.error(f"%{key[:200]} is used as {type} but defined as {value.type}", tokens.at)
        tokens.take()
        return value

    def _typed_value(self) -> Value:
        return self._value(self._parser.type())

    def _next_value(self) -> Value:
        self._tokens.expect(",")
        return self._typed_value()

    def _has_operand(self) -> bool:
        following = self._tokens.peek()
        return self._tokens.token == "," and following != "align" and not following.startswith("!")

    def _statement(self, block: Block) -> bool:
        """Whether it ends the block."""
        tokens = self._tokens
        line = tokens.row + 1
        result = ""
        if tokens.token.startswith("%"):
            result = tokens.take()
            tokens.expect("=")
        if tokens.token in ("tail", "musttail"):
            tokens.take()
        opcode = OPCODES.get(tokens.token, -1)
        if opcode < 0:
            if tokens.token in _FOREIGN:
                raise not_dxil(f"the instruction {tokens.token}")
            raise tokens.unexpected("an instruction")
        tokens.take()
        instruction = self._call() if opcode == model.CALL else self._instruction(opcode)
        if instruction is None:
            tokens.seek(tokens.row + 1)
            return False
        self._context.spend(1 + (len(instruction.operands) + len(instruction.indices)) // 8)
        self._trailer(instruction)
        instruction.line = line
        instruction.block = block.index
        block.instructions.append(instruction)
        if instruction.type is not VOID:
            self._define(result, instruction)
        elif result:
            raise tokens.error(f"{result[:200]} names an instruction that has no result", 0)
        return is_terminator(instruction)

    def _trailer(self, instruction: Instruction) -> None:
        tokens = self._tokens
        while tokens.token in _ORDERINGS:
            tokens.take()
        while tokens.accept(","):
            if tokens.accept("align"):
                tokens.number()
            elif tokens.token.startswith("!") and not is_number(tokens.token[1:]):
                kind = tokens.take()[1:]
                if kind == "dbg":
                    module = self._context.module
                    place = module.debug_nodes.get(debug.reference(tokens.token))
                    if place is not None:
                        module.places[instruction] = place
                else:
                    self._context.spend(1)
                instructions.attach(instruction, kind, self._parser.node(0))
            else:
                raise tokens.unexpected("'align' or a metadata attachment")
        tokens.end_line()

    def _call(self) -> Instruction | None:
        """None for a debug intrinsic."""
        tokens = self._tokens
        parser = self._parser
        parser.skip_attributes()
        stated = parser.type()
        if not tokens.token.startswith("@"):
            raise not_dxil("a call through a pointer") if tokens.token.startswith("%") else tokens.unexpected("'@'")
        callee = parser.globals.get(name_of(tokens.token))
        if not isinstance(callee, Function):
            raise tokens.error(f"the function {tokens.token[:200]} is not declared", tokens.at)
        if is_debug_intrinsic(callee):
            return None
        if stated is not callee.signature.element and stated is not callee.signature and stated is not callee.type:
            raise tokens.error(f"{tokens.token[:200]} gives {callee.signature.element}, not {stated}", tokens.at)
        tokens.take()
        tokens.expect("(")
        arguments: list[Value] = []
        while tokens.more(")", not arguments):
            type = parser.type()
            parser.skip_attributes()
            arguments.append(self._value(type))
        while tokens.token.startswith("#") or tokens.token in _CALL_ATTRIBUTES or is_string(tokens.token):
            tokens.take()
        return instructions.call(callee, arguments)

    def _instruction(self, opcode: int) -> Instruction:
        tokens = self._tokens
        parser = self._parser
        flags = parser.flags()
        if model.ADD <= opcode <= model.XOR or opcode in (model.ICMP, model.FCMP):
            predicate = parser.predicate(opcode) if opcode > model.XOR else -1
            left = self._typed_value()
            tokens.expect(",")
            right = self._value(left.type)
            if predicate < 0:
                return instructions.binary(opcode, left, right, flags)
            return instructions.compare(self._context, predicate, left, right, flags)
        if opcode <= model.UNREACHABLE:
            return self._terminator(opcode)
        if opcode <= model.ADDRSPACECAST:
            value = self._typed_value()
            tokens.expect("to")
            return instructions.cast(opcode, value, parser.type())
        if opcode == model.PHI:
            return self._phi()
        if opcode == model.SELECT:
            return instructions.select(self._typed_value(), self._next_value(), self._next_value())
        if opcode == model.EXTRACTVALUE:
            return instructions.extract_value(self._typed_value(), self._indices())
        if opcode == model.INSERTVALUE:
            return instructions.insert_value(self._typed_value(), self._next_value(), self._indices())
        if opcode == model.EXTRACTELEMENT:
            return instructions.extract_element(self._typed_value(), self._next_value())
        if opcode == model.INSERTELEMENT:
            return instructions.insert_element(self._typed_value(), self._next_value(), self._next_value())
        if opcode == model.SHUFFLEVECTOR:
            return instructions.shuffle(self._context, self._typed_value(), self._next_value(), self._next_value())
        return self._memory_instruction(opcode)

    def _memory_instruction(self, opcode: int) -> Instruction:
        tokens = self._tokens
        if tokens.token == "atomic":
            raise not_dxil(f"the instruction {model.OPCODE_NAMES[opcode]} atomic")
        tokens.accept("weak")
        tokens.accept("volatile")
        if opcode == model.FENCE:
            return Instruction(VOID, model.FENCE, [])
        if opcode == model.STORE:
            value = self._typed_value()
            return instructions.store(self._next_value(), value)
        if opcode == model.CMPXCHG:
            pointer = self._typed_value()
            return instructions.compare_exchange(self._context, pointer, self._next_value(), self._next_value())
        if opcode == model.ATOMICRMW:
            if tokens.token not in model.ATOMIC_OPERATIONS:
                raise tokens.unexpected("an atomic operation")
            operation = model.ATOMIC_OPERATIONS.index(tokens.take())
            return instructions.atomic(operation, self._typed_value(), self._next_value())
        type = self._parser.type()
        if opcode == model.LOAD:
            return instructions.load(self._next_value(), type)
        if opcode == model.ALLOCA:
            return instructions.alloca(
                self._context, type, self._next_value() if self._has_operand() else Integer(model.I32, 1)
            )
        operands: list[Value] = []
        while self._has_operand():
            operands.append(self._next_value())
        return instructions.element_pointer(self._context, type, operands)

    def _indices(self) -> list[int]:
        indices: list[int] = []
        while self._has_operand():
            self._tokens.take()
            indices.append(self._tokens.number())
        return indices

    def _phi(self) -> Instruction:
        tokens = self._tokens
        type = self._parser.type()
        values: list[Value] = []
        sources: list[Block] = []
        while not values or (self._has_operand() and tokens.accept(",")):
            tokens.expect("[")
            values.append(self._value(type))
            tokens.expect(",")
            sources.append(self._block_name())
            tokens.expect("]")
        return instructions.phi(type, values, sources)

    def _terminator(self, opcode: int) -> Instruction:
        tokens = self._tokens
        if opcode == model.UNREACHABLE:
            return Instruction(VOID, opcode, [])
        if opcode == model.RET:
            return instructions.ret(self._function, [] if tokens.accept("void") else [self._typed_value()])
        if opcode == model.BR:
            if tokens.accept("label"):
                return instructions.branch([], [self._block_name()])
            return instructions.branch([self._typed_value()], [self._label(), self._label()])
        selector = self._typed_value()
        targets = [self._label()]
        cases: list[Value] = []
        tokens.expect("[")
        tokens.skip_line_ends()
        while not tokens.accept("]"):
            cases.append(self._parser.typed_constant(0))
            targets.append(self._label())
            tokens.skip_line_ends()
        return instructions.switch(selector, cases, targets)
