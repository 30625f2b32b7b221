"""Metal's argument tables. spirv-cross numbers resources from 0 in each, but checks neither their size nor the fixed
slots of its own helper buffers."""

import re

from shaderpipe.errors import InputError

_TABLE_SIZES = {"buffer": 31, "texture": 128, "sampler": 16}
_ARGUMENT = re.compile(r"(?:, (\d+)> )?\b(\w+) \[\[(buffer|texture|sampler)\((\d+)\)")
_HINT = "Set `argument-buffers = true` in [msl], and leave out any argument that fixes the slots."


def check_slots(text: str) -> None:
    owners: dict[tuple[str, int], str] = {}
    for length, name, table, first in _ARGUMENT.findall(text):
        for slot in range(int(first), int(first) + int(length or 1)):
            if slot >= _TABLE_SIZES[table]:
                message = f"{name!r} needs {table} slot {slot}, and Metal has {_TABLE_SIZES[table]}"
                raise InputError(message, hint=_HINT)
            if owners.setdefault((table, slot), name) != name:
                raise InputError(f"{owners[table, slot]!r} and {name!r} share Metal's {table} slot {slot}", hint=_HINT)
