"""Parsing, and reading tree-sitter's nodes."""

from __future__ import annotations

import functools
import itertools
import re
from typing import TYPE_CHECKING, NamedTuple

from shaderpipe.errors import InputError, UsageError
from shaderpipe.extras import install_hint
from shaderpipe_kernels.language.tree import Position

if TYPE_CHECKING:
    from tree_sitter import Language, Node

_WRAPPERS = ("parenthesized_expression", "type_annotation", "parenthesized_type", "literal_type")
_COUNTED_LOOP = "Write a `for` loop over the indices."
_NO_EXCEPTIONS = "Return a value that marks the failure."
_NO_WAITING = "Shader code never waits; await the call on the host."
_NO_TEXT = "Shaders have no text; use a number."
# JavaScript that has no meaning on a GPU, by node type: what it is, and what to write instead.
_REFUSED = {
    "variable_declaration": ("`var`", "Write `let` or `const`."),
    "do_statement": ("`do...while`", "Write `while (true) { ...; if (!condition) { break } }`."),
    "try_statement": ("`try`", _NO_EXCEPTIONS),
    "throw_statement": ("`throw`", _NO_EXCEPTIONS),
    "await_expression": ("`await`", _NO_WAITING),
    "async": ("`async`", _NO_WAITING),
    "generator_function_declaration": ("a generator", _COUNTED_LOOP),
    "generator_function": ("a generator", _COUNTED_LOOP),
    "yield_expression": ("`yield`", _COUNTED_LOOP),
    "template_string": ("a template string", _NO_TEXT),
    "string": ("a string", _NO_TEXT),
    "regex": ("a regular expression", _NO_TEXT),
    "spread_element": ("spread", "Write out each element."),
    "rest_pattern": ("a rest parameter", "Name each parameter, or take an `array<T, N>`."),
    "null": ("`null`", "Use a number or a `bool` to mark a missing value."),
    "undefined": ("`undefined`", "Use a number or a `bool` to mark a missing value."),
    "import_statement": ("`import`", "Builtins need no import; put your own helpers in this file."),
    "labeled_statement": ("a label", "Set a flag and test it after the inner loop, or return from a helper."),
    "enum_declaration": ("`enum`", "Declare a `const` of type `u32` for each value."),
    "class_heritage": ("inheritance", "Give the class a field of the other type."),
    "extends_type_clause": ("inheritance", "Give the interface a field of the other type."),
    "type_parameters": ("a type parameter", "Write one function or struct for each type."),
    "object_pattern": ("destructuring", "Declare one name for each field."),
    "array_pattern": ("destructuring", "Declare one name for each element."),
    "optional_parameter": ("an optional parameter", "Pass every argument."),
    "optional_chain": ("`?.`", "No value is ever missing; write `.`."),
    "arrow_function": ("a function as a value", "Name it with `const`, or pass it to `map`, `forEach` and the like."),
    "assignment_expression": ("an assignment inside an expression", "Make it a statement of its own."),
    "augmented_assignment_expression": ("an assignment inside an expression", "Make it a statement of its own."),
    "update_expression": ("`++` or `--` inside an expression", "Make it a statement of its own."),
}


@functools.cache
def _language() -> Language:
    try:
        import tree_sitter
        import tree_sitter_typescript
    except ImportError as error:
        hint = install_hint("kernels")
        raise UsageError(f"reading kernel source needs {error.name}", hint=hint) from error
    return tree_sitter.Language(tree_sitter_typescript.language_typescript())


class _File(NamedTuple):
    data: bytes
    # The type arguments of calls, by where their other arguments start.
    type_arguments: dict[int, Node]


class Syntax:
    """A node of the parse tree, with its place in the text."""

    def __init__(self, node: Node, file: _File) -> None:
        self._node = node
        self._file = file
        self._data = file.data
        self.kind = node.type

    @property
    def text(self) -> str:
        return self._data[self._node.start_byte : self._node.end_byte].decode()

    @property
    def at(self) -> Position:
        row, column = self._node.start_point
        start = self._node.start_byte
        return Position(row + 1, len(self._data[start - column : start].decode()) + 1)

    def items(self) -> list[Syntax]:
        """The children, less punctuation, keywords and comments."""
        return [Syntax(child, self._file) for child in self._node.named_children if child.type != "comment"]

    def has_hole(self) -> bool:
        """Of an array: whether an element is left out, as in `[1, , 2]`."""
        kinds = [child.type for child in self._node.children if child.type != "comment"]
        return any(kind == "," and before in ("[", ",") for before, kind in itertools.pairwise(kinds))

    def all(self, field: str) -> list[Syntax]:
        found = self._node.children_by_field_name(field)
        return [Syntax(child, self._file) for child in found if child.type != "comment"]

    def get(self, field: str) -> Syntax | None:
        return next(iter(self.all(field)), None)

    def type_arguments(self) -> Syntax | None:
        """Of a call."""
        listed = self._node.child_by_field_name("arguments")
        found = listed and self._file.type_arguments.get(listed.start_byte)
        return Syntax(found, self._file) if found else self.get("type_arguments")

    def __getitem__(self, field: str) -> Syntax:
        child = self.get(field)
        if child is None:
            raise self.refusal()
        return child

    def has(self, kind: str) -> bool:
        return any(child.type == kind for child in self._node.children)

    def refuse_children(self, *kinds: str) -> None:
        for child in self._node.children:
            if child.type in kinds:
                raise Syntax(child, self._file).refusal()

    def bare(self) -> Syntax:
        """What is inside any parentheses or type annotation."""
        node = self
        while node.kind in _WRAPPERS and (inside := node.items()):
            node = inside[0]
        return node

    def name(self) -> str:
        if not self.kind.endswith(("identifier", "this")):
            raise self.refusal()
        return self.text

    def string(self) -> str:
        node = self.bare()
        if node.kind != "string":
            raise self.error("a name in quotes is needed here")
        return node.text[1:-1]

    def error(self, message: str, hint: str = "") -> InputError:
        return self.at.error(message, hint)

    def refusal(self) -> InputError:
        excerpt = self.text.split("\n")[0][:40]
        what, hint = _REFUSED.get(self.kind, (f"`{excerpt}`", "docs/kernel-language.md lists what is."))
        return self.error(f"{what} is not part of the shader language", hint)


def count_arguments(node: Syntax, name: str, arguments: list[Syntax], count: int) -> None:
    if len(arguments) != count:
        raise node.error(f"`{name}` takes {count} argument{'s' * (count != 1)}, not {len(arguments)}")


def parse(text: str) -> Syntax:
    language = _language()
    from tree_sitter import Parser

    parser, file = Parser(language), _File(text.encode(), {})
    top = node = parser.parse(file.data).root_node
    if not top.has_error:
        blanked = _without_type_arguments(top, file) if re.search(r">\s*\(", text) else file.data
        return Syntax(top if blanked == file.data else parser.parse(blanked).root_node, file)
    while not node.is_error and (faulty := [child for child in node.children if child.has_error]):
        node = faulty[0]
    fault = Syntax(node, file)
    if node.is_missing:
        raise fault.error(f"syntax error: `{node.type}` is missing")
    hint = ""
    if fault.text.startswith(("@group", "@binding")):
        hint = "Remove @group and @binding: bindings take group 0, and slots in the order of their declarations."
    elif fault.text.startswith("@"):
        hint = "A stage goes in front of `export function`, and fields take decorators only in a `class`."
    excerpt = fault.text.split("\n")[0][:40]
    raise fault.error(f"syntax error at `{excerpt}`", hint)


def _without_type_arguments(top: Node, file: _File) -> bytes:
    """The grammar reads `a + f<T>(x)` as a call of `a + f`, so the text is parsed again without the `<T>`."""
    data, pending = bytearray(file.data), [top]
    while pending:
        node = pending.pop()
        pending += node.named_children
        types, listed = node.child_by_field_name("type_arguments"), node.child_by_field_name("arguments")
        if node.type == "call_expression" and types and listed:
            file.type_arguments[listed.start_byte] = types
            span = slice(types.start_byte, types.end_byte)
            data[span] = re.sub(rb"[^\n]", b" ", data[span])
    return bytes(data)
