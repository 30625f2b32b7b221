"""A target's own copy of a module, and what comes back from it."""

from __future__ import annotations

from shaderpipe.interface.linking import decode_interface, interface_of
from shaderpipe.interface.model import Binding, Interface, Port
from shaderpipe.ir.copying import Copy
from shaderpipe.ir.module import Module


def branch(module: Module) -> Module:
    source = interface_of(module)
    if source is not None:
        source.follow(module)
    copy = Copy(module)
    if source is not None:
        entry = None if source.entry is None else copy.module.entry_points[module.entry_points.index(source.entry)]
        interface = copy.module.description = Interface(source.stage, entry)
        interface.stated = source.stated
        for binding in source.bindings:
            twin = Binding(binding.resource, [copy.of(variable) for variable in binding.variables])
            twin.origin, twin.format = binding, binding.format
            interface.bindings.append(twin)
        interface.inputs = [_port(port, copy) for port in source.inputs]
        interface.outputs = [_port(port, copy) for port in source.outputs]
    else:
        # IR text need not state a reflection.
        copy.module.description = decode_interface(copy.module)
    return copy.module


def _port(port: Port, copy: Copy) -> Port:
    variable = None if port.variable is None else copy.of(port.variable)
    return Port(port.varying, variable, None if port.twin is None else copy.of(port.twin))


def gather(module: Module, branched: Module, target: str) -> None:
    """Once `target` is written from `branched`, let the reflection of `module` say where things went."""
    whole, own = interface_of(module), interface_of(branched)
    if whole is None or own is None:
        return
    own.follow(branched)
    whole.targets.update(own.targets)
    whole.added[target] = [binding.current() for binding in own.bindings if binding.origin is None]
    for binding in own.bindings:
        if binding.origin is not None:
            binding.origin.slots.update(binding.slots)


def dismantle(module: Module) -> None:
    """Freeing the IR by its reference counts costs far less than having the collector find it."""
    for function in module.functions:
        for block in function.blocks:
            for phi in block.phis:
                phi.operands.clear()
            block.terminator.operands.clear()
            block.merge = None
