"""The `wgsl-layout` pass.

    cbuffer { float a; float3 b; float c[2]; }    ->    struct { a: f32, b_x: f32, b_y: f32, b_z: f32,
                                                                 c: array<Padded_f32, 2> }
    InterlockedAdd(bins[i], 1); x = bins[j];      ->    atomicAdd(&bins[i], 1u); x = atomicLoad(&bins[j]);

Every byte keeps its offset. Afterwards a binding has one variable, no matrix is row-major, a stride is its element's
size or pads a struct, and whatever takes an atomic takes nothing else.
"""

from __future__ import annotations

from typing import Final

from shaderpipe.interface.decoding import Layouts, resource_of
from shaderpipe.interface.linking import interface_of
from shaderpipe.ir import Inst, Module, Op, constant_bits
from shaderpipe.ir.spv import Decoration, StorageClass
from shaderpipe.job import Job
from shaderpipe_wgsl.features import lacks
from shaderpipe_wgsl.passes.places import Kept, Place, Shaped, UnfitError
from shaderpipe_wgsl.passes.redirect import ATOMICS, CHAINS, redirect, try_chains
from shaderpipe_wgsl.passes.shapes import ANY, Accesses, Shapes
from shaderpipe_wgsl.passes.words import Words, words_type

_BUFFERS: Final = (StorageClass.Uniform, StorageClass.StorageBuffer)


class _Variable:
    def __init__(self, inst: Inst) -> None:
        self.inst = inst
        self.type = inst.result_type.ref(1)
        self.accesses = Accesses()
        self.chains: list[Inst] = []
        self.is_used = False


def run(job: Job, _: None) -> None:
    module, interface = job.module, interface_of(job.module)
    if interface is None:
        return
    variables = _survey(module)
    shapes = Shapes(module, job.config.built_in_options("wgsl").f16)
    places: dict[Inst, Place] = {}
    # Root constants share one variable among their bindings.
    made: dict[Inst, Inst] = {}
    for binding in interface.bindings:
        views = [variables[each] for each in binding.variables if each in variables and variables[each].is_used]
        if views:
            if views[0].inst not in made:
                made[views[0].inst] = _lay_out(module, shapes, views, places)
            binding.variables = [made[views[0].inst]]
    for variable in variables.values():
        if variable.inst.literal(0) == StorageClass.Workgroup and variable.accesses.atomic:
            _lay_out(module, shapes, [variable], places)
    if places:
        redirect(module, places)
        for variable in variables.values():
            if variable.inst in places:
                module.globals.remove(variable.inst)
        for entry in module.entry_points:
            entry.interface = [each for each in entry.interface if each not in places]


def _survey(module: Module) -> dict[Inst, _Variable]:
    variables = {
        inst: _Variable(inst)
        for inst in module.globals
        if inst.op == Op.Variable and (inst.literal(0) in _BUFFERS or inst.literal(0) == StorageClass.Workgroup)
    }
    pointers = {inst: (variable, "") for inst, variable in variables.items()}
    for function in module.functions:
        for block in function.blocks:
            for inst in block.body:
                base = inst.operands[0] if inst.operands else None
                if not isinstance(base, Inst) or base not in pointers:
                    continue
                variable, path = pointers[base]
                if CHAINS.has(inst.op):
                    pointers[inst] = variable, _extended(path, base.result_type.ref(1), inst)
                    variable.chains.append(inst)
                else:
                    variable.is_used = True
                    if inst.op == Op.ArrayLength:
                        variable.accesses.is_measured = True
                    else:
                        variable.accesses.add(path, ATOMICS.has(inst.op))
    return variables


def _extended(path: str, type: Inst, chain: Inst) -> str:
    for at in range(1, len(chain.operands)):
        if type.op == Op.TypeStruct:
            member = constant_bits(chain.ref(at)) or 0
            path, type = f"{path}/{member}", type.ref(member)
        else:
            path, type = f"{path}/{ANY}", type.ref(0)
    return path


def _lay_out(module: Module, shapes: Shapes, views: list[_Variable], places: dict[Inst, Place]) -> Inst:
    """The variable that takes the place of the views of one buffer."""
    first = views[0]
    storage = first.inst.literal(0)
    if first.type.decoration(Decoration.BufferBlock) is not None:
        storage = StorageClass.StorageBuffer
    uniform = storage == StorageClass.Uniform
    if len(views) == 1:
        try:
            shape = shapes.of(first.type, uniform, first.accesses)
            if isinstance(shape, Kept) and not shape.atomic and storage == first.inst.literal(0):
                return first.inst
            try_chains(module, first.inst, first.chains, Shaped(shape, first.inst, []))
            variable = _replacement(module, first.inst, storage, shape.fields[0].type)
            places[first.inst] = Shaped(shape, variable, [])
            return variable
        except UnfitError:
            if storage == StorageClass.Workgroup:
                raise lacks(f"type for {first.inst.name}", "Nest its types less deeply.", first.inst) from None
    size = max([resource_of(view.inst, Layouts()).size for view in views]) if uniform else 0
    variable = _replacement(module, first.inst, storage, words_type(module, first.inst.name, (size + 15) // 16))
    atomic = any([len(view.accesses.atomic) > 0 for view in views])
    for view in views:
        places[view.inst] = Words(view.type, variable, atomic, module.u32(0))
    return variable


def _replacement(module: Module, old: Inst, storage: int, type: Inst) -> Inst:
    block = old.result_type.ref(1)
    variable = module.add_variable(storage, type, old.name or block.name)
    variable.annotations, variable.location = old.annotations, old.location
    if storage == StorageClass.StorageBuffer:
        if is_read_only(old):
            variable.redecorate(Decoration.NonWritable)
        if block.decoration(Decoration.Coherent, 0) is not None:
            variable.redecorate(Decoration.Coherent)
    return variable


def is_read_only(buffer: Inst) -> bool:
    block = buffer.result_type.ref(1)
    if buffer.decoration(Decoration.NonWritable) is not None:
        return True
    return all([block.decoration(Decoration.NonWritable, at) is not None for at in range(len(block.operands))])
