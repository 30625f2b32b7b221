"""Printing HLSL."""

import re
from typing import Final

from shaderpipe.errors import InputError
from shaderpipe.hooks import Job
from shaderpipe.interface.linking import interface_of
from shaderpipe.ir.spv import BuiltIn
from shaderpipe.spirv.writer import write_spirv
from shaderpipe_cross.hlsl.entry import INNER_ENTRY
from shaderpipe_cross.hlsl.options import HlslOptions
from shaderpipe_cross.hlsl.own_text import own_text
from shaderpipe_cross.runner import translate

# Direct3D's name for a stage, and spirv-cross's for what it prints inside our entry point.
_STAGES: Final = {
    "vertex": ("vs", "vert"),
    "pixel": ("ps", "frag"),
    "compute": ("cs", "comp"),
    "geometry": ("gs", "vert"),
    "mesh": ("ms", "mesh"),
    "amplification": ("as", "task"),
}
_WIDE: Final = re.compile(r"\b[iu]64vec[234]\b")
_REPACK: Final = "Move its members to offsets that a cbuffer can have, as -fvk-use-dx-layout does."
_SIXTEEN_BITS: Final = {"Float16", "Int16", "StorageBuffer16BitAccess", "UniformAndStorageBuffer16BitAccess"}


def write(job: Job) -> bytes:
    options: HlslOptions = job.config.options("hlsl")
    interface, own = interface_of(job.module), own_text(job)
    arguments = ["--hlsl", "--shader-model", options.shader_model.replace(".", "")]
    if interface is None or interface.entry is None or interface.stage not in _STAGES:
        return translate(job, "hlsl", arguments).encode()
    prefix, stage = _STAGES[interface.stage]
    is_narrow = not _SIXTEEN_BITS.isdisjoint(interface.stated.capabilities)
    # The text can mark only arithmetic as precise.
    is_strict = "SignedZeroInfNanPreserve" in interface.stated.capabilities
    interface.targets["hlsl"] = {
        "profile": f"{prefix}_{options.shader_model.replace('.', '_')}",
        "entry": "main",
        "arguments": ["-enable-16bit-types"] * is_narrow + ["-Gis"] * is_strict,
    }
    arguments += ["--hlsl-enable-16bit-types"] * is_narrow
    if own.after:
        arguments += ["--rename-entry-point", interface.entry.name, INNER_ENTRY, stage]
    with own.remapping() as remaps:
        job.spirv = write_spirv(job.module)
    try:
        printed = translate(job, "hlsl", [*arguments, *remaps])
    except InputError as error:
        if "packing layout" in error.message:
            error.hint = _REPACK if job.module.source_bound else 'Set hlsl.buffers = "raw".'
        elif error.message.endswith(f"builtin in HLSL: {BuiltIn.PointSize}"):
            error.message = "HLSL has no point size"
            error.hint = 'Add "--hlsl-enable-compat" to hlsl.arguments, which drops it.'
        elif interface.stage == "amplification" and "Unsupported" in error.message:
            error.message, error.hint = "this spirv-cross writes no amplification shaders", "Use a newer spirv-cross."
        raise
    # Older releases use GLSL's names for these.
    wide = [
        f"typedef {'uint' if name[0] == 'u' else 'int'}64_t{name[-1]} {name};"
        for name in sorted(set(_WIDE.findall(printed)))
    ]
    parts = ["\n".join(wide + own.before), printed, own.after]
    return ("\n\n".join(part.strip("\n") for part in parts if part) + "\n").encode()
