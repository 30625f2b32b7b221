"""DXC's disassembly to the model.

Anything may be used before the line that defines it, so the lines are first sorted by what they define. Then come
types, the heads of globals and functions, initializers, metadata and bodies, each needing only those before it.
"""

from typing import Final

from shaderpipe.errors import InputError, past_limit
from shaderpipe_dxil.llvm import debug, limits
from shaderpipe_dxil.llvm.attributes import parse_attributes
from shaderpipe_dxil.llvm.context import check_triple, invalid, is_data, not_dxil
from shaderpipe_dxil.llvm.model import Function, Global, Module, Node, Type, Value
from shaderpipe_dxil.llvm.text_function import BodyParser
from shaderpipe_dxil.llvm.text_values import ValueParser
from shaderpipe_dxil.llvm.tokens import Lines, Tokens, is_number, is_string, name_of

_EXTERNAL: Final = ("external", "extern_weak")
_QUALIFIERS: Final = frozenset(
    "private internal available_externally linkonce weak common appending linkonce_odr weak_odr "  # noqa: SIM905
    "external extern_weak default hidden protected dllimport dllexport unnamed_addr".split()
)


def read_text(text: str) -> Module:
    """`text` has plain line ends, and one character for each byte of its UTF-8."""
    parser = ValueParser(Tokens(Lines(text)))
    try:
        return _ModuleParser(parser).parse()
    except InputError as error:
        # An error with no place of its own is about the statement as a whole.
        raise parser.tokens.placed(error, 0) from None


def _least_cost(line: str) -> int:
    """Of a global or a type, by its commas or its string: cutting a long line into tokens takes seconds."""
    quote = line.rfind('"')
    opening = line.rfind('"', 0, max(quote, 0))
    if opening > 0 and line[opening - 1] == "c" and line.find(";", 0, opening) < 0:
        parts = quote - opening - 1 - 2 * line.count("\\", opening, quote)
        cost = parts // 8
    else:
        comment = line.find(";")
        # The last few commas may stand before an alignment, a section and the like.
        parts = line.count(",", quote + 1, len(line) if comment < 0 else comment) - 4
        cost = parts // 4
    if parts > limits.WEIGHT:
        raise past_limit("the size of a constant" if line.startswith("@") else "the size of a type", limits.WEIGHT)
    return max(cost, 0)


class _ModuleParser:
    def __init__(self, parser: ValueParser) -> None:
        self._parser = parser
        self._tokens = parser.tokens
        self._module = parser.context.module
        self._type_tokens: list[str] = []
        self._head_rows: list[int] = []
        self._metadata_rows: list[int] = []
        self._attribute_groups: dict[str, dict[str, str]] = {}
        self._initializers: list[tuple[Global, int, int]] = []
        self._bodies: list[tuple[Function, int, list[str]]] = []

    def parse(self) -> Module:
        tokens = self._tokens
        parser = self._parser
        self._sort_lines()
        for token in self._type_tokens:
            parser.named_type(token, 0)
        for row in self._head_rows:
            tokens.seek(row)
            if tokens.token.startswith("@"):
                self._global()
            else:
                self._function()
        for variable, row, at in self._initializers:
            tokens.seek(row)
            tokens.jump(at)
            variable.initializer = parser.constant(variable.type.element, 0)
            if not tokens.accept(","):  # alignment, section and the like follow
                tokens.end_line()
        for row in self._metadata_rows:
            tokens.seek(row)
            self._metadata()
        for function, row, arguments in self._bodies:
            tokens.seek(row + 1)
            BodyParser(parser, function).parse(arguments)
        return parser.context.finish()

    def _sort_lines(self) -> None:
        tokens = self._tokens
        in_body = False
        # No more than the bodies and the globals will cost, so that most oversized text is refused before it is parsed.
        blocks = cost = 0
        for row in range(tokens.lines.count):
            line = tokens.lines.get(row).lstrip(" \t")
            if in_body:
                in_body = not line.startswith("}")
                ends_block = line.startswith(("br ", "ret ", "switch "))
                blocks = blocks + int(ends_block) if in_body else 0
                cost += 1 + limits.BLOCK_COST if ends_block else int(line.startswith(("%", "store ")))
                if blocks > limits.BLOCKS or cost > limits.OBJECTS:
                    tokens.row = row
                    self._parser.context.spend(cost)
                    raise past_limit("the number of blocks in a function", limits.BLOCKS)
            elif line.startswith("!"):
                token, _, definition = line.partition("=")
                self._declare_node(row, token.rstrip(), definition)
            elif line.startswith("@"):
                tokens.row = row
                self._head_rows.append(row)
                self._parser.context.spend(1)
                cost += _least_cost(line)
                if cost > limits.OBJECTS:
                    self._parser.context.spend(cost)
            elif line and not line.startswith((";", "$")):
                if line.startswith("%"):
                    tokens.row = row
                    _least_cost(line)
                tokens.seek(row)
                in_body = tokens.token == "define"
                self._sort_line(row)
        if in_body:
            tokens.seek(tokens.lines.count - 1)
            raise tokens.error("the text ends inside a function", 0)

    def _declare_node(self, row: int, token: str, definition: str) -> None:
        self._tokens.row = row
        self._parser.context.spend(1)
        if is_number(token[1:]):
            if token in self._parser.nodes:
                raise self._tokens.error(f"{token} is defined twice", 0)
            self._parser.nodes[token] = Node()
            described = debug.from_text(definition)
            if described is not None:
                self._module.debug_nodes[debug.reference(token)] = described
            if definition.startswith(" !DI"):
                return
        self._metadata_rows.append(row)

    def _sort_line(self, row: int) -> None:
        tokens = self._tokens
        token = tokens.token
        self._parser.context.spend(1)
        if token.startswith("%"):
            if self._parser.type_rows.setdefault(name_of(token), row) != row:
                raise tokens.error(f"the type {token[:200]} is defined twice", 0)
            self._type_tokens.append(token)
        elif token in ("define", "declare"):
            self._head_rows.append(row)
        elif tokens.accept("attributes"):
            group = self._attribute_groups.setdefault(tokens.take(), {})
            parse_attributes(tokens, "}", group)
            self._parser.context.spend(len(group))
        elif not tokens.accept("target"):
            raise tokens.unexpected("a type, a global, a function or metadata")
        elif tokens.accept("triple"):
            tokens.expect("=")
            if not is_string(tokens.token):
                raise tokens.unexpected("a string")
            check_triple(name_of(tokens.token))

    def _publish(self, token: str, value: Value) -> None:
        name = name_of(token)
        if self._parser.globals.setdefault(name, value) is not value:
            raise self._tokens.error(f"{token[:200]} is defined twice", 0)
        value.name = "" if is_number(token[1:]) else name

    def _global(self) -> None:
        tokens = self._tokens
        token = tokens.take()
        tokens.expect("=")
        external = False
        while tokens.token in _QUALIFIERS:
            external = tokens.take() in _EXTERNAL or external
        space = self._parser.address_space()
        if tokens.token in ("alias", "thread_local"):
            raise not_dxil(f"a global marked {tokens.token!r}")
        is_constant = tokens.accept("constant")
        if not is_constant:
            tokens.expect("global")
        type = self._parser.type()
        if not is_data(type):
            raise invalid(f"a global variable cannot hold {type}")
        variable = Global(self._parser.context.pointer(type, space))
        variable.is_constant = is_constant
        self._publish(token, variable)
        self._module.globals.append(variable)
        if not external:
            self._initializers.append((variable, tokens.row, tokens.at))
        elif not tokens.accept(","):
            tokens.end_line()

    def _function(self) -> None:
        tokens = self._tokens
        parser = self._parser
        is_definition = tokens.take() == "define"
        while tokens.token in _QUALIFIERS:
            tokens.take()
        parser.skip_attributes()
        result = parser.type()
        if not tokens.token.startswith("@"):
            raise tokens.unexpected("the function's name")
        token = tokens.take()
        tokens.expect("(")
        parameters: list[Type] = []
        arguments: list[str] = []
        while tokens.more(")", not parameters):
            if tokens.token == "...":
                raise not_dxil("a function with variable arguments")
            parameters.append(parser.type())
            parser.skip_attributes()
            arguments.append(tokens.take() if tokens.token.startswith("%") else "")
        parser.context.spend(len(parameters))
        function = Function(parser.context.pointer(parser.context.function(result, parameters), 0))
        self._publish(token, function)
        self._module.functions.append(function)
        if is_definition:
            for group in parse_attributes(tokens, "{", function.attributes):
                strings = self._attribute_groups.get(group, {})
                parser.context.spend(len(strings))
                function.attributes.update(strings)
            tokens.expect("{")
            tokens.end_line()
            self._bodies.append((function, tokens.row, arguments))

    def _metadata(self) -> None:
        tokens = self._tokens
        token = tokens.take()
        tokens.expect("=")
        tokens.accept("distinct")
        node = self._parser.nodes.get(token)
        if node is None:
            node = self._module.metadata.setdefault(token[1:], Node())
            tokens.expect("!")
            tokens.expect("{")
            first = True
            while tokens.more("}", first):
                node.operands.append(self._parser.node(0))
                self._parser.context.spend(1)
                first = False
        else:
            self._parser.fill_node(node, 0)
        tokens.end_line()
