"""Printing HLSL."""

from shaderpipe.hooks import Job
from shaderpipe_cross.hlsl.options import HlslOptions
from shaderpipe_cross.hlsl.semantics import with_source_semantics
from shaderpipe_cross.runner import translate

_SIXTEEN_BIT_CAPABILITIES = {"Float16", "Int16"}


def write(job: Job) -> bytes:
    options: HlslOptions = job.config.options("hlsl")
    model = options.shader_model.replace(".", "")
    arguments = ["--hlsl", "--shader-model", model]
    reflection = job.module.reflection
    if reflection is not None and int(model) >= 62 and _SIXTEEN_BIT_CAPABILITIES.intersection(reflection.capabilities):
        arguments.append("--hlsl-enable-16bit-types")
    text = translate(job, "hlsl", arguments)
    return (text if reflection is None else with_source_semantics(text, reflection)).encode()
