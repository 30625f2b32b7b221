# mypyc: interpreted
"""Direct3D's stream output as Vulkan's transform feedback, which captures whole variables only.

COLOR.xyzw, a gap of 1, NORMAL.yz    ->    out_COLOR: XfbBuffer 0, XfbStride 28, Offset 0
                                           captured_NORMAL0 = out_NORMAL.yz: XfbBuffer 0, XfbStride 28, Offset 20
"""

from __future__ import annotations

from typing import NamedTuple

from shaderpipe.errors import InputError
from shaderpipe.interface.model import Interface, Port
from shaderpipe.ir.core import Function, Inst
from shaderpipe.ir.emitter import Emitter
from shaderpipe.ir.module import Module, constant_bits
from shaderpipe.ir.rewriting import rewrite
from shaderpipe.ir.spv import Decoration, ExecutionMode, Op, StorageClass
from shaderpipe.ir.types import length_of, scalar_of
from shaderpipe_bind.names import label_of, with_index
from shaderpipe_bind.options import StreamEntry, StreamOutput

# As many as Direct3D has output registers.
_LOCATIONS = 32


class _Part(NamedTuple):
    """Neighbouring components of one row of an output."""

    variable: Inst
    # None if the variable is no array of rows.
    row: int | None
    # In the row, or in an array of scalars such as the clip distances.
    columns: range


def capture(module: Module, interface: Interface, table: StreamOutput, flips_y: bool) -> None:
    """It must come before `flip_y`, so that the position is captured as the shader computed it."""
    entry = interface.entry
    if entry is None or interface.stage not in ("vertex", "domain", "geometry"):
        hint = "Set bindings.stream-output only for the last vertex, domain or geometry shader."
        raise InputError(f"stream output from a {interface.stage} shader is not supported", hint=hint)
    if module.source_bound:
        hint = 'Give DXIL, or HLSL with dxc.route = "dxil".'
        raise InputError("stream output from SPIR-V, which has no signature, is not supported", hint=hint)
    copies: dict[Inst, _Part] = {}
    location = _first_free_location(interface)
    for index, item in enumerate(table.entries):
        if not item.semantic:
            continue
        part = _find(interface, item)
        variable = part.variable
        if not _is_captured_in_place(part, flips_y):
            if location >= _LOCATIONS:
                message = f"stream output of {item.semantic} needs a copy, and all {_LOCATIONS} locations are taken"
                raise InputError(message, hint="Capture whole outputs that are no arrays, or write fewer.")
            type = module.vector_type(_scalar(variable), len(part.columns))
            variable = module.add_variable(StorageClass.Output, type, f"captured_{with_index(item.semantic)}")
            variable.decorate(Decoration.Location, location)
            if item.stream:
                variable.decorate(Decoration.Stream, item.stream)
            entry.interface.append(variable)
            copies[variable] = part
            location += 1
        variable.decorate(Decoration.XfbBuffer, item.buffer)
        variable.decorate(Decoration.XfbStride, table.stride(item.buffer))
        variable.decorate(Decoration.Offset, table.size(item.buffer, before=index))
    entry.function.add_mode(ExecutionMode.Xfb)
    if interface.stage == "geometry":
        _copy_at_emits(module, copies)
    else:
        _copy_at_returns(module, entry.function, copies)


def _first_free_location(interface: Interface) -> int:
    ends = [0]
    for port in interface.outputs:
        variable = port.twin or port.variable
        location = None if variable is None else variable.decoration(Decoration.Location)
        if location is not None:
            ends.append(location + port.varying.rows)
    return max(ends)


def _stream_of(variable: Inst) -> int:
    return variable.decoration(Decoration.Stream) or 0


def _scalar(variable: Inst) -> Inst:
    type = variable.result_type.ref(1)
    return scalar_of(type.ref(0) if type.op == Op.TypeArray else type)


def _find(interface: Interface, item: StreamEntry) -> _Part:
    # Each row of an array or a matrix has the next semantic index.
    rows = {
        f"{port.varying.semantic.upper()}{port.varying.semantic_index + row}": (port, variable, row)
        for port in interface.outputs
        if (variable := port.twin or port.variable) is not None and _stream_of(variable) == item.stream
        for row in range(port.varying.rows)
    }
    if with_index(item.semantic) not in rows:
        message = f"bindings.stream-output names {item.semantic}, which is no output of stream {item.stream}"
        raise InputError(message, hint=f"That stream has: {', '.join(rows) or 'nothing'}.")
    port, variable, row = rows[with_index(item.semantic)]
    varying, first = port.varying, item.start_component
    if varying.scalar.endswith("16"):
        message = f"stream output of the 16-bit or min-precision {label_of(varying)} is not supported"
        raise InputError(message, hint="Declare it with 32 bits.")
    if first + item.component_count > varying.components:
        message = f"bindings.stream-output reads past the {varying.components} components of {item.semantic}"
        raise InputError(message, hint="Lower its start-component or its component-count.")
    if varying.builtin in ("ClipDistance", "CullDistance"):
        first += _distances_before(interface, port) + row * varying.components
        return _Part(variable, None, range(first, first + item.component_count))
    return _Part(variable, row if varying.rows > 1 else None, range(first, first + item.component_count))


def _distances_before(interface: Interface, port: Port) -> int:
    """They share one array, in the order of their semantic indices."""
    sharing = [other.varying for other in interface.outputs if other.variable is port.variable]
    return sum(each.rows * each.components for each in sharing if each.semantic_index < port.varying.semantic_index)


def _is_captured_in_place(part: _Part, flips_y: bool) -> bool:
    variable, type = part.variable, part.variable.result_type.ref(1)
    if type.op == Op.TypeArray or len(part.columns) != length_of(type):
        return False
    if variable.decoration(Decoration.BuiltIn) is not None and (flips_y or type.op != Op.TypeVector):
        return False
    return variable.decoration(Decoration.XfbBuffer) is None


def _copy(code: Emitter, copy: Inst, part: _Part) -> None:
    source, scalar = part.variable, _scalar(part.variable)
    if part.row is not None:
        source = code.access(source.result_type.ref(1).ref(0), source, [code.u32(part.row)])
    if source.result_type.ref(1) is scalar:
        pointers = [source]
    else:
        pointers = [code.access(scalar, source, [code.u32(column)]) for column in part.columns]
    code.store(copy, code.gather([code.load(pointer) for pointer in pointers]))


def _copy_at_returns(module: Module, function: Function, copies: dict[Inst, _Part]) -> None:
    for block in function.blocks:
        if block.terminator is not None and block.terminator.op == Op.Return:
            for copy, part in copies.items():
                _copy(Emitter(module, function, block), copy, part)


def _copy_at_emits(module: Module, copies: dict[Inst, _Part]) -> None:
    def rule(code: Emitter, inst: Inst) -> None:
        if inst.op in (Op.EmitVertex, Op.EmitStreamVertex):
            stream = constant_bits(inst.ref(0)) if inst.operands else 0
            for copy, part in copies.items():
                if _stream_of(copy) == stream:
                    _copy(code, copy, part)

    rewrite(module, rule)
