"""Any shader as a compute shader that the CPU engine can run, to see whether a pass changed it.

    Input colour; Output target;            Private colour, target, digest;
    target = sample(t, colour.xy)     ->    colour = inputs[id]; target = hash(t, colour.xy); digests[id] = hash(target)

What the engine lacks becomes a hash of its operands. The results mean nothing, but equal shaders give equal ones.
"""

from __future__ import annotations

import itertools
import zlib
from typing import Any

import numpy as np

from shaderpipe.device import Buffer
from shaderpipe.engine import Layout, Program, slot_of
from shaderpipe.interface.decoding import group_size, varying_of
from shaderpipe.ir import Builder, Inst, Module, Op
from shaderpipe.ir.copying import Copy
from shaderpipe.ir.emitter import Emitter
from shaderpipe.ir.grammar import OpSet, op_class
from shaderpipe.ir.rewriting import rewrite
from shaderpipe.ir.spv import GLSL, BuiltIn, Decoration, ExecutionMode, StorageClass
from shaderpipe_validate.case import Case, key_of
from shaderpipe_validate.needs import CHAINS, instructions, root_of
from shaderpipe_validate.routes.fuel import WordBuffer
from shaderpipe_validate.routes.partners import from_words, words_in

_INPUTS, _DIGESTS = (-2, 0), (-2, 1)
_INVOCATIONS = 64
_THREAD_IDS = (BuiltIn.GlobalInvocationId, BuiltIn.LocalInvocationId, BuiltIn.WorkgroupId, BuiltIn.LocalInvocationIndex)
_GIVEN = (StorageClass.Input, StorageClass.TaskPayloadWorkgroupEXT)
_HANDLES = (Op.TypeImage, Op.TypeSampler, Op.TypeSampledImage)
_HASHED_CLASSES = ("Image", "Derivative", "Non-Uniform", "Primitive")
_HASHED = (Op.DemoteToHelperInvocation, Op.IsHelperInvocationEXT, Op.SetMeshOutputsEXT)
_INTERPOLATIONS = (GLSL.InterpolateAtCentroid, GLSL.InterpolateAtSample, GLSL.InterpolateAtOffset)
_ENDINGS = (Op.Kill, Op.TerminateInvocation)
_INTERPOLATION = (Decoration.Flat, Decoration.NoPerspective, Decoration.Centroid, Decoration.Sample)
_PATIENCE = 8_000_000
_PRODUCTS = OpSet([Op.Dot, Op.MatrixTimesVector, Op.VectorTimesMatrix])


def _as_multiply_adds(emitter: Emitter, inst: Inst) -> Inst:
    """A product must round as the chain that it was rebuilt from, or that pass would take every blame."""
    left, right = inst.ref(0), inst.ref(1)
    if inst.op == Op.Dot:
        return _dot(emitter, _parts(emitter, left), _parts(emitter, right))
    matrix, vector = (left, right) if inst.op == Op.MatrixTimesVector else (right, left)
    columns, weights = [_parts(emitter, column) for column in _parts(emitter, matrix)], _parts(emitter, vector)
    lines = [list(row) for row in zip(*columns, strict=True)] if inst.op == Op.MatrixTimesVector else columns
    return emitter.gather([_dot(emitter, line, weights) for line in lines])


def _parts(emitter: Emitter, value: Inst) -> list[Inst]:
    type = value.result_type
    return [emitter.emit(Op.CompositeExtract, type.ref(0), [value, at]) for at in range(type.literal(1))]


def _dot(emitter: Emitter, left: list[Inst], right: list[Inst]) -> Inst:
    total = emitter.binary(Op.FMul, left[0], right[0])
    for pair in zip(left[1:], right[1:], strict=True):
        total = emitter.glsl(GLSL.Fma, total.result_type, [*pair, total])
    return total


class StandIn:
    """Raises `UnsupportedError`."""

    def __init__(self, module: Module, entry_name: str) -> None:
        self.module = module = Copy(module).module
        entry = next((each for each in module.entry_points if each.name == entry_name), module.entry_points[0])
        self._word = module.int_type()
        self._digest = module.add_variable(StorageClass.Private, self._word, initial=module.u32(0))
        variables = [each for each in module.globals if each.op == Op.Variable]
        used = {operand for inst in instructions(module) for operand in inst.operands if isinstance(operand, Inst)}
        inputs = [each for each in variables if each.literal(0) in _GIVEN and each in used]
        inputs = [each for each in inputs if each.decoration(Decoration.BuiltIn) not in _THREAD_IDS]
        outputs = [each for each in variables if each.literal(0) == StorageClass.Output and each in used]
        self._outputs = sorted(outputs, key=lambda each: key_of(varying_of(each)))
        # For each word of an invocation's inputs: what tells it from others, and its type.
        self._columns = [
            (f"{key_of(varying_of(each))} {[each.decoration(mode) for mode in _INTERPOLATION]} {at}", type)
            for each in inputs
            for at, (_, type) in enumerate(Layout(each.result_type.ref(1)).scalars())
        ]
        for variable in inputs + outputs:
            variable.operands[0], variable.annotations = StorageClass.Private, None
        rewrite(module, _as_multiply_adds, _PRODUCTS)
        rewrite(module, self._replace)
        for function in module.functions:
            for block in function.blocks:
                if block.terminator.op in _ENDINGS:
                    self._absorb(Builder(module, function, block), [module.u32(Op.Kill)])
                    block.terminator = Inst(Op.Return, None, [])
        self._size = group_size(module, entry.function)
        self._program = Program(module, self._wrapper(entry.function, inputs), checks=True)

    def _wrapper(self, inner: Inst, inputs: list[Inst]) -> Any:
        module, word = self.module, self._word
        function = module.add_function("stand_in")
        function.add_mode(ExecutionMode.LocalSize, *(self._size or [_INVOCATIONS, 1, 1]))
        builder = Builder(module, function, function.add_block())
        index = module.add_variable(StorageClass.Input, word)
        index.decorate(Decoration.BuiltIn, BuiltIn.LocalInvocationIndex)
        own, table = builder.load(index), WordBuffer(module, _INPUTS)
        base = builder.emit(Op.IMul, word, [own, module.u32(len(self._columns))])
        words = (table.load(builder, builder.emit(Op.IAdd, word, [base, module.u32(at)])) for at in itertools.count())
        for variable in inputs:
            builder.store(variable, from_words(builder, variable.result_type.ref(1), words))
        builder.emit(Op.FunctionCall, module.void_type(), [inner])
        self._absorb(builder, list(map(builder.load, self._outputs)))
        digests = WordBuffer(module, _DIGESTS)
        digests.store(builder, own, self._hash(builder, [digests.load(builder, own), builder.load(self._digest)]))
        builder.block.terminator = Inst(Op.Return, None, [])
        return function

    def _replace(self, emitter: Emitter, inst: Inst) -> Inst | None:
        module, kind = self.module, op_class(inst.op)
        operands = [module.u32(each) if isinstance(each, int) else each for each in inst.operands]
        values = [each for each in operands if isinstance(each, Inst) and each.type is not None]
        if inst.op == Op.Load and inst.result_type.op in _HANDLES:
            # A handle becomes a number, which says which one it is.
            indices = values[0].operands[1:] if values[0].op in CHAINS else []
            slot = [module.u32(part) for part in slot_of(root_of(inst))]
            return self._hash(emitter, slot + [each for each in indices if isinstance(each, Inst)])
        if (
            inst.op in CHAINS
            and root_of(inst).op == Op.Variable
            and root_of(inst).literal(0) == StorageClass.UniformConstant
        ):
            return Inst(inst.op, inst.type, inst.operands)
        values = [each for each in values if each.result_type.op != Op.TypePointer]
        if inst.type is not None and inst.result_type.op in _HANDLES:
            return self._hash(emitter, values)
        if inst.op == Op.ImageTexelPointer or (kind == "Atomic" and inst.ref(0).result_type is self._word):
            self._absorb(emitter, values)
            return emitter.load(self._digest) if inst.type is None or kind != "Atomic" else module.null(inst.type)
        if inst.op == Op.ExtInst and inst.literal(1) in _INTERPOLATIONS:
            values.append(emitter.load(inst.ref(2)))
        elif kind not in _HASHED_CLASSES and inst.op not in _HASHED:
            return None
        if inst.type is None:
            emitted = list(map(emitter.load, self._outputs)) if kind == "Primitive" else []
            return self._absorb(emitter, [module.u32(inst.op), *values, *emitted])
        # A loop over the lanes of a wave must end.
        if inst.op in (Op.GroupNonUniformBroadcastFirst, Op.GroupNonUniformElect):
            return values[1] if len(values) > 1 else module.boolean(True)
        return self._made(emitter, inst.result_type, self._hash(emitter, [module.u32(inst.op), *values]))

    def _absorb(self, builder: Builder, values: list[Inst]) -> Inst:
        digest = self._hash(builder, [builder.load(self._digest), *values])
        builder.store(self._digest, digest)
        return digest

    def _hash(self, builder: Builder, values: list[Inst]) -> Inst:
        word, u32 = self._word, self.module.u32
        state = u32(0x811C9DC5)
        for part in (part for value in values for part in words_in(builder, value)):
            state = builder.emit(Op.IMul, word, [builder.emit(Op.IAdd, word, [state, part]), u32(0x9E3779B1)])
            state = builder.emit(
                Op.BitwiseXor, word, [state, builder.emit(Op.ShiftRightLogical, word, [state, u32(15)])]
            )
        return state

    def _made(self, builder: Builder, type: Inst, seed: Inst) -> Inst:
        """Small integers, and floats from -1/4 to 5/4."""
        module, real, words = self.module, self.module.float_type(), list[Inst]()
        for at, (_, scalar) in enumerate(Layout(type).scalars()):
            limit = module.u32(2 if scalar.op == Op.TypeBool else 97)
            value = builder.emit(Op.UMod, self._word, [self._hash(builder, [seed, module.u32(at)]), limit])
            if scalar.op == Op.TypeFloat:
                value = builder.emit(Op.ConvertUToF, real, [value])
                value = builder.emit(Op.FSub, real, [value, module.float_constant(real, 16)])
                value = builder.emit(Op.FDiv, real, [value, module.float_constant(real, 64)])
            words += words_in(builder, value)
        return from_words(builder, type, iter(words))

    def run(self, case: Case, fuel: int) -> list[bytes]:
        """Every buffer afterwards. Raises `OutOfFuelError` or `UnsupportedError`."""
        count = int(np.prod(self._program.group_size))
        columns = [np.zeros(count, "<u4")]
        for name, type in self._columns:
            random = np.random.default_rng([case.round, zlib.crc32(name.encode())])
            values = random.uniform(-0.5, 1.5, count) * random.choice([1, 1, 16], count)
            columns.append(values.astype("<f4").view("<u4") if type.op == Op.TypeFloat else abs(values).astype("<u4"))
        buffers = {
            slot: [bytearray(each.data) for each in bound if isinstance(each, Buffer)]
            for slot, bound in case.resources.items()
        }
        buffers[_INPUTS] = [bytearray(np.stack(columns, 1)[:, 1:].tobytes() or bytes(4))]
        buffers[_DIGESTS] = [bytearray(4 * count)]
        self._program.dispatch(buffers, case.groups, fuel=fuel, patience=_PATIENCE)
        del buffers[_INPUTS]
        return [bytes(each) for bound in buffers.values() for each in bound]
