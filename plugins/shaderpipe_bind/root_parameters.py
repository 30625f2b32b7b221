"""Which part of a root signature holds a resource, and what to say if none does."""

# mypyc: interpreted

from collections.abc import Iterator
from typing import Any, NamedTuple

from shaderpipe.errors import InputError
from shaderpipe.interface.model import Binding
from shaderpipe.ir import located
from shaderpipe_bind.names import owner_of, register_of

Json = dict[str, Any]

_ROOT_KINDS = ("constant-buffer", "raw-buffer", "structured-buffer", "acceleration-structure")
_LISTED = 8


class Match(NamedTuple):
    binding: Binding
    # A parameter or a static sampler.
    parameter: Json
    # For messages.
    label: str
    # Of the resource's first descriptor, in a table.
    index: int  # type: ignore[assignment]

    @property
    def owner(self) -> str:
        return owner_of(self.binding)

    def refusal(self, problem: str, hint: str) -> InputError:
        return _refusal(self.binding, f"{self.owner} {problem} {self.label}", hint)

    def checked(self) -> "Match":
        kind = self.binding.resource.kind
        if self.parameter.get("kind") == "descriptor" and kind not in _ROOT_KINDS:
            raise self.refusal(f"is a {kind.replace('-', ' ')}, which cannot be", "Put it in a descriptor table.")
        return self


def find(binding: Binding, signature: Json, stage: str) -> Match | None:
    resource, (register, space) = binding.resource, register_of(binding)
    if resource.kind in ("push-constants", "shader-record"):
        message = f"{resource.name} is declared as {resource.kind.replace('-', ' ')}, and so has no register to look up"
        raise _refusal(binding, message, "Declare it as a constant buffer, and as RootConstants in the signature.")
    if _denial(stage) in signature["flags"]:
        return None
    for parameter, span, label in _spans(signature):
        if (span["register"][0], span["space"]) != (register[0], space):
            continue
        start, count = int(register[1:]) - int(span["register"][1:]), span.get("count", 1)
        is_table = parameter is not span
        # An unbounded array reaches as far as its range does.
        fits = start + (resource.count or (1 if is_table else 2)) <= count or not count
        if start >= 0 and fits and parameter["visibility"] in ("all", stage):
            return Match(binding, parameter, label, span["offset"] + start if is_table else 0)
    return None


def mismatch(binding: Binding, signatures: list[Json], stage: str) -> InputError:
    owner, (register, space) = owner_of(binding), register_of(binding)
    if _denial(stage) in signatures[0]["flags"]:
        flag = _denial(stage).upper().replace("-", "_")
        return _refusal(binding, f"the shader uses {owner}, but its root signature has {flag}", "Remove that flag.")
    spans = [(span, label) for each in signatures for _, span, label in _spans(each)]
    spans.sort(key=lambda pair: pair[0]["space"] != space)
    near = [label for span, label in spans if span["register"][0] == register[0]]
    has = "; ".join(near[:_LISTED] + ["..."] * (len(near) > _LISTED)) or f"no {register[0]} register"
    count = binding.resource.count
    extent = "" if count == 1 else f", an array of {count or 'any length'}"
    message = f"the {stage} shader uses {owner}{extent}, which its root signature lacks: that has {has}"
    return _refusal(binding, message, "Add the register to the signature, visible to this stage, or change register().")


def _denial(stage: str) -> str:
    return f"deny-{stage}-shader-root-access"


def _refusal(binding: Binding, message: str, hint: str) -> InputError:
    error = InputError(message, hint=hint)
    return located(binding.variables[0].location, error) if binding.variables else error


def _spans(signature: Json) -> Iterator[tuple[Json, Json, str]]:
    """Each run of registers, after the parameter or static sampler that it is, or is a range of."""
    local = "local " if "record_size" in signature else ""
    for number, parameter in enumerate(signature["parameters"]):
        kind = "table" if parameter["kind"] == "table" else f"root {parameter['kind']}"
        for span in parameter.get("ranges", [parameter]):
            yield parameter, span, f"the {kind} at {local}parameter {number} ({_registers(parameter, span)})"
    for number, sampler in enumerate(signature["static_samplers"]):
        yield sampler, sampler, f"{local}static sampler {number} ({_registers(sampler, sampler)})"


def _registers(parameter: Json, span: Json) -> str:
    first, count = span["register"], span.get("count", 1)
    rest = "" if count == 1 else f" to {first[0]}{int(first[1:]) + count - 1}" if count else " on"
    only = "" if parameter["visibility"] == "all" else f", {parameter['visibility']} only"
    return f"{first}{rest}, space{span['space']}{only}"
