"""From Direct3D's registers to sets and bindings."""

from __future__ import annotations

from typing import Final

from shaderpipe.errors import InputError, UsageError
from shaderpipe.interface.decoding import block_kind
from shaderpipe.interface.model import Binding, Interface, descriptor_kind
from shaderpipe.reflection import Resource
from shaderpipe_bind.names import is_named, register_of
from shaderpipe_bind.options import HEAP_KINDS, BindingOptions, Remap, Slot, Space

_FIRST_HEAP_BINDING: Final = 640
# How DXC's SPIR-V names a counter, before its buffer's name.
_COUNTER_PREFIX: Final = "counter.var."
_NO_REMAP: Final = Remap()
_NO_SPACE: Final = Space()


def _first(*choices: int | None) -> int:
    for choice in choices:
        if choice is not None:
            return choice
    raise ValueError("the last choice must be a number")


def _as_it_stands(binding: Binding) -> Resource:
    """One with no place yet is as it was stated, which saves copying its record."""
    if binding.is_placed() or (binding.variables and block_kind(binding.variables[0])):
        return binding.current()
    return binding.resource


class _Claim:
    def __init__(self, resource: Resource, register: str, owner: str, shares: str) -> None:
        self.kind = descriptor_kind(resource)
        self.combined = resource.combined
        self.register = register
        self.owner = owner
        # What others must have in common with it to share its slot.
        self.shares = shares


class Slots:
    """The slots of one shader. `shifts` are those that the user set."""

    def __init__(self, options: BindingOptions, shifts: dict[str, int]) -> None:
        self.options = options
        self.shifts = shifts
        self.claims: dict[tuple[int, int], list[_Claim]] = {}
        # Those that [bindings.resource] has given a binding.
        self.pinned: set[str] = set()

    def assign(self, interface: Interface) -> None:
        previous = ""
        for binding in interface.bindings:
            resource = _as_it_stands(binding)
            if resource.kind in ("push-constants", "shader-record") or (resource.used and not binding.variables):
                pass
            elif binding.is_placed():
                self._move(binding, resource)
            elif not resource.register:
                self.place_heap(binding, descriptor_kind(resource), 0)
            else:
                # A counter follows its buffer, and goes by that buffer's name.
                is_counter = resource.kind == "counter"
                self._place_register(binding, previous if is_counter else resource.name, is_counter)
            previous = resource.name

    def _place_register(self, binding: Binding, name: str, is_counter: bool) -> None:
        register, space = register_of(binding)
        owner = f"{'the counter of ' if is_counter else ''}{name or 'a resource'} ({register}, space{space})"
        shift: int = getattr(self.options.shift, "counter" if is_counter else register[0])
        self.claim(binding, self._slot(name, register, space, is_counter, shift, owner), owner, "")

    def _move(self, binding: Binding, resource: Resource) -> None:
        register, space = register_of(binding)
        is_counter = resource.name.startswith(_COUNTER_PREFIX)
        shift = self.shifts.get("counter" if is_counter else register[0], 0)
        owner = f"{resource.name or 'a resource'} (set {resource.set}, binding {resource.binding})"
        slot = self._slot(resource.name.removeprefix(_COUNTER_PREFIX), register, space, is_counter, shift, owner)
        self.claim(binding, slot, owner, f"{resource.set},{resource.binding}")

    def _slot(self, name: str, register: str, space: int, is_counter: bool, shift: int, owner: str) -> tuple[int, int]:
        options = self.options
        keys = [key for key in options.resource if is_named(key, name, register, space)]
        if len(keys) > 1:
            raise UsageError(f"[bindings.resource] names {owner} twice: {keys[0]!r} and {keys[1]!r}", hint="Keep one.")
        remap = options.resource[keys[0]] if keys else _NO_REMAP
        if remap.binding is not None:
            self.pinned.add(owner)
        rules = options.space.get(str(space), _NO_SPACE)
        shifted = int(register[1:]) + _first(getattr(rules, "counter" if is_counter else register[0]), shift)
        number = _first(remap.counter_binding if is_counter else remap.binding, shifted)
        return _first(remap.set, rules.set, space), number

    def place_heap(self, binding: Binding, kind: str, usual_set: int) -> None:
        """Kinds may share a slot, which then holds mutable descriptors."""
        slot = self.options.heap.get(kind, Slot())
        number = _first(slot.binding, _FIRST_HEAP_BINDING + HEAP_KINDS.index(kind))
        owner = f"the {kind} heap" if kind in ("sampler", "counter") else "the resource heap"
        self.claim(binding, (_first(slot.set, usual_set), number), owner, owner)

    def claim(self, binding: Binding, slot: tuple[int, int], owner: str, shares: str) -> None:
        hint = "Change a shift in [bindings.shift], or move a resource in [bindings.resource]."
        if slot[1] >> 32:
            raise InputError(f"the binding of {owner}, {slot[1]}, does not fit in 32 bits", hint=hint)
        resource = _as_it_stands(binding)
        claim = _Claim(resource, register_of(binding)[0], owner, shares)
        others = self.claims.setdefault(slot, [])
        for other in others:
            if not (shares and other.shares == shares) and not self._are_a_pair(other, claim):
                raise InputError(f"{other.owner} and {owner} both map to set {slot[0]}, binding {slot[1]}", hint=hint)
        others.append(claim)
        if not binding.is_placed() or slot != (resource.set, resource.binding):
            binding.place(slot[0], slot[1])

    def _are_a_pair(self, one: _Claim, other: _Claim) -> bool:
        """A texture and a sampler make a combined image sampler, unless they meet by chance, as t128 and s0 do."""
        if {one.kind, other.kind} != {"texture", "sampler"} or one.combined or other.combined:
            return False
        same_number = bool(one.register) and one.register[1:] == other.register[1:]
        return same_number or one.owner in self.pinned or other.owner in self.pinned
