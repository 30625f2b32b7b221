"""The `hlsl-raw-buffers` pass.

    AtomicSMax(words[i], x)    ->    words.InterlockedMax(i * 4, int(x), old)
    halves[i], a second view   ->    words.Load<uint16_t>(i * 2)

spirv-cross prints every atomic on a raw buffer as unsigned and of 32 bits, and declares each view of it on the same
register. One view is left to it, and the rest go by their addresses.
"""

from shaderpipe.hooks import Job
from shaderpipe.interface.decoding import peel_arrays
from shaderpipe.interface.linking import interface_of
from shaderpipe.ir import Inst, Op
from shaderpipe.ir.emitter import Emitter
from shaderpipe.ir.rewriting import rewrite
from shaderpipe.ir.types import width_of
from shaderpipe_cross.addresses import address_of, is_nonuniform
from shaderpipe_cross.hlsl.atomics import ATOMICS, SIGNED, interlocked
from shaderpipe_cross.hlsl.own_text import Arguments, own_text, type_name
from shaderpipe_cross.hlsl.slots import keeps_structure
from shaderpipe_cross.unused import drop_unused
from shaderpipe_cross.variables import instructions, path_of, remove_variables


def run(job: Job, _: None) -> None:
    module, interface, own = job.module, interface_of(job.module), own_text(job)
    measured = {path_of(inst.ref(0))[0] for inst in instructions(module) if inst.op == Op.ArrayLength}
    declared: dict[Inst, Inst] = {}
    for binding in interface.bindings if interface else ():
        if binding.resource.kind in ("raw-buffer", "structured-buffer") and not keeps_structure(job, binding):
            views = sorted(binding.variables, key=lambda variable: variable not in measured)
            declared |= {view: views[0] for view in views}

    def rule(code: Emitter, inst: Inst) -> Inst | None:
        if inst.op not in ATOMICS and inst.op not in (Op.Load, Op.Store):
            return None
        view, indices = path_of(inst.ref(0))
        is_lost = inst.op in ATOMICS and (inst.op in SIGNED or width_of(inst.result_type) == 64)
        if view not in declared or (declared[view] is view and not is_lost):
            return None
        block, lengths, _ = peel_arrays(view.result_type.ref(1))
        arguments, type = Arguments(), inst.ref(0).result_type.ref(1)
        buffer = arguments.element(own.name_of(declared[view]), indices[: len(lengths)], is_nonuniform(inst.ref(0)))
        address = arguments.add(address_of(code, block, indices[len(lengths) :]))
        if inst.op in ATOMICS:
            return interlocked(own, code, inst, arguments, address, buffer)
        if inst.op == Op.Load:
            return own.in_place(code, "Load", type, f"{buffer}.Load<{type_name(type)}>({address})", arguments.values)
        store = f"{buffer}.Store<{type_name(type)}>(spAddress, {arguments.add(inst.ref(1))})"
        return own.effect(code, "Store", None, [f"uint spAddress = {address}", store], arguments.values)

    if declared:
        rewrite(module, rule)
        drop_unused(module)
        remove_variables(module, {view for view in declared if declared[view] is not view})
