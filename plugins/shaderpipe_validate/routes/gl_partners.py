"""The other stage of a program that checks one, written from the reflection alone, as a host's would be."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from shaderpipe.reflection import Varying
from shaderpipe_validate.case import DISTANCES, key_of

Entry = dict[str, Any]
_SCALARS = {"f": "float", "i": "int", "u": "uint"}


def paired(varyings: Sequence[Varying], entries: Sequence[Entry]) -> list[tuple[Varying, Entry]]:
    """Each input or output with its entry in `targets.glsl`. Those with no semantic are in the same order."""
    if not any(each.semantic for each in varyings):
        located = [each for each in varyings if each.location is not None]
        return list(zip(located, entries, strict=True)) if len(located) == len(entries) else []
    named = {(entry["semantic"], entry["semantic_index"]): entry for entry in entries}
    return [(each, named[key]) for each in varyings if (key := (each.semantic, each.semantic_index)) in named]


def distances(varyings: Sequence[Varying], builtin: str) -> list[Varying]:
    return sorted((each for each in varyings if each.builtin == builtin), key=lambda each: each.semantic_index)


def _header(dialect: Entry) -> list[str]:
    lines = [f"#version {dialect['version']}" + " es" * dialect["es"]]
    return lines + [f"#extension {name} : enable" for name in dialect["extensions"]]


def blank_pixel_shader(dialect: Entry) -> str:
    return "\n".join([*_header(dialect), "void main() {}"])


def feeding_vertex_shader(dialect: Entry, inputs: Sequence[Varying]) -> tuple[str, dict[str, tuple[str, str]]]:
    """It takes three corners from the uniform `corners`. Also gives each other uniform's key in a case, and type."""
    lines, body = [*_header(dialect), "uniform vec4 corners[3];"], ["gl_Position = corners[gl_VertexID];"]
    fed: dict[str, tuple[str, str]] = {}

    def uniform(varying: Varying, letter: str) -> tuple[str, str]:
        name = f"fed{len(fed)}"
        fed[name] = key_of(varying), f"<{letter}4"
        type = _SCALARS[letter] if varying.components == 1 else f"{letter.strip('f')}vec{varying.components}"
        lines.append(f"uniform {type} {name}[{3 * varying.rows}];")
        return name, type

    for varying, entry in paired(inputs, dialect["inputs"]):
        source, type = uniform(varying, entry["scalar"][0])
        component = f", component = {entry['component']}" * bool(entry["component"])
        layout = "" if entry["by_name"] else f"layout(location = {entry['location']}{component}) "
        array = f"[{varying.rows}]" * (varying.rows > 1)
        lines.append(f"{layout}{entry['qualifiers']} out {type} {entry['name']}{array};")
        # Direct3D takes a flat value from the first vertex, and OpenGL from the last.
        vertex = "0" if "flat" in entry["qualifiers"] else "gl_VertexID"
        for row in range(varying.rows):
            body.append(f"{entry['name']}{f'[{row}]' * bool(array)} = {source}[{vertex} * {varying.rows} + {row}];")
    for builtin in DISTANCES:
        parts = []
        for varying in distances(inputs, builtin):
            source = uniform(varying, "f")[0]
            rows = [f"{source}[gl_VertexID * {varying.rows} + {row}]" for row in range(varying.rows)]
            parts += [row + f"[{at}]" * (varying.components > 1) for row in rows for at in range(varying.components)]
        body += [f"gl_{builtin}[{at}] = {part};" for at, part in enumerate(parts)]
    return "\n".join([*lines, "void main() {", *body, "}"]), fed
