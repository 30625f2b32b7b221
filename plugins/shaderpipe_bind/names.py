"""How the configuration names resources, inputs and outputs."""

from __future__ import annotations

from shaderpipe.interface.model import Binding
from shaderpipe.reflection import Resource, Varying


def register_of(binding: Binding) -> tuple[str, int]:
    """The register and its space. A resource of SPIR-V has its class's letter, with its binding and set."""
    resource = binding.resource
    if resource.register or not binding.is_placed():
        return resource.register, resource.space
    return f"{class_of(resource)}{resource.binding}", resource.set


def owner_of(binding: Binding) -> str:
    """For messages."""
    register, space = register_of(binding)
    if not register or binding.resource.kind in ("push-constants", "shader-record"):
        return binding.resource.name or "a descriptor heap"
    return f"{binding.resource.name or 'a resource'} ({register}, space{space})"


def class_of(resource: Resource) -> str:
    if resource.kind == "sampler":
        return "s"
    return "b" if resource.kind in ("constant-buffer", "push-constants") else "u" if resource.writable else "t"


def is_named(key: str, name: str, register: str, space: int) -> bool:
    """Whether a key of the configuration means this resource."""
    spelled = key.replace(" ", "").lower()
    return (bool(name) and key == name) or spelled == f"{register},space{space}" or (spelled, space) == (register, 0)


def with_index(semantic: str) -> str:
    """Semantics ignore case, and one without an index means index 0."""
    return semantic.upper() if semantic[-1:].isdigit() else f"{semantic.upper()}0"


def semantic_of(varying: Varying) -> str:
    """With its index. SPIR-V has only the variable's name, which DXC makes from the semantic."""
    if varying.semantic:
        return f"{varying.semantic.upper()}{varying.semantic_index}"
    return with_index(varying.name.removeprefix("in.var.").removeprefix("out.var."))


def label_of(varying: Varying) -> str:
    """For messages."""
    if varying.semantic:
        return f"{varying.semantic}{varying.semantic_index or ''}"
    return varying.name or f"the variable at location {varying.location}"
