"""The reader makes a variable for each way in which an image is used. HLSL and MSL can have only one on a slot."""

from collections.abc import Callable

from shaderpipe.errors import InputError
from shaderpipe.interface.decoding import element_type
from shaderpipe.interface.model import Binding
from shaderpipe.ir import Inst, Module, Op, located
from shaderpipe_cross.variables import instructions, path_of, remove_variables, with_element


def merge_images(module: Module, binding: Binding, declared: Callable[[list[Inst]], Inst]) -> None:
    """`declared(types)` gives the one image type, from those of the variables."""
    first = binding.variables[0]
    images = [element_type(variable) for variable in binding.variables]
    if any(image.operands[0] is not images[0].operands[0] for image in images):
        hint = "Declare a second resource for the atomics or the raw gathers, and bind the texture to both."
        raise located(first.location, InputError(f"{first.name!r} is used with two types of texel", hint=hint))
    image = declared(images)
    if images == [image]:
        return
    for inst in [first, *instructions(module)]:
        if inst.op == Op.Load and path_of(inst.ref(0))[0] in binding.variables:
            inst.type = image
        elif inst.type is not None and inst.type.op == Op.TypePointer and path_of(inst)[0] in binding.variables:
            inst.type = module.pointer_type(inst.type.literal(0), with_element(module, inst.type.ref(1), image))
    follow_type(module, first)
    for function in module.functions:
        function.replace_uses(dict.fromkeys(binding.variables[1:], first))
    remove_variables(module, set(binding.variables[1:]))
    binding.variables = [first]


def with_stated_format(images: list[Inst]) -> Inst:
    return max(images, key=lambda image: image.literal(6) if image.op == Op.TypeImage else 0)


def follow_type(module: Module, variable: Inst) -> None:
    """A global must stand after its type. The others keep their order, by which Metal's slots are packed."""
    at = module.globals.index(variable)
    if module.globals.index(variable.result_type) > at:
        later = [inst for inst in module.globals[at:] if inst.op == Op.Variable]
        module.globals[at:] = [inst for inst in module.globals[at:] if inst.op != Op.Variable] + later
