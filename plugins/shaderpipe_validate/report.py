"""What validation found, for people and for programs."""

from __future__ import annotations

from dataclasses import asdict, dataclass, field
from typing import Any, Literal

FORMAT_VERSION = 1
Verdict = Literal["passed", "failed", "not checked"]
_STATUSES = {"passed": 0, "failed": 1, "not checked": 4}


@dataclass
class Mismatch:
    resource: str
    # In bytes.
    offset: int
    # What lies there, such as a texel.
    part: str
    # The dispatch thread, the vertex or the pixel, where it is known.
    invocation: tuple[int, ...] | None
    expected: str
    actual: str
    # How many words differ in all.
    words: int
    # The HLSL that wrote it, as FILE:LINE:COLUMN, where the input tells.
    source: str = ""


@dataclass
class Report:
    file: str
    result: Verdict = "not checked"
    reason: str = ""
    hint: str = ""
    stage: str = ""
    target: str = "spirv"
    executor: str = ""
    adapter: str = ""
    # "dxil", "cpu", "device (input)" or "the expected files": those that decided a round.
    references: list[str] = field(default_factory=list)
    rounds: int = 0
    words_compared: int = 0
    blocks_covered: int = 0
    blocks: int = 0
    relative_tolerance: float = 0.0
    absolute_tolerance: float = 0.0
    races: list[str] = field(default_factory=list)
    unchecked: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    mismatch: Mismatch | None = None
    # A pass, "read", a target, "translation" (of `--spirv`) or "device".
    blame: str = ""
    folder: str = ""
    reproduce: str = ""
    # Of "not checked": whether another device or a missing program could change it. It is not in the JSON.
    depends_on_machine: bool = False

    @property
    def status(self) -> int:
        return _STATUSES[self.result]

    def to_json(self) -> dict[str, Any]:
        fields = {key: value for key, value in asdict(self).items() if key != "depends_on_machine"}
        return {"format_version": FORMAT_VERSION, **fields}

    def headline(self) -> str:
        verdict = self.result + f" as {self.target}" * (self.target != "spirv")
        if self.result != "passed":
            return f"{verdict}: {self.reason}"
        rounds = f"{self.rounds} round{'s' * (self.rounds != 1)}"
        coverage = f"{self.blocks_covered} of {self.blocks} blocks"
        return f"{verdict}: {self.words_compared} words agree in {rounds}, which ran {coverage}"

    def details(self) -> list[str]:
        lines = [self.hint] if self.hint else []
        if self.mismatch and self.mismatch.source:
            lines.append(f"written at {self.mismatch.source}")
        if self.blame == self.target:
            lines.append(f"blame: what the target {self.target!r} wrote")
        elif self.blame:
            lines.append(f"blame: {_BLAMES.get(self.blame, f'the meaning first changes in the pass {self.blame!r}')}")
        if self.executor:
            lines.append(f"executor: {self.executor} on {self.adapter}")
        if self.references:
            tolerance = f"{self.absolute_tolerance:g} + {self.relative_tolerance:g} x |expected|"
            tolerance = "what Direct3D allows" if "dxil" in self.references else tolerance
            lines.append(f"reference: {', '.join(self.references)}; integers exactly, floats within {tolerance}")
        for title, entries in (("race", self.races), ("unchecked", self.unchecked), ("note", self.notes)):
            lines += [f"{title}: {entry}" for entry in entries]
        return lines + [f"reproduce: {self.reproduce}"] * bool(self.reproduce)

    def text(self) -> str:
        # Names come from the shader, and must not steer a terminal.
        lines = [f"{self.file}: {self.headline()}", *self.details()]
        return "\n  ".join("".join(c if c.isprintable() else " " for c in line) for line in lines)


_BLAMES = {
    "read": "no pass changes the meaning: suspect the reader, the driver, any expected file or the input's compiler",
    "translation": "the given SPIR-V",
    "device": "the driver, or behaviour that SPIR-V leaves undefined: the same bytes are right on the CPU engine",
}


def remember(entries: list[str], entry: str) -> None:
    if entry not in entries:
        entries.append(entry)
