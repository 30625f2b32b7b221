"""A shader's resources, inputs and outputs: what the source said of each, and the variables that stand for it.

Places are kept only in the variables' decorations, and reflection reads them there, so it cannot be stale.
"""

from __future__ import annotations

from typing import Any

from shaderpipe.analysis.uses import reached_from
from shaderpipe.interface.decoding import (
    Layouts,
    block_kind,
    group_size,
    peel_arrays,
    resource_of,
    resource_variables,
    specialization_constants,
    varying_of,
)
from shaderpipe.ir.core import Inst, new_mark
from shaderpipe.ir.module import Description, EntryPoint, Module
from shaderpipe.ir.spv import Decoration, StorageClass
from shaderpipe.reflection import Reflection, Resource, Varying

__all__ = ["Binding", "Interface", "Port", "descriptor_kind"]


class Binding:
    """A resource. Several variables are views of one descriptor."""

    def __init__(self, resource: Resource, variables: list[Inst]) -> None:
        # As the source stated it. `current` has its place too.
        self.resource = resource
        self.variables = variables
        # Where it went, by target. A target's passes fill this in, with data that JSON can hold.
        self.slots: dict[str, dict[str, Any]] = dict(resource.slots)
        # In a target's copy of the module, the binding that this was copied from.
        self.origin: Binding | None = None
        # The format of its texels that the configuration states, as in `shaderpipe.interface.formats`.
        self.format = ""
        # Its index, if a pass has made it of an element of the array that `origin` is.
        self.element: int | None = None

    def is_placed(self) -> bool:
        """Before `bind`, whether the source gave it a place."""
        if not self.resource.used:
            return not self.resource.register
        return all(each.decoration(Decoration.Binding) is not None or bool(block_kind(each)) for each in self.variables)

    def place(self, set: int, binding: int) -> None:
        if not self.variables:
            self.resource = self.resource._replace(set=set, binding=binding)
        for variable in self.variables:
            if variable.decoration(Decoration.Binding) is None:
                later, variable.annotations = variable.annotations or [], None
                variable.decorate(Decoration.DescriptorSet, set)
                variable.decorate(Decoration.Binding, binding)
                for note in later:
                    variable.annotate(note.op, note.operands)
            variable.redecorate(Decoration.DescriptorSet, set)
            variable.redecorate(Decoration.Binding, binding)

    def current(self) -> Resource:
        if not self.variables:
            return self.resource._replace(slots=dict(self.slots))
        variable = self.variables[0]
        dimensions = peel_arrays(variable.result_type.ref(1))[1]
        return self.resource._replace(
            kind=block_kind(variable) or self.resource.kind,
            set=variable.decoration(Decoration.DescriptorSet) or 0,
            binding=variable.decoration(Decoration.Binding) or 0,
            count=dimensions[0] if dimensions else 1,
            slots=dict(self.slots),
        )


class Port:
    """An input or an output. Clip distances share their variable."""

    def __init__(self, varying: Varying, variable: Inst | None, twin: Inst | None = None) -> None:
        self.varying = varying
        self.variable = variable
        # A variable at a location that is written along with a built-in, which later stages cannot read.
        self.twin = twin

    def current(self) -> Varying:
        if self.variable is None:
            return self.varying
        return self.varying._replace(
            name=self.variable.name,
            location=self.variable.decoration(Decoration.Location),
            component=self.variable.decoration(Decoration.Component) or 0,
        )


class Interface(Description):
    """Of one entry point. A pass that replaces a variable puts the new one in its `Binding` or `Port`.

    One that only adds or removes variables need do nothing here.
    """

    def __init__(self, stage: str, entry: EntryPoint | None) -> None:
        self.entry = entry
        self.bindings: list[Binding] = []
        self.inputs: list[Port] = []
        self.outputs: list[Port] = []
        # The fields of the reflection that no variable stands for, such as `wave_sizes` and `features`.
        self.stated = Reflection(stage, "")
        # What else each target tells its host, by the target's name, as data that JSON can hold.
        self.targets: dict[str, dict[str, Any]] = {}
        # The resources that each target added to its copy.
        self.added: dict[str, list[Resource]] = {}

    @property
    def stage(self) -> str:
        return self.stated.stage

    def require_feature(self, name: str) -> None:
        """A Vulkan feature that the capabilities alone do not tell."""
        self.stated = self.stated._replace(features=tuple(sorted({name, *self.stated.features})))

    def follow(self, module: Module) -> None:
        """Drop what has left the module, and take in the resources and located variables that were added to it."""
        variables = resource_variables(module)
        present = new_mark()
        for inst in module.globals:
            inst.mark = present
        known: set[Inst] = set()
        bindings: list[Binding] = []
        for binding in self.bindings:
            left = [variable for variable in binding.variables if variable.mark == present]
            if left or not binding.variables:
                binding.variables = left
                bindings.append(binding)
                known.update(left)
        self.bindings = bindings
        self.inputs = [port for port in self.inputs if port.variable is None or port.variable.mark == present]
        self.outputs = [port for port in self.outputs if port.variable is None or port.variable.mark == present]
        if self.entry is None:
            return
        for port in self.inputs + self.outputs:
            known.update([each for each in (port.variable, port.twin) if each is not None])
        strangers = [variable for variable in variables if variable not in known]
        reached = reached_from(self.entry.function) if strangers else set()
        layouts = Layouts()
        self.bindings += [Binding(resource_of(each, layouts), [each]) for each in strangers if each in reached]
        for variable in self.entry.interface:
            if variable not in known and variable.decoration(Decoration.Location) is not None:
                if variable.literal(0) == StorageClass.Input:
                    self.inputs.append(Port(varying_of(variable), variable))
                elif variable.literal(0) == StorageClass.Output:
                    self.outputs.append(Port(varying_of(variable), variable))

    def reflect(self, module: Module) -> Reflection:
        self.follow(module)
        resources = [binding.current() for binding in self.bindings]
        if all([binding.is_placed() for binding in self.bindings if binding.variables]):
            resources = _combine(resources)
        if self.stated.capabilities:
            for resource in resources:
                resource.slots["spirv"] = {"set": resource.set, "binding": resource.binding}
        for added in self.added.values():
            resources += added
        entry = self.entry
        return self.stated._replace(
            entry=self.stated.entry if entry is None else entry.name,
            group_size=(() if entry is None else group_size(module, entry.function)) or self.stated.group_size,
            inputs=tuple([port.current() for port in self.inputs]),
            outputs=tuple([port.current() for port in self.outputs]),
            resources=tuple(resources),
            targets=dict(self.targets),
            constants=specialization_constants(module),
        )


def _combine(resources: list[Resource]) -> list[Resource]:
    """Only a combined image sampler can serve both a texture and a sampler."""
    samplers = {(each.set, each.binding) for each in resources if each.kind == "sampler"}
    shared = samplers.intersection([(each.set, each.binding) for each in resources if each.kind == "texture"])
    if not shared:
        return resources
    return [
        each._replace(combined=True)
        if each.kind in ("texture", "sampler") and (each.set, each.binding) in shared
        else each
        for each in resources
    ]


def descriptor_kind(resource: Resource) -> str:
    """The type of its descriptor: its `kind`, with "storage-" before a writable image, or "buffer"."""
    if resource.kind in ("raw-buffer", "structured-buffer"):
        return "buffer"
    is_image = resource.kind in ("texture", "typed-buffer")
    return f"storage-{resource.kind}" if is_image and resource.writable else resource.kind
