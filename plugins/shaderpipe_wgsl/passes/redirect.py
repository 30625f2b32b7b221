"""Sending the accesses of variables to the places that now hold their values."""

from __future__ import annotations

from typing import Final

from shaderpipe.errors import InputError
from shaderpipe.ir import Block, Function, Inst, Module, Op, located, op_name
from shaderpipe.ir.emitter import Emitter
from shaderpipe.ir.grammar import OpSet
from shaderpipe.ir.grammar_tables import INSTRUCTIONS
from shaderpipe.ir.rewriting import rewrite
from shaderpipe_wgsl.features import lacks
from shaderpipe_wgsl.passes.places import Place

ATOMICS: Final = OpSet([op for op, row in INSTRUCTIONS.items() if row[1] == "Atomic"])
CHAINS: Final = OpSet([Op.AccessChain, Op.InBoundsAccessChain, Op.CopyObject])


def redirect(module: Module, places: dict[Inst, Place]) -> None:
    """Afterwards no instruction uses these variables."""
    rewrite(module, _Rewriter(places).rule)


def try_chains(module: Module, variable: Inst, chains: list[Inst], start: Place) -> None:
    """Raises `UnfitError` if one cannot be followed, as where an index that is not constant chooses among fields."""
    code = Emitter(module, Function(None, []), Block())
    places = {variable: start}
    for chain in chains:
        places[chain] = _follow(code, places[chain.ref(0)], chain)


def _follow(code: Emitter, place: Place, chain: Inst) -> Place:
    for at in range(1, len(chain.operands)):
        place = place.step(code, chain.ref(at))
    return place


class _Rewriter:
    def __init__(self, places: dict[Inst, Place]) -> None:
        self.places = dict(places)

    def rule(self, code: Emitter, inst: Inst) -> Inst | None:
        base = inst.operands[0] if inst.operands else None
        op, places = inst.op, self.places
        if op == Op.CopyMemory:
            source, target = places.get(inst.ref(1)), places.get(inst.ref(0))
            value = code.load(inst.ref(1)) if source is None else source.load(code)
            if target is None:
                code.store(inst.ref(0), value)
            else:
                target.store(code, value)
            return value
        if not isinstance(base, Inst) or base not in places:
            return None
        try:
            return self._use(code, inst, places[base])
        except InputError as error:
            raise located(inst.location, error) from None

    def _use(self, code: Emitter, inst: Inst, place: Place) -> Inst | None:
        op = inst.op
        if CHAINS.has(op):
            # It stands for the pointer in the instructions that follow, which all go too.
            marker = Inst(Op.Undef, inst.type, [])
            self.places[marker] = _follow(code, place, inst)
            return marker
        if op == Op.Load:
            return place.load(code)
        if op == Op.ArrayLength:
            return place.length(code, inst.literal(1))
        if op == Op.Store:
            place.store(code, inst.ref(1))
            return inst.ref(1)
        if not ATOMICS.has(op):
            raise lacks(f"{op_name(op)} of a pointer into a buffer", "Load from it, and store to it, directly.")
        inst.operands[0] = place.pointer(code)
        return None
