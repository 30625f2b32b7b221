"""What a SPIR-V module asks of a device, and whether a piece of work supplies it.

A driver that meets a missing or mistyped descriptor crashes or computes nonsense, so executors check first.
"""

from __future__ import annotations

from array import array
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from shaderpipe.device import Buffer, DeviceError, Image, Resource, Sampler, Slot, Stage, Work, texel_size
from shaderpipe.ir.grammar_tables import ENUMERANTS
from shaderpipe.ir.spv import Decoration, Dim, ExecutionMode, Op, StorageClass

_MAGIC = b"\x03\x02\x23\x07"
_DIMENSIONS = {0: "1d", 1: "2d", 2: "3d", 3: "cube"}
_STAGES = {
    0: "vertex",
    1: "tessellation_control",
    2: "tessellation_evaluation",
    3: "geometry",
    4: "fragment",
    5: "compute",
    5313: "raygen",
    5314: "intersection",
    5315: "any_hit",
    5316: "closest_hit",
    5317: "miss",
    5318: "callable",
    5364: "task",
    5365: "mesh",
}
RAY_STAGES = frozenset(["raygen", "intersection", "any_hit", "closest_hit", "miss", "callable"])
# The operands through which a function can reach a resource's variable.
_POINTER_OPERANDS = {
    **dict.fromkeys([Op.Load, Op.AccessChain, Op.InBoundsAccessChain, Op.ArrayLength], slice(2, 3)),
    **dict.fromkeys([Op.ImageTexelPointer, Op.CopyObject], slice(2, 3)),
    Op.Store: slice(0, 2),
    Op.CopyMemory: slice(0, 2),
    Op.FunctionCall: slice(3, None),
}


class Descriptor(NamedTuple):
    slot: Slot
    # As `describe` words it.
    kind: str
    # 0 for an array with no stated length.
    length: int


class Shader(NamedTuple):
    spirv: bytes
    entry: str
    stage: str
    version: tuple[int, int]
    capabilities: tuple[str, ...]
    extensions: tuple[str, ...]
    # Only those that the code uses.
    descriptors: tuple[Descriptor, ...]
    uses_push_constants: bool
    group_size: tuple[int, ...]


def describe(resource: Resource) -> str:
    if isinstance(resource, Buffer):
        return resource.kind.replace("_", " ") + " buffer"
    if isinstance(resource, Image):
        return _image_kind(resource.dimension, resource.samples > 1, resource.storage)
    return "sampler" if isinstance(resource, Sampler) else "acceleration structure"


def elements(bound: Resource | list[Resource]) -> list[Resource]:
    return bound if isinstance(bound, list) else [bound]


def level_size(image: Image, level: int) -> tuple[int, int, int]:
    width, height, depth = (max(1, extent >> level) for extent in image.size)
    return width, height, depth


def checked_shaders(work: Work) -> list[Shader]:
    """The stages of `work`, once it is known to be complete and consistent."""
    shaders = [_Scan(stage.spirv).shader(stage) for stage in work.stages]
    stages = [shader.stage for shader in shaders]
    if work.draw is None:
        whole = stages == ["compute"] or (stages.count("raygen") == 1 and RAY_STAGES.issuperset(stages))
    else:
        distinct = set(stages) - RAY_STAGES - {"compute"}
        whole = ("vertex" in stages) != ("mesh" in stages) and len(distinct) == len(stages)
    if not whole:
        raise DeviceError(f"the stages [{', '.join(stages)}] do not make a {'draw' if work.draw else 'dispatch'}")
    for slot, bound in work.resources.items():
        if len({_family(describe(resource)) for resource in elements(bound)}) != 1:
            raise DeviceError(f"{_place(slot)} needs one or more resources, all of one kind")
        for resource in elements(bound):
            _check_size(slot, resource)
    for shader in shaders:
        _check_supplied(shader, work)
    return shaders


def _family(kind: str) -> str:
    return " ".join(kind.split()[-2:]) if kind.endswith("image") else kind


def _place(slot: Slot) -> str:
    return f"set {slot[0]}, binding {slot[1]}"


def _check_size(slot: Slot, resource: Resource) -> None:
    if isinstance(resource, Buffer) and not resource.data:
        raise DeviceError(f"the buffer at {_place(slot)} is empty")
    if isinstance(resource, Image):
        if not 1 <= len(resource.levels) <= max(resource.size).bit_length():
            raise DeviceError(f"the image at {_place(slot)} cannot have {len(resource.levels)} levels")
        for level, data in enumerate(resource.levels):
            width, height, depth = level_size(resource, level)
            needed = width * height * depth * resource.layers * texel_size(resource.format)
            if len(data) != needed:
                raise DeviceError(f"level {level} of the image at {_place(slot)} has {len(data)} bytes, not {needed}")


def _check_supplied(shader: Shader, work: Work) -> None:
    if shader.uses_push_constants and not work.push_constants:
        raise DeviceError(f"the {shader.stage} shader reads push constants, and none were given")
    for descriptor in shader.descriptors:
        wanted = f"the {shader.stage} shader uses a {descriptor.kind} at {_place(descriptor.slot)}"
        if descriptor.slot not in work.resources:
            raise DeviceError(f"{wanted}, and nothing is bound there")
        given = elements(work.resources[descriptor.slot])
        # The images in an array may differ in shape, and a variable need only suit those that it is indexed at.
        if descriptor.kind not in map(describe, given):
            raise DeviceError(f"{wanted}, and a {describe(given[0])} is bound there")
        if len(given) < descriptor.length:
            raise DeviceError(f"{wanted}, in an array of {descriptor.length}, and only {len(given)} are bound")


def _image_kind(dimension: str, multisampled: bool, storage: bool) -> str:
    return f"{'multisampled ' * multisampled}{dimension} {'storage' if storage else 'sampled'} image"


def _string(words: Sequence[int]) -> str:
    return array("I", words).tobytes().partition(b"\0")[0].decode(errors="replace")


def instructions(spirv: bytes) -> Iterator[tuple[int, Sequence[int]]]:
    if spirv[:4] != _MAGIC or len(spirv) % 4 or len(spirv) < 20:
        raise DeviceError("the shader is not little-endian SPIR-V")
    words = array("I", spirv)
    at = 5
    while at < len(words):
        length = words[at] >> 16
        if length == 0 or at + length > len(words):
            raise DeviceError(f"the SPIR-V is damaged at word {at}")
        yield words[at] & 0xFFFF, words[at + 1 : at + length]
        at += length


class _Scan:
    def __init__(self, spirv: bytes) -> None:
        self.by_op: dict[int, list[Sequence[int]]] = {}
        self.types: dict[int, tuple[int, Sequence[int]]] = {}
        self.used: set[int] = set()
        for op, operands in instructions(spirv):
            self.by_op.setdefault(op, []).append(operands)
            if op in _POINTER_OPERANDS:
                self.used.update(operands[_POINTER_OPERANDS[op]])
            elif operands and (Op.TypeImage <= op <= Op.TypePointer or op == Op.TypeAccelerationStructureKHR):
                self.types[operands[0]] = op, operands[1:]

    def all(self, op: int) -> list[Sequence[int]]:
        return self.by_op.get(op, [])

    def shader(self, stage: Stage) -> Shader:
        try:
            return self._shader(stage)
        except (KeyError, IndexError) as error:
            raise DeviceError("the SPIR-V is damaged", hint="Run spirv-val on it.") from error

    def _shader(self, stage: Stage) -> Shader:
        entries = [entry for entry in self.all(Op.EntryPoint) if stage.entry in (None, _string(entry[2:]))]
        if len(entries) != 1:
            named = "" if stage.entry is None else f" named {stage.entry!r}"
            raise DeviceError(f"the SPIR-V has {len(entries)} entry points{named}, and one is needed")
        model, function, *rest = entries[0]
        if model not in _STAGES:
            raise DeviceError(f"execution model {model} cannot be run")
        if len(self.all(Op.EntryPoint)) > 1:
            # Other entry points' resources need not be bound.
            self.used &= set(rest)
        variables = [variable for variable in self.all(Op.Variable) if variable[1] in self.used]
        modes = {mode[1]: tuple(mode[2:]) for mode in self.all(Op.ExecutionMode) if mode[0] == function}
        names = ENUMERANTS["Capability"]
        return Shader(
            stage.spirv,
            _string(rest),
            _STAGES[model],
            (stage.spirv[6], stage.spirv[5]),
            tuple(names[number][0] if number in names else str(number) for number, *_ in self.all(Op.Capability)),
            tuple(map(_string, self.all(Op.Extension))),
            tuple(self._descriptors(variables)),
            any(variable[2] == StorageClass.PushConstant for variable in variables),
            modes.get(ExecutionMode.LocalSize, ()),
        )

    def _descriptors(self, variables: list[Sequence[int]]) -> Iterator[Descriptor]:
        notes = {(note[0], note[1]): note[-1] for note in self.all(Op.Decorate)}
        constants = {constant[1]: constant[2] for constant in self.all(Op.Constant)}
        for pointer, variable, storage, *_ in variables:
            if (variable, Decoration.Binding) not in notes:
                continue
            held, length = self.types[pointer][1][1], 1
            op, operands = self.types[held]
            if op in (Op.TypeArray, Op.TypeRuntimeArray):
                held, length = operands[0], constants.get(operands[1], 0) if op == Op.TypeArray else 0
            is_storage = storage == StorageClass.StorageBuffer or (held, Decoration.BufferBlock) in notes
            slot = notes.get((variable, Decoration.DescriptorSet), 0), notes[variable, Decoration.Binding]
            yield Descriptor(slot, self._kind(held, is_storage), length)

    def _kind(self, held: int, is_storage: bool) -> str:
        op, operands = self.types[held]
        if op == Op.TypeStruct:
            return "storage buffer" if is_storage else "uniform buffer"
        if op == Op.TypeImage:
            dimension, _, arrayed, multisampled, sampled = operands[1:6]
            if dimension == Dim.Buffer:
                return "storage texel buffer" if sampled == 2 else "uniform texel buffer"
            shape = _DIMENSIONS.get(dimension, "subpass") + "_array" * arrayed
            return _image_kind(shape, bool(multisampled), sampled == 2)
        return {Op.TypeSampler: "sampler", Op.TypeSampledImage: "combined image and sampler"}.get(
            op, "acceleration structure"
        )
