"""LLVM 3.7 bitcode to the model: the module's globals, functions, names and metadata."""

from typing import Final

from shaderpipe.errors import InputError
from shaderpipe_dxil.llvm import debug, model
from shaderpipe_dxil.llvm.attributes import GROUPS_BLOCK, LISTS_BLOCK, AttributeTables
from shaderpipe_dxil.llvm.bitcode_function import CONSTANTS_BLOCK, NAMES_BLOCK, VALUE_NAME, BodyReader
from shaderpipe_dxil.llvm.bitcode_values import Tables
from shaderpipe_dxil.llvm.bitstream import BLOCK, END, MAGIC, REMEMBERED_BLOCKS, Bitstream
from shaderpipe_dxil.llvm.context import check_triple, invalid, is_data, not_dxil
from shaderpipe_dxil.llvm.model import Function, Global, Module, Node

_MODULE_BLOCK: Final = 8
_FUNCTION_BLOCK: Final = 12
_METADATA_BLOCK: Final = 15
_TYPES_BLOCK: Final = 17

_VERSION: Final = 1
_TRIPLE: Final = 2
_GLOBAL: Final = 7
_FUNCTION: Final = 8
_OLD_ALIAS: Final = 9
_ALIAS: Final = 14

_STRING: Final = 1
_VALUE: Final = 2
_NODE: Final = 3
_NAME: Final = 4
_DISTINCT_NODE: Final = 5
_KIND: Final = 6
_NAMED_NODE: Final = 10

# The block that names the kinds of attachment is long, and the same in nearly every shader.
_KIND_BLOCKS: Final[dict[bytes, dict[int, str]]] = {}


def read_bitcode(data: bytes, bodies: bool = True) -> Module:
    """Without `bodies`, every function is left as a declaration, and no value has its name."""
    if not data.startswith(MAGIC):
        raise invalid("the program is not LLVM bitcode")
    stream = Bitstream(data)
    try:
        while stream.next() == BLOCK:
            if stream.block == _MODULE_BLOCK:
                stream.enter()
                return _ModuleReader(stream, bodies).read()
            stream.skip()
        raise invalid("the bitcode holds no module")
    except IndexError:  # tables check their own indices, so this is an operand that a record lacks
        error = invalid("a record is too short")
    except InputError as refusal:
        error = refusal
    error.message += f" (at byte {stream.position()} of the bitcode)"
    raise error


class _ModuleReader:
    def __init__(self, stream: Bitstream, bodies: bool) -> None:
        self._stream = stream
        self._bodies = bodies
        self._tables = Tables(stream)
        self._context = self._tables.context
        self._attributes = AttributeTables(self._context)
        self._initializers: list[tuple[Global, int]] = []
        self._definitions: list[Function] = []
        self._defined = 0

    def read(self) -> Module:
        stream = self._stream
        while (code := stream.next()) != END:
            if code == BLOCK:
                self._read_block()
            elif code == _FUNCTION:
                self._declare_function()
            elif code == _GLOBAL:
                self._declare_global(stream.rest())
            elif code == _TRIPLE:
                check_triple(stream.text())
            elif code == _VERSION and (version := stream.operand()) != 1:
                raise not_dxil(f"bitcode of version {version}")
            elif code in (_ALIAS, _OLD_ALIAS):
                raise not_dxil("an alias")
        if self._bodies and self._defined < len(self._definitions):
            raise invalid(f"the body of {self._definitions[self._defined].name!r} is missing")
        for variable, number in self._initializers:
            initializer = variable.initializer = self._tables.value(number)
            if initializer.type is not variable.type.element:
                raise invalid(f"{variable.name!r} holds {variable.type.element} but starts as {initializer.type}")
        return self._context.finish()

    def _read_block(self) -> None:
        stream = self._stream
        kind = stream.block
        if kind == _FUNCTION_BLOCK and self._bodies:
            if self._defined == len(self._definitions):
                raise invalid("a body belongs to no function")
            stream.enter()
            BodyReader(self._tables, self._definitions[self._defined]).read()
            self._defined += 1
        elif kind == _TYPES_BLOCK:
            stream.enter()
            self._tables.read_types()
        elif kind == CONSTANTS_BLOCK:
            stream.enter()
            self._tables.read_constants()
        elif kind == _METADATA_BLOCK:
            self._read_metadata_block()
        elif kind == NAMES_BLOCK and self._bodies:
            stream.enter()
            self._read_names()
        elif kind in (LISTS_BLOCK, GROUPS_BLOCK) and self._bodies:
            self._attributes.read_block(stream)
        else:
            stream.skip()

    def _declare_function(self) -> None:
        stream = self._stream
        type = self._tables.next_type()
        signature = type.element if type.kind == model.POINTER else type
        if signature.kind != model.FUNCTION:
            raise invalid(f"a function has the type {type}")
        self._context.spend(1)
        function = Function(self._context.pointer(signature, 0))
        stream.operand()  # the calling convention
        if not stream.operand():
            self._definitions.append(function)
            stream.optional()  # the linkage
            if self._bodies and stream.more():
                function.attributes = self._attributes.of_function(stream.operand())
        self._context.module.functions.append(function)
        self._tables.values.append(function)

    def _declare_global(self, record: list[int]) -> None:
        type = self._tables.type(record[0])
        if record[1] & 2:  # the record has what the variable holds, and the address space in the upper bits
            type = self._context.pointer(type, record[1] >> 2)
        if type.kind != model.POINTER or not is_data(type.element):
            raise invalid(f"a global variable has the type {type}")
        self._context.spend(1)
        variable = Global(type)
        variable.is_constant = record[1] & 1 != 0
        if record[2]:
            self._initializers.append((variable, record[2] - 1))
        self._context.module.globals.append(variable)
        self._tables.values.append(variable)

    def _read_names(self) -> None:
        stream = self._stream
        while (code := stream.record()) != END:
            if code == VALUE_NAME:
                value = self._tables.value(stream.operand())
                if not isinstance(value, (Global, Function)):
                    raise invalid("a constant has a name")
                value.name = stream.text()

    def _read_metadata_block(self) -> None:
        stream, tables = self._stream, self._tables
        content = stream.short_block()
        kinds = _KIND_BLOCKS.get(content)
        if kinds is None:
            stream.enter()
            kinds = {}
            reusable = self._read_metadata(kinds) and len(content) > 0 and stream.ended_as_declared()
            if reusable and len(_KIND_BLOCKS) < REMEMBERED_BLOCKS:
                _KIND_BLOCKS[content] = kinds
        else:
            stream.skip()
        tables.attachment_kinds.update(kinds)

    def _read_metadata(self, kinds: dict[int, str]) -> bool:
        """Returns whether the block held only the names of attachments, which go to `kinds`."""
        stream = self._stream
        tables = self._tables
        table = tables.metadata
        # What is left of each node from its first reference forward, which is filled in at the end.
        nodes: list[tuple[Node, list[int]]] = []
        named: list[tuple[str, list[int]]] = []
        described: list[tuple[int, int, list[int]]] = []
        name, only_kinds = "", True
        while (code := stream.record()) != END:
            self._context.spend(1)
            only_kinds = only_kinds and code == _KIND
            if code == _VALUE:
                stream.operand()  # its type
                table.append(tables.value(stream.operand()))
            elif code in (_NODE, _DISTINCT_NODE):
                table.append(self._read_node(nodes))
            elif code == _STRING:
                table.append(stream.text())
            elif code == _KIND:
                kind = stream.operand()
                kinds[kind] = stream.text()
            elif code == _NAME:
                name = stream.text()
            elif code == _NAMED_NODE:
                record = stream.rest()
                self._context.spend(len(record) // 4)
                named.append((name, record))
            else:  # debug information
                table.append(Node())
                if self._bodies and debug.gives_places(code):
                    described.append((len(table), code, stream.rest()))
        for number, code, record in described:
            found = debug.from_record(code, record, table)
            if found is not None:
                self._context.module.debug_nodes[number] = found
        for node, record in nodes:
            for number in record:
                if number > len(table):
                    raise invalid(f"metadata {number - 1} is not defined")
                node.operands.append(table[number - 1] if number else None)
        for name, record in named:
            node = self._context.module.metadata.setdefault(name, Node())
            for number in record:
                node.operands.append(tables.node(number))
        return only_kinds

    def _read_node(self, unfinished: list[tuple[Node, list[int]]]) -> Node:
        stream, table = self._stream, self._tables.metadata
        node = Node()
        operands, waiting = node.operands, 0
        while stream.more():
            number = stream.operand()
            if number > len(table):
                record = [number, *stream.rest()]
                unfinished.append((node, record))
                waiting = len(record)
            else:
                operands.append(table[number - 1] if number else None)
        self._context.spend(1 + (len(operands) + waiting) // 4)
        return node
