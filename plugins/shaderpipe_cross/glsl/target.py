"""Printing GLSL."""

from shaderpipe.hooks import Job
from shaderpipe_cross.glsl.options import GlslOptions
from shaderpipe_cross.runner import translate


def write(job: Job) -> bytes:
    options: GlslOptions = job.config.options("glsl")
    version = options.version or (320 if options.es else 460)
    arguments = ["--version", str(version), "--es" if options.es else "--no-es"]
    arguments.append("--vulkan-semantics" if options.vulkan else "--combined-samplers-inherit-bindings")
    return translate(job, "glsl", arguments).encode()
