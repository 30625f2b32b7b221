"""Reads a SPIR-V binary, structured or not. Ids, decorations, names and unknown instructions are kept."""

from __future__ import annotations

import struct
from typing import Final

from shaderpipe.analysis.verifier import refuse_invalid
from shaderpipe.errors import InputError, past_limit
from shaderpipe.interface.linking import decode_interface
from shaderpipe.ir.assembler import MAX_INSTRUCTIONS, Assembler, is_debug_note, new_inst
from shaderpipe.ir.core import Inst
from shaderpipe.ir.grammar import is_known, op_class, op_has_result, op_has_type, op_name, operand_kinds
from shaderpipe.ir.module import Module
from shaderpipe.ir.spv import Op
from shaderpipe.spirv.writer import MAGIC, MAX_BOUND

__all__ = ["read_spirv"]

_MAX_BYTES: Final = 64 << 20
_MAX_BLOCKS: Final = 500_000
_HEADER_WORDS: Final = 5
# Instruction sets whose operands are all ids. Others mix in literals, which the core grammar cannot tell.
_PLAIN_SETS: Final = ("GLSL.std.450", "NonSemantic.", "SPV_AMD_")


def read_spirv(data: bytes, entry: str | None = None) -> Module:
    """`entry` picks the entry point that the reflection describes; by default it is the first."""
    if len(data) % 4 or len(data) < 4 * _HEADER_WORDS:
        raise InputError("the SPIR-V is truncated", hint="Copy or build the file again.")
    if len(data) > _MAX_BYTES:
        raise past_limit("the size of the SPIR-V, in bytes,", _MAX_BYTES)
    order = "<" if data[0] == MAGIC & 0xFF else ">"
    magic, version, _, bound = struct.unpack_from(f"{order}4I", data)
    if magic != MAGIC or version & 0xFFFF00FF != 0x10000 or version > 0x10600:
        raise InputError(f"the file is not SPIR-V 1.0 to 1.6 (its version word is {version:#x})")
    if not 0 < bound <= MAX_BOUND:
        raise InputError(f"the id bound {bound:,} is outside SPIR-V's limit of {MAX_BOUND:,}")
    _check_counts(data, order == "<")
    words: list[int] = list(struct.unpack(f"{order}{len(data) // 4}I", data))
    module = _Reader(words).read()
    refuse_invalid(module)
    module.description = decode_interface(module, entry)
    return module


def _check_counts(data: bytes, little_endian: bool) -> None:
    """On the bytes, before anything is allocated."""
    at, instructions, blocks = 4 * _HEADER_WORDS, 0, 0
    first, step = (0, 1) if little_endian else (3, -1)
    while at < len(data):
        op = data[at + first] | data[at + first + step] << 8
        count = data[at + first + 2 * step] | data[at + first + 3 * step] << 8
        if count == 0 or at + 4 * count > len(data):
            raise InputError(f"the SPIR-V is truncated or damaged at word {at // 4}", hint="Copy or build it again.")
        at += 4 * count
        instructions += 1
        blocks = 0 if op == Op.Function else blocks + int(op == Op.Label)
        if instructions > MAX_INSTRUCTIONS:
            raise past_limit("the number of instructions", MAX_INSTRUCTIONS)
        if blocks > _MAX_BLOCKS:
            raise past_limit("the number of blocks in a function", _MAX_BLOCKS)


class _Raw:
    """An instruction, and the range of the words that are still to be decoded."""

    def __init__(self, inst: Inst, start: int, end: int) -> None:
        self.inst = inst
        self.start = start
        self.end = end


class _Reader:
    def __init__(self, words: list[int]) -> None:
        self.words = words
        self.values: dict[int, Inst] = {}
        # The values of the function in hand so far.
        self.locals: dict[int, Inst] | None = None
        self.assembler = Assembler()

    def read(self) -> Module:
        raws = self._split()
        for raw in raws:
            if op_has_result(raw.inst.op):
                self._define(raw, int(op_has_type(raw.inst.op)))
        for raw in raws:
            if not is_known(raw.inst.op):
                self._guess_result(raw)
        for raw in raws:
            if raw.inst.id > 0:
                if self.words[raw.start] != raw.inst.id or op_has_type(raw.inst.op):
                    raw.inst.type = self._value(raw.inst, self.words[raw.start])
                    raw.start += 1
                raw.start += 1
        for raw in raws:
            self._decode(raw)
            self.assembler.add(raw.inst)
        if not any(raw.inst.op == Op.MemoryModel for raw in raws):
            raise InputError("the SPIR-V has no OpMemoryModel")
        module = self.assembler.finish()
        module.version, module.source_bound = self.words[1], self.words[3]
        return module

    def _split(self) -> list[_Raw]:
        raws: list[_Raw] = []
        at = _HEADER_WORDS
        while at < len(self.words):
            count = self.words[at] >> 16
            raws.append(_Raw(new_inst(self.words[at] & 0xFFFF), at + 1, at + count))
            at += count
        return raws

    def _is_free(self, raw: _Raw, offset: int) -> bool:
        at = raw.start + offset
        return at < raw.end and 0 < self.words[at] < self.words[3] and self.words[at] not in self.values

    def _define(self, raw: _Raw, offset: int) -> None:
        if not self._is_free(raw, offset):
            raise InputError(f"the result of the {op_name(raw.inst.op)} at word {raw.start - 1} is no fresh id")
        raw.inst.id = self.words[raw.start + offset]
        self.values[raw.inst.id] = raw.inst

    def _guess_result(self, raw: _Raw) -> None:
        """An id that nothing else defines is the result. A wrong guess does no harm: the words stay the same."""
        first = self.values.get(self.words[raw.start]) if raw.start < raw.end else None
        if first is not None and op_class(first.op) in ("Type-Declaration", "Unknown") and self._is_free(raw, 1):
            self._define(raw, 1)
        elif self._is_free(raw, 0):
            self._define(raw, 0)

    def _value(self, user: Inst, word: int) -> Inst:
        value = self.values.get(word)
        if value is None:
            raise InputError(f"an {op_name(user.op)} uses the id {word}, which nothing defines")
        return value

    def _decode(self, raw: _Raw) -> None:
        inst, words = raw.inst, self.words
        if inst.op == Op.Function:
            self.locals = {}
        if inst.op in (Op.Switch, Op.ExtInst) and raw.start + 1 < raw.end:
            inst.operands = [self._value(inst, words[raw.start]), words[raw.start + 1]]
        if not is_known(inst.op):
            if self.locals is not None and inst.type is None and inst.id > 0:
                del self.values[inst.id]
                inst.id = 0
                raw.start -= 1
            self._decode_opaque(inst, words[raw.start : raw.end])
        elif inst.op == Op.ExtInst and inst.operands and _has_literals(inst.ref(0)) and not is_debug_note(inst):
            self._decode_opaque(inst, words[raw.start + 2 : raw.end])
        else:
            self._decode_known(inst, raw.start, raw.end)
        if self.locals is not None and inst.type is not None and inst.op != Op.Function:
            self.locals[inst.id] = inst

    def _decode_opaque(self, inst: Inst, words: list[int]) -> None:
        """A word that may be a local value is taken for one, so that the value is kept and any move is noticed."""
        for word in words:
            value = None if self.locals is None else self.locals.get(word)
            inst.operands.append(word if value is None else value)
        self.assembler.module.opaque[inst] = inst.operands.copy()

    def _decode_known(self, inst: Inst, at: int, end: int) -> None:
        kinds = operand_kinds(inst)
        inst.operands = []
        while at < end:
            kind, word = kinds.next(), self.words[at]
            at += 1
            if kind.startswith("Id"):
                inst.operands.append(self._value(inst, word))
            elif kind == "LiteralString":
                start = at - 1
                while at < end and self.words[at - 1] >> 24:
                    at += 1
                text = struct.pack(f"<{at - start}I", *self.words[start:at])
                inst.operands.append(text.partition(b"\0")[0].decode("utf-8", "replace"))
            elif kind or (op_class(inst.op) in ("Annotation", "Mode-Setting") and inst.op != Op.EntryPoint):
                # Words past the grammar's are the parameters of a decoration or a mode that is newer than it.
                kinds.saw(kind, word)
                inst.operands.append(word)
            else:
                raise InputError(f"an {op_name(inst.op)} has operands that the grammar does not know")
        if not kinds.complete():
            raise InputError(f"an {op_name(inst.op)} has too few operands")


def _has_literals(imported: Inst) -> bool:
    if imported.op != Op.ExtInstImport or not imported.operands:
        return False
    return not str(imported.operands[0]).startswith(_PLAIN_SETS)
