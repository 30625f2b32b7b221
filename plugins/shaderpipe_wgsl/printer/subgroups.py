"""Wave and quad operations."""

from __future__ import annotations

from typing import Final

from shaderpipe.ir import Inst, Op, constant_bits, op_name
from shaderpipe.ir.grammar import OpSet
from shaderpipe.ir.grammar_tables import INSTRUCTIONS
from shaderpipe.ir.spv import GroupOperation
from shaderpipe_wgsl.features import lacks
from shaderpipe_wgsl.printer.code import Code
from shaderpipe_wgsl.printer.expressions import Expr, binary, call, converted, integer, like

SUBGROUPS: Final = OpSet([op for op, row in INSTRUCTIONS.items() if row[1] == "Non-Uniform"])
# The end of the function's name, and the kind that it needs.
_REDUCTIONS: Final[dict[int, tuple[str, str]]] = {
    **dict.fromkeys([Op.GroupNonUniformIAdd, Op.GroupNonUniformFAdd], ("Add", "")),
    **dict.fromkeys([Op.GroupNonUniformIMul, Op.GroupNonUniformFMul], ("Mul", "")),
    **dict.fromkeys([Op.GroupNonUniformBitwiseAnd, Op.GroupNonUniformLogicalAnd], ("And", "u")),
    **dict.fromkeys([Op.GroupNonUniformBitwiseOr, Op.GroupNonUniformLogicalOr], ("Or", "u")),
    **dict.fromkeys([Op.GroupNonUniformBitwiseXor, Op.GroupNonUniformLogicalXor], ("Xor", "u")),
    Op.GroupNonUniformFMin: ("Min", ""),
    Op.GroupNonUniformUMin: ("Min", "u"),
    Op.GroupNonUniformSMin: ("Min", "i"),
    Op.GroupNonUniformFMax: ("Max", ""),
    Op.GroupNonUniformUMax: ("Max", "u"),
    Op.GroupNonUniformSMax: ("Max", "i"),
}
_SCANS: Final[dict[int, str]] = {
    GroupOperation.Reduce: "",
    GroupOperation.InclusiveScan: "Inclusive",
    GroupOperation.ExclusiveScan: "Exclusive",
}
_SHUFFLES: Final[dict[int, str]] = {
    Op.GroupNonUniformBroadcast: "subgroupShuffle",
    Op.GroupNonUniformShuffle: "subgroupShuffle",
    Op.GroupNonUniformShuffleXor: "subgroupShuffleXor",
    Op.GroupNonUniformShuffleUp: "subgroupShuffleUp",
    Op.GroupNonUniformShuffleDown: "subgroupShuffleDown",
}
_LANE: Final = "subgroup_invocation_id"


def subgroup(code: Code, inst: Inst) -> Expr:
    op, shader = inst.op, code.shader
    if shader.stage == "vertex":
        raise lacks("wave operations in vertex shaders", "Do that work in a compute shader.")
    shader.features.use("subgroups", "a wave operation")
    shader.diagnostics.add("subgroup_uniformity")
    if op == Op.GroupNonUniformElect:
        # naga has no subgroupElect.
        return binary("==", like("subgroupBroadcastFirst", [shader.builtin(_LANE)]), shader.builtin(_LANE))
    if op == Op.GroupNonUniformAll or op == Op.GroupNonUniformAny:
        return like("subgroupAll" if op == Op.GroupNonUniformAll else "subgroupAny", [code.get(inst.ref(1))])
    if op == Op.GroupNonUniformBallot:
        return call("subgroupBallot", [code.get(inst.ref(1))], "u", 4)
    if "Ballot" in op_name(op):
        return _of_ballot(code, inst)
    if op == Op.GroupNonUniformAllEqual:
        value = _number(code.named(inst.ref(1)))
        equal = binary("==", value, like("subgroupBroadcastFirst", [value]))
        return like("subgroupAll", [equal if equal.count == 1 else call("all", [equal], "b")])
    result = _reduce(code, inst) if op in _REDUCTIONS else _exchange(code, inst)
    return converted(result, "b") if code.types.kind(inst.result_type) == "b" else result


def _number(value: Expr) -> Expr:
    return converted(value, "u") if value.kind == "b" else value


def _reduce(code: Code, inst: Inst) -> Expr:
    name, kind = _REDUCTIONS[inst.op]
    scan = _SCANS.get(inst.literal(1))
    if scan is None or (scan and name != "Add" and name != "Mul"):
        raise lacks(
            f"clustered or prefix {name.lower()} across a wave", "Use a whole wave's, or a prefix sum or product."
        )
    is_boolean = code.types.kind(inst.result_type) == "b"
    return like(f"subgroup{scan}{name}", [_number(code.at_run_time(inst.ref(2), "" if is_boolean else kind))])


def _exchange(code: Code, inst: Inst) -> Expr:
    op, value = inst.op, _number(code.at_run_time(inst.ref(1)))
    if op == Op.GroupNonUniformBroadcastFirst:
        return like("subgroupBroadcastFirst", [value])
    lane = inst.ref(2)
    known = constant_bits(lane)
    if op == Op.GroupNonUniformQuadSwap:
        return like(["quadSwapX", "quadSwapY", "quadSwapDiagonal"][(known or 0) % 3], [value])
    if op == Op.GroupNonUniformQuadBroadcast:
        if known is not None:
            return like("quadBroadcast", [value, integer(known & 3, "u")])
        first = binary("&", code.shader.builtin(_LANE), integer(0xFFFFFFFC, "u"))
        return like("subgroupShuffle", [value, binary("|", first, code.get(lane, "u"))])
    if op not in _SHUFFLES:
        raise lacks(op_name(op)[2:], "Use the wave operations of shader model 6.0.")
    if known is None or known >= 128:
        return like(_SHUFFLES[op], [value, code.at_run_time(lane, "u")])
    return like(
        "subgroupBroadcast" if op == Op.GroupNonUniformBroadcast else _SHUFFLES[op], [value, integer(known, "u")]
    )


def _of_ballot(code: Code, inst: Inst) -> Expr:
    op, shader = inst.op, code.shader
    if op == Op.GroupNonUniformBallotBitCount:
        mask = code.get(inst.ref(2), "u")
        if inst.literal(1) != GroupOperation.Reduce:
            end = shader.builtin(_LANE)
            end = binary("+", end, integer(1, "u")) if inst.literal(1) == GroupOperation.InclusiveScan else end
            mask = binary("&", mask, call(shader.helper("lanes_below"), [end], "u", 4))
        return call("dot", [like("countOneBits", [mask]), integer(1, "u", 4)], "u")
    mask = code.at_run_time(inst.ref(1), "u")
    if op == Op.GroupNonUniformBallotFindLSB or op == Op.GroupNonUniformBallotFindMSB:
        return call(
            shader.helper("lowest_lane" if op == Op.GroupNonUniformBallotFindLSB else "highest_lane"), [mask], "u"
        )
    lane = code.temporary(
        shader.builtin(_LANE) if op == Op.GroupNonUniformInverseBallot else code.get(inst.ref(2), "u")
    )
    word = Expr(f"{mask.within(0)}[{lane.text} / 32u]", "u")
    return binary("!=", binary("&", binary(">>", word, lane), integer(1, "u")), integer(0, "u"))
