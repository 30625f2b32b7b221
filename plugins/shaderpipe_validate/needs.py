"""What a module needs bound in order to run: its interface, with the uses that decide what a resource must be."""

from __future__ import annotations

import functools
import re
from collections import defaultdict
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

STAGES = ("compute", "vertex", "pixel", "geometry", "hull", "domain", "mesh")
CHAINS = (Op.AccessChain, Op.InBoundsAccessChain)
_UNBOUNDED_COUNT = 256
_DERIVED = (*CHAINS, Op.Load, Op.CopyObject, Op.Image, Op.SampledImage)
_DISCARDS = (Op.Kill, Op.TerminateInvocation, Op.DemoteToHelperInvocation)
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
        named.sort(key=lambda view: None in view.indices)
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
        elif views[0].reflected.components in (1, 2) and (self.writable or scalar.op == Op.TypeInt):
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
            stage = f"{interface.stage} shaders" if interface else "shaders of this kind"
            raise NotCheckedError(f"{stage} are not run", hint=f"These stages are: {', '.join(STAGES)}.")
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
        images = {need.slot for need in self.declared if need.kind == "image"}
        for need in self.declared:
            slot = beside(need.slot) if need.kind == "sampler" and need.slot in images else need.slot
            whole = self.slots.setdefault(slot, Need(slot, need.kind, [], need.count, False))
            if descriptor_type(need.views[0].variable) == "combined":
                sampler = View(need.views[0].variable, need.views[0].type, need.reflected._replace(kind="sampler"))
                self.slots.setdefault(beside(slot), Need(beside(slot), "sampler", [sampler], need.count, False))
            whole.views += need.views
            whole.writable |= need.writable
        self._find_uses()

    def _find_uses(self) -> None:
        views: dict[Inst, list[View]] = defaultdict(list)
        for view in (view for need in self.slots.values() for view in need.views):
            views[view.variable].append(view)
        for inst in instructions(self.module):
            if inst.op == Op.ImageTexelPointer:
                for view in views[root_of(inst.ref(0))]:
                    view.atomic = True
            elif inst.op in CHAINS and len(inst.operands) > 1:
                for view in views.get(inst.ref(0), ()):
                    view.indices |= _likely_values(inst.ref(1))
            elif "Dref" in op_name(inst.op):
                pair = inst.ref(0)
                for handle in (pair.ref(0), pair.ref(1)) if pair.op == Op.SampledImage else (pair,):
                    for view in views[root_of(handle)]:
                        view.compared = True

    @functools.cached_property
    def discards(self) -> bool:
        return any(inst.op in _DISCARDS for inst in instructions(self.module))

    @functools.cached_property
    def uses_waves(self) -> bool:
        names = {op_name(inst.op) for inst in instructions(self.module)}
        return any("GroupNonUniform" in name and "Quad" not in name for name in names)

    def free_slots(self) -> Iterator[Slot]:
        taken = set(map(slot_of, resource_variables(self.module)))
        return (slot for slot in ((0, binding) for binding in range(900, 1 << 20)) if slot not in taken)


def _likely_values(index: Inst) -> set[int | None]:
    """A computed index is often a constant past a base, and a base is often 0."""
    if index.op == Op.Constant:
        return {constant_bits(index)}
    while index.op in (Op.CopyObject, Op.Bitcast):
        index = index.ref(0)
    return {None, constant_bits(index.ref(1)) if index.op == Op.IAdd else 0}


def beside(slot: Slot) -> Slot:
    """From a combined image sampler's slot to the one that stands for its sampler, and back."""
    return slot[0], ~slot[1]


def _need(variable: Inst, reflected: Resource) -> Need:
    kind = descriptor_type(variable)
    if reflected.kind in ("input-attachment", "shader-record"):
        raise NotCheckedError(f"no inputs can be made for the {reflected.kind} {reflected.name!r}")
    type, dimensions, _ = peel_arrays(variable.result_type.ref(1))
    if type.op == Op.TypeSampledImage:
        kind, type = kind.replace("combined", "image"), type.ref(0)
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
