"""The debug nodes that say where an instruction came from, as either reader finds them.

They name each other by number, and 0 is none. Nothing here is checked: bad debug information costs only the lines.
"""

import re
from typing import Final

from shaderpipe_dxil.llvm.model import DebugNode, Node, Value
from shaderpipe_dxil.llvm.tokens import is_number, name_of

# The codes of their records in bitcode.
LOCATION: Final = 7
FILE: Final = 16
SUBPROGRAM: Final = 21
_LEXICAL_BLOCK: Final = 22
_LEXICAL_BLOCK_FILE: Final = 23
GLOBAL_VARIABLE: Final = 27

_KINDS: Final = {
    "Location": LOCATION,
    "File": FILE,
    "Subprogram": SUBPROGRAM,
    "GlobalVariable": GLOBAL_VARIABLE,
    "LexicalBlock": _LEXICAL_BLOCK,
    "LexicalBlockFile": _LEXICAL_BLOCK_FILE,
}
# Compiled on first use: bitcode needs neither.
_HEAD: Final = r"\s*(?:distinct\s+)?!DI(\w+)\("
_FIELD: Final = r'\b(\w+):\s*("[^"]*"|!?[0-9]{1,18})'


def location(line: int, column: int, scope: int, inlined_at: int) -> DebugNode:
    node = DebugNode(LOCATION)
    node.line, node.column, node.scope, node.inlined_at = line, column, scope, inlined_at
    return node


def gives_places(code: int) -> bool:
    """Whether records of this code are worth decoding. Most describe types and variables."""
    return code in (LOCATION, FILE, SUBPROGRAM, GLOBAL_VARIABLE, _LEXICAL_BLOCK, _LEXICAL_BLOCK_FILE)


def from_record(code: int, record: list[int], table: list[Node | Value | str]) -> DebugNode | None:
    """`table` is the module's metadata, in which a record's number `n` is the entry `n - 1`."""
    if code == LOCATION and len(record) >= 5:
        return location(record[1], record[2], record[3] + 1, record[4])
    node = DebugNode(code)
    name = 0
    if code == FILE and len(record) >= 2:
        name = record[1]
    elif code in (SUBPROGRAM, GLOBAL_VARIABLE) and len(record) >= 6:
        name, node.file, node.line = record[2], record[4], record[5]
    elif code in (_LEXICAL_BLOCK, _LEXICAL_BLOCK_FILE) and len(record) >= 3:
        node.scope, node.file = record[1], record[2]
    else:
        return None
    text = table[name - 1] if 0 < name <= len(table) else None
    node.name = text if isinstance(text, str) else ""
    return node


def from_text(definition: str) -> DebugNode | None:
    """`definition` is what follows `!12 =`."""
    head = re.match(_HEAD, definition)
    if head is None or head[1] not in _KINDS:
        return None
    fields: dict[str, str] = dict(re.findall(_FIELD, definition))
    node = DebugNode(_KINDS[head[1]])
    name = fields.get("filename" if node.kind == FILE else "name", "")
    node.name = name_of(name) if name.startswith('"') else ""
    node.line, node.column = _number(fields.get("line", "")), _number(fields.get("column", ""))
    node.file, node.scope = reference(fields.get("file", "")), reference(fields.get("scope", ""))
    node.inlined_at = reference(fields.get("inlinedAt", ""))
    return node


def reference(token: str) -> int:
    """The number of `!12`."""
    return _number(token[1:]) + 1 if token.startswith("!") and token[1:].isdigit() else 0


def _number(token: str) -> int:
    return int(token) if is_number(token) else 0
