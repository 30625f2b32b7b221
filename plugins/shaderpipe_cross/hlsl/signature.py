"""The `hlsl-signature` pass.

    in_NORMAL, at location 1    ->    static float3 in_NORMAL;  main(Input input) { in_NORMAL = input.in_NORMAL; ... }

spirv-cross calls every varying TEXCOORD and orders them its own way, but Direct3D links stages by semantic and by
position. So the entry point is ours, with the source's signature, and calls the one that spirv-cross prints.
"""

from typing import Final

from shaderpipe.errors import InputError
from shaderpipe.hooks import Job
from shaderpipe.interface.linking import interface_of
from shaderpipe.interface.model import Interface
from shaderpipe.ir import Module
from shaderpipe.ir.spv import Decoration
from shaderpipe_cross.hlsl.entry import Entry, semantic_of
from shaderpipe_cross.hlsl.geometry import GeometryEntry
from shaderpipe_cross.hlsl.options import model_hint
from shaderpipe_cross.hlsl.own_text import OwnText, own_text

_SPARE_LOCATION: Final = 1000


def has_own_entry(module: Module, interface: Interface) -> bool:
    """SPIR-V and kernels have no signature to keep."""
    ports = interface.inputs + interface.outputs
    is_plain = interface.stage in ("vertex", "pixel", "compute", "geometry") and not module.source_bound
    return is_plain and all(port.varying.semantic for port in ports)


def run(job: Job, _: None) -> None:
    module, interface = job.module, interface_of(job.module)
    if interface is not None and interface.stage == "mesh" and not module.source_bound:
        _name_by_macros(interface, own_text(job))
    elif interface is not None and interface.entry is not None and has_own_entry(module, interface):
        entry = (GeometryEntry if interface.stage == "geometry" else Entry)(module, interface, own_text(job))
        entry.write()
        model = job.config.options("hlsl").shader_model
        for feature, first in entry.needs.items():
            if hint := model_hint(model, first):
                raise InputError(f"shader model {model} has no {feature}", hint=hint)


def _name_by_macros(interface: Interface, own: OwnText) -> None:
    """A mesh shader's outputs are parameters, so its entry point stays spirv-cross's. It links by semantic alone."""
    for number, port in enumerate(interface.outputs, _SPARE_LOCATION):
        if port.variable is not None and port.varying.location is not None:
            port.variable.redecorate(Decoration.Location, number)
            port.variable.undecorate(Decoration.Component)
            own.before.append(f"#define TEXCOORD{number} {semantic_of(port.varying)}")
