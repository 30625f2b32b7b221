"""Getting a module's interface: from its decorations, or by tying a stated reflection to its variables."""

from __future__ import annotations

from shaderpipe.errors import InputError
from shaderpipe.interface.decoding import (
    STAGES,
    Layouts,
    block_kind,
    element_type,
    resource_of,
    resource_variables,
    varying_of,
)
from shaderpipe.interface.model import Binding, Interface, Port
from shaderpipe.ir.core import Inst
from shaderpipe.ir.module import Module
from shaderpipe.ir.spv import Decoration, Op, StorageClass
from shaderpipe.reflection import Reflection, Resource, Varying

__all__ = ["decode_interface", "interface_of"]


def interface_of(module: Module) -> Interface | None:
    """None if the module has no entry point."""
    description = module.description
    if description is None or isinstance(description, Interface):
        return description
    module.description = interface = link(module, description.reflect(module))
    return interface


def decode_interface(module: Module, name: str | None = None) -> Interface | None:
    """Of the entry point with this name, or of the first, from the module alone."""
    entries = [entry for entry in module.entry_points if name is None or entry.name == name]
    if name is not None and not entries:
        known = ", ".join([entry.name for entry in module.entry_points]) or "none"
        raise InputError(f"there is no entry point named {name!r}", hint=f"The module has: {known}.")
    if not entries or entries[0].model not in STAGES:
        return None
    entry, layouts = entries[0], Layouts()
    interface = Interface(STAGES[entry.model], entry)
    interface.inputs = [Port(varying_of(each), each) for each in _of_class(entry.interface, StorageClass.Input)]
    interface.outputs = [Port(varying_of(each), each) for each in _of_class(entry.interface, StorageClass.Output)]
    interface.bindings = [Binding(resource_of(each, layouts), [each]) for each in resource_variables(module)]
    return interface


def link(module: Module, stated: Reflection) -> Interface:
    """Variables are found by their places. A record with none stays as it was stated."""
    named = [entry for entry in module.entry_points if entry.name == stated.entry] or module.entry_points
    interface = Interface(stated.stage, named[0] if named else None)
    interface.stated = stated._replace(inputs=(), outputs=(), resources=(), targets={})
    interface.targets = dict(stated.targets)
    variables = resource_variables(module)
    for resource in stated.resources:
        interface.bindings.append(Binding(resource, [each for each in variables if _holds(each, resource)]))
    listed = named[0].interface if named else []
    interface.inputs = [_port(varying, _of_class(listed, StorageClass.Input)) for varying in stated.inputs]
    interface.outputs = [_port(varying, _of_class(listed, StorageClass.Output)) for varying in stated.outputs]
    return interface


def _of_class(insts: list[Inst], storage: int) -> list[Inst]:
    return [inst for inst in insts if inst.op == Op.Variable and inst.literal(0) == storage]


def _holds(variable: Inst, resource: Resource) -> bool:
    if block_kind(variable) or resource.kind in ("push-constants", "shader-record"):
        return block_kind(variable) == resource.kind
    is_sampler = element_type(variable).op == Op.TypeSampler
    if not resource.used or (resource.combined and is_sampler != (resource.kind == "sampler")):
        return False
    binding = variable.decoration(Decoration.Binding)
    if binding is None:
        return variable.name == (resource.name or resource.register)
    return binding == resource.binding and (variable.decoration(Decoration.DescriptorSet) or 0) == resource.set


def _port(varying: Varying, variables: list[Inst]) -> Port:
    found: list[Inst] = []
    twin: Inst | None = None
    for variable in variables:
        other = varying_of(variable)
        if (other.builtin, other.location, other.component) == (varying.builtin, varying.location, varying.component):
            found.append(variable)
        elif varying.builtin and varying.semantic and other.name.startswith(f"out_{varying.semantic}"):
            twin = variable
    # The two sources of dual-source blending share a location.
    found = [variable for variable in found if variable.name == varying.name] or found
    return Port(varying, found[0] if found else None, twin)
