"""Declaring a constant buffer as rows of words, where spirv-cross cannot lay out its members.

cbuffer { double2 pairs[2][2]; }  pairs[i][0].x    ->    cbuffer { uint4 data[4]; }  asdouble(data[i * 2].xy)
"""

from collections.abc import Callable, Iterator

from shaderpipe.interface.decoding import peel_arrays
from shaderpipe.interface.linking import interface_of
from shaderpipe.ir import Inst, Module, Op
from shaderpipe.ir.emitter import Emitter
from shaderpipe.ir.rewriting import rewrite
from shaderpipe.ir.spv import Decoration
from shaderpipe.ir.types import length_of, scalar_of, width_of
from shaderpipe_cross.addresses import address_of, is_nonuniform
from shaderpipe_cross.unused import drop_unused
from shaderpipe_cross.variables import path_of, with_element
from shaderpipe_cross.views import follow_type


def as_rows(module: Module, takes: Callable[[Inst], bool]) -> None:
    """`takes(block)` chooses the buffers."""
    interface = interface_of(module)
    # Only the DXIL reader promises to load nothing but scalars and vectors.
    if interface is None or module.source_bound:
        return
    blocks: dict[Inst, Inst] = {}
    for binding in interface.bindings:
        for variable in binding.variables if binding.resource.kind in ("constant-buffer", "push-constants") else ():
            block = peel_arrays(variable.result_type.ref(1))[0]
            if (binding.resource.register or binding.resource.count == 0) and takes(block):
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


def nested_types(block: Inst) -> Iterator[Inst]:
    """The arrays and structs in a block, and all that they hold."""
    pending = [block.ref(at) for at in range(len(block.operands)) if block.ref(at).op in (Op.TypeArray, Op.TypeStruct)]
    seen = set(pending)
    while pending:
        type = pending.pop()
        yield type
        count = len(type.operands) if type.op == Op.TypeStruct else int(type.op == Op.TypeArray)
        parts = {type.ref(at) for at in range(count)} - seen
        seen |= parts
        pending += parts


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
