"""The IR as text. It is SPIR-V assembly, with each name and decoration under what it belongs to."""

from __future__ import annotations

import json
import re
import struct
from collections.abc import Sequence

from shaderpipe.extensions import EMITTED
from shaderpipe.interface.linking import interface_of
from shaderpipe.interface.model import Interface
from shaderpipe.ir.core import Block, Inst
from shaderpipe.ir.grammar import has_result, op_name, operand_kinds, split_mask
from shaderpipe.ir.grammar_tables import ENUMERANTS, GLSL_NAMES, MASK_KINDS
from shaderpipe.ir.module import Module, constant_bits
from shaderpipe.ir.spv import Op
from shaderpipe.reflection import to_json
from shaderpipe.text.locations import LocationPrinter

FORMAT_VERSION = 2


def print_module(module: Module) -> str:
    return Printer(module).module_text()


class Printer:
    def __init__(self, module: Module) -> None:
        self.module = module
        self._names: dict[Inst, str] = {}
        self._uses: dict[str, int] = {}
        self._taken: set[str] = set()
        self._locations = LocationPrinter(module.sources)
        for inst in module.imports + module.debug + module.globals:
            self.name(inst)
        for function in module.functions:
            for inst in [function, *function.parameters, *function.variables, *function.blocks]:
                self.name(inst)

    def name(self, inst: Inst) -> str:
        if inst not in self._names:
            stem = re.sub(r"[^A-Za-z0-9_.]", "_", inst.name)[:60] or self._stem(inst)
            name = stem if stem not in ("", "b") else ""
            while not name or name in self._taken:
                count = self._uses[stem] = self._uses.get(stem, 0) + 1
                name = f"{stem}{count}" if stem in ("", "b") else f"{stem}.{count}"
            self._taken.add(name)
            self._names[inst] = "%" + name
        return self._names[inst]

    def _stem(self, inst: Inst) -> str:
        def known(part: object) -> str:
            return self._names.get(part, "%")[1:40] if isinstance(part, Inst) else ""

        if inst.op == Op.TypeInt:
            return f"{'i' if inst.operands[1] else 'u'}{inst.operands[0]}"
        if inst.op == Op.TypeFloat:
            return f"f{inst.operands[0]}"
        if inst.op == Op.TypeVector:
            return f"{known(inst.operands[0])}x{inst.operands[1]}"
        if inst.op == Op.TypePointer:
            return f"ptr_{known(inst.operands[1])}"
        if inst.op == Op.Constant and inst.result_type.op == Op.TypeInt:
            return f"{known(inst.type)}_{constant_bits(inst)}"
        if inst.op in (Op.Constant, Op.Undef):
            return f"{known(inst.type)}_{'undef' if inst.op == Op.Undef else 'c'}"
        if op_name(inst.op).startswith(("OpType", "OpConstant")):
            return op_name(inst.op).removeprefix("OpType").removeprefix("OpConstant").lower()
        return "b" if inst.op == Op.Label else ""

    def module_text(self) -> str:
        module = self.module
        lines = [f"shaderpipe-ir {FORMAT_VERSION}", f"version {module.version >> 16}.{module.version >> 8 & 0xFF}"]
        if facts := sorted(module.facts - {EMITTED}):
            lines.append(f"facts {json.dumps(facts)}")
        if interface := interface_of(module):
            lines += self._interface_lines(interface)
        directives = len(lines)
        header = [Inst(Op.Capability, None, [capability]) for capability in module.capabilities]
        header += [Inst(Op.Extension, None, [extension]) for extension in module.extensions]
        header += [*module.imports, Inst(Op.MemoryModel, None, [module.addressing_model, module.memory_model])]
        header += [Inst(Op.EntryPoint, None, [e.model, e.function, e.name, *e.interface]) for e in module.entry_points]
        for inst in header + module.debug + module.globals:
            lines += self._with_notes(inst, "")
        for function in module.functions:
            lines += ["", *self._with_notes(function, "")]
            for inst in function.parameters:
                lines += self._with_notes(inst, "  ")
            for block in function.blocks:
                lines += self._with_notes(block, "") + _hints(block)
                for inst in (function.variables if block is function.blocks[0] else []) + block.instructions():
                    lines += self._with_notes(inst, "  ")
            lines.append("OpFunctionEnd")
        lines[directives:directives] = self._locations.lines
        return "\n".join(lines) + "\n"

    def _interface_lines(self, interface: Interface) -> list[str]:
        def names(variables: Sequence[Inst | None]) -> list[str]:
            return [self.name(variable) for variable in variables if variable]

        # What targets have written is not the IR's.
        reflection = interface.reflect(self.module)
        resources = tuple(binding.current()._replace(slots={}) for binding in interface.bindings)
        links = {
            "inputs": [names([port.variable, port.twin]) for port in interface.inputs],
            "outputs": [names([port.variable, port.twin]) for port in interface.outputs],
            "resources": [names(binding.variables) for binding in interface.bindings],
        }
        stated = to_json(reflection._replace(resources=resources, targets={}))
        return [f"reflection {json.dumps(stated)}", f"variables {json.dumps(links)}"]

    def _with_notes(self, inst: Inst, indent: str) -> list[str]:
        notes = [Inst(Op.Name, None, [inst, inst.name])] if inst.name and has_result(inst) else []
        notes += [Inst(note.op, None, [inst, *note.operands]) for note in inst.annotations or ()]
        first = indent + self.line(inst) + self._locations.suffix(inst.location)
        return [first, *(f"{indent}    {self.line(note)}" for note in notes)]

    def line(self, inst: Inst) -> str:
        words = [self.name(inst), "="] if has_result(inst) or inst.id > 0 else []
        words += ["added"] * inst.added + [op_name(inst.op)]
        if inst.type is not None:
            words.append(self.name(inst.type))
        kinds = operand_kinds(inst)
        for operand in inst.operands:
            kind = kinds.next()
            if isinstance(operand, Inst):
                words.append(self.name(operand))
            elif isinstance(operand, str):
                words.append(json.dumps(operand))
            else:
                kinds.saw(kind, operand)
                is_glsl = kind == "LiteralExtInstInteger" and inst.ref(0).operands == ["GLSL.std.450"]
                words.append(GLSL_NAMES[operand] if is_glsl and operand in GLSL_NAMES else _literal(kind, operand))
        if inst.op == Op.Constant and inst.result_type.op == Op.TypeFloat:
            code = {16: "<e", 32: "<f", 64: "<d"}.get(inst.result_type.literal(0), "<f")
            words.append(f"; {struct.unpack_from(code, (constant_bits(inst) or 0).to_bytes(8, 'little'))[0]:.9g}")
        return " ".join(words)


def _hints(block: Block) -> list[str]:
    lines = [f"    hint branch {_literal('SelectionControl', block.branch_hint)}"] if block.branch_hint else []
    if block.loop_hint:
        control, *parameters = block.loop_hint
        lines.append(" ".join(["    hint loop", _literal("LoopControl", control), *map(str, parameters)]))
    return lines


def _literal(kind: str, value: int) -> str:
    members = split_mask(value) if kind in MASK_KINDS and value else [value]
    if kind in ENUMERANTS and all(member in ENUMERANTS[kind] for member in members):
        return "|".join(ENUMERANTS[kind][member][0] for member in members)
    return str(value)
