"""What the code does with each resource, which decides how it is declared.

A buffer that has no struct is an array of the widest vector that suits every access, and of floats if every access
is. So `Load4` is one load, with no second declaration on its binding.
"""

from __future__ import annotations

from typing import Final

from shaderpipe.ir.locations import located
from shaderpipe_dxil.llvm import model as llvm
from shaderpipe_dxil.lower import resources as kinds
from shaderpipe_dxil.lower.members import ATOMIC, LOAD, STORE, Reference
from shaderpipe_dxil.lower.packing import ROW
from shaderpipe_dxil.lower.resources import (
    CONSTANT_BUFFER,
    RAW_BUFFER,
    STRUCTURED_BUFFER,
    UAV,
    Access,
    Resource,
    Resources,
)
from shaderpipe_dxil.lower.survey import HANDLE, WHOLE, Survey
from shaderpipe_dxil.program.refusals import malformed, unsupported

_LOADS: Final = ["BufferLoad", "RawBufferLoad", "TextureLoad"]
_STORES: Final = ["BufferStore", "RawBufferStore", "TextureStore", "TextureStoreSample"]
_ATOMICS: Final = ["AtomicBinOp", "AtomicCompareExchange"]
_CONSTANT_LOADS: Final = ["CBufferLoad", "CBufferLoadLegacy"]
_ALIGNED: Final = 16
_MAX_ROWS: Final = 1 << 20


def alignment(value: llvm.Value, depth: int = 6) -> int:
    """A power of two, at most 16, that is known to divide an integer."""
    if isinstance(value, llvm.Integer):
        bits = value.value & 15
        return bits & -bits if bits else _ALIGNED
    if not isinstance(value, llvm.Instruction) or not depth or not llvm.ADD <= value.opcode <= llvm.XOR:
        return 1
    opcode, right = value.opcode, value.operands[1]
    if opcode == llvm.SHL:
        shift = right.value & 31 if isinstance(right, llvm.Integer) else 0
        return min(alignment(value.operands[0], depth - 1) << min(shift, 4), _ALIGNED)
    first, second = alignment(value.operands[0], depth - 1), alignment(right, depth - 1)
    if opcode == llvm.MUL:
        return min(first * second, _ALIGNED)
    if opcode == llvm.AND:
        return max(first, second)
    return min(first, second) if opcode in (llvm.ADD, llvm.SUB, llvm.OR, llvm.XOR) else 1


def store_mask(call: llvm.Instruction) -> int:
    mask = call.operands[8]
    if not isinstance(mask, llvm.Integer):
        raise malformed("a store's mask is not a constant")
    return mask.value & 15


def memory_width(type: llvm.Type, native_16_bit: bool, atomic: bool = False) -> int:
    """The width of the array through which a value is reached. Only atomics need 64 bits at once."""
    return 16 if type.width == 16 and native_16_bit else 64 if atomic and type.width == 64 else 32


class Usage:
    def __init__(self, survey: Survey, resources: Resources, native_16_bit: bool) -> None:
        self.survey = survey
        self.resources = resources
        self.native_16_bit = native_16_bit

    def record(self) -> list[Resource]:
        """Fill in what is done with each resource, and give those that are used, in the order of their registers."""
        survey, resources = self.survey, self.resources
        used: dict[Resource, None] = {}
        self._note_forms()
        for call, operation in survey.operation_of.items():
            if not operation.uses_handles:
                continue
            for operand in call.operands:
                if operand.type.kind == llvm.STRUCT and operand.type.name == HANDLE:
                    resource = resources.resolve(operand)
                    used[resource] = None
                    if resource.is_image and resource.form_of(operand) not in resource.forms:
                        resource.forms.append(resource.form_of(operand))
        for name in _LOADS:
            for call in survey.calls_of(name):
                resource = resources.resolve(call.operands[1])
                resource.read = True
                self._note_access(resource, call, 2, call.type.members[0], survey.members_read(call) & 15, LOAD)
        for name in _STORES:
            for call in survey.calls_of(name):
                resource = self._written(call)
                if resource.is_storage_buffer and "Buffer" in name:
                    self._note_access(resource, call, 2, call.operands[4].type, store_mask(call), STORE)
        for name in _ATOMICS:
            for call in survey.calls_of(name):
                resource = self._written(call)
                resource.read = True
                self._note_access(resource, call, 3 if name == "AtomicBinOp" else 2, call.type, 1, ATOMIC)
        for name in _CONSTANT_LOADS:
            for call in survey.calls_of(name):
                self._note_constants(resources.resolve(call.operands[1]), call)
        for call in survey.calls_of("BufferUpdateCounter"):
            resources.resolve(call.operands[1]).counted = True
        for call in survey.calls_of("GetDimensions"):
            resource = resources.resolve(call.operands[1])
            resource.measured = True
            if resource.shape == RAW_BUFFER and 16 not in resource.accesses:
                _access(resource, 32)  # an array of 64-bit words could miss the last four bytes
        for resource in used:
            if resource.is_storage_buffer and not resource.accesses:
                access = resource.accesses[16 if resource.size % 4 else 32] = Access()
                access.only_floats = False
        return sorted(used, key=_order)

    def _note_forms(self) -> None:
        survey, resources = self.survey, self.resources
        atomics = [call for name in _ATOMICS for call in survey.calls_of(name)]
        for call in atomics:
            resources.resolve(call.operands[1]).wide |= call.type.width == 64
        for call in atomics:
            form = kinds.ATOMIC_64 if call.type.width == 64 else kinds.ATOMIC_32
            resources.resolve(call.operands[1]).require_form(call.operands[1], form)
        for call in survey.calls_of("TextureGatherRaw"):
            resources.resolve(call.operands[1]).require_form(call.operands[1], kinds.RAW_TEXELS)

    def _written(self, call: llvm.Instruction) -> Resource:
        resource = self.resources.resolve(call.operands[1])
        if resource.register_class != UAV:
            what = f"a write to {resource.label}, which is read-only,"
            raise located(call.location, unsupported(what, "Declare it with an RW type."))
        resource.written = True
        return resource

    def _note_access(
        self, resource: Resource, call: llvm.Instruction, address: int, type: llvm.Type, mask: int, use: int
    ) -> None:
        if not resource.is_storage_buffer or not mask:
            return
        atomic = use == ATOMIC
        width = memory_width(type, self.native_16_bit, atomic)
        access = _access(resource, width)
        access.only_floats = access.only_floats and type.kind == llvm.FLOATING and type.width <= 32
        words = 2 if type.width == 64 and not atomic else 1
        count = mask.bit_length() * words
        access.widest = max(access.widest, count)
        if resource.shape == STRUCTURED_BUFFER:
            offset = call.operands[address + 1]
            resource.references.append(Reference(call, use, offset, 1, type, width // 8 * words, mask))
            stride = resource.size | _ALIGNED
            # A constant offset can pick its components out of any vector.
            aligned = min(stride & -stride, _ALIGNED if isinstance(offset, llvm.Integer) else alignment(offset))
        else:
            # A vector that is only partly wanted may run past the end of the buffer, and then all of it reads as 0.
            whole = mask & (mask + 1) == 0 and count & (count - 1) == 0
            aligned = min(alignment(call.operands[address]), count * width // 8) if whole else 1
        access.vector = 1 if atomic else max(1, min(access.vector, aligned * 8 // width))

    def _note_constants(self, resource: Resource, call: llvm.Instruction) -> None:
        if resource.shape != CONSTANT_BUFFER:
            raise malformed(f"{resource.label} is read as a constant buffer, but is none")
        legacy = call.type.kind == llvm.STRUCT
        type = call.type.members[0] if legacy else call.type
        access = _access(resource, 32)
        single = type is llvm.FLOAT or (type is llvm.HALF and not self.native_16_bit)
        access.only_floats = access.only_floats and single
        place = call.operands[2]
        if isinstance(place, llvm.Integer):
            row = place.value if legacy else place.value >> 4
            if row >= _MAX_ROWS:
                # A negative index in a dead iteration of an unrolled loop. What nothing is said to read is zero.
                if not legacy or self.survey.extracted.pop(call, 0) & WHOLE:
                    raise unsupported(f"a read far outside {resource.label}", "Put [loop] on the loop around it.")
            elif row * 16 >= resource.size:
                resource.size = row * 16 + 16
        width = 8 if type.width == 64 else memory_width(type, self.native_16_bit) // 8
        mask = self.survey.members_read(call) & 0xFF if legacy else 1
        resource.references.append(Reference(call, LOAD, place, ROW if legacy else 1, type, width, mask))


def _access(resource: Resource, width: int) -> Access:
    access = resource.accesses.get(width)
    if access is None:
        access = resource.accesses[width] = Access()
    return access


def _order(resource: Resource) -> tuple[int, int, int, int]:
    return int(resource.in_heap), resource.space, resource.register_class, resource.first_register
