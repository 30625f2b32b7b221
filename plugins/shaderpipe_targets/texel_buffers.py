"""The `texel-buffers-as-storage` pass.

    RWBuffer<float2> points;  points[i] = p;    ->    RWStructuredBuffer<float2> points;  points[i] = p;
    Buffer<float4> colors, as rgba8unorm        ->    StructuredBuffer<uint> colors;  unpackUnorm4x8(colors[i])

The format is chosen as in `image-formats`, and is left in the binding's `format`. The bytes stay the same.
"""

from __future__ import annotations

from typing import Final

from shaderpipe.errors import InputError
from shaderpipe.interface.formats import Format
from shaderpipe.interface.model import Binding
from shaderpipe.ir import Inst, Module, Op, located
from shaderpipe.ir.emitter import Emitter
from shaderpipe.ir.grammar import op_name
from shaderpipe.ir.rewriting import rewrite
from shaderpipe.ir.spv import GLSL, Decoration, Dim, StorageClass
from shaderpipe.ir.types import length_of, width_of
from shaderpipe.job import Job
from shaderpipe_targets.image_formats import format_of
from shaderpipe_targets.resources import bindings_of, image_type, is_step, label_of, replace_variable, root_of, slot_of

# By encoding and bits: from a word to its channels, and back.
_PACKINGS: Final[dict[tuple[str, int], tuple[int, int]]] = {
    ("unorm", 8): (GLSL.UnpackUnorm4x8, GLSL.PackUnorm4x8),
    ("snorm", 8): (GLSL.UnpackSnorm4x8, GLSL.PackSnorm4x8),
    ("unorm", 16): (GLSL.UnpackUnorm2x16, GLSL.PackUnorm2x16),
    ("snorm", 16): (GLSL.UnpackSnorm2x16, GLSL.PackSnorm2x16),
    ("float", 16): (GLSL.UnpackHalf2x16, GLSL.PackHalf2x16),
}
_CHOOSE: Final = "Choose a format of 4 bytes or more, with channels of one width, in [bindings.resource]."


def run(job: Job, _: None) -> None:
    module = job.module
    buffers: dict[Inst, _Buffer] = {}
    for binding in bindings_of(module):
        views = binding.variables
        image = image_type(views[0])
        if image is not None and image.literal(1) == Dim.Buffer and width_of(image.ref(0)) == 32:
            buffer = _Buffer(module, binding, image, format_of(job, binding, views[0], image))
            for variable in views:
                buffers[variable] = buffer
                replace_variable(module, variable, [buffer.variable] if variable is views[0] else [])
    if not buffers:
        return
    steps: set[Inst] = set()

    def rule(code: Emitter, inst: Inst) -> Inst | None:
        first = inst.operands[0] if inst.operands else None
        buffer = buffers.get(root_of(first)) if isinstance(first, Inst) else None
        if buffer is None:
            return None
        if is_step(inst) and inst.op != Op.ImageTexelPointer:
            steps.add(inst)
            return None
        return buffer.use(code, inst)

    rewrite(module, rule)
    for function in module.functions:
        for block in function.blocks:
            block.body = [inst for inst in block.body if inst not in steps]


class _Buffer:
    def __init__(self, module: Module, binding: Binding, image: Inst, format: Format) -> None:
        old = binding.variables[0]
        self.label, self.format, self.scalar = label_of(binding), format, image.ref(0)
        if not format.bits or old.result_type.ref(1).op in (Op.TypeArray, Op.TypeRuntimeArray):
            hint = _CHOOSE if not format.bits else "List split-resource-arrays before this pass."
            message = f"the typed buffer {self.label}, of {format.name}, cannot become a storage buffer"
            raise located(old.location, InputError(message, hint=hint))
        self.words = max(format.size // 4, 1)
        self.element = module.vector_type(self.scalar if format.bits == 32 else module.int_type(), self.words)
        array = module.add_global(Op.TypeRuntimeArray, None, [self.element])
        array.decorate(Decoration.ArrayStride, 4 * self.words)
        block = module.add_global(Op.TypeStruct, None, [array], f"{old.name}_block")
        block.decorate(Decoration.Block)
        block.decorate_member(0, Decoration.Offset, 0)
        block.name_member(0, "data")
        if image.literal(5) != 2:
            block.decorate_member(0, Decoration.NonWritable)
        elif old.decoration(Decoration.Coherent) is not None:
            block.decorate_member(0, Decoration.Coherent)
        self.variable = module.add_variable(StorageClass.StorageBuffer, block, old.name)
        self.variable.location = old.location
        binding.variables, binding.format, slot = [self.variable], format.name, slot_of(old)
        binding.place(slot[0], slot[1])

    def use(self, code: Emitter, inst: Inst) -> Inst:
        format = self.format
        if inst.op == Op.ImageQuerySize:
            count = code.emit(Op.ArrayLength, code.uint, [self.variable, 0])
            return code.bitcast(inst.result_type, code.times(count, max(4 // format.size, 1)))
        if inst.op == Op.ImageFetch or inst.op == Op.ImageRead:
            channels = self._read(code, code.bitcast(code.uint, inst.ref(1)))
            one = code.module.float_constant(self.scalar, 1.0) if format.scalar == "f32" else code.splat(self.scalar, 1)
            channels += [code.splat(self.scalar, 0)] * (3 - len(channels)) + [one] * (len(channels) < 4)
            return code.bitcast(inst.result_type, code.gather(channels[: length_of(inst.result_type)]))
        if inst.op == Op.ImageWrite and format.size >= 4:
            texel = code.bitcast(code.vector(self.scalar, length_of(inst.ref(2).result_type)), inst.ref(2))
            last = length_of(texel.result_type) - 1
            channels = [code.component(texel, min(at, last)) for at in range(format.channels)]
            code.store(self._pointer(code, inst.ref(1)), self._packed(code, channels))
            return self.variable
        if inst.op == Op.ImageTexelPointer and format.bits == 32 and inst.result_type.ref(1) is self.element:
            return self._pointer(code, inst.ref(1))
        if "Sparse" in op_name(inst.op):
            message = f"the residency status of the typed buffer {self.label} is not supported for this target"
            raise located(inst.location, InputError(message, hint="Leave out the status argument."))
        message = f"{op_name(inst.op)} on the typed buffer {self.label}, of {format.name}, is not supported"
        raise located(inst.location, InputError(message, hint=f"{_CHOOSE} Atomics need r32uint or r32sint."))

    def _pointer(self, code: Emitter, index: Inst) -> Inst:
        return code.chain(self.element, self.variable, [code.u32(0), index])

    def _read(self, code: Emitter, index: Inst) -> list[Inst]:
        format, in_word = self.format, max(4 // self.format.size, 1)
        loaded = code.load(self._pointer(code, code.shift_down(index, in_word // 2)))
        words = [code.component(loaded, at) for at in range(self.words)]
        if format.bits == 32:
            return words
        if in_word > 1:
            skipped = code.times(code.mask(index, in_word - 1), 8 * format.size)
            words = [code.binary(Op.ShiftRightLogical, loaded, skipped)]
        channels: list[Inst] = []
        count = 32 // format.bits
        for word in words:
            if format.scalar == "f32":
                parts = code.glsl(_PACKINGS[format.encoding, format.bits][0], code.vector(code.float, count), [word])
                channels += [code.component(parts, at) for at in range(count)]
            else:
                op = Op.BitFieldSExtract if format.scalar == "i32" else Op.BitFieldUExtract
                value, width = code.bitcast(self.scalar, word), code.u32(format.bits)
                channels += [
                    code.emit(op, self.scalar, [value, code.u32(at * format.bits), width]) for at in range(count)
                ]
        return channels[: format.channels]

    def _packed(self, code: Emitter, channels: list[Inst]) -> Inst:
        format = self.format
        if format.bits == 32:
            return code.gather(channels)
        words: list[Inst] = []
        count = 32 // format.bits
        for first in range(0, len(channels), count):
            parts = channels[first : first + count]
            if format.scalar == "f32":
                words.append(code.glsl(_PACKINGS[format.encoding, format.bits][1], code.uint, [code.gather(parts)]))
                continue
            word = code.u32(0)
            for at, part in enumerate(parts):
                field = [self._clamped(code, part), code.u32(at * format.bits), code.u32(format.bits)]
                word = code.emit(Op.BitFieldInsert, code.uint, [word, *field])
            words.append(word)
        return code.gather(words)

    def _clamped(self, code: Emitter, value: Inst) -> Inst:
        """Direct3D stores the nearest integer that fits."""
        word, end = code.bitcast(code.uint, value), 1 << self.format.bits
        if self.format.scalar == "u32":
            return code.glsl(GLSL.UMin, code.uint, [word, code.u32(end - 1)])
        return code.glsl(GLSL.SClamp, code.uint, [word, code.u32(-end // 2), code.u32(end // 2 - 1)])
