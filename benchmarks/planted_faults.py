"""A plugin with one pass, `fault`, which makes one of the mistakes that the step before it could have made."""

from __future__ import annotations

import random
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

from shaderpipe.errors import InputError
from shaderpipe.hooks import Job, Pass, hookimpl
from shaderpipe.ir import Block, Inst, Module, Op, Operand, constant_bits
from shaderpipe.ir.grammar import op_class
from shaderpipe.ir.spv import GLSL, BuiltIn, Decoration, StorageClass
from shaderpipe.spirv.reader import read_spirv
from shaderpipe.spirv.writer import write_spirv

# Each item plants one fault.
Sites = Iterator[Callable[[], object]]


def _neighbours(names: type, rings: str) -> dict[int, int]:
    groups = [[getattr(names, name) for name in ring.split()] for ring in rings.split(",")]
    return {one: other for group in groups for one, other in zip(group, group[1:] + group[:1], strict=True)}


_OPERATIONS = _neighbours(
    Op,
    """IAdd ISub, FAdd FSub, FMul FDiv, UDiv SDiv, IMul UMod, BitwiseAnd BitwiseOr BitwiseXor, LogicalAnd LogicalOr,
    ShiftRightLogical ShiftRightArithmetic ShiftLeftLogical, ULessThan SLessThan SLessThanEqual ULessThanEqual,
    UGreaterThan SGreaterThan SGreaterThanEqual UGreaterThanEqual, IEqual INotEqual, FOrdEqual FUnordNotEqual,
    FOrdLessThan FOrdLessThanEqual, FOrdGreaterThan FOrdGreaterThanEqual, FUnordLessThan FUnordLessThanEqual,
    FUnordGreaterThan FUnordGreaterThanEqual, ConvertUToF ConvertSToF, DPdxCoarse DPdyCoarse, DPdxFine DPdyFine,
    AtomicIAdd AtomicXor AtomicOr AtomicAnd, AtomicUMin AtomicUMax, AtomicSMin AtomicSMax""",
)
_FUNCTIONS = _neighbours(
    GLSL,
    """NMin NMax, UMin SMin, UMax SMax, Floor Trunc RoundEven Ceil, Sin Cos, Exp2 Exp, Log2 Log, Sqrt InverseSqrt,
    Fract FAbs, FindUMsb FindILsb""",
)
_BUILT_INS = _neighbours(BuiltIn, "GlobalInvocationId LocalInvocationId WorkgroupId, VertexIndex InstanceIndex")
_CALCULATIONS = ("Arithmetic", "Bit", "Relational_and_Logical", "Extension", "Composite", "Image")


def _code(module: Module) -> list[tuple[Block, Inst]]:
    return [(block, inst) for function in module.functions for block in function.blocks for inst in block.body]


def _ends(module: Module, op: int) -> list[Block]:
    return [block for function in module.functions for block in function.blocks if block.terminator.op == op]


def _set(inst: Inst, at: int, operand: Operand) -> Callable[[], object]:
    return partial(inst.operands.__setitem__, at, operand)


def _swap(operands: list[Operand], one: int, other: int) -> None:
    operands[one], operands[other] = operands[other], operands[one]


def _values(inst: Inst) -> list[tuple[int, Inst]]:
    return [(at, each) for at, each in enumerate(inst.operands) if isinstance(each, Inst) and each.type is not None]


def _nearby(module: Module, constant: Inst) -> Inst:
    """An integer one more, or a float a few hundredths more."""
    bits, type = constant_bits(constant) or 0, constant.result_type
    if type.op == Op.TypeBool:
        return module.boolean(not bits)
    return module.constant(type, bits + 1 if type.op == Op.TypeInt else bits + (1 << 18) if bits else 0x3D000000)


def wrong_operation(module: Module) -> Sites:
    for _, inst in _code(module):
        if inst.op in _OPERATIONS:
            yield partial(setattr, inst, "op", _OPERATIONS[inst.op])
        elif inst.op == Op.ExtInst and inst.literal(1) in _FUNCTIONS:
            yield _set(inst, 1, _FUNCTIONS[inst.literal(1)])


def swapped_operands(module: Module) -> Sites:
    for _, inst in _code(module):
        values = _values(inst)
        if op_class(inst.op) in _CALCULATIONS and len(values) > 1 and values[-1][1].type is values[-2][1].type:
            yield partial(_swap, inst.operands, values[-1][0], values[-2][0])


def wrong_constant(module: Module) -> Sites:
    for _, inst in _code(module):
        for at, value in _values(inst):
            # The first indices of a chain choose members, whose types differ.
            if value.op == Op.Constant and (inst.op != Op.AccessChain or at == len(inst.operands) - 1):
                yield lambda inst=inst, at=at, value=value: _set(inst, at, _nearby(module, value))()  # type: ignore[misc]


def wrong_component(module: Module) -> Sites:
    for _, inst in _code(module):
        if inst.op == Op.CompositeExtract and inst.ref(0).result_type.op == Op.TypeVector:
            yield _set(inst, 1, (inst.literal(1) + 1) % inst.ref(0).result_type.literal(1))


def dropped_operation(module: Module) -> Sites:
    def drop(inst: Inst, value: Inst) -> None:
        inst.op, inst.operands, inst.annotations = Op.CopyObject, [value], None

    for _, inst in _code(module):
        if op_class(inst.op) in _CALCULATIONS:
            yield from [partial(drop, inst, value) for _, value in _values(inst) if value.type is inst.type][:1]


def dropped_effect(module: Module) -> Sites:
    effects = (Op.Store, Op.ImageWrite, Op.ControlBarrier, Op.DemoteToHelperInvocation)
    return (partial(block.body.remove, inst) for block, inst in _code(module) if inst.op in effects)


def wrong_variable(module: Module) -> Sites:
    variables = [each for each in module.globals if each.op == Op.Variable]
    for _, inst in _code(module):
        if inst.op in (Op.Load, Op.Store, Op.AccessChain) and inst.ref(0) in variables:
            alike = [each for each in variables if each.type is inst.ref(0).type and each is not inst.ref(0)]
            yield from [_set(inst, 0, each) for each in alike][:1]


def wrong_decoration(module: Module) -> Sites:
    for variable in module.globals:
        built_in = variable.decoration(Decoration.BuiltIn)
        if built_in in _BUILT_INS:
            yield partial(variable.redecorate, Decoration.BuiltIn, _BUILT_INS[built_in])
        elif variable.op == Op.Variable and variable.literal(0) == StorageClass.Input and built_in is None:
            yield from (partial(variable.redecorate, mode) for mode in (Decoration.Flat, Decoration.NoPerspective))
        elif stride := variable.decoration(Decoration.ArrayStride):
            yield partial(variable.redecorate, Decoration.ArrayStride, 2 * stride)


def swapped_targets(module: Module) -> Sites:
    return (partial(_swap, block.terminator.operands, 1, 2) for block in _ends(module, Op.BranchConditional))


def folded_branch(module: Module) -> Sites:
    for block in _ends(module, Op.BranchConditional):
        yield from (_set(block.terminator, 0, module.boolean(way)) for way in (True, False))


def wrong_case(module: Module) -> Sites:
    for block in _ends(module, Op.Switch):
        end = block.terminator
        yield from (_set(end, at, end.literal(at) + 64) for at in range(2, len(end.operands), 2))


def _copies(module: Module) -> list[tuple[Block, Inst]]:
    """The stores to the variables that passes add: for PHIs, for flags, and for values that leave their scope."""
    return [(block, inst) for block, inst in _code(module) if inst.op == Op.Store and inst.ref(0).added]


def dropped_copy(module: Module) -> Sites:
    return (partial(block.body.remove, inst) for block, inst in _copies(module))


def wrong_copy(module: Module) -> Sites:
    copies = _copies(module)
    for block, inst in copies:
        if constant_bits(inst.ref(1)) is not None:
            yield _set(inst, 1, _nearby(module, inst.ref(1)))
        others = (other.ref(1) for home, other in copies if home is block and other is not inst)
        earlier = [each for each in others if each.type is inst.ref(1).type and each is not inst.ref(1)]
        yield from [_set(inst, 1, each) for each in earlier][:1]


_ANYWHERE = (wrong_operation, swapped_operands, wrong_constant, wrong_component, dropped_effect, wrong_decoration)
FAULTS: dict[str, tuple[Callable[[Module], Sites], ...]] = {
    "reader": (*_ANYWHERE, dropped_operation, wrong_variable, swapped_targets),
    "passes": (swapped_targets, folded_branch, wrong_case, dropped_copy, wrong_copy),
    "emitter": (*_ANYWHERE, wrong_variable, swapped_targets, wrong_case),
}


@dataclass(frozen=True)
class FaultOptions:
    # A key of FAULTS.
    part: str = "reader"
    seed: int = 0


def plant(job: Job, options: FaultOptions) -> None:
    module = read_spirv(job.spirv) if options.part == "emitter" else job.module
    chooser = random.Random(options.seed)
    for find in chooser.sample(FAULTS[options.part], len(FAULTS[options.part])):
        if sites := list(find(module)):
            chooser.choice(sites)()
            job.notes.append(find.__name__)
            job.spirv = write_spirv(module) if options.part == "emitter" else job.spirv
            return
    raise InputError("there is no place for a fault")


@hookimpl
def shaderpipe_passes() -> list[Pass]:
    return [Pass("fault", "plant one fault", plant, FaultOptions, changes_ir=False)]
