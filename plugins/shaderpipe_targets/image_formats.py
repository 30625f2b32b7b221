"""The `image-formats` pass.

    RWTexture2D<float4> color    ->    OpTypeImage %float 2D 0 0 0 2 Rgba32f

Direct3D takes a storage image's format from its view. Here it is `[bindings.resource.X] format`, or else what the
source states, or else the widest format of the element type, with a warning.
"""

from __future__ import annotations

from typing import Final

from shaderpipe.errors import InputError
from shaderpipe.interface.decoding import scalar_name
from shaderpipe.interface.formats import BY_NUMBER, FORMATS, Format
from shaderpipe.interface.model import Binding
from shaderpipe.ir import Inst, Op, located
from shaderpipe.ir.spv import Capability, Dim
from shaderpipe.ir.types import width_of
from shaderpipe.job import Job
from shaderpipe_targets.resources import bindings_of, image_type, label_of, retype_images

_WITHOUT_FORMAT: Final = (Capability.StorageImageReadWithoutFormat, Capability.StorageImageWriteWithoutFormat)


def run(job: Job, _: None) -> None:
    images: dict[Inst, Inst] = {}
    for binding in bindings_of(job.module):
        for variable in binding.variables:
            image = image_type(variable)
            if image is None or image.literal(5) != 2 or image.literal(1) == Dim.SubpassData:
                continue
            if width_of(image.ref(0)) != 64:
                number = format_of(job, binding, variable, image).number
                if number != image.literal(6):
                    images[variable] = job.module.intern(Op.TypeImage, None, [*image.operands[:6], number])
    retype_images(job.module, images)
    module = job.module
    types = [image_type(inst) for inst in module.globals if inst.op == Op.Variable]
    if not any([each is not None and each.literal(5) == 2 and not each.literal(6) for each in types]):
        module.capabilities = [each for each in module.capabilities if each not in _WITHOUT_FORMAT]


def format_of(job: Job, binding: Binding, variable: Inst, image: Inst) -> Format:
    label, scalar = label_of(binding), scalar_name(image.ref(0))[0][0] + "32"
    table = f'[bindings.resource."{label}"]'
    if binding.format:
        stated = FORMATS[binding.format]
        if stated.scalar != scalar:
            fitting = ", ".join([name for name, each in FORMATS.items() if each.scalar == scalar])
            message = f"{label} has {scalar} elements, which the format {stated.name} does not hold"
            raise located(variable.location, InputError(message, hint=f"In {table}, choose from: {fitting}."))
        return stated
    if image.literal(6) in BY_NUMBER:
        return BY_NUMBER[image.literal(6)]
    count = binding.resource.components
    encoding = "float" if scalar == "f32" else "sint" if scalar == "i32" else "uint"
    name = ("r" if count == 1 else "rg" if count == 2 else "rgba") + "32" + encoding
    job.warn(f"{label} is taken to have the format {name}", hint=f'State its format: format = "{name}" in {table}.')
    return FORMATS[name]
