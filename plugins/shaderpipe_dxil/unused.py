"""`[bindings] keep-unused`: a record, with no variable, for each resource that is declared and that no code has."""

# mypyc: interpreted

from shaderpipe.interface.linking import interface_of
from shaderpipe.interface.model import Binding
from shaderpipe.ir.module import Module
from shaderpipe.reflection import Resource
from shaderpipe_dxil.llvm import model as llvm
from shaderpipe_dxil.lower.interface import record_of
from shaderpipe_dxil.lower.resources import declared_resource
from shaderpipe_dxil.program.loading import Program
from shaderpipe_dxil.program.metadata import named_node, source_name
from shaderpipe_dxil.program.resources import resource_records

_NO_REGISTER = 0xFFFFFFFF


def keep_unused(module: Module, program: Program) -> None:
    interface = interface_of(module)
    if interface is None:
        return
    for register_class in range(4):
        for node in _records(program.module, register_class):
            resource = declared_resource(register_class, node)
            if _NO_REGISTER in (resource.first_register, resource.space):
                continue
            resource.name = source_name(node.string(2) or program.resource_name(register_class, resource.id))
            resource.check()
            record = record_of(resource)._replace(used=False)
            # Permutations may declare several resources in one register.
            if not any(_overlap(record, other.resource) for other in interface.bindings):
                interface.bindings.append(Binding(record, []))


def _records(module: llvm.Module, register_class: int) -> list[llvm.Node]:
    """Before the optimizer, only the entry point lists them."""
    early = named_node(module, "dx.entryPoints").node(0).node(3).node(register_class).nodes()
    return resource_records(module, register_class) or early


def _overlap(one: Resource, other: Resource) -> bool:
    if (one.register[:1], one.space) != (other.register[:1], other.space):
        return False
    low, high = sorted((one, other), key=lambda each: int(each.register[1:]))
    return not low.count or int(high.register[1:]) < int(low.register[1:]) + low.count
