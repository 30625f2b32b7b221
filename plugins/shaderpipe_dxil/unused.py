"""`[bindings] keep-unused`: a record, with no variable, for each resource that is declared and that no code has."""

# mypyc: interpreted

import json
from collections.abc import Iterable, Iterator

from shaderpipe.interface.linking import interface_of
from shaderpipe.interface.model import Binding
from shaderpipe.ir.module import Module
from shaderpipe.job import Source
from shaderpipe.reflection import Reflection, Resource, from_json, to_json
from shaderpipe_dxil.llvm import model as llvm
from shaderpipe_dxil.lower.interface import record_of
from shaderpipe_dxil.lower.resources import declared_resource
from shaderpipe_dxil.program.loading import Program, load_program
from shaderpipe_dxil.program.metadata import named_node, source_name
from shaderpipe_dxil.program.resources import resource_records

_NO_REGISTER = 0xFFFFFFFF


def keep_unused(module: Module, program: Program) -> None:
    keep_declared(module, declared_in(program))


def keep_declared(module: Module, records: Iterable[Resource]) -> None:
    interface = interface_of(module)
    if interface is None:
        return
    for record in records:
        # Permutations may declare several resources in one register.
        if not any(_overlap(record, other.resource) for other in interface.bindings):
            interface.bindings.append(Binding(record, []))


def declared_in(program: Program) -> Iterator[Resource]:
    for register_class in range(4):
        for node in _records(program.module, register_class):
            resource = declared_resource(register_class, node)
            if _NO_REGISTER not in (resource.first_register, resource.space):
                resource.name = source_name(node.string(2) or program.resource_name(register_class, resource.id))
                resource.check()
                yield record_of(resource)._replace(used=False)


def listing(early: Source) -> bytes:
    """What dxc's unoptimized output declares. The output itself has lines in it, so it changes with each comment."""
    records = tuple(declared_in(load_program(early, bodies=False)))
    return json.dumps(to_json(Reflection("", "", resources=records))).encode()


def listed(text: bytes) -> tuple[Resource, ...]:
    return from_json(json.loads(text)).resources


def _records(module: llvm.Module, register_class: int) -> list[llvm.Node]:
    """Before the optimizer, only the entry point lists them."""
    early = named_node(module, "dx.entryPoints").node(0).node(3).node(register_class).nodes()
    return resource_records(module, register_class) or early


def _overlap(one: Resource, other: Resource) -> bool:
    if (one.register[:1], one.space) != (other.register[:1], other.space):
        return False
    low, high = sorted((one, other), key=lambda each: int(each.register[1:]))
    return not low.count or int(high.register[1:]) < int(low.register[1:]) + low.count
