"""What a module needs bound in order to run: its interface, with the uses that decide what a resource must be."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from shaderpipe.analysis.uses import reached_from
from shaderpipe.device import Slot
from shaderpipe.engine import slot_of
from shaderpipe.errors import NotCheckedError
from shaderpipe.interface.decoding import descriptor_type, peel_arrays, resource_variables
from shaderpipe.interface.linking import decode_interface, interface_of
from shaderpipe.ir import Inst, Module, Op, constant_bits
from shaderpipe.ir.grammar import op_name
from shaderpipe.ir.grammar_tables import ENUMERANTS
from shaderpipe.ir.spv import AddressingModel
from shaderpipe.ir.types import width_of
from shaderpipe.reflection import Resource

STAGES = ("compute", "vertex", "pixel")
CHAINS = (Op.AccessChain, Op.InBoundsAccessChain)
_UNBOUNDED_COUNT = 256
_DERIVED = (*CHAINS, Op.Load, Op.CopyObject, Op.Image, Op.SampledImage)
_NUMERIC_FORMATS = {"f": "sfloat", "ui": "uint", "i": "sint", "": "unorm", "Snorm": "snorm"}


@dataclass
class View:
    """One of the variables on a slot."""

    variable: Inst
    # Of one descriptor.
    type: Inst
    reflected: Resource
    compared: bool = False
    atomic: bool = False
    # The elements of an array that it is indexed at; None stands for a computed index.
    indices: set[int | None] = field(default_factory=set)

    def declared_format(self) -> str:
        """Of an image or a texel buffer; "" if it has none."""
        if self.type.op != Op.TypeImage or not self.type.literal(6):
            return ""
        name = ENUMERANTS["ImageFormat"][self.type.literal(6)][0]
        parts = re.fullmatch(r"(R|Rg|Rgba)(\d+)(f|ui|i|Snorm|)", name)
        if parts is None:
            raise NotCheckedError(f"no inputs can be made for {self.reflected.name!r}, whose format is {name}")
        return "".join(channel + parts[2] for channel in parts[1].lower()) + "_" + _NUMERIC_FORMATS[parts[3]]


@dataclass
class Need:
    """A descriptor, or an array of them."""

    slot: Slot
    # As `descriptor_type` has it.
    kind: str
    views: list[View]
    # 0 if it is no array.
    count: int
    writable: bool

    @property
    def reflected(self) -> Resource:
        return self.views[0].reflected

    @property
    def register(self) -> str:
        found = self.reflected
        if not found.register or found.kind == "counter":
            return ""
        return found.register + (f"space{found.space}" if found.space else "")

    @property
    def name(self) -> str:
        return self.reflected.name

    @property
    def key(self) -> str:
        """What the user calls it."""
        return self.register or f"{self.slot[0]}:{self.slot[1]}"

    @property
    def label(self) -> str:
        return f"{self.key} ({self.name})" if self.name and self.name != self.key else self.key

    def views_of(self, element: int) -> list[View]:
        """Those that an element must suit. A heap's elements differ in type, and computed indices share them out."""
        named = [view for view in self.views if element in view.indices]
        computed = [view for view in self.views if None in view.indices] or self.views
        first = named[0] if named else computed[element % len(computed)]
        return [first, *(view for view in named + computed if _shape(view) == _shape(first))]

    def format(self, element: int = 0) -> str:
        """Of an image or a texel buffer: the format that it declares, else the widest that suits it."""
        views = self.views_of(element)
        if any(view.compared for view in views):
            return "d32_sfloat"
        scalar, channels = views[0].type.ref(0), 4
        if any(view.atomic for view in views) or width_of(scalar) == 64:
            channels = 1
        elif self.kind.startswith("storage") and views[0].reflected.components in (1, 2):
            channels = views[0].reflected.components
        numeric = "f" if scalar.op == Op.TypeFloat else "i" if scalar.literal(1) else "u"
        declared = max(view.declared_format() for view in views)
        return declared or format_of(f"{numeric}{width_of(scalar)}", channels)


def _shape(view: View) -> object:
    # Texel type, dimension, arrayed, multisampled; depth is only a hint.
    return view.type.op == Op.TypeImage and tuple(view.type.operands[:2] + view.type.operands[3:5])


class Needs:
    def __init__(self, module: Module, entry_name: str | None = None) -> None:
        named = [entry for entry in module.entry_points if entry.name == entry_name] or module.entry_points
        if len(named) != 1:
            raise NotCheckedError(f"the module has {len(named)} entry points", hint="Choose one with -E.")
        self.module, self.entry = module, named[0]
        interface = interface_of(module)
        if interface is None or interface.entry is not self.entry:
            interface = decode_interface(module, self.entry.name)
        if interface is None or interface.stage not in STAGES:
            stage = f"a {interface.stage} shader" if interface else "a shader of this kind"
            raise NotCheckedError(f"{stage} is not run", hint=f"These stages are: {', '.join(STAGES)}.")
        if module.addressing_model != AddressingModel.Logical:
            raise NotCheckedError("the shader reads through device addresses, for which no inputs can be made")
        self.interface, self.reflection = interface, interface.reflect(module)
        self.stage, self.group_size = interface.stage, self.reflection.group_size or (1, 1, 1)
        self.used = reached_from(self.entry.function)
        # One for each variable, since somebody else's module may give several resources the same slot.
        self.declared = [
            _need(variable, binding.current())
            for binding in interface.bindings
            for variable in binding.variables
            if variable in self.used
        ]
        self.slots: dict[Slot, Need] = {}
        for need in self.declared:
            whole = self.slots.setdefault(need.slot, Need(need.slot, need.kind, [], need.count, False))
            whole.views += need.views
            whole.writable |= need.writable
        self._find_uses({need.views[0].variable: need.views[0] for need in self.declared})

    def _find_uses(self, views: dict[Inst, View]) -> None:
        for inst in instructions(self.module):
            if inst.op == Op.ImageTexelPointer and root_of(inst.ref(0)) in views:
                views[root_of(inst.ref(0))].atomic = True
            elif inst.op in CHAINS and inst.ref(0) in views and len(inst.operands) > 1:
                views[inst.ref(0)].indices.add(constant_bits(inst.ref(1)))
            elif "Dref" in op_name(inst.op):
                pair = inst.ref(0)
                for handle in (pair.ref(0), pair.ref(1)) if pair.op == Op.SampledImage else ():
                    if root_of(handle) in views:
                        views[root_of(handle)].compared = True

    def free_slots(self) -> Iterator[Slot]:
        taken = set(map(slot_of, resource_variables(self.module)))
        return (slot for slot in ((0, binding) for binding in range(900, 1 << 20)) if slot not in taken)


def _need(variable: Inst, reflected: Resource) -> Need:
    kind = descriptor_type(variable)
    if kind == "combined":
        raise NotCheckedError(f"no inputs can be made for {variable.name!r}, which is an image with its sampler")
    type, dimensions, _ = peel_arrays(variable.result_type.ref(1))
    count = dimensions[0] or _UNBOUNDED_COUNT if dimensions else 0
    return Need(slot_of(variable), kind, [View(variable, type, reflected)], count, reflected.writable)


def instructions(module: Module) -> Iterator[Inst]:
    return (inst for function in module.functions for block in function.blocks for inst in block.instructions())


def root_of(value: Inst) -> Inst:
    """The variable that a pointer or a handle comes from."""
    while value.op in _DERIVED:
        value = value.ref(0)
    return value


def format_of(scalar: str, channels: int) -> str:
    """For a scalar as reflection names it. Narrow ones get 32 bits."""
    numeric = {"f": "sfloat", "i": "sint"}.get(scalar[0], "uint")
    return "".join(channel + ("64" if scalar.endswith("64") else "32") for channel in "rgba"[:channels]) + "_" + numeric
