"""Names that a language takes and spirv-cross leaves alone, so that the reflection can give them."""

import functools
import re
from collections.abc import Callable
from typing import Final

from shaderpipe.analysis.uses import reached_from
from shaderpipe.ir import Inst, Module, Op

# WebGL's limit is 1024, and a pair of texture and sampler joins two.
_LONGEST: Final = 200
# spirv-cross keeps these for itself.
_TAKEN: Final = re.compile(r"spv|SPIRV_|gl_|_m?\d")
_SEPARATORS: Final = re.compile(r"[\W_]+", re.ASCII)
# A build's shaders have mostly the same names.
_REMEMBERED: Final = 4096


def reserving(words: str, families: str) -> Callable[[str], bool]:
    """The test for a language's reserved names. White space separates the words, and the families' patterns."""
    plain, pattern = frozenset(words.split()), re.compile("|".join(families.split()))
    return functools.lru_cache(_REMEMBERED)(lambda name: name in plain or pattern.fullmatch(name) is not None)


@functools.lru_cache(_REMEMBERED)
def _identifier(name: str) -> str:
    name = _SEPARATORS.sub("_", name[:_LONGEST])
    return f"n_{name}".replace("__", "_") if not name or name[0].isdigit() or _TAKEN.match(name) else name


class Names:
    """One scope."""

    def __init__(self, is_reserved: Callable[[str], bool]) -> None:
        self.is_reserved = is_reserved
        self.taken: set[str] = set()

    def legal(self, name: str) -> str:
        name = _identifier(name)
        if not self.is_reserved(name):
            return name
        longer = f"{name}_".replace("__", "_")
        return f"n_{name}".replace("__", "_") if self.is_reserved(longer) else longer

    def claim(self, name: str) -> str:
        stem = found = self.legal(name)
        number = 1
        while found in self.taken:
            number += 1
            found = f"{stem.rstrip('_')}_{number}"
        self.taken.add(found)
        return found


def rename(module: Module, is_reserved: Callable[[str], bool], first: list[Inst]) -> None:
    """Make every name legal, and the global ones distinct. Those in `first` have the first choice, in order."""
    names = Names(is_reserved)
    entry = module.entry_points[0]
    used = reached_from(entry.function).union(entry.interface)
    # What is left out of the text must not push aside the name of what is in it.
    named = [inst for inst in module.globals if inst.name or inst.op == Op.TypeStruct]
    unused = [inst for inst in named if inst.op == Op.Variable and inst not in used]
    rest = [inst for inst in named if inst.op != Op.Variable or inst in used]
    for inst in dict.fromkeys([*first, *rest, *unused, *module.functions]):
        if inst.name and inst is not entry.function:
            inst.name = names.claim(inst.name)
        if inst.op == Op.TypeStruct:
            members = Names(is_reserved)
            for note in inst.annotations or ():
                if note.op == Op.MemberName and note.operands[1]:
                    note.operands[1] = members.claim(str(note.operands[1]))
    for function in module.functions:
        values = [inst for block in function.blocks for inst in block.instructions() if inst.name]
        for inst in function.parameters + function.variables + values:
            if inst.name:
                inst.name = names.legal(inst.name)
                if inst.name in names.taken:
                    inst.name = names.legal(f"{inst.name}_local")
