"""Reads the text that the printer writes."""

from __future__ import annotations

import functools
import json
import re

from shaderpipe.analysis.verifier import refuse_invalid, verify
from shaderpipe.errors import InputError
from shaderpipe.extensions import BOUND, EMITTED
from shaderpipe.interface.linking import interface_of
from shaderpipe.ir.assembler import Assembler, new_inst
from shaderpipe.ir.core import Block, Inst, Operand
from shaderpipe.ir.grammar import OperandKinds, is_known, op_has_result, op_has_type, operand_kinds
from shaderpipe.ir.grammar_tables import ENUMERANTS, GLSL_NAMES, INSTRUCTIONS
from shaderpipe.ir.module import Module
from shaderpipe.ir.spv import Op
from shaderpipe.reflection import from_json
from shaderpipe.text.locations import LocationParser, string
from shaderpipe.text.printer import FORMAT_VERSION

_TOKEN = re.compile(r'"(?:[^"\\]|\\.)*"|;.*|[^\s;]+')
_OPCODES = {row[0]: op for op, row in INSTRUCTIONS.items()}


def parse_module(text: str) -> Module:
    """Raises InputError, with the line."""
    parser = _Parser()
    try:
        module = parser.parse(text)
    except InputError as error:
        error.line = parser.line
        raise
    for problem in verify(module, module.facts) if module.facts - {BOUND} else ():
        raise InputError(f"the facts do not hold: {problem}", hint="Take the fact out of the line 'facts'.")
    return module


def stated_facts(text: str) -> set[str]:
    """Without reading the rest."""
    found = re.search(r"^\s*facts\s(.*)", text, re.MULTILINE)
    return _facts(found[1]) if found else set()


def _facts(value: str) -> set[str]:
    return set(re.findall(r'"([^"]*)"', value.partition(";")[0])) - {EMITTED}


class _Parser:
    def __init__(self) -> None:
        self.line = 0
        self.assembler = Assembler()
        self.values: dict[str, Inst] = {}
        # The line 'variables': its number and its text.
        self.links: tuple[int, str] | None = None
        self.locations = LocationParser(self.assembler.module.sources)
        self.block: Block | None = None

    def parse(self, text: str) -> Module:
        rows: list[tuple[int, Inst, list[str]]] = []
        started = False
        for number, line in enumerate(text.split("\n"), 1):
            self.line = number
            words = [word for word in _TOKEN.findall(line) if word[0] != ";"]
            if not words:
                continue
            if not started:
                if words == ["shaderpipe-ir", "1"]:  # whose readers placed the resources themselves
                    self.assembler.module.facts.add(BOUND)
                elif words != ["shaderpipe-ir", str(FORMAT_VERSION)]:
                    raise InputError(f"the text must begin with 'shaderpipe-ir {FORMAT_VERSION}'")
                started = True
            elif words[0] in ("version", "facts", "reflection", "variables"):
                self._directive(words[0], line.strip().removeprefix(words[0]).strip())
            elif words[0] == "hint":
                self._hint(words[1:])
            else:
                location = self.locations.take(words)
                if words[:1] in (["source"], ["scope"]):
                    self.locations.declare(words, location)
                else:
                    rows.append((number, *self._declare(words)))
                    rows[-1][1].location = location
        # Types first: the width of a case's value depends on the type of its selector.
        for self.line, inst, words in rows:
            if op_has_type(inst.op):
                inst.type = self._value(words.pop(0) if words else "nothing")
        for self.line, inst, words in rows:
            self._operands(inst, words)
            self.assembler.add(inst)
        module = self.assembler.finish()
        self.line = 0
        refuse_invalid(module)
        if self.links:
            self.line, links = self.links
            try:
                self._link(module, json.loads(links))
            except (ValueError, TypeError, LookupError, RecursionError) as error:
                raise InputError(f"the line 'variables' does not fit the reflection: {error}") from error
        return module

    def _link(self, module: Module, links: dict[str, list[list[str]]]) -> None:
        interface = interface_of(module)
        if interface is None:
            raise ValueError("there is none")
        for binding, names in zip(interface.bindings, links["resources"], strict=True):
            binding.variables = [self._variable(name) for name in names]
        for port, names in zip(interface.inputs + interface.outputs, links["inputs"] + links["outputs"], strict=True):
            port.variable, port.twin = [*map(self._variable, names), None, None][:2]

    def _variable(self, word: str) -> Inst:
        if self._value(word).op != Op.Variable:
            raise InputError(f"{word} is no variable")
        return self.values[word]

    def _directive(self, name: str, value: str) -> None:
        if name == "version":
            if not re.fullmatch(r"1\.[0-6]", value):
                raise InputError(f"the version must be 1.0 to 1.6, not {value!r}")
            self.assembler.module.version = 0x10000 | int(value[2]) << 8
        elif name == "facts":
            self.assembler.module.facts |= _facts(value)
        elif name == "variables":
            self.links = self.line, value
        else:
            try:
                self.assembler.module.reflection = from_json(json.loads(value))
            except (ValueError, TypeError, AttributeError, RecursionError) as error:
                raise InputError(f"the reflection is damaged: {error}") from error

    def _hint(self, words: list[str]) -> None:
        if self.block is None or words[:1] not in (["branch"], ["loop"]):
            raise InputError("a hint follows a label, and is 'hint branch CONTROL' or 'hint loop CONTROL'")
        is_loop = words[0] == "loop"
        merge = Inst(Op.LoopMerge if is_loop else Op.SelectionMerge, None, [])
        kinds = operand_kinds(merge)
        for _ in range(1 + is_loop):
            kinds.next()
        merge.operands = [self._operand(kinds, word) for word in words[1:]]
        if not kinds.complete():
            raise InputError("the hint has too few operands")
        if is_loop:
            self.block.loop_hint = [merge.literal(at) for at in range(len(merge.operands))]
        else:
            self.block.branch_hint = merge.literal(0)

    def _declare(self, words: list[str]) -> tuple[Inst, list[str]]:
        result, rest = (words[0], words[2:]) if words[1:2] == ["="] else ("", words)
        added = rest[:1] == ["added"]
        name, *operands = rest[added:] or ["nothing"]
        if name not in _OPCODES:
            raise InputError(f"unknown instruction {name!r}")
        inst = new_inst(_OPCODES[name])
        inst.added = added
        if isinstance(inst, Block):
            self.block = inst
        if op_has_result(inst.op) != result.startswith("%"):
            raise InputError(f"{name} {'needs a' if op_has_result(inst.op) else 'has no'} result")
        if result and self.values.setdefault(result, inst) is not inst:
            raise InputError(f"{result} is defined twice")
        return inst, operands

    def _value(self, word: str) -> Inst:
        if word not in self.values:
            raise InputError(f"{word} is not defined")
        return self.values[word]

    def _operands(self, inst: Inst, words: list[str]) -> None:
        if inst.op == Op.Switch and words:
            inst.operands = [self._value(words[0])]
        kinds = operand_kinds(inst)
        inst.operands = [self._operand(kinds, word) for word in words]
        if is_known(inst.op) and not kinds.complete():
            raise InputError(f"{INSTRUCTIONS[inst.op][0]} has too few operands")

    def _operand(self, kinds: OperandKinds, word: str) -> Operand:
        kind = kinds.next()
        if not kind:
            raise InputError(f"{word} is an operand too many")
        if kind.startswith("Id"):
            return self._value(word)
        if kind == "LiteralString":
            return string(word)
        value = 0
        for part in word.split("|"):
            value |= _number(kind, part)
        kinds.saw(kind, value)
        return value


@functools.cache
def _names(kind: str) -> dict[str, int]:
    if kind == "LiteralExtInstInteger":
        return {name: value for value, name in GLSL_NAMES.items()}
    return {row[0]: value for value, row in ENUMERANTS.get(kind, {}).items()}


def _number(kind: str, word: str) -> int:
    if word in _names(kind):
        return _names(kind)[word]
    if not re.fullmatch(r"[0-9]{1,10}", word) or int(word) >> 32:
        raise InputError(f"{word} is no {kind}")
    return int(word)
