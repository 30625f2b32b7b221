"""What the passes share: the way from a resource's variable to its uses, and free bindings."""

from __future__ import annotations

from typing import Final

from shaderpipe.analysis.uses import Uses
from shaderpipe.errors import InputError
from shaderpipe.interface.decoding import element_type
from shaderpipe.interface.linking import interface_of
from shaderpipe.interface.model import Binding, Interface
from shaderpipe.ir import Inst, Module, Op, located
from shaderpipe.ir.spv import Decoration

_HANDLES: Final = (Op.TypeImage, Op.TypeSampler, Op.TypeSampledImage)
_STEPS: Final = (Op.AccessChain, Op.InBoundsAccessChain, Op.ImageTexelPointer, Op.SampledImage, Op.Image)


def bindings_of(module: Module) -> list[Binding]:
    """Those that have variables."""
    interface = interface_of(module)
    return [] if interface is None else [binding for binding in interface.bindings if binding.variables]


def label_of(binding: Binding) -> str:
    return binding.resource.name or binding.resource.register or f"binding {binding.resource.binding}"


def image_type(variable: Inst) -> Inst | None:
    type = element_type(variable)
    if type.op == Op.TypeSampledImage:
        return type.ref(0)
    return type if type.op == Op.TypeImage else None


def is_step(inst: Inst) -> bool:
    """Whether it only leads from a variable to a part of it, or to the image or sampler that it holds."""
    if inst.op == Op.Load or inst.op == Op.CopyObject:
        kind = inst.result_type.op
        return kind in _HANDLES or kind == Op.TypePointer
    return inst.op in _STEPS


def root_of(value: Inst) -> Inst:
    """Where its steps start. For a sampled image, that is the image's variable."""
    while is_step(value):
        value = value.ref(0)
    return value


def retype_images(module: Module, images: dict[Inst, Inst]) -> None:
    """Give each of these variables another image type, and so every step from it."""
    if not images:
        return
    uses = Uses(module)
    for variable, image in images.items():
        variable.type = _with_image(module, variable.result_type, image)
        move_to_end(module, variable)
        pending = [variable]
        while pending:
            value = pending.pop()
            for user in uses.users(value):
                if user.op in (Op.FunctionCall, Op.Phi, Op.Select, Op.Store, Op.ReturnValue):
                    message = f"{variable.name or 'an image'} is copied or passed on, so its type cannot be changed"
                    raise located(user.location, InputError(message, hint="Use the resource by its own name."))
                if is_step(user) and user.operands[0] is value:
                    user.type = _with_image(module, user.result_type, image)
                    pending.append(user)


def _with_image(module: Module, type: Inst, image: Inst) -> Inst:
    if type.op == Op.TypeImage:
        return image
    if type.op == Op.TypePointer:
        return module.pointer_type(type.literal(0), _with_image(module, type.ref(1), image))
    if type.op in (Op.TypeArray, Op.TypeRuntimeArray, Op.TypeSampledImage):
        return module.intern(type.op, None, [_with_image(module, type.ref(0), image), *type.operands[1:]])
    return type


def move_to_end(module: Module, variable: Inst) -> None:
    """A global must follow its type."""
    module.globals.remove(variable)
    module.globals.append(variable)


def replace_variable(module: Module, old: Inst, new: list[Inst]) -> None:
    module.globals.remove(old)
    for entry in module.entry_points:
        if old in entry.interface:
            entry.interface.remove(old)
            entry.interface += new


def slot_of(variable: Inst) -> tuple[int, int]:
    return variable.decoration(Decoration.DescriptorSet) or 0, variable.decoration(Decoration.Binding) or 0


def taken_slots(interface: Interface) -> dict[tuple[int, int], Binding]:
    return {
        slot_of(variable): binding
        for binding in interface.bindings
        for variable in binding.variables
        if variable.decoration(Decoration.Binding) is not None
    }


def free_run(interface: Interface, set: int, first: int, count: int) -> int:
    """The first binding from `first` on that starts `count` free ones."""
    taken = taken_slots(interface)
    while any([(set, first + step) in taken for step in range(count)]):
        first += 1
    return first


def claim(interface: Interface, binding: Binding, set: int, number: int, table: str) -> None:
    """Place a resource where a pass's options say."""
    other = taken_slots(interface).get((set, number))
    if other is not None:
        message = f"{label_of(other)} and {label_of(binding)} both map to set {set}, binding {number}"
        raise InputError(message, hint=f"Choose another set or binding in [pass.{table}].")
    binding.place(set, number)
