"""Metal's slots, read from the text, so that the reflection says what was printed.

spirv-cross checks neither the size of a table nor the fixed slots of the buffers that it adds.
"""

import re
from typing import Any, Final, NamedTuple

from shaderpipe.errors import InputError
from shaderpipe.interface.model import Binding, Interface
from shaderpipe.ir.spv import Decoration
from shaderpipe.reflection import Resource

_TABLE_SIZES: Final = {"buffer": 31, "texture": 128, "sampler": 16}
_ARGUMENT: Final = re.compile(r"(?:, (\d+)> )?\b(\w+) \[\[(buffer|texture|sampler|id)\((\d+)\)[^]]*\]\](?:\[(\d+)\])?")
_ARGUMENT_BUFFER: Final = re.compile(r"^struct spvDescriptorSetBuffer(\d+)\n.*?^};", re.MULTILINE | re.DOTALL)
_HINT: Final = "Set `argument-buffers = true` in [msl], and leave out any argument that fixes the slots."
REGISTER_HINT: Final = 'Give it another slot in [msl.resource] or by [msl.shift], or set msl.slots = "packed".'
_LINEAR_HINT: Final = (
    "The buffer behind a texture with atomics has the texture's number. Outside argument buffers, give the texture one"
    ' that is free for both in [msl.resource]; or set msl.slots = "packed".'
)
# Of the buffers that spirv-cross adds, those that the shader writes.
_WRITTEN: Final = re.compile(r"spv(Out|PatchOut|TessLevel)|\w+_atomic")


class Slot(NamedTuple):
    name: str
    # "buffer", "texture" or "sampler"; or "id", in an argument buffer.
    table: str
    first: int
    length: int
    argument_buffer: int | None = None

    def reflected(self) -> dict[str, Any]:
        inside = {} if self.argument_buffer is None else {"argument_buffer": self.argument_buffer}
        return inside | {self.table: self.first}


def read_slots(text: str) -> list[Slot]:
    buffers = list(_ARGUMENT_BUFFER.finditer(text)) if "spvDescriptorSetBuffer" in text else []
    scopes: list[tuple[int | None, str]] = [(int(found[1]), found[0]) for found in buffers]
    return [
        Slot(name, table, int(first), int(before or after or 1), scope)
        for scope, part in [*scopes, (None, _ARGUMENT_BUFFER.sub("", text) if buffers else text)]
        for before, name, table, first, after in _ARGUMENT.findall(lines_with("[[", part))
    ]


def lines_with(word: str, text: str) -> str:
    """To narrow a search, since patterns that start with a name are slow."""
    return "\n".join([line for line in text.split("\n") if word in line]) if word in text else ""


def check_slots(text: str, hint: str = _HINT) -> list[Slot]:
    slots = read_slots(text)
    previous: Slot | None = None
    for slot in sorted(slots, key=lambda each: (each.argument_buffer or 0, each.table, each.first)):
        size = _TABLE_SIZES.get(slot.table)
        if size is not None and slot.first + slot.length > size:
            message = f"{slot.name!r} needs {slot.table} slot {max(slot.first, size)}, and Metal has {size}"
            raise InputError(message, hint=_LINEAR_HINT if slot.name.endswith("_atomic") and hint != _HINT else hint)
        is_same_table = previous and (previous.argument_buffer, previous.table) == (slot.argument_buffer, slot.table)
        if previous and is_same_table and previous.first + previous.length > slot.first:
            where = f"Metal's {slot.table} slot" if size else f"argument buffer {slot.argument_buffer}'s id"
            if slot.name.endswith("_atomic") or previous.name.endswith("_atomic"):
                hint = _LINEAR_HINT
            elif not size:
                hint = 'Leave room for the array in [bindings], or set msl.slots = "packed".'
            raise InputError(f"{previous.name!r} and {slot.name!r} share {where} {slot.first}", hint=hint)
        previous = slot
    return slots


def reflect_slots(slots: list[Slot], interface: Interface) -> list[str]:
    """Give each binding its slot, and list what spirv-cross added. The result has the names of those."""
    for binding in interface.bindings:
        names = _spellings(binding)
        found = [slot for slot in slots if slot.name in names]
        if found:
            binding.slots["msl"] = min(found, key=lambda slot: slot.first).reflected()
            if binding.resource.count == 0:
                binding.slots["msl"]["length"] = found[0].length
        slots = [slot for slot in slots if slot.name not in names]
    for slot in slots:
        is_written = _WRITTEN.fullmatch(slot.name) is not None
        kind = "raw-buffer" if is_written else "constant-buffer"
        added = Binding(Resource(slot.name, kind, 0, 0, writable=is_written), [])
        added.slots["msl"] = slot.reflected()
        interface.bindings.append(added)
    return [slot.name for slot in slots]


def _spellings(binding: Binding) -> set[str]:
    """Views of one buffer come in as one pointer, and an array of buffers as one for each element."""
    names: set[str] = set()
    for variable in binding.variables:
        place = variable.decoration(Decoration.DescriptorSet) or 0, variable.decoration(Decoration.Binding) or 0
        names |= {variable.name, "spvBufferAliasSet{}Binding{}".format(*place)}
        if binding.resource.count > 1 and binding.resource.kind not in ("texture", "typed-buffer", "sampler"):
            names.update(f"{variable.name}_{at}" for at in range(min(binding.resource.count, _TABLE_SIZES["buffer"])))
    return names
