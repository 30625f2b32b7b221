"""A module as SPIR-V words."""

from __future__ import annotations

from typing import Final

from shaderpipe.errors import InputError, InternalError
from shaderpipe.ir.core import Function, Inst
from shaderpipe.ir.grammar import has_result, op_name
from shaderpipe.ir.module import EntryPoint, Module
from shaderpipe.ir.spv import Op, StorageClass
from shaderpipe.spirv.requirements import LOOK_AT_OPERANDS, Requirements
from shaderpipe.spirv.words import Words

__all__ = ["MAGIC", "Writer", "write_spirv"]

MAGIC: Final = 0x07230203
# From "Universal Limits" in the SPIR-V specification.
MAX_BOUND: Final = 4_194_303
_MAX_WORDS: Final = 65_535
_MAX_LOCALS: Final = 524_287
_MAX_GLOBALS: Final = 65_535
_MAX_CASES: Final = 16_383
_MAX_NAME: Final = 1024


def write_spirv(module: Module) -> bytes:
    """The module as it stands, structured or not, for Vulkan 1.1."""
    return Writer(module, 0x10300, True).write()


class Writer:
    """Functions are written first: they say which globals, capabilities and interface variables are used."""

    def __init__(self, module: Module, version: int, names: bool) -> None:
        self.module = module
        self.faithful = module.source_bound > 0
        self.version = module.version if self.faithful else max(version, module.version)
        self.keep_names = names
        self.capabilities = module.capabilities
        self.extensions = module.extensions
        self.requirements = Requirements(self.version, module.capabilities, module.extensions)
        self.bound = max(1, module.source_bound)
        # By opcode, whether it was written.
        self.seen = bytearray(512)
        self.modes = Words()
        self.names = Words()
        self.decorations = Words()
        self.variables: dict[Inst, None] = {}
        # For each function, the global variables and the functions that it names.
        self.reach: dict[Inst, list[Inst]] = {}

    def write(self, roots: list[Inst] | None = None) -> bytes:
        """`roots` are globals to keep though nothing uses them."""
        module = self.module
        for inst, operands in module.opaque.items():
            if inst.operands != operands:
                raise InputError(
                    f"the unknown instruction {op_name(inst.op)} may use a value that restructuring had to move",
                    hint="Its operands cannot be told from literals, so it cannot be rewritten safely.",
                )
        self._number()
        for root in roots or ():
            self._id(root)
        code = Words()
        for function in module.functions:
            self._write_function(code, function)
        entries = Words()
        for entry in module.entry_points:
            self.requirements.add_enumerant("ExecutionModel", entry.model)
            operands = [entry.model, entry.function, entry.name, *self._interface(entry)]
            self._encode(entries, Inst(Op.EntryPoint, None, operands))
        debug, processed = Words(), Words()
        for inst in module.debug:
            self._write(processed if inst.op == Op.ModuleProcessed else debug, inst)
        declarations = self._write_globals()
        preamble = self._write_preamble()
        if self.bound > MAX_BOUND:
            raise _over_limit("ids", self.bound, MAX_BOUND)
        header = Words()
        for word in (MAGIC, self.version, 0, self.bound, 0):
            header.add(word)
        parts = [header, preamble, entries, self.modes, debug, self.names, processed, self.decorations]
        return b"".join([part.data() for part in [*parts, declarations, code]])

    def _number(self) -> None:
        """Give every local its id. A global has none until something names it."""
        module = self.module
        for inst in module.imports + module.debug + module.globals:
            if inst.id == 0 or inst.id >= module.source_bound:
                # Negative marks a global that has no id yet, and tells it from a local that is in no block.
                inst.id = -1 if has_result(inst) else 0
        for function in module.functions:
            self._assign(function)
            for inst in function.parameters + function.variables:
                self._assign(inst)
            for block in function.blocks:
                self._assign(block)
                for inst in block.phis:
                    self._assign(inst)
                for inst in block.body:
                    if inst.type is not None:
                        self._assign(inst)

    def _assign(self, inst: Inst) -> None:
        if not 0 < inst.id < self.module.source_bound:
            inst.id = self.bound
            self.bound += 1

    def _id(self, value: Inst) -> int:
        if value.id <= 0:
            if value.id == 0:
                raise InternalError(f"an {op_name(value.op)} is used but is in no block and is no global")
            self._assign(value)
        return value.id

    def _write_function(self, out: Words, function: Function) -> None:
        if len(function.variables) > _MAX_LOCALS:
            raise _over_limit("variables in a function", len(function.variables), _MAX_LOCALS)
        self.variables = {}
        self._write(out, function)
        for inst in function.parameters:
            self._write(out, inst)
        variables = function.variables
        for block in function.blocks:
            self._write(out, block)
            for inst in variables:
                self._write(out, inst)
            variables = []
            for inst in block.phis:
                self._write(out, inst)
            for inst in block.body:
                self._write(out, inst)
            if block.merge is not None:
                self._write(out, block.merge)
            if block.terminator.op == Op.Switch and len(block.cases()) > _MAX_CASES:
                raise _over_limit("cases in a switch", len(block.cases()), _MAX_CASES)
            self._write(out, block.terminator)
        out.add(1 << 16 | Op.FunctionEnd)
        self.reach[function] = list(self.variables)

    def _interface(self, entry: EntryPoint) -> list[Inst]:
        found = dict.fromkeys(entry.interface)
        pending: list[Inst] = [] if self.faithful else [entry.function]
        visited = set(pending)
        while pending:
            for value in self.reach[pending.pop()]:
                if value.op == Op.Function:
                    if value not in visited:
                        visited.add(value)
                        pending.append(value)
                elif value.literal(0) != StorageClass.Function:
                    found[value] = None
        if self.faithful or self.version >= 0x10400:
            return list(found)
        return [value for value in found if value.literal(0) in (StorageClass.Input, StorageClass.Output)]

    def _write_globals(self) -> Words:
        # A global names only earlier ones, so one backward sweep finds all that are used.
        used: list[Inst] = []
        for inst in reversed(self.module.globals):
            if inst.id >= 0:
                used.append(inst)
                if inst.type is not None:
                    self._id(inst.type)
                for operand in inst.operands:
                    if isinstance(operand, Inst):
                        self._id(operand)
        out = Words()
        variables = 0
        for inst in reversed(used):
            variables += inst.op == Op.Variable
            if not self.faithful:
                self.requirements.add_global(inst)
            self._write(out, inst)
        if variables > _MAX_GLOBALS:
            raise _over_limit("global variables", variables, _MAX_GLOBALS)
        return out

    def _write_preamble(self) -> Words:
        module = self.module
        if not self.faithful:
            for op in range(len(self.seen)):
                if self.seen[op]:
                    self.requirements.add_opcode(op)
            self.requirements.add_enumerant("MemoryModel", module.memory_model)
            self.requirements.settle()
            self.capabilities, self.extensions = self.requirements.capabilities, self.requirements.extensions
        out = Words()
        for capability in self.capabilities:
            self._encode(out, Inst(Op.Capability, None, [capability]))
        for extension in self.extensions:
            self._encode(out, Inst(Op.Extension, None, [extension]))
        for inst in module.imports:
            if inst.id > 0:
                self._write(out, inst)
        self._encode(out, Inst(Op.MemoryModel, None, [module.addressing_model, module.memory_model]))
        return out

    def _write(self, out: Words, inst: Inst) -> None:
        self._encode(out, inst)
        if not self.faithful:
            if inst.op >= len(self.seen):
                self.seen.extend(bytes(inst.op + 1 - len(self.seen)))
            self.seen[inst.op] = 1
            if LOOK_AT_OPERANDS.has(inst.op):
                self.requirements.add_operands(inst)
        if inst.name and self.keep_names and inst.id > 0:
            self._encode(self.names, Inst(Op.Name, None, [inst.name[:_MAX_NAME]]), inst)
        if inst.annotations is not None:
            for note in inst.annotations:
                self._write_annotation(inst, note)

    def _write_annotation(self, target: Inst, note: Inst) -> None:
        section = self.decorations
        if note.op == Op.MemberName or note.op == Op.Name:
            if not self.keep_names:
                return
            section = self.names
        elif note.op == Op.ExecutionMode or note.op == Op.ExecutionModeId:
            section = self.modes
        if not self.faithful:
            self.requirements.add_annotation(note)
        self._encode(section, note, target)

    def _encode(self, out: Words, inst: Inst, target: Inst | None = None) -> None:
        """An annotation has its `target` before its operands."""
        start = out.count
        out.add(0)
        if target is not None:
            out.add(self._id(target))
        else:
            if inst.type is not None:
                out.add(self._id(inst.type))
            if inst.id != 0:
                out.add(self._id(inst))
        for operand in inst.operands:
            if isinstance(operand, Inst):
                out.add(self._id(operand))
                if operand.op == Op.Variable or operand.op == Op.Function:
                    self.variables[operand] = None
            elif isinstance(operand, int):
                out.add(operand)
            else:
                out.add_string(operand)
        count = out.count - start
        if count > _MAX_WORDS:
            raise _over_limit(f"words in an {op_name(inst.op)}", count, _MAX_WORDS)
        out.fill(start, count << 16 | inst.op)


def _over_limit(what: str, count: int, limit: int) -> InputError:
    message = f"the output would have {count:,} {what}, and SPIR-V allows {limit:,}"
    return InputError(message, hint="Split the shader, or unroll less.")
