"""Source locations as SPIR-V: OpLine, or NonSemantic.Shader.DebugInfo.100 with the source and its inlined calls.

    %x = OpFMul ...  @ "a.hlsl" 7 12      ⇒      OpLine %file 7 12
                                                 %x = OpFMul ...

The instructions are in the module only while it is written, so no pass and no engine sees them.
"""

from __future__ import annotations

from typing import Final

from shaderpipe.ir.core import Block, Function, Inst, Operand
from shaderpipe.ir.locations import Location, Scope, SourceFile
from shaderpipe.ir.module import Module
from shaderpipe.ir.spv import Op

__all__ = ["DebugInfo", "has_locations"]

_EXTENSION: Final = "SPV_KHR_non_semantic_info"
_SET: Final = "NonSemantic.Shader.DebugInfo.100"
_COMPILATION_UNIT: Final = 1
_TYPE_FUNCTION: Final = 8
_FUNCTION: Final = 20
_SCOPE: Final = 23
_INLINED_AT: Final = 25
_SOURCE: Final = 35
_FUNCTION_DEFINITION: Final = 101
_SOURCE_CONTINUED: Final = 102
_LINE: Final = 103
_ENTRY_POINT: Final = 107

_HLSL: Final = 5
_IS_PUBLIC: Final = 3
# Even at four bytes each, this many characters fit in one instruction.
_STRING_LENGTH: Final = 65_000


def has_locations(module: Module) -> bool:
    return any([_first_location(function) is not None for function in module.functions])


def _first_location(function: Function) -> Location | None:
    for block in function.blocks:
        for inst in block.instructions():
            if inst.location is not None:
                return inst.location
    return None


def _locations(block: Block) -> list[Location | None]:
    """For the body and then the terminator. What a pass added belongs to the next line, or else the last.

    A plain branch is no step of the source, and DXC gives it the line of whatever was near.
    """
    found = [inst.location for inst in block.body]
    found.append(None if block.terminator.op == Op.Branch else block.terminator.location)
    for index in range(len(found) - 2, -1, -1):
        found[index] = found[index] or found[index + 1]
    return found


class DebugInfo:
    """Puts the instructions in, until `remove`. `roots` are globals that must be written though none names them."""

    def __init__(self, module: Module, full: bool, version: int) -> None:
        self.roots: list[Inst] = []
        self._module = module
        self._full = full
        self._debug, self._extensions = module.debug, module.extensions
        self._bodies = [(block, block.body) for function in module.functions for block in function.blocks]
        self._strings: dict[str, Inst] = {}
        self._sources: dict[str, Inst] = {}
        self._functions: dict[tuple[str, str, int], Inst] = {}
        self._calls: dict[Scope, Inst] = {}
        self._unit: Inst | None = None
        self._signature: Inst | None = None
        for function in module.functions:
            first = _first_location(function)
            if first is not None:
                self._describe(function, first)
        module.debug = list(self._strings.values()) + module.debug
        if full and version < 0x10600 and _EXTENSION not in module.extensions:
            module.extensions = [*module.extensions, _EXTENSION]

    def remove(self) -> None:
        module, added = self._module, set(self.roots)
        module.debug, module.extensions = self._debug, self._extensions
        module.globals = [inst for inst in module.globals if inst not in added]
        for block, body in self._bodies:
            block.body = body

    def _describe(self, function: Function, first: Location) -> None:
        own = first.scope or Scope(function.name, first.file, first.line)
        while own.called_at is not None and own.called_at.scope is not None:
            own = own.called_at.scope
        definition: list[Inst] = []
        if self._full:
            # Each OpFunction needs a DebugFunction of its own.
            described = self._functions[own.name, own.file, own.line] = self._new_function(own)
            definition.append(self._note(_FUNCTION_DEFINITION, [described, function]))
            if any([entry.function is function for entry in self._module.entry_points]):
                unit = self._compilation_unit(own.file)
                self._declare(_ENTRY_POINT, [described, unit, self._string("shaderpipe"), self._string("")])
        for block in function.blocks:
            block.body = self._with_lines(block, own)
        function.blocks[0].body = definition + function.blocks[0].body

    def _with_lines(self, block: Block, own: Scope) -> list[Inst]:
        body: list[Inst] = []
        last: Location | None = None
        scope: Scope | None = None
        for index, location in enumerate(_locations(block)):
            # A scope with no line would make RenderDoc stop at the last line of the block written before.
            if self._full and location is not None and (location.scope or own) is not scope:
                scope = location.scope or own
                body.append(self._note(_SCOPE, self._scope_operands(scope)))
                last = None
            if location is not None and (last is None or str(location) != str(last)):
                body.append(self._line(location))
                last = location
            body += block.body[index : index + 1]
        return body

    def _line(self, location: Location) -> Inst:
        if not self._full:
            name = self._string(self._file(location.file).name)
            return Inst(Op.Line, None, [name, location.line, location.column])
        line, column = self._module.u32(location.line), self._module.u32(location.column)
        return self._note(_LINE, [self._source(location.file), line, line, column, column])

    def _scope_operands(self, scope: Scope) -> list[Inst]:
        """Its function, and where that was inlined if it was."""
        chain = [scope]
        while chain[-1] not in self._calls:
            call = chain[-1].called_at
            if call is None or call.scope is None:
                break
            chain.append(call.scope)
        operands: list[Inst] = []
        for each in reversed(chain):
            if each.called_at is not None and operands:
                self._calls[each] = self._declare(_INLINED_AT, [self._module.u32(each.called_at.line), *operands])
            key = (each.name, each.file, each.line)
            if key not in self._functions:
                self._functions[key] = self._new_function(each)
            operands = [self._functions[key], self._calls[each]] if each in self._calls else [self._functions[key]]
        return operands

    def _new_function(self, scope: Scope) -> Inst:
        module = self._module
        name, line, flags = self._string(scope.name), module.u32(scope.line), module.u32(_IS_PUBLIC)
        unit = self._compilation_unit(scope.file)
        if self._signature is None:
            self._signature = self._declare(_TYPE_FUNCTION, [flags, module.void_type()])
        source = self._source(scope.file)
        return self._declare(_FUNCTION, [name, self._signature, source, line, module.u32(0), unit, name, flags, line])

    def _compilation_unit(self, otherwise: str) -> Inst:
        if self._unit is None:
            module = self._module
            main = self._source(next(iter(module.sources), otherwise))
            self._unit = self._declare(_COMPILATION_UNIT, [module.u32(1), module.u32(4), main, module.u32(_HLSL)])
        return self._unit

    def _file(self, file: str) -> SourceFile:
        return self._module.sources.get(file) or SourceFile(file, "")

    def _source(self, file: str) -> Inst:
        if file not in self._sources:
            text = self._file(file).text
            parts = [self._string(text[at : at + _STRING_LENGTH]) for at in range(0, len(text), _STRING_LENGTH)]
            self._sources[file] = self._declare(_SOURCE, [self._string(self._file(file).name), *parts[:1]])
            for part in parts[1:]:
                self._declare(_SOURCE_CONTINUED, [part])
        return self._sources[file]

    def _string(self, text: str) -> Inst:
        if text not in self._strings:
            self._strings[text] = Inst(Op.String, None, [text[:_STRING_LENGTH]])
        return self._strings[text]

    def _note(self, number: int, arguments: list[Inst]) -> Inst:
        operands: list[Operand] = [self._module.import_set(_SET), number, *arguments]
        return Inst(Op.ExtInst, self._module.void_type(), operands)

    def _declare(self, number: int, arguments: list[Inst]) -> Inst:
        inst = self._note(number, arguments)
        self._module.globals.append(inst)
        self.roots.append(inst)
        return inst
