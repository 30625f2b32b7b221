"""The `glsl-constants` pass, for the specialization constants of SPIR-V input.

    layout(constant_id = 3) const int taps = 4;  glsl.constants.taps = 8    ->    ... taps = 8

Vulkan GLSL keeps their ids. For OpenGL, spirv-cross reads each from a macro that the host may define first.
"""

import contextlib

from shaderpipe.errors import InputError
from shaderpipe.hooks import Job
from shaderpipe.interface.decoding import scalar_name
from shaderpipe.ir import Inst, Module, Op
from shaderpipe.ir.spv import Decoration
from shaderpipe.ir.types import is_signed, width_of
from shaderpipe_cross.glsl.dialect import Shader


def run(job: Job, _: None) -> None:
    shader = Shader(job)
    given, known = shader.options.constants, set[str]()
    for constant in shader.module.globals.copy():
        number = constant.decoration(Decoration.SpecId)
        if number is None:
            continue
        for key in (constant.name, str(number)):
            if key in given:
                _assign(shader.module, constant, key, given[key])
        known |= {constant.name, str(number)}
        if not shader.dialect.vulkan:
            shader.report.setdefault("macros", {})[str(number)] = f"SPIRV_CROSS_CONSTANT_ID_{number}"
    for key in (key for key in given if key not in known):
        job.warn(f"glsl.constants.{key} names no specialization constant of this shader")


def _assign(module: Module, constant: Inst, key: str, value: object) -> None:
    type = constant.result_type
    width, signed = width_of(type), is_signed(type)
    if type.op == Op.TypeBool and isinstance(value, bool):
        constant.op = Op.SpecConstantTrue if value else Op.SpecConstantFalse
        return
    if isinstance(value, int | float) and not isinstance(value, bool):
        if type.op == Op.TypeInt and isinstance(value, int) and 0 <= value + (signed << width - 1) < 1 << width:
            constant.operands = list(module.constant(type, value).operands)
            return
        if type.op == Op.TypeFloat:
            with contextlib.suppress(OverflowError):
                constant.operands = list(module.float_constant(type, value).operands)
                return
    message = f"glsl.constants.{key} is {value!r}, which the constant's type, {scalar_name(type)[0]}, cannot hold"
    raise InputError(message, hint="Give a value of that type.")
