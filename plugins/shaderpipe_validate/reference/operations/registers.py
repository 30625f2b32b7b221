"""The temporary registers that dxilconv keeps from DXBC: words with no type."""

from __future__ import annotations

import numpy as np

from shaderpipe_dxil.program import llvm
from shaderpipe_validate.reference import conversions
from shaderpipe_validate.reference.machine import Machine
from shaderpipe_validate.reference.operations.table import Site, operation, widened
from shaderpipe_validate.reference.values import Value
from shaderpipe_validate.reference.variables import Slots


def _registers(machine: Machine) -> Slots:
    registers: Slots = machine.variables.setdefault("temporary registers", Slots())
    return registers


@operation("TempRegLoad")
def _load(site: Site, machine: Machine, index: Value) -> Value:
    word = _registers(machine).load(machine, index, llvm.I32)
    return site.narrowed(conversions.reinterpret(word, np.float32) if np.dtype(site.dtype).kind == "f" else word)


@operation("TempRegStore")
def _store(_: Site, machine: Machine, index: Value, value: Value) -> None:
    _registers(machine).store(machine, index, llvm.I32, conversions.reinterpret(widened(value), np.uint32))
