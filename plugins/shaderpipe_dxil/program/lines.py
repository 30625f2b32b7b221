"""Gives a program's instructions their places in the HLSL.

With -Zi a container holds the module twice: stripped, which is what Direct3D runs, and in the part ILDB with its
debug information. The code always comes from the first, and the second only lends its lines.
"""

from __future__ import annotations

import posixpath
from typing import Final

from shaderpipe.ir.locations import Location, Scope, SourceFile
from shaderpipe_dxil.llvm import debug
from shaderpipe_dxil.llvm import model as llvm
from shaderpipe_dxil.program.resources import resource_records

_LAST_LINE: Final = 0xFFFFFFFF
_NOWHERE: Final = llvm.DebugNode(0)


def locate(module: llvm.Module, described: llvm.Module, main_file: str = "") -> dict[str, SourceFile]:
    """Set each `Instruction.location` in `module` from the same code in `described`, and give the sources.

    `main_file` replaces the name that DXC was given.
    """
    places = _Places(described, main_file)
    twins = {function.name: function for function in described.functions}
    for function in module.functions:
        twin = twins.get(function.name)
        if function.blocks and twin is not None:
            for instruction, original in _pairs(_instructions(function), _instructions(twin)):
                node = described.places.get(original)
                if node is not None:
                    instruction.location = places.location(node)
    declarations = places.declarations()
    for register_class in range(4):
        for record in resource_records(described, register_class):
            if record.string(2) in declarations:
                module.declared_at[register_class, record.integer(0)] = declarations[record.string(2)]
    return places.sources


def _instructions(function: llvm.Function) -> list[llvm.Instruction]:
    return [instruction for block in function.blocks for instruction in block.instructions]


def _pairs(
    ours: list[llvm.Instruction], theirs: list[llvm.Instruction]
) -> list[tuple[llvm.Instruction, llvm.Instruction]]:
    """DXC may optimize a little differently under -Zi. What it did not make both times is left out."""
    first, second = [_likeness(item) for item in ours], [_likeness(item) for item in theirs]
    if first == second:
        return list(zip(ours, theirs, strict=True))
    import difflib

    runs = difflib.SequenceMatcher(None, first, second).get_matching_blocks()
    return [(ours[run.a + step], theirs[run.b + step]) for run in runs for step in range(run.size)]


def _likeness(instruction: llvm.Instruction) -> str:
    numbers = [operand.value for operand in instruction.operands if isinstance(operand, llvm.Integer)]
    return f"{instruction.opcode} {'' if instruction.callee is None else instruction.callee.name} {numbers}"


def _tidy(name: str) -> str:
    """DXC spells one file in several ways."""
    return posixpath.normpath(name.replace("\\", "/"))


class _Places:
    def __init__(self, module: llvm.Module, main_file: str) -> None:
        self._nodes = module.debug_nodes
        self._locations: dict[llvm.DebugNode, Location | None] = {}
        self._functions: dict[llvm.DebugNode, llvm.DebugNode] = {}
        self._scopes: dict[tuple[llvm.DebugNode, Location | None], Scope] = {}
        self._names: dict[str, str] = {}
        main = [row[0] for row in _rows(module, "dx.source.mainFileName", 1)]
        self._renamed = {_tidy(name): main_file for name in main if main_file}
        self.sources = {self._name(name): SourceFile(self._name(name), "") for name in main}
        for name, text in _rows(module, "dx.source.contents", 2):
            self.sources[self._name(name)] = SourceFile(self._name(name), text.removeprefix("\ufeff"))

    def _name(self, spelling: str) -> str:
        if spelling not in self._names:
            self._names[spelling] = self._renamed.get(_tidy(spelling), _tidy(spelling))
        return self._names[spelling]

    def _node(self, number: int) -> llvm.DebugNode:
        return self._nodes.get(number, _NOWHERE)

    def declarations(self) -> dict[str, Location]:
        return {
            node.name: Location(self._name(self._node(node.file).name), node.line)
            for node in self._nodes.values()
            if node.kind == debug.GLOBAL_VARIABLE and 0 < node.line <= _LAST_LINE and self._node(node.file).name
        }

    def location(self, node: llvm.DebugNode) -> Location | None:
        calls: list[llvm.DebugNode] = []
        while node.kind == debug.LOCATION and node not in self._locations:
            self._locations[node] = None  # ends a chain that runs in a circle
            calls.append(node)
            node = self._node(node.inlined_at)
        found = self._locations.get(node)
        for call in reversed(calls):
            found = self._locations[call] = self._new_location(call, found)
        return found

    def _new_location(self, node: llvm.DebugNode, called_at: Location | None) -> Location | None:
        block = self._node(node.scope)
        file = self._node(block.file).name
        if not file or not 0 < node.line <= _LAST_LINE or node.column > _LAST_LINE:
            return None
        function = self._function_of(block)
        scope = self._scopes.get((function, called_at))
        if scope is None and function.kind == debug.SUBPROGRAM:
            start = self._name(self._node(function.file).name or file)
            scope = Scope(function.name, start, min(function.line, _LAST_LINE), called_at)
            self._scopes[function, called_at] = scope
        return Location(self._name(file), node.line, node.column, scope)

    def _function_of(self, block: llvm.DebugNode) -> llvm.DebugNode:
        inner: list[llvm.DebugNode] = []
        while block.kind != debug.SUBPROGRAM and block not in self._functions:
            self._functions[block] = _NOWHERE
            inner.append(block)
            block = self._node(block.scope)
        function = self._functions.get(block, block)
        for each in inner:
            self._functions[each] = function
        return function


def _rows(module: llvm.Module, name: str, width: int) -> list[list[str]]:
    """The rows of a named node that are made of `width` strings."""
    nodes = [row for row in module.metadata.get(name, llvm.Node()).operands if isinstance(row, llvm.Node)]
    rows = [[item for item in node.operands if isinstance(item, str)] for node in nodes]
    return [row for row in rows if len(row) == width]
