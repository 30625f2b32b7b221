"""Printing MSL, and reading from the text what the host must know."""

import re
from typing import Final

from shaderpipe.errors import InputError
from shaderpipe.hooks import Job
from shaderpipe.interface.decoding import peel_arrays
from shaderpipe.interface.linking import interface_of
from shaderpipe.interface.model import Interface
from shaderpipe.ir.spv import Dim
from shaderpipe.spirv.writer import write_spirv
from shaderpipe_cross.msl.fences import refuse_lost_fences
from shaderpipe_cross.msl.options import MslOptions
from shaderpipe_cross.msl.resources import are_slots_fixed, argument_buffers
from shaderpipe_cross.msl.slots import REGISTER_HINT, Slot, check_slots, lines_with, reflect_slots
from shaderpipe_cross.runner import translate

_ENTRY: Final = re.compile(
    r"^(?:\[\[.*?\]\] )*(kernel|vertex|fragment|\[\[(?:mesh|object)\]\]) (\w+) (\w+)\(", re.MULTILINE
)
_FUNCTION_CONSTANT: Final = re.compile(r"(\w+?)(?:_tmp)? \[\[function_constant\((\d+)\)\]\]")
_ATTRIBUTE: Final = re.compile(r"(\w+) \[\[attribute\((\d+)\)\]\]")
_NEWER: Final = "A newer spirv-cross can write it"


def write(job: Job) -> bytes:
    options: MslOptions = job.config.options("msl")
    interface = interface_of(job.module)
    if job.config.values.get("emit") or "emit" not in job.config.passes:
        # Whatever `emit` was told, since slots are found by name.
        job.spirv = write_spirv(job.module)
    text = translate(job, "msl", _arguments(options, interface) + ["--msl-decoration-binding"] * are_slots_fixed(job))
    if options.slots == "packed":
        slots = check_slots(text)
    else:
        slots = check_slots(text, REGISTER_HINT if options.slots == "register" else "Number the registers as SDL asks.")
    if interface is not None:
        _describe(text, slots, interface, options)
        refuse_lost_fences(job.module, text)
    return text.encode()


def _arguments(options: MslOptions, interface: Interface | None) -> list[str]:
    major, minor = map(int, options.version.split("."))
    arguments = ["--msl", "--msl-version", str(major * 10_000 + minor * 100)]
    if options.version >= "2.1":
        arguments.append("--msl-texture-buffer-native")
    if options.version >= "2.3":
        # Some of Apple's devices let a discarded pixel go on storing.
        arguments.append("--msl-check-discarded-frag-stores")
    if options.platform == "ios":
        arguments += ["--msl-ios", *["--msl-ios-use-simdgroup-functions"] * (options.version >= "2.2")]
    has_any, unbounded = (options.argument_buffers, []) if interface is None else argument_buffers(interface, options)
    if has_any:
        arguments.append("--msl-argument-buffers")
    for number in unbounded:
        arguments += ["--msl-device-argument-buffer", str(number)]
    return arguments


def _describe(text: str, slots: list[Slot], interface: Interface, options: MslOptions) -> None:
    entry = _ENTRY.search(text)
    if entry is None:
        raise InputError(f"this spirv-cross writes no {interface.stage} shaders in MSL", hint=f"{_NEWER}.")
    is_captured = not {"--msl-capture-output", "--msl-disable-rasterization"}.isdisjoint(options.arguments)
    if entry.group(1, 2) == ("vertex", "void") and interface.outputs and not is_captured:
        message = "spirv-cross drops the outputs of a vertex function that writes to a resource"
        raise InputError(message, hint="Do the writing in a compute shader, or in a draw with no outputs.")
    _refuse_emulated_atomics(text, interface)
    added = reflect_slots(slots, interface)
    if added and options.slots == "sdl3":
        hint = "Pass a buffer's length in a uniform buffer, and keep atomics in buffers."
        raise InputError(f"the shader needs the buffer {added[0]} in MSL, which SDL does not bind", hint=hint)
    interface.targets["msl"] = {
        "entry": entry[3],
        "arguments": ["-fno-fast-math"] * ("SignedZeroInfNanPreserve" in interface.stated.capabilities),
        "function_constants": _numbered(_FUNCTION_CONSTANT, lines_with("[[function_constant(", text)),
        "attributes": _numbered(_ATTRIBUTE, lines_with("[[attribute(", text)),
    }


def _numbered(pattern: re.Pattern[str], text: str) -> dict[str, int]:
    return {name: int(number) for name, number in pattern.findall(text)}


def _refuse_emulated_atomics(text: str, interface: Interface) -> None:
    """Before MSL 3.1 they go to the buffer behind a linear texture, which has one or two dimensions and no layers."""
    if "_atomic" not in text:
        return
    for binding in interface.bindings:
        for variable in binding.variables:
            if re.search(rf"atomic_u?int\* {variable.name}_atomic\b", text):
                image, lengths, _ = peel_arrays(variable.result_type.ref(1))
                if lengths or image.literal(3) or image.literal(1) not in (Dim.Dim2D, Dim.Buffer):
                    message = (
                        f"atomics on {variable.name!r} need a buffer behind it, which only one 2D texture can have"
                    )
                    raise InputError(message, hint=f'{_NEWER} with msl.version = "3.1".')
