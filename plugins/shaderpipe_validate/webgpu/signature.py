"""A WGSL entry point's inputs and outputs, read from the text, and stages that link with it."""

from __future__ import annotations

import re
from typing import NamedTuple

_MEMBER = re.compile(r"((?:@\w+(?:\([^)]*\))?\s*)+)(\w+)\s*:\s*(\w+(?:<[^>]*>)?)")
_ENTRY = re.compile(r"@(vertex|fragment|compute)\b[^{]*?\bfn (\w+)\(([^{]*)\)(?: -> (\w+))? \{")


class Member(NamedTuple):
    attributes: str
    name: str
    type: str

    @property
    def location(self) -> int | None:
        found = re.search(r"@location\((\d+)\)", self.attributes)
        return int(found[1]) if found else None

    @property
    def builtin(self) -> str:
        found = re.search(r"@builtin\((\w+)\)", self.attributes)
        return found[1] if found else ""

    @property
    def kind(self) -> str:
        """f, h, i or u."""
        return "h" if self.type == "f16" else self.type[-1] if self.type.startswith("vec") else self.type[0]

    @property
    def count(self) -> int:  # type: ignore[override]
        """Of a vector's components, or an array's elements."""
        found = re.match(r"vec(\d)|array<\w+, (\d+)>", self.type)
        return int(found[1] or found[2]) if found else 1


class Signature:
    """Of text as the target `wgsl` writes it: locations are the members of structs."""

    def __init__(self, text: str) -> None:
        found = _ENTRY.search(text)
        if found is None:
            raise ValueError("it has no entry point")
        self.text, self.span = text, found.span()
        self.stage, self.entry, self.parameters, self.returns = found[1], found[2], found[3], found[4] or ""
        plain = re.findall(r"(?:^|,)\s*\w+: (\w+)", self.parameters)
        self.inputs = [member for struct in plain for member in self._members(struct)]
        self.outputs = self._members(self.returns)

    def _members(self, struct: str) -> list[Member]:
        found = re.search(rf"^struct {struct} \{{(.*?)\}}", self.text, re.MULTILINE | re.DOTALL)
        return [Member(*match) for match in _MEMBER.findall(found[1])] if found else []

    def recorder(self, words: str) -> str:
        """This vertex shader, with the entry point `record`. `words` declares `recorded_words`, for its outputs."""
        plain = re.sub(r"@builtin\(\w+\) ", "", self.parameters)
        index = re.search(r"@builtin\(vertex_index\) (\w+)", self.parameters)
        added = "" if index else "@builtin(vertex_index) recorded_vertex: u32, "
        values = [
            f"recorded.{each.name}" + (f"[{at}]" if each.count > 1 else "")
            for each in self.outputs
            for at in range(each.count)
        ]
        kinds = [each.kind for each in self.outputs for _ in range(each.count)]
        first = f"{index[1] if index else 'recorded_vertex'} * {len(values)}u"
        lines = [
            f"{self.text[: self.span[0]]}fn {self.entry}({plain}) -> {self.returns} {{{self.text[self.span[1] :]}",
            words,
            f"@vertex fn record({added}{self.parameters}) -> @builtin(position) vec4f {{",
            f"let recorded = {self.entry}({', '.join(re.findall(r'([a-zA-Z0-9_]+):', plain))});",
            *[
                f"recorded_words[{first} + {at}u] = bitcast<u32>({f'f32({value})' if kind == 'h' else value});"
                for at, (value, kind) in enumerate(zip(values, kinds, strict=True))
            ],
            "return vec4f(0.0, 0.0, 0.0, 1.0);\n}",
        ]
        return "\n".join(lines)

    def feeder(self, words: str) -> str:
        """A vertex shader for this one. `words` declares an array of that name: each vertex's position and inputs."""
        lines = ["enable f16;"] * any(member.kind == "h" for member in self.inputs)
        members = "".join(f"{each.attributes} m{at}: {each.type}, " for at, each in enumerate(self.inputs))
        lines += [
            words,
            f"struct Fed {{ @builtin(position) position: vec4f, {members}}}",
            "@vertex fn feed(@builtin(vertex_index) vertex: u32) -> Fed {",
        ]
        values = ["bitcast<vec4f>(words[first])"]
        for at, each in enumerate(self.inputs, 1):
            four = f"bitcast<vec4{each.kind.replace('h', 'f')}>(words[first + {at}u])"
            values.append(f"{each.type}({four}.{'xyzw'[: each.count]})")
        lines += [f"let first = vertex * {len(values)}u;", f"return Fed({', '.join(values)});", "}"]
        return "\n".join(lines)
