"""Write docs/operations.md from the table that the DXIL reader uses. With "-", print it instead."""

import sys
import textwrap
from collections import defaultdict
from pathlib import Path

from shaderpipe_dxil.lower.stages.table import FAMILIES, OPERATIONS
from shaderpipe_dxil.lower.vectors.calls import ELEMENTWISE, VECTOR_ONLY
from shaderpipe_dxil.program.opcodes import NAMES

TYPES = {"b": "i1", "c": "i8", "w": "i16", "i": "i32", "l": "i64", "h": "half", "f": "float", "d": "double"}
INTRODUCTION = """\
# DXIL operations

`scripts/generate_operations.py` writes this page. The reader takes these {count} operations, and refuses any other by
name, as it does [a few forms](dxil.md#what-is-refused) of these. Overloads in parentheses hold for the names back to
the last semicolon."""


def listing(names_by_overloads: dict[str, list[str]]) -> str:
    groups = []
    for overloads, names in names_by_overloads.items():
        types = ", ".join(TYPES[letter] for letter in overloads)
        groups.append(", ".join(names) + (f" ({types})" if types else ""))
    return "; ".join(groups)


def page() -> str:
    lines = [INTRODUCTION.format(count=len(OPERATIONS) + len(VECTOR_ONLY))]
    lines += ["", "| Family | Stages | Operations |", "|---|---|---|"]
    for title, family in FAMILIES.items():
        by_stages: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
        for operation in sorted(family, key=lambda operation: operation.number):
            by_stages[", ".join(operation.stages.split()) or "all"][operation.overloads].append(operation.name)
        for row, (stages, names) in enumerate(by_stages.items()):
            lines.append(f"|{'' if row else f' {title} '}| {stages} | {listing(names)} |")
    vectors = f"{', '.join(VECTOR_ONLY)}, and the vector forms of {', '.join(ELEMENTWISE)} and WaveMatch."
    lines += ["", "## Vectors", "", textwrap.fill(vectors, 116)]
    taken = {*VECTOR_ONLY, *(operation.name for operation in OPERATIONS.values())}
    refused = [name for name in NAMES if name not in taken and "Reserved" not in name]
    lines += ["", "## Refused", "", textwrap.fill(", ".join(refused) + ".", 116), ""]
    return "\n".join(lines)


if __name__ == "__main__":
    if sys.argv[1:] == ["-"]:
        sys.stdout.write(page())
    else:
        (Path(__file__).parents[1] / "docs" / "operations.md").write_text(page(), encoding="utf-8", newline="\n")
