"""DXIL's operations, but for those of one stage, which are methods of the classes in `stages`."""

from __future__ import annotations

import re

from shaderpipe_dxil.program import llvm
from shaderpipe_validate.reference.operations import (
    arithmetic,
    bits,
    buffers,
    quads,
    rays,
    registers,
    sampling,
    texels,
    waves,
)
from shaderpipe_validate.reference.operations.table import ELEMENTWISE, OPERATIONS, Operation, Site, across

__all__ = [
    "arithmetic",
    "bits",
    "buffers",
    "find",
    "is_ignored",
    "method_name",
    "quads",
    "rays",
    "registers",
    "sampling",
    "texels",
    "waves",
]


def is_ignored(callee: llvm.Function) -> bool:
    return callee.name.startswith(("llvm.lifetime.", "llvm.donothing", "dx.noop"))


def method_name(name: str) -> str:
    """GSInstanceID is `op_gs_instance_id`."""
    return "op_" + re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", "_", name).lower()


def find(site: Site) -> Operation:
    if site.name not in OPERATIONS:
        method = method_name(site.name)
        return lambda site, machine, *operands: getattr(machine.stage, method)(site, *operands)
    if site.name in ELEMENTWISE and site.instruction.type.kind == llvm.VECTOR:
        return across(OPERATIONS[site.name])
    return OPERATIONS[site.name]
