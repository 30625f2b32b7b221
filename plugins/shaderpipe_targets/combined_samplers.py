"""The `split-combined-samplers` pass.

    uniform sampler2D albedo;    ->    uniform texture2D albedo;  uniform sampler albedo_sampler;

The sampler is added at the texture's binding plus the shift of `s` registers, or at the next free one. A sampler that
is a variable of its own on a texture's binding moves in the same way.
"""

from __future__ import annotations

from typing import Final

from shaderpipe.interface.decoding import Layouts, element_type, peel_arrays, resource_of
from shaderpipe.interface.linking import interface_of
from shaderpipe.interface.model import Binding, Interface
from shaderpipe.ir import Inst, Module, Op
from shaderpipe.ir.emitter import Emitter
from shaderpipe.ir.rewriting import rewrite
from shaderpipe.ir.spv import Dim, StorageClass
from shaderpipe.job import Job
from shaderpipe_targets.resources import (
    bindings_of,
    free_run,
    is_step,
    move_to_end,
    root_of,
    slot_of,
)

_USUAL_SHIFT: Final = 128


def run(job: Job, _: None) -> None:
    module, interface = job.module, interface_of(job.module)
    if interface is not None:
        _move_samplers(job, interface)
    variables = [variable for binding in bindings_of(module) for variable in binding.variables]
    combined = [variable for variable in variables if element_type(variable).op == Op.TypeSampledImage]
    if interface is None or not combined:
        return
    samplers: dict[Inst, Inst] = {}
    for variable in combined:
        whole, image = variable.result_type.ref(1), element_type(variable).ref(0)
        variable.type = module.pointer_type(StorageClass.UniformConstant, _arrays_of(module, whole, image))
        move_to_end(module, variable)
        if image.literal(1) != Dim.Buffer and not image.literal(4):
            type = _arrays_of(module, whole, module.intern(Op.TypeSampler, None, []))
            sampler = module.add_variable(StorageClass.UniformConstant, type, f"{variable.name}_sampler")
            samplers[variable] = sampler
            binding, slot = Binding(resource_of(sampler, Layouts()), [sampler]), slot_of(variable)
            binding.place(slot[0], free_run(interface, slot[0], slot[1] + job.config.options("bindings").shift.s, 1))
            interface.bindings.append(binding)
    # The indices of each pointer into one of the variables, and the image of each load.
    paths: dict[Inst, list[Inst]] = {variable: [] for variable in combined}
    roots = {variable: variable for variable in combined}

    def rule(code: Emitter, inst: Inst) -> Inst | None:
        if not is_step(inst):
            return None
        base = inst.ref(0)
        if inst.op == Op.Image and root_of(base) in roots:
            return base.ref(0) if base.op == Op.SampledImage else base
        if base not in paths:
            return None
        if inst.op != Op.Load:
            # A stand-in that nothing will use.
            marker = code.emit(Op.Undef, code.uint, [])
            paths[marker] = paths[base] + [inst.ref(at) for at in range(1, len(inst.operands))]
            roots[marker] = roots[base]
            return marker
        parts = [roots[base], samplers[roots[base]]] if roots[base] in samplers else [roots[base]]
        loads = [code.load(code.chain(element_type(part), part, paths[base])) for part in parts]
        return loads[0] if len(loads) == 1 else code.emit(Op.SampledImage, inst.type, [loads[0], loads[1]])

    rewrite(module, rule)


def _move_samplers(job: Job, interface: Interface) -> None:
    placed = [(binding, binding.current()) for binding in bindings_of(job.module)]
    textures = {(each.set, each.binding) for _, each in placed if each.kind == "texture"}
    # A shift of 0 is one way to make them share.
    shift: int = job.config.options("bindings").shift.s or _USUAL_SHIFT
    for binding, each in placed:
        if each.kind == "sampler" and (each.set, each.binding) in textures:
            binding.place(each.set, free_run(interface, each.set, each.binding + shift, 1))


def _arrays_of(module: Module, like: Inst, element: Inst) -> Inst:
    for length in reversed(peel_arrays(like)[1]):
        element = module.array_type(element, length) if length else module.intern(Op.TypeRuntimeArray, None, [element])
    return element
