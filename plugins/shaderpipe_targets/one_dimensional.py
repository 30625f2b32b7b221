"""The `1d-as-2d` pass.

    ramp.Sample(s, u)         ->    ramp.Sample(s, float2(u, 0.5))
    ramps.Load(int3(x, n, 0)) ->    ramps.Load(int4(x, 0, n, 0))

The host binds a 2D texture, or an array of them, with one row.
"""

from __future__ import annotations

from typing import Final

from shaderpipe.ir import Inst, Op
from shaderpipe.ir.emitter import Emitter
from shaderpipe.ir.grammar import op_class, op_name
from shaderpipe.ir.rewriting import rewrite
from shaderpipe.ir.spv import Dim, ImageOperands
from shaderpipe.ir.types import length_of, scalar_of
from shaderpipe.job import Job
from shaderpipe_targets.resources import bindings_of, image_type, is_step, retype_images, root_of

_SIZES: Final = (Op.ImageQuerySize, Op.ImageQuerySizeLod)


def run(job: Job, _: None) -> None:
    module = job.module
    images: dict[Inst, Inst] = {}
    for binding in bindings_of(module):
        for variable in binding.variables:
            image = image_type(variable)
            if image is not None and image.literal(1) == Dim.Dim1D:
                images[variable] = module.intern(Op.TypeImage, None, [image.ref(0), Dim.Dim2D, *image.operands[2:]])
    if not images:
        return
    retype_images(module, images)

    def rule(code: Emitter, inst: Inst) -> Inst | None:
        addresses = inst.op == Op.ImageTexelPointer or (op_class(inst.op) == "Image" and not is_step(inst))
        return _with_row(code, inst) if addresses and root_of(inst.ref(0)) in images else None

    rewrite(module, rule)


def _with_row(code: Emitter, inst: Inst) -> Inst | None:
    if inst.op in _SIZES:
        type = inst.result_type
        size = code.emit(inst.op, code.vector(scalar_of(type), length_of(type) + 1), inst.operands)
        return code.gather([code.component(size, at) for at in [0, 2][: length_of(type)]])
    if len(inst.operands) < 2:
        return None
    place, name = inst.ref(1), op_name(inst.op)
    scalar = scalar_of(place.result_type)
    middle = code.module.float_constant(scalar, 0.5) if scalar.op == Op.TypeFloat else code.splat(scalar, 0)
    if "Proj" in name:
        middle = code.binary(Op.FMul, middle, code.component(place, 1))
    inst.operands[1] = _widened(code, place, middle)
    at = 3 if "Dref" in name or inst.op == Op.ImageWrite else 2
    if inst.op != Op.ImageTexelPointer and at < len(inst.operands):
        mask = inst.literal(at)
        at += 2 if mask & (ImageOperands.Bias | ImageOperands.Lod) else 1
        count = (2 if mask & ImageOperands.Grad else 0) + bool(
            mask & (ImageOperands.ConstOffset | ImageOperands.Offset)
        )
        for index in range(at, at + count):
            step = inst.ref(index)
            inst.operands[index] = _widened(code, step, code.splat(scalar_of(step.result_type), 0))
    return None


def _widened(code: Emitter, value: Inst, y: Inst) -> Inst:
    parts = [code.component(value, at) for at in range(min(length_of(value.result_type), 2))]
    return code.gather([parts[0], y, *parts[1:]])
