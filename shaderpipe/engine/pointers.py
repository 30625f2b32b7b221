"""Pointers. Most are known when the code is generated, and leave only an index behind."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Literal, NamedTuple

from shaderpipe.engine.layout import SCALARS, Layout, count_of, scalar_size
from shaderpipe.engine.runtime import UnsupportedError
from shaderpipe.engine.values import Values, as_tuple
from shaderpipe.ir import Inst, Op, constant_bits
from shaderpipe.ir.types import part_type, width_of

_VIEW_CODES = {(False, 1): "B", (False, 2): "H", (False, 4): "I", (False, 8): "Q", (True, 4): "f", (True, 8): "d"}


class Pointer(NamedTuple):
    # A "register" is a Python variable that holds the whole value; "descriptors" is a list of memories.
    kind: Literal["register", "memory", "descriptors"]
    root: str
    layout: Layout
    offset: int = 0
    # Each index that is not constant, with its stride. Of a register: every index.
    terms: tuple[tuple[str, int], ...] = ()

    def address(self, extra: int = 0, unit: int = 1) -> str:
        parts = [index if stride == unit else f"{index} * {stride // unit}" for index, stride in self.terms]
        offset = (self.offset + extra) // unit
        return " + ".join(parts + [str(offset)] * (bool(offset) or not parts))


class Accesses:
    """Loads and stores, as lines of code."""

    def __init__(self, values: Values) -> None:
        self.values = values
        # The typed views that the code indexes, by memory.
        self.views: dict[str, set[str]] = {}

    def step(self, pointer: Pointer, index: Inst) -> Pointer:
        layout, text, constant = pointer.layout, self.values.text(index), constant_bits(index)
        if pointer.kind == "descriptors":
            return Pointer("memory", f"{pointer.root}[{text} % len({pointer.root})]", layout.element())
        if pointer.kind == "register":
            part = Layout(part_type(layout.type, constant or 0))
            if constant is None or constant >= count_of(layout.type):
                text = f"{text} % len({self.read_register(pointer)})"
            return pointer._replace(layout=part, terms=(*pointer.terms, (text, 0)))
        if constant is None:
            return pointer._replace(layout=layout.element(), terms=(*pointer.terms, (text, layout.stride())))
        offset, part = layout.part(constant)
        return pointer._replace(layout=part, offset=pointer.offset + offset)

    def read_register(self, pointer: Pointer) -> str:
        return pointer.root + "".join(f"[{index}]" for index, _ in pointer.terms)

    def escaped(self, pointer: Pointer) -> str:
        """The pointer as a value, for a call or a PHI."""
        if pointer.kind == "register" and pointer.layout.type.op == Op.TypeImage:
            return self.read_register(pointer)
        if pointer.kind != "memory" or pointer.layout.matrix_stride:
            raise UnsupportedError("the CPU engine cannot pass this kind of pointer")
        return f"({pointer.root}, {pointer.address()})"

    def load(self, name: str, pointer: Pointer) -> list[str]:
        if pointer.kind == "register":
            return [f"{name} = {self.read_register(pointer)}"]
        if pointer.layout.type.op in SCALARS:
            return self._load_scalar(name, pointer, 0, pointer.layout.type)
        scalars = list(pointer.layout.scalars())
        lines = [line for at, found in enumerate(scalars) for line in self._load_scalar(f"t{at}", pointer, *found)]
        return [*lines, f"{name} = {_assemble(pointer.layout.type, (f't{at}' for at in range(len(scalars))))}"]

    def store(self, pointer: Pointer, value: str, float_bits: bool = False) -> list[str]:
        if pointer.kind == "register":
            path = as_tuple([index for index, _ in pointer.terms])
            return [f"{pointer.root} = " + (f"replaced({pointer.root}, {path}, {value})" if pointer.terms else value)]
        lines = []
        if pointer.layout.type.op not in SCALARS:
            lines, value = [f"t = {value}"], "t"
        for (offset, type), part in zip(pointer.layout.scalars(), _parts(pointer.layout.type, value), strict=True):
            size, is_float = scalar_size(type), type.op == Op.TypeFloat
            if element := self._element(pointer, offset, type):
                lines += [f"try: {element} = {part}", "except IndexError: pass"]
            else:
                bits = f"to_bits({part}, {size * 8}), True" if is_float else f"{part}, {float_bits}"
                lines.append(f"{pointer.root}.store({pointer.address(offset)}, {size}, {bits})")
        return lines

    def _load_scalar(self, name: str, pointer: Pointer, offset: int, type: Inst) -> list[str]:
        test = " != 0" if type.op == Op.TypeBool else ""
        if element := self._element(pointer, offset, type):
            return [f"try: {name} = {element}{test}", f"except IndexError: {name} = {self.values.filled(type, 0)}"]
        bits = f"{pointer.root}.load({pointer.address(offset)}, {scalar_size(type)})"
        return [f"{name} = to_float({bits}, {width_of(type)})" if type.op == Op.TypeFloat else f"{name} = {bits}{test}"]

    def _element(self, pointer: Pointer, offset: int, type: Inst) -> str:
        """The scalar as an element of a typed view, or "" if it must go through the memory's methods."""
        size = scalar_size(type)
        code = _VIEW_CODES.get((type.op == Op.TypeFloat, size))
        misaligned = any(part % size for part in (pointer.offset + offset, *(stride for _, stride in pointer.terms)))
        if self.values.mode.checks or code is None or misaligned or not pointer.root.isidentifier():
            return ""
        self.views.setdefault(pointer.root, set()).add(code)
        return f"{pointer.root}_{code}[{pointer.address(offset, size)}]"

    def open_views(self, root: str) -> list[str]:
        return [f"{root}_{code} = {root}.view('{code}')" for code in sorted(self.views.get(root, ()))]


def _assemble(type: Inst, scalars: Iterator[str]) -> str:
    if type.op in SCALARS:
        return next(scalars)
    return as_tuple([_assemble(part_type(type, at), scalars) for at in range(count_of(type))])


def _parts(type: Inst, value: str) -> Iterator[str]:
    if type.op in SCALARS:
        yield value
    else:
        for at in range(count_of(type)):
            yield from _parts(part_type(type, at), f"{value}[{at}]")
