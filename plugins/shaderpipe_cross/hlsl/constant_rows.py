"""The `hlsl-constant-rows` pass.

    push constants { uint data[6]; }  data[i]    ->    cbuffer { uint4 data[2]; }  data[i / 4][i % 4]

It takes the blocks whose members spirv-cross cannot lay out in a cbuffer: words of push constants, where each would
take a row, and 64-bit numbers in an array or a struct. With `buffers = "raw"` it takes all.
"""

from shaderpipe.hooks import Job
from shaderpipe.interface.decoding import peel_arrays
from shaderpipe.interface.linking import interface_of
from shaderpipe.ir import Inst, Module, Op
from shaderpipe.ir.emitter import Emitter
from shaderpipe.ir.rewriting import rewrite
from shaderpipe.ir.spv import Decoration
from shaderpipe.ir.types import length_of, scalar_of, width_of
from shaderpipe_cross.hlsl.addresses import address_of
from shaderpipe_cross.hlsl.own_text import is_nonuniform
from shaderpipe_cross.unused import drop_unused
from shaderpipe_cross.variables import path_of, with_element
from shaderpipe_cross.views import follow_type


def run(job: Job, _: None) -> None:
    module, interface = job.module, interface_of(job.module)
    # Only the DXIL reader promises to load nothing but scalars and vectors.
    if interface is None or module.source_bound:
        return
    takes_all = job.config.options("hlsl").buffers == "raw"
    blocks: dict[Inst, Inst] = {}
    for binding in interface.bindings:
        for variable in binding.variables if binding.resource.kind in ("constant-buffer", "push-constants") else ():
            block = peel_arrays(variable.result_type.ref(1))[0]
            if binding.resource.register and (takes_all or not _can_be_printed(block)):
                blocks[variable] = block
                _declare_rows(module, variable, block, binding.resource.offset + binding.resource.size)

    def rule(code: Emitter, inst: Inst) -> Inst | None:
        variable, indices = path_of(inst.ref(0)) if inst.op == Op.Load else (inst, [])
        if variable not in blocks:
            return None
        depth, scalar = len(peel_arrays(variable.result_type.ref(1))[1]), scalar_of(inst.result_type)
        first, each = code.shift_down(address_of(code, blocks[variable], indices[depth:]), 2), width_of(scalar) // 32
        words = []
        for word in (code.add(first, at) for at in range(length_of(inst.result_type) * each)):
            place = [*indices[:depth], code.u32(0), code.shift_down(word, 2), code.mask(word, 3)]
            pointer = code.access(code.uint, variable, place)
            if is_nonuniform(inst.ref(0)):
                pointer.decorate(Decoration.NonUniform)
            words.append(code.load(pointer))
        return code.gather(
            [code.bitcast(scalar, code.gather(words[at : at + each])) for at in range(0, len(words), each)]
        )

    if blocks:
        rewrite(module, rule)
        drop_unused(module)


def _can_be_printed(block: Inst) -> bool:
    pending = [block.ref(at) for at in range(len(block.operands)) if block.ref(at).op in (Op.TypeArray, Op.TypeStruct)]
    while pending:
        type = pending.pop()
        if width_of(type) == 64 or (type.op == Op.TypeArray and (type.decoration(Decoration.ArrayStride) or 0) % 16):
            return False
        if type.op in (Op.TypeArray, Op.TypeStruct):
            pending += [type.ref(at) for at in range(len(type.operands) if type.op == Op.TypeStruct else 1)]
    return True


def _declare_rows(module: Module, variable: Inst, block: Inst, size: int) -> None:
    row = module.vector_type(module.int_type(), 4)
    rows = module.add_global(Op.TypeArray, None, [row, module.u32(max(1, (size + 15) // 16))])
    rows.decorate(Decoration.ArrayStride, 16)
    twin = module.add_global(Op.TypeStruct, None, [rows], block.name)
    twin.decorate(Decoration.Block)
    twin.decorate_member(0, Decoration.Offset, 0)
    twin.name_member(0, "data")
    variable.type = module.pointer_type(variable.literal(0), with_element(module, variable.result_type.ref(1), twin))
    follow_type(module, variable)
