"""What writing a target adds to the reflection, as text, so that the target need not be written again to add it."""

from __future__ import annotations

import json
from typing import TYPE_CHECKING, Any

from shaderpipe.interface.linking import interface_of
from shaderpipe.reflection import Reflection, from_json, to_json

if TYPE_CHECKING:
    from shaderpipe.ir import Module


class Additions:
    """To a module's interface, from now on."""

    def __init__(self, module: Module) -> None:
        self._interface = interface = interface_of(module)
        if interface is not None:
            interface.follow(module)
            self._slots = [dict(binding.slots) for binding in interface.bindings]
            self._targets, self._added = dict(interface.targets), dict(interface.added)

    def as_text(self) -> str:
        interface = self._interface
        if interface is None:
            return ""
        slots = [_new(binding.slots, old) for binding, old in zip(interface.bindings, self._slots, strict=True)]
        targets = _new(interface.targets, self._targets)
        added = {
            target: to_json(Reflection("", "", resources=tuple(resources)))["resources"]
            for target, resources in _new(interface.added, self._added).items()
        }
        return json.dumps([slots, targets, added]) if any(slots) or targets or added else ""


def _new(now: dict[str, Any], before: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in now.items() if value is not before.get(key)}


def add_again(module: Module, text: str) -> None:
    interface = interface_of(module)
    if text and interface is not None:
        slots, targets, added = json.loads(text)
        interface.follow(module)
        for binding, own in zip(interface.bindings, slots, strict=True):
            binding.slots.update(own)
        interface.targets.update(targets)
        for target, resources in added.items():
            interface.added[target] = list(from_json({"stage": "", "entry": "", "resources": resources}).resources)
