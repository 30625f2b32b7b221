"""Sending the uses of a texture or an image to another variable. After `specialize-calls`, each leads to its own."""

from typing import Final

from shaderpipe.analysis.uses import Uses
from shaderpipe.errors import InputError
from shaderpipe.interface.decoding import element_type
from shaderpipe.interface.model import Binding
from shaderpipe.ir import Inst, Module, Op, located
from shaderpipe.ir.emitter import Emitter
from shaderpipe.ir.rewriting import rewrite
from shaderpipe.ir.spv import Decoration, StorageClass
from shaderpipe_cross.variables import CHAINS, add_variable, path_of, remove_variables, with_element

_STEPS: Final = (*CHAINS, Op.Load, Op.CopyObject, Op.SampledImage, Op.Image, Op.ExtInst)


def label_of(binding: Binding) -> str:
    return binding.resource.name or binding.resource.register or f"binding{binding.resource.binding}"


def source_of(handle: Inst) -> tuple[Inst, list[Inst]]:
    """The variable that an image or a sampler, or a pointer to one, comes from, and the indices into it."""
    start = handle
    while handle.op in (Op.CopyObject, Op.Image, Op.SampledImage, Op.Load):
        handle = handle.ref(0)
    variable, indices = path_of(handle)
    if variable.op != Op.Variable or variable.literal(0) != StorageClass.UniformConstant:
        message = "GLSL cannot keep a texture, an image or a sampler in a variable"
        raise located(start.location, InputError(message, hint="Use the resource by its own name."))
    return variable, indices


def twin_of(module: Module, variable: Inst, element: Inst) -> Inst:
    """A variable with the same name, lengths and decorations."""
    type = with_element(module, variable.result_type.ref(1), element)
    twin = add_variable(module, StorageClass.UniformConstant, type, variable.name)
    twin.location = variable.location
    for note in variable.annotations or ():
        twin.annotate(note.op, list(note.operands))
    return twin


def pointer_into(code: Emitter, variable: Inst, indices: list[Inst]) -> Inst:
    return _marked(code.chain(element_type(variable), variable, indices), indices)


def loaded(code: Emitter, variable: Inst, indices: list[Inst]) -> Inst:
    return _marked(code.load_fixed(pointer_into(code, variable, indices)), indices)


def _marked(inst: Inst, indices: list[Inst]) -> Inst:
    if any(index.decoration(Decoration.NonUniform) is not None for index in indices):
        inst.redecorate(Decoration.NonUniform)
    return inst


def retire(module: Module, variables: set[Inst]) -> None:
    """Remove variables whose uses went elsewhere, and the steps that led from them to those uses."""
    uses, steps, pending = Uses(module), set[Inst](), list(variables)
    while pending:
        for user in uses.users(pending.pop()):
            if user not in steps and user.op in _STEPS:
                steps.add(user)
                pending.append(user)
            elif user not in steps:
                message = "GLSL cannot copy, return or choose between textures, images or samplers"
                raise located(user.location, InputError(message, hint="Use the resource by its own name."))
    rewrite(module, lambda code, inst: code.uint if inst in steps else None)
    remove_variables(module, variables)
