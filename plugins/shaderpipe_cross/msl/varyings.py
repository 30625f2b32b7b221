"""The `msl-varyings` pass.

    float2 at location 1, component 2    ->    float2 [[user(locn65)]]

spirv-cross takes no component in an array, nor in a tessellation stage. Metal links the rasterizer's two sides by
name, so there each component has a range of locations to itself. What a tessellation stage fetches is an attribute,
which takes the next free number.
"""

from typing import Final

from shaderpipe.hooks import Job
from shaderpipe.interface.decoding import peel_arrays, varying_of
from shaderpipe.interface.linking import interface_of
from shaderpipe.interface.model import Interface
from shaderpipe.ir import Inst, Op, constant_bits
from shaderpipe.ir.emitter import Emitter
from shaderpipe.ir.rewriting import rewrite
from shaderpipe.ir.spv import Decoration, ExecutionMode, StorageClass
from shaderpipe.ir.types import length_of, width_of
from shaderpipe_cross.unused import drop_unused
from shaderpipe_cross.variables import path_of

_LOCATIONS: Final = 32
_AT_RASTERIZER: Final = (
    ("vertex", StorageClass.Output),
    ("domain", StorageClass.Output),
    ("pixel", StorageClass.Input),
)


def run(job: Job, _: None) -> None:
    interface = interface_of(job.module)
    if interface is None or interface.entry is None:
        return
    for storage in (StorageClass.Input, StorageClass.Output):
        located = [
            inst
            for inst in job.module.globals
            if inst.op == Op.Variable
            and inst.literal(0) == storage
            and inst.decoration(Decoration.Location) is not None
        ]
        if (interface.stage, storage) in _AT_RASTERIZER or (interface.stage, storage) == ("mesh", StorageClass.Output):
            for variable in located:
                _move(variable, _location(variable) + _LOCATIONS * (variable.decoration(Decoration.Component) or 0))
        elif interface.stage in ("hull", "domain"):
            free = max([_location(each) + _rows(each) for each in located], default=0)
            for variable in located:
                if variable.decoration(Decoration.Component):
                    _move(variable, free)
                    free += _rows(variable)
    if interface.stage in ("hull", "domain"):
        rewrite(job.module, _select_row)
        drop_unused(job.module)
    if interface.stage == "domain":
        _state_control_points(interface)


def _select_row(code: Emitter, inst: Inst) -> Inst | None:
    """Each row of an input is an attribute of its own, so a variable index must choose among them."""
    variable, indices = path_of(inst.ref(0)) if inst.op == Op.Load else (inst, [])
    if variable.op != Op.Variable or variable.literal(0) != StorageClass.Input or not width_of(inst.result_type):
        return None
    at, lengths = int(_is_per_point(variable)), peel_arrays(variable.result_type.ref(1))[1]
    if at >= min(len(lengths), len(indices)) or constant_bits(indices[at]) is not None:
        return None
    index, type = code.bitcast(code.uint, indices[at]), inst.result_type
    rows = [
        code.access(type, variable, [*indices[:at], code.u32(row), *indices[at + 1 :]]) for row in range(lengths[at])
    ]
    chosen = code.load(rows[0])
    for row in range(1, len(rows)):
        is_it = code.gather([code.test(Op.IEqual, index, code.u32(row))] * length_of(type))
        chosen = code.select(is_it, code.load(rows[row]), chosen)
    return chosen


def _location(variable: Inst) -> int:
    return variable.decoration(Decoration.Location) or 0


def _is_per_point(variable: Inst) -> bool:
    return variable.decoration(Decoration.Patch) is None


def _rows(variable: Inst) -> int:
    lengths = peel_arrays(variable.result_type.ref(1))[1]
    return varying_of(variable).rows if len(lengths) > _is_per_point(variable) else 1


def _move(variable: Inst, location: int) -> None:
    variable.redecorate(Decoration.Location, location)
    variable.undecorate(Decoration.Component)


def _state_control_points(interface: Interface) -> None:
    """Metal's `patch` attribute needs their number, which Vulkan leaves to the hull shader."""
    assert interface.entry is not None
    arrays = [port.variable for port in interface.inputs if port.variable and _is_per_point(port.variable)]
    lengths = [
        peel_arrays(variable.result_type.ref(1))[1]
        for variable in arrays
        if varying_of(variable).builtin in ("", "Position")
    ]
    if any(lengths) and interface.entry.function.mode(ExecutionMode.OutputVertices) is None:
        interface.entry.function.add_mode(ExecutionMode.OutputVertices, next(each[0] for each in lengths if each))
