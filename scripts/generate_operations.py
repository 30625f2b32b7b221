"""Write docs/operations.md from the table that the DXIL reader uses. With "-", print it instead."""

import sys
import textwrap
from pathlib import Path

from shaderpipe_dxil.lower.stages.table import FAMILIES, OPERATIONS
from shaderpipe_dxil.lower.vectors.calls import ELEMENTWISE, VECTOR_ONLY
from shaderpipe_dxil.program.opcodes import NAMES

TYPES = {"b": "i1", "c": "i8", "w": "i16", "i": "i32", "l": "i64", "h": "half", "f": "float", "d": "double"}
INTRODUCTION = """\
# DXIL operations

`scripts/generate_operations.py` writes this page from the reader's own table. The reader takes the {count}
operations below, and refuses any other by name. [dxil.md](dxil.md) has their meaning and the few forms
that Vulkan cannot express."""


def page() -> str:
    lines = [INTRODUCTION.format(count=len(OPERATIONS) + len(VECTOR_ONLY))]
    for title, family in FAMILIES.items():
        lines += ["", f"## {title}", "", "| Number | Operation | Overloads | Stages |", "|---|---|---|---|"]
        for operation in sorted(family, key=lambda operation: operation.number):
            overloads = ", ".join(TYPES[letter] for letter in operation.overloads)
            stages = ", ".join(operation.stages.split()) or "all"
            lines.append(f"| {operation.number} | {operation.name} | {overloads} | {stages} |")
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
