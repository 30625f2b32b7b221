"""The capabilities and extensions that a module's instructions need, from the grammar."""

from __future__ import annotations

from typing import Final

from shaderpipe.errors import InputError
from shaderpipe.ir.core import Inst
from shaderpipe.ir.grammar import OpSet, split_mask
from shaderpipe.ir.grammar_tables import ENUMERANTS, INSTRUCTIONS, Requirement
from shaderpipe.ir.spv import GLSL, Capability, Decoration, Dim, ImageOperands, Op

_INT_WIDTHS: Final = {8: Capability.Int8, 16: Capability.Int16, 64: Capability.Int64}
_FLOAT_WIDTHS: Final = {16: Capability.Float16, 64: Capability.Float64}
# Where each image instruction's mask stands among its operands.
_IMAGE_MASKS: Final = {
    op: row[2].split().index("ImageOperands?") - row[2].count("IdResult")
    for op, row in INSTRUCTIONS.items()
    if "ImageOperands?" in row[2]
} | {
    Op.ImageSampleExplicitLod: 2,
    Op.ImageSampleDrefExplicitLod: 3,
    Op.ImageSparseSampleExplicitLod: 2,
    Op.ImageSparseSampleDrefExplicitLod: 3,
}
# These bring capabilities through their operands, so each use is looked at.
LOOK_AT_OPERANDS: Final = OpSet([*_IMAGE_MASKS, Op.ExtInst])
_NEEDY_OPS: Final = OpSet([op for op, row in INSTRUCTIONS.items() if row[3] is not None])


class Requirements:
    def __init__(self, version: int, capabilities: list[int], extensions: list[str]) -> None:
        self.version = version
        self.capabilities: list[int] = []
        self.extensions = list(extensions)
        self._implied: set[int] = set()
        # Those that have been added. A module repeats a few of each many times.
        self._decorations: set[int] = set()
        self._storage_classes: set[int] = set()
        self._choices: list[tuple[int, ...]] = []
        self._extension_choices: list[tuple[str, ...]] = []
        for capability in [Capability.Shader, *capabilities]:
            self.add_capability(capability)

    def add_capability(self, capability: int) -> None:
        if capability in self.capabilities:
            return
        self.capabilities.append(capability)
        pending = [capability]
        while pending:
            value = pending.pop()
            self._implied.add(value)
            requirement = _enumerant("Capability", value)
            if requirement is not None:
                if value == Capability.RayTraversalPrimitiveCullingKHR:
                    # It extends either ray queries or ray pipelines, though the grammar says that it implies both.
                    self._choices.append(requirement[0])
                else:
                    pending.extend(requirement[0])
                self._add_extension(requirement)

    def _add_extension(self, requirement: Requirement) -> None:
        if requirement[1] and requirement[2] > self.version:
            self._extension_choices.append(requirement[1])

    def _need(self, requirement: Requirement | None) -> None:
        if requirement is None:
            return
        if requirement[0]:
            self._choices.append(requirement[0])
        # Where a capability brings the extension, it has the say on which vendor's it is.
        if len(requirement[1]) == 1 or not requirement[0]:
            self._add_extension(requirement)

    def add_opcode(self, op: int) -> None:
        if _NEEDY_OPS.has(op):
            self._need(INSTRUCTIONS[op][3])

    def add_enumerant(self, kind: str, value: int) -> None:
        self._need(_enumerant(kind, value))

    def add_operands(self, inst: Inst) -> None:
        """For the instructions in `LOOK_AT_OPERANDS`."""
        if inst.op == Op.ExtInst:
            if GLSL.InterpolateAtCentroid <= inst.literal(1) <= GLSL.InterpolateAtOffset and (
                inst.ref(0).operands[0] == "GLSL.std.450"
            ):
                self.add_capability(Capability.InterpolationFunction)
        elif len(inst.operands) > _IMAGE_MASKS[inst.op]:
            mask = inst.literal(_IMAGE_MASKS[inst.op])
            for bit in split_mask(mask & ~(ImageOperands.Lod | ImageOperands.ConstOffset)):
                self.add_enumerant("ImageOperands", bit)

    def add_global(self, inst: Inst) -> None:
        op = inst.op
        if op == Op.TypeInt or op == Op.TypeFloat:
            capability = (_INT_WIDTHS if op == Op.TypeInt else _FLOAT_WIDTHS).get(inst.literal(0))
            if capability is not None:
                self.add_capability(capability)
        elif op == Op.TypePointer and inst.literal(0) not in self._storage_classes:
            self._storage_classes.add(inst.literal(0))
            self.add_enumerant("StorageClass", inst.literal(0))
        elif op == Op.TypeImage:
            self._add_image(inst)

    def _add_image(self, image: Inst) -> None:
        dim, arrayed, storage = image.literal(1), image.literal(3) == 1, image.literal(5) == 2
        if dim == Dim.Dim1D:
            self.add_capability(Capability.Image1D if storage else Capability.Sampled1D)
        elif dim == Dim.Buffer:
            self.add_capability(Capability.ImageBuffer if storage else Capability.SampledBuffer)
        elif dim == Dim.Cube and arrayed:
            self.add_capability(Capability.ImageCubeArray if storage else Capability.SampledCubeArray)
        if storage and image.literal(4) == 1:
            self.add_capability(Capability.StorageImageMultisample)
            if arrayed:
                self.add_capability(Capability.ImageMSArray)
        self.add_enumerant("ImageFormat", image.literal(6))

    def add_annotation(self, note: Inst) -> None:
        if note.op == Op.ExecutionMode or note.op == Op.ExecutionModeId:
            self.add_enumerant("ExecutionMode", note.literal(0))
        elif note.op == Op.Decorate or note.op == Op.MemberDecorate:
            at = 0 if note.op == Op.Decorate else 1
            decoration = note.literal(at)
            if decoration not in self._decorations:
                self._decorations.add(decoration)
                self.add_enumerant("Decoration", decoration)
            if decoration == Decoration.BuiltIn:
                self.add_enumerant("BuiltIn", note.literal(at + 1))

    def settle(self) -> None:
        """Choose among alternatives last, when the capabilities that leave no choice are known."""
        for choices in sorted(dict.fromkeys(self._choices), key=len):
            if not any(choice in self._implied for choice in choices):
                usable = [choice for choice in choices if choice != Capability.Kernel]
                if not usable:
                    raise InputError("the module needs the capability Kernel, which is OpenCL's and not Vulkan's")
                self.add_capability(min(usable, key=_capability_rank))
        for names in sorted(self._extension_choices, key=len):
            if not any(name in self.extensions for name in names):
                self.extensions.append(min(names, key=_vendor_rank))
        self.capabilities.sort()
        self.extensions.sort()


def _enumerant(kind: str, value: int) -> Requirement | None:
    row = ENUMERANTS[kind].get(value)
    return None if row is None else row[2]


def _vendor_rank(extension: str) -> int:
    return 0 if "_KHR_" in extension else 1 if "_EXT_" in extension else 2


def _capability_rank(capability: int) -> int:
    return int(ENUMERANTS["Capability"][capability][0].endswith(("NV", "AMD", "AMDX", "INTEL", "ARM")))
