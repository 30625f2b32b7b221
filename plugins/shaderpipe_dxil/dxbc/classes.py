"""Class linkage. Direct3D is given an instance for each interface as the shader is bound; here the settings are."""

from __future__ import annotations

from typing import Final

from shaderpipe.errors import InputError, past_limit
from shaderpipe_dxil.dxbc import limits
from shaderpipe_dxil.dxbc.parts import Part, malformed

_MAX_RECORDS: Final = 1 << 16


class Instance:
    def __init__(self, type: int, this: list[int]) -> None:
        self.type = type
        # Its constant buffer, its first row there, its first texture and its first sampler.
        self.this = this
        self.table = 0


def _instances(part: Part) -> dict[str, Instance]:
    """By name. A class with no data serves as its own instance."""
    found: dict[str, Instance] = {}
    types = dict(enumerate(part.records(part.word(20), part.word(4), 12)))
    for type, at in types.items():
        if not part.half(at + 6) and not part.word(at + 8):
            found[part.text(at)] = Instance(type, [0, 0, 0, 0])
    for at in part.records(part.word(16), part.word(0), 16):
        name, type, count = part.text(at), part.half(at + 4), part.half(at + 6)
        if type not in types or len(found) + count > _MAX_RECORDS:
            raise malformed(f"the class instance {name} has no class, or too many elements")
        steps = [0, part.half(types[type] + 6), part.half(types[type] + 8), part.half(types[type] + 10)]
        for index in range(count):
            this = [part.half(at + 8 + 2 * field) + index * steps[field] for field in range(4)]
            found[f"{name}[{index}]" if count > 1 else name] = Instance(type, this)
    return found


def link(data: bytes | None, names: dict[int, str], chosen: dict[str, tuple[str, ...]]) -> list[Instance]:
    """The instance in each slot, from the IFCE part. `names` has the interface variables, by their first slots."""
    if data is None:
        raise malformed("the shader has interfaces, and no IFCE part")
    part = Part("IFCE", data)
    instances = _instances(part)
    slots: list[Instance] = []
    for at in part.records(part.word(24), part.word(8), 16):
        span, count = part.word(at), part.word(at + 4)
        if not span or count > _MAX_RECORDS or len(slots) + span > limits.INTERFACE_SLOTS:
            raise past_limit("the number of interface slots", limits.INTERFACE_SLOTS)
        types, numbers = part.records(part.word(at + 8), count, 2), part.records(part.word(at + 12), count, 4)
        tables = {part.half(types[index]): part.word(numbers[index]) for index in range(count)}
        if not tables:  # it is never called
            slots += [Instance(0, [0, 0, 0, 0])] * span
            continue
        for _ in range(span):
            name, given = _choice(len(slots), names, chosen)
            instance = instances.get(given)
            if instance is None or instance.type not in tables:
                fitting = ", ".join([key for key, each in instances.items() if each.type in tables][:32]) or "none"
                problem = f"cannot take the instance {given!r}" if given else "has no class instance"
                hint = f"Name one for each of its elements in [dxil.interfaces]. These fit: {fitting}."
                raise InputError(f"the interface {name} {problem}", hint=hint)
            slots.append(Instance(instance.type, instance.this))
            slots[-1].table = tables[instance.type]
    return slots


def _choice(slot: int, names: dict[int, str], chosen: dict[str, tuple[str, ...]]) -> tuple[str, str]:
    """A slot's interface, and the instance that is named for it or ""."""
    first = max([start for start in names if start <= slot], default=slot)
    name = names.get(first, f"fp{slot}")
    given: tuple[str, ...] = chosen.get(name, ())
    return name, given[slot - first] if slot - first < len(given) else ""
