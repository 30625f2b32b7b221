"""What a module needs bound, and what flows in and out of it. It is read from the IR, so any module will do."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from shaderpipe.device import Slot
from shaderpipe.engine import ARRAYS, count_of, group_size, slot_of
from shaderpipe.errors import NotCheckedError
from shaderpipe.ir import Inst, Module, Op
from shaderpipe.ir.grammar import op_name
from shaderpipe.ir.grammar_tables import ENUMERANTS
from shaderpipe.ir.spv import AddressingModel, Decoration, Dim, ExecutionModel, StorageClass
from shaderpipe.ir.types import scalar_of, width_of
from shaderpipe.reflection import Resource

STAGES = {ExecutionModel.GLCompute: "compute", ExecutionModel.Vertex: "vertex", ExecutionModel.Fragment: "pixel"}
_UNBOUNDED_COUNT = 256
_DERIVED = (Op.AccessChain, Op.InBoundsAccessChain, Op.Load, Op.CopyObject, Op.Image, Op.SampledImage)
_BOUND = (StorageClass.UniformConstant, StorageClass.Uniform, StorageClass.StorageBuffer, StorageClass.PushConstant)
_NUMERIC_FORMATS = {"f": "sfloat", "ui": "uint", "i": "sint", "": "unorm", "Snorm": "snorm"}


@dataclass
class Binding:
    slot: Slot
    # "storage", "uniform", "push", "storage_texel", "uniform_texel", "storage_image", "image", "sampler" or "scene".
    kind: str
    # Several variables may view one buffer.
    variables: list[Inst]
    # Of one descriptor.
    type: Inst
    # 0 if it is no array.
    count: int
    writable: bool
    reflected: Resource | None = None
    compared: bool = False
    atomic: bool = False

    @property
    def register(self) -> str:
        found = self.reflected
        if found is None or not found.register or found.kind == "counter":
            return ""
        return found.register + (f"space{found.space}" if found.space else "")

    @property
    def name(self) -> str:
        return self.reflected.name if self.reflected else self.variables[0].name

    @property
    def key(self) -> str:
        """What the user calls it."""
        return self.register or f"{self.slot[0]}:{self.slot[1]}"

    @property
    def label(self) -> str:
        return f"{self.key} ({self.name})" if self.name and self.name != self.key else self.key

    def format(self) -> str:
        """Of an image or a texel buffer: the format that it declares, else the widest that suits it."""
        views = [_binding(variable).type for variable in self.variables]
        # Texel type, dimension, arrayed, multisampled; depth is only a hint.
        shapes = {tuple(view.operands[:2] + view.operands[3:5]) for view in views}
        declared = {view.literal(6) for view in views if view.op == Op.TypeImage} - {0}
        if len(shapes) > 1 or len(declared) > 1:
            raise NotCheckedError(f"no inputs can be made for {self.label}, which holds images of several types")
        if self.compared:
            return "d32_sfloat"
        if not declared:
            return format_of(self.type.ref(0), 1 if self.atomic or width_of(self.type.ref(0)) == 64 else 4)
        name = ENUMERANTS["ImageFormat"][declared.pop()][0]
        parts = re.fullmatch(r"(R|Rg|Rgba)(\d+)(f|ui|i|Snorm|)", name)
        if parts is None:
            raise NotCheckedError(f"no inputs can be made for {self.label}, whose format is {name}")
        return "".join(channel + parts[2] for channel in parts[1].lower()) + "_" + _NUMERIC_FORMATS[parts[3]]


class Varying(NamedTuple):
    type: Inst
    location: int | None
    builtin: int | None
    variable: Inst


class Interface:
    def __init__(self, module: Module, entry_name: str | None = None) -> None:
        named = [entry for entry in module.entry_points if entry.name == entry_name] or module.entry_points
        if len(named) != 1:
            raise NotCheckedError(f"the module has {len(named)} entry points", hint="Choose one with -E.")
        self.module, self.entry = module, named[0]
        if self.entry.model not in STAGES:
            model = ENUMERANTS["ExecutionModel"].get(self.entry.model, ("this",))[0]
            stage = module.reflection.stage if module.reflection else model
            raise NotCheckedError(f"only compute, vertex and pixel shaders are run, and this is a {stage} shader")
        if module.addressing_model != AddressingModel.Logical:
            raise NotCheckedError("the shader reads through device addresses, for which no inputs can be made")
        self.stage = STAGES[self.entry.model]
        self.group_size = group_size(self.entry.function)
        used = {operand for inst in instructions(module) for operand in inst.operands if isinstance(operand, Inst)}
        variables = [inst for inst in module.globals if inst.op == Op.Variable and inst in used]
        # An input must be fed even if it is never read.
        self.inputs = list(_varyings(list(dict.fromkeys(variables + self.entry.interface)), StorageClass.Input))
        self.outputs = list(_varyings(variables, StorageClass.Output))
        # One for each variable, since somebody else's module may give several the same slot.
        self.declared = [_binding(variable) for variable in variables if variable.literal(0) in _BOUND]
        reflected = (
            {(each.set, each.binding): each for each in module.reflection.resources} if module.reflection else {}
        )
        self.bindings: dict[Slot, Binding] = {}
        for binding in self.declared:
            first = self.bindings.setdefault(binding.slot, binding)
            first.reflected = reflected.get(binding.slot) if binding.kind != "push" else None
            if first is not binding:
                first.variables += binding.variables
        self._find_uses()

    def _find_uses(self) -> None:
        by_variable = {variable: binding for binding in self.bindings.values() for variable in binding.variables}
        for inst in instructions(self.module):
            if inst.op == Op.ImageTexelPointer and root_of(inst.ref(0)) in by_variable:
                by_variable[root_of(inst.ref(0))].atomic = True
            elif "Dref" in op_name(inst.op):
                pair = inst.ref(0)
                for handle in (pair.ref(0), pair.ref(1)) if pair.op == Op.SampledImage else ():
                    if root_of(handle) in by_variable:
                        by_variable[root_of(handle)].compared = True

    def free_slots(self) -> Iterator[Slot]:
        taken = {slot_of(inst) for inst in self.module.globals if inst.op == Op.Variable and inst.literal(0) in _BOUND}
        return (slot for slot in ((0, binding) for binding in range(900, 1 << 20)) if slot not in taken)


def instructions(module: Module) -> Iterator[Inst]:
    return (inst for function in module.functions for block in function.blocks for inst in block.instructions())


def root_of(value: Inst) -> Inst:
    """The variable that a pointer or a handle comes from."""
    while value.op in _DERIVED:
        value = value.ref(0)
    return value


def format_of(type: Inst, components: int) -> str:
    scalar = scalar_of(type)
    numeric = "sfloat" if scalar.op == Op.TypeFloat else "sint" if scalar.literal(1) else "uint"
    return "".join(f"{channel}{max(width_of(scalar), 32)}" for channel in "rgba"[:components]) + "_" + numeric


def _binding(variable: Inst) -> Binding:
    type, storage, count = variable.result_type.ref(1), variable.literal(0), 0
    if type.op in ARRAYS:
        type, count = type.ref(0), count_of(type) or _UNBOUNDED_COUNT
    if type.op == Op.TypeStruct:
        is_storage = storage == StorageClass.StorageBuffer or type.decoration(Decoration.BufferBlock) is not None
        kind = "storage" if is_storage else "push" if storage == StorageClass.PushConstant else "uniform"
    elif type.op == Op.TypeImage:
        kinds = ("uniform_texel", "storage_texel") if type.literal(1) == Dim.Buffer else ("image", "storage_image")
        kind = kinds[type.literal(5) == 2]
    elif type.op in (Op.TypeSampler, Op.TypeAccelerationStructureKHR):
        kind = "sampler" if type.op == Op.TypeSampler else "scene"
    else:
        raise NotCheckedError(f"no inputs can be made for {variable.name!r}, which is an {op_name(type.op)}")
    read_only = variable.decoration(Decoration.NonWritable) is not None or (
        kind == "storage"
        and all(type.decoration(Decoration.NonWritable, at) is not None for at in range(count_of(type)))
    )
    return Binding(slot_of(variable), kind, [variable], type, count, kind.startswith("storage") and not read_only)


def _varyings(variables: list[Inst], storage: int) -> Iterator[Varying]:
    for variable in (variable for variable in variables if variable.literal(0) == storage):
        type = variable.result_type.ref(1)
        if type.op != Op.TypeStruct:
            yield Varying(
                type, variable.decoration(Decoration.Location), variable.decoration(Decoration.BuiltIn), variable
            )
        elif type.decoration(Decoration.BuiltIn, 0) is None:
            raise NotCheckedError(f"no partner stage can be made for {variable.name!r}, which is a struct")
        else:
            yield Varying(type.ref(0), None, type.decoration(Decoration.BuiltIn, 0), variable)


def rows_of(type: Inst) -> list[Inst]:
    """The scalar or vector at each location that a varying takes."""
    return rows_of(type.ref(0)) * count_of(type) if type.op in (Op.TypeArray, Op.TypeMatrix) else [type]
