"""The names of types, and the declarations of structs."""

from __future__ import annotations

from typing import Final

from shaderpipe.ir import Inst, Module, Op, op_name
from shaderpipe.ir.spv import StorageClass
from shaderpipe.ir.types import length_of
from shaderpipe_wgsl.features import Features, lacks
from shaderpipe_wgsl.printer.expressions import type_name
from shaderpipe_wgsl.printer.names import Names, legal
from shaderpipe_wgsl.sizes import Sizes, count_of, round_up

# Tint's limit.
_MAX_LENGTH: Final = 65535


class Types:
    def __init__(self, module: Module, names: Names, features: Features, atomics: dict[tuple[Inst, int], str]) -> None:
        self.names = names
        self.features = features
        self.atomics = atomics
        self.sizes = Sizes()
        self.declarations: list[str] = []
        self._kinds: dict[Inst, str] = {}
        self._texts: dict[Inst, str] = {}
        self._members: dict[Inst, list[str]] = {}
        # By the source's name and the members' text, since a struct may be in the module once for each layout.
        self._declared: dict[tuple[str, str], str] = {}
        self._strides: dict[Inst, int] = {}
        # The types in buffers. Offsets mean nothing in any other, and may be none that WGSL can have.
        self._laid_out: set[Inst] = set()

    def pad_elements(self, type: Inst) -> None:
        """Note the strides in a buffer's type, before any of its structs is named."""
        pending, seen = [type], self._laid_out
        seen.add(type)
        while pending:
            type = pending.pop()
            if type.op == Op.TypeArray or type.op == Op.TypeRuntimeArray:
                self._strides[type.ref(0)] = self.sizes.stride(type)
            parts = [part for part in type.operands if isinstance(part, Inst) and part not in seen]
            seen.update(parts)
            pending += parts

    def kind(self, type: Inst) -> str:
        """As `Expr.kind`."""
        kind = self._kinds.get(type)
        if kind is None:
            kind = self._kinds[type] = self._find_kind(type.ref(0) if type.op == Op.TypeVector else type)
        return kind

    def _find_kind(self, scalar: Inst) -> str:
        if scalar.op != Op.TypeInt and scalar.op != Op.TypeFloat:
            return "b" if scalar.op == Op.TypeBool else ""
        is_float, width = scalar.op == Op.TypeFloat, scalar.literal(0)
        if width == 32:
            return "f" if is_float else "i" if scalar.literal(1) else "u"
        if width != 16 or not is_float:
            raise lacks(f"{width}-bit {'floats' if is_float else 'integers'}", "Use 32-bit types.")
        self.features.use("shader-f16", "a 16-bit float", ", or use 32-bit types")
        return "h"

    def text(self, type: Inst, atomic: str = "") -> str:
        """With `atomic`, its scalars are atomics of that kind."""
        op = type.op
        if op == Op.TypeArray:
            if type.ref(1).op != Op.Constant:
                raise lacks("arrays whose length is a specialization constant", "Make the length a plain constant.")
            if count_of(type) > _MAX_LENGTH and type not in self._laid_out:
                raise lacks(f"arrays of over {_MAX_LENGTH:,} elements outside buffers", "Keep it in a buffer.")
            return f"array<{self.text(type.ref(0), atomic)}, {count_of(type)}>"
        if op == Op.TypeRuntimeArray:
            return f"array<{self.text(type.ref(0), atomic)}>"
        if atomic:
            if self.kind(type) not in ("u", "i"):
                raise lacks("atomics on floats", "Keep the bits in a uint, and use a compare-exchange.")
            return f"atomic<{type_name(atomic, 1)}>"
        text = self._texts.get(type)
        if text is None:
            text = self._texts[type] = self._spell(type)
        return text

    def _spell(self, type: Inst) -> str:
        op, kind = type.op, self.kind(type)
        if kind:
            return type_name(kind, length_of(type))
        if op == Op.TypeMatrix:
            return f"mat{type.literal(1)}x{type.ref(0).literal(1)}{self.kind(type.ref(0))}"
        if op == Op.TypePointer and type.literal(0) == StorageClass.Function:
            return f"ptr<function, {self.text(type.ref(1))}>"
        if op != Op.TypeStruct:
            raise lacks(f"values of the type {op_name(type.op)[6:]}", "Use each resource by its own name.")
        body = self._body(type)
        name = self._declared.get((type.name, body))
        if name is None:
            name = self._declared[type.name, body] = self.names.at_module(type.name, "Struct")
            self.declarations.append(f"struct {name} {{\n{body}}}")
        return name

    def members(self, struct: Inst) -> list[str]:
        found = self._members.get(struct)
        if found is None:
            found = self._members[struct] = distinct([struct.member_name(at) for at in range(len(struct.operands))])
        return found

    def _body(self, struct: Inst) -> str:
        sizes, count = self.sizes, len(struct.operands)
        if not count:
            return "    unused: u32,\n"
        offsets = sizes.offsets(struct)
        offsets[-1] = max(self._strides.get(struct, 0), sizes.size(struct))
        lines: list[str] = []
        for at, name in enumerate(self.members(struct)):
            member = struct.ref(at)
            following = sizes.alignment(struct.ref(at + 1) if at + 1 < count else struct)
            is_natural = round_up(offsets[at] + sizes.size(member), following) == offsets[at + 1]
            size = "" if is_natural or struct not in self._laid_out else f"@size({offsets[at + 1] - offsets[at]}) "
            lines.append(f"    {size}{name}: {self.text(member, self.atomics.get((struct, at), ''))},\n")
        return "".join(lines)


def distinct(wanted: list[str]) -> list[str]:
    """Names for the members of one struct."""
    found: dict[str, None] = {}
    for at, each in enumerate(wanted):
        name = legal(each or str(at), "member")
        while name in found:
            name += f"_{at}"
        found[name] = None
    return list(found)
