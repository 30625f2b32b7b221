"""Printing GLSL."""

import re

from shaderpipe.errors import InputError, UsageError
from shaderpipe.hooks import Job
from shaderpipe.ir.spv import ExecutionMode
from shaderpipe_cross.glsl.dialect import Shader
from shaderpipe_cross.glsl.drivers import warn_of_drivers
from shaderpipe_cross.glsl.extensions import extensions_for, required_by
from shaderpipe_cross.glsl.table import TABLE
from shaderpipe_cross.runner import translate
from shaderpipe_cross.support import STREAM_OUTPUT, Signs


def write(job: Job) -> bytes:
    shader = Shader(job)
    dialect = shader.dialect
    if dialect.vulkan and not dialect.since(420, 310):
        hint = f"Set glsl.vulkan = false for OpenGL, or glsl.version to {310 if dialect.es else 420} or later."
        raise UsageError(f"there is no {dialect}", hint=hint)
    signs = Signs(shader.module)
    if not shader.module.source_bound:  # SPIR-V input's own transform feedback is printed as it is
        signs.refuse_missing("GLSL output", [STREAM_OUTPUT])
    signs.refuse_missing(str(dialect), TABLE, lambda since: since.hint(dialect))
    if shader.entry.function.mode(ExecutionMode.RoundingModeRTE) is not None:
        message = "GLSL cannot ask a driver to keep infinities, NaNs and the sign of zero, as exact numerics do"
        job.warn(message, hint="Check this shader on each driver with `shaderpipe validate --target glsl`.")
    arguments = ["--version", str(dialect.version), "--es" if dialect.es else "--no-es"]
    if dialect.vulkan:
        arguments.append("--vulkan-semantics")
    else:
        warn_of_drivers(job)
    if not dialect.has_bindings:
        arguments.append("--no-420pack-extension")
    needed = extensions_for(dialect, signs)
    for name in needed:
        arguments += ["--extension", name]
    text = translate(job, "glsl", arguments)
    if "gl_BuiltIn_" in text and (unknown := re.search(r"\bgl_BuiltIn_(\d+)", text)):
        message = f"this spirv-cross has no GLSL for SPIR-V's built-in {unknown[1]}"
        raise InputError(message, hint="A newer one may have: set `path` in [spirv-cross].")
    required = list(dict.fromkeys(needed + required_by(text)))
    shader.report.update(version=dialect.version, es=dialect.es, vulkan=dialect.vulkan)
    shader.report.update(by_name=not dialect.has_bindings, extensions=required)
    # The program has no argument for this default, which its tables of constants take, and sums of literals.
    return text.replace("precision mediump float;", "precision highp float;", 1).encode()
