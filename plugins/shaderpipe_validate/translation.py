"""The SPIR-V under test, with its resources matched to the input's."""

from __future__ import annotations

import functools
import re
import shutil
import struct
import subprocess

from shaderpipe.device import Slot, Stage
from shaderpipe.errors import NotCheckedError
from shaderpipe.ir import Inst, Module, Op
from shaderpipe.ir.spv import Decoration
from shaderpipe.spirv.reader import read_spirv
from shaderpipe.spirv.writer import MAGIC, write_spirv
from shaderpipe_validate.fuel import make_safe
from shaderpipe_validate.interface import Binding, Interface

_CLASSES = {"uniform": "b", "sampler": "s", "push": "push"}
_BUFFERS = ("storage", "storage_texel", "uniform_texel")
_HEADER_WORDS = 5


class Translation:
    def __init__(self, spirv: bytes, source: Interface, extra: tuple[Slot, ...] = ()) -> None:
        """`extra` are slots that it uses and the source does not."""
        self.original, self.spirv = spirv, spirv
        self.interface = own = Interface(read_spirv(spirv), source.entry.name)
        if own.stage != source.stage:
            raise NotCheckedError(f"the input is a {source.stage} shader, and the translation a {own.stage} shader")
        moves = {
            binding.variables[0]: slot
            for binding in own.declared
            if binding.slot not in extra and (slot := _counterpart(binding, source, own).slot) != binding.slot
        }
        if moves:
            self.spirv = _rebound(spirv, moves)
            self.interface = Interface(read_spirv(self.spirv), source.entry.name)
        self._arrays = {slot: binding.count for slot, binding in source.bindings.items()}
        self.stage = Stage(self.spirv, own.entry.name)
        self.fuelled = functools.cache(self._fuelled)

    @property
    def module(self) -> Module:
        return self.interface.module

    def _fuelled(self, slot: Slot, fuel: int) -> Stage | None:
        """A copy that can neither hang nor stray, or None if the real bytes cannot either."""
        module = read_spirv(self.spirv)
        return self.stage._replace(spirv=write_spirv(module)) if make_safe(module, slot, fuel, self._arrays) else None


def _family(binding: Binding) -> str:
    return "buffer" if binding.kind in _BUFFERS else binding.kind


def _counterpart(binding: Binding, source: Interface, own: Interface) -> Binding:
    """The source's resource that `binding` stands for: by slot, else by register, else by name, else the one left."""
    alike = [each for each in source.bindings.values() if _family(each) == _family(binding)]
    # Binding n may stand for both tn and un. Where it does, a buffer that can be written is un.
    letter = _CLASSES.get(binding.kind, "u" if binding.writable or binding.kind.startswith("storage_") else "t")
    register = f"{binding.slot[1]}" + (f"space{binding.slot[0]}" if binding.slot[0] else "")
    same_place = all(each.slot in source.bindings for each in own.declared)
    tests = (
        lambda each: (
            each.slot == binding.slot and (same_place or not each.register) and each.writable >= binding.writable
        ),
        lambda each: each.register == letter + register,
        lambda each: each.register[1:] == register and each.writable >= binding.writable,
        lambda each: each.name and each.name == binding.name,
        lambda each: each.slot == binding.slot,
        lambda each: not each.register and each.writable == binding.writable,
    )
    for test in tests:
        found = list(filter(test, alike))
        if len(found) == 1:
            return found[0]
    raise NotCheckedError(
        f"the translation's resource {binding.label} matches none of the input's",
        hint="Give it the input's set and binding, or its register space and number.",
    )


def _rebound(spirv: bytes, moves: dict[Inst, Slot]) -> bytes:
    """The same bytes but for the numbers in the decorations of sets and bindings."""
    layout = f"{'<' if spirv[:4] == MAGIC.to_bytes(4, 'little') else '>'}{len(spirv) // 4}I"
    words, slots = list(struct.unpack(layout, spirv)), {variable.id: slot for variable, slot in moves.items()}
    at = _HEADER_WORDS
    while at < len(words):
        if words[at] == 4 << 16 | Op.Decorate and words[at + 1] in slots:
            placed = dict(zip((Decoration.DescriptorSet, Decoration.Binding), slots[words[at + 1]], strict=True))
            words[at + 3] = placed.get(words[at + 2], words[at + 3])
        at += words[at] >> 16
    return struct.pack(layout, *words)


def illegality(spirv: bytes) -> str:
    """Why spirv-val refuses a module; "" if it does not, or is not installed, or is too old to read it."""
    program = shutil.which("spirv-val")
    if program is None:
        return ""
    command = [program, "--target-env", "vulkan1.3", "--scalar-block-layout", "-"]
    try:
        result = subprocess.run(command, input=spirv, capture_output=True, timeout=60)
    except (OSError, subprocess.TimeoutExpired):
        return ""
    reason = re.search(r"^error: (?:line )?\d+: (.*)", result.stderr.decode(errors="replace"), re.MULTILINE)
    return reason[1].strip() if reason and not re.match(r"Invalid (opcode|.* operand):", reason[1]) else ""
