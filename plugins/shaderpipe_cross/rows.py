"""Declaring a constant buffer as rows of words, where spirv-cross cannot lay out its members.

cbuffer { double2 pairs[2][2]; }  pairs[i][0].x    ->    cbuffer { uint4 data[4]; }  asdouble(data[i * 2].xy)
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from shaderpipe.interface.decoding import element_type, peel_arrays
from shaderpipe.interface.linking import interface_of
from shaderpipe.interface.model import Binding
from shaderpipe.ir import Inst, Module, Op, constant_bits
from shaderpipe.ir.emitter import Emitter
from shaderpipe.ir.rewriting import rewrite
from shaderpipe.ir.spv import Decoration, StorageClass
from shaderpipe.ir.types import length_of, scalar_of, width_of
from shaderpipe_cross.addresses import address_of, is_nonuniform
from shaderpipe_cross.unused import drop_unused
from shaderpipe_cross.variables import path_of, remove_variables, with_element
from shaderpipe_cross.views import follow_type


class _Rows(NamedTuple):
    # The first byte of the old block that they hold.
    start: int
    variable: Inst


def as_rows(module: Module, takes: Callable[[Inst], bool], splits: bool = False) -> None:
    """`takes(block)` chooses the buffers. With `splits`, each root constant gets a constant buffer again."""
    interface = interface_of(module)
    # SPIR-V input may load a whole array or struct, or have matrices that are stored by rows.
    if interface is None or module.source_bound:
        return
    sharing: dict[Inst, list[Binding]] = {}
    for binding in interface.bindings:
        stated = binding.resource
        if stated.kind in ("constant-buffer", "push-constants") and (stated.register or stated.count == 0):
            for variable in binding.variables:
                sharing.setdefault(variable, []).append(binding)
    blocks = {variable: element_type(variable) for variable in sharing}
    rows: dict[Inst, list[_Rows]] = {}
    for variable, bindings in sharing.items():
        if splits and any(binding.resource.offset for binding in bindings):
            rows[variable] = [_on_its_own(module, binding) for binding in bindings]
        elif takes(blocks[variable]):
            size = max(binding.resource.offset + binding.resource.size for binding in bindings)
            whole = with_element(module, variable.result_type.ref(1), _block(module, blocks[variable].name, size))
            variable.type = module.pointer_type(variable.literal(0), whole)
            blocks[variable].name = ""
            follow_type(module, variable)
            rows[variable] = [_Rows(0, variable)]

    def rule(code: Emitter, inst: Inst) -> Inst | None:
        variable = path_of(inst.ref(0))[0] if inst.op == Op.Load else inst
        return _load(code, inst.ref(0), blocks[variable], rows[variable]) if variable in rows else None

    if rows:
        rewrite(module, rule)
        drop_unused(module)
        remove_variables(module, {variable for variable in rows if rows[variable][0].variable is not variable})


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


def _block(module: Module, name: str, size: int) -> Inst:
    row = module.vector_type(module.int_type(), 4)
    rows = module.add_global(Op.TypeArray, None, [row, module.u32(max(1, (size + 15) // 16))])
    rows.decorate(Decoration.ArrayStride, 16)
    block = module.add_global(Op.TypeStruct, None, [rows], name)
    block.decorate(Decoration.Block)
    block.decorate_member(0, Decoration.Offset, 0)
    block.name_member(0, "data")
    return block


def _on_its_own(module: Module, binding: Binding) -> _Rows:
    name = binding.resource.name or binding.resource.register
    variable = module.add_variable(StorageClass.Uniform, _block(module, f"{name}_block", binding.resource.size), name)
    binding.variables = [variable]
    return _Rows(binding.resource.offset, variable)


def _load(code: Emitter, source: Inst, block: Inst, choices: list[_Rows]) -> Inst:
    type = source.result_type.ref(1)
    if type.op == Op.TypeMatrix:
        columns = [code.chain(type.ref(0), source, [code.u32(at)]) for at in range(type.literal(1))]
        return code.emit(Op.CompositeConstruct, type, [_load(code, column, block, choices) for column in columns])
    variable, indices = path_of(source)
    depth, scalar = len(peel_arrays(variable.result_type.ref(1))[1]), scalar_of(type)
    member = block.decoration(Decoration.Offset, constant_bits(indices[depth]) or 0) or 0
    rows = max((each for each in choices if each.start <= member), key=lambda each: each.start)
    first = code.shift_down(code.add(address_of(code, block, indices[depth:]), -rows.start), 2)
    words, each = [], width_of(scalar) // 32
    for word in (code.add(first, at) for at in range(length_of(type) * each)):
        place = [*indices[:depth], code.u32(0), code.shift_down(word, 2), code.mask(word, 3)]
        pointer = code.access(code.uint, rows.variable, place)
        if is_nonuniform(source):
            pointer.decorate(Decoration.NonUniform)
        words.append(code.load(pointer))
    return code.gather([code.bitcast(scalar, code.gather(words[at : at + each])) for at in range(0, len(words), each)])
