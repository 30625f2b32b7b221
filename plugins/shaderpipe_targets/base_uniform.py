"""The `base-uniform` pass.

    OpLoad %uint %BaseVertex    ->    draw_bases.first_vertex
    OpLoad %uint %BaseInstance  ->    draw_bases.first_instance

It adds the uniform buffer `draw_bases`, which the host fills for each draw: with the base vertex, if it is indexed.
"""

from __future__ import annotations

from typing import Final

from shaderpipe.interface.decoding import Layouts, resource_of
from shaderpipe.interface.linking import interface_of
from shaderpipe.interface.model import Binding
from shaderpipe.ir import Inst, Op
from shaderpipe.ir.emitter import Emitter
from shaderpipe.ir.rewriting import rewrite
from shaderpipe.ir.spv import BuiltIn, Decoration, StorageClass
from shaderpipe.job import Job
from shaderpipe_targets.options import BaseOptions
from shaderpipe_targets.resources import claim, replace_variable

_MEMBERS: Final[dict[int, int]] = {BuiltIn.BaseVertex: 0, BuiltIn.BaseInstance: 1}


def run(job: Job, options: BaseOptions) -> None:
    module, interface = job.module, interface_of(job.module)
    if interface is None or interface.stage != "vertex":
        return
    bases = {
        inst: _MEMBERS[inst.decoration(Decoration.BuiltIn) or 0]
        for inst in module.globals
        if inst.op == Op.Variable and inst.decoration(Decoration.BuiltIn) in _MEMBERS
    }
    bodies = [block.body for function in module.functions for block in function.blocks] if bases else []
    if any([inst.op == Op.Load and inst.ref(0) in bases for body in bodies for inst in body]):
        block = module.add_global(Op.TypeStruct, None, [module.int_type(), module.int_type()], "DrawBases")
        block.decorate(Decoration.Block)
        for index, name in enumerate(["first_vertex", "first_instance"]):
            block.name_member(index, name)
            block.decorate_member(index, Decoration.Offset, 4 * index)
        uniform = module.add_variable(StorageClass.Uniform, block, "draw_bases")
        binding = Binding(resource_of(uniform, Layouts()), [uniform])
        claim(interface, binding, options.set, options.binding, "base-uniform")
        interface.bindings.append(binding)

        def rule(code: Emitter, inst: Inst) -> Inst | None:
            if inst.op != Op.Load or inst.ref(0) not in bases:
                return None
            value = code.load(code.chain(code.uint, uniform, [code.u32(bases[inst.ref(0)])]))
            return code.bitcast(inst.result_type, value)

        rewrite(module, rule)
    for variable in bases:
        replace_variable(module, variable, [])
