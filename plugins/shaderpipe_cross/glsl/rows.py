"""The `glsl-1d-textures` pass: `1d-as-2d`, for ES alone, which has no 1D textures."""

from shaderpipe.hooks import Job, Pass
from shaderpipe_cross.glsl.dialect import Shader


def run(job: Job, _: None) -> None:
    if Shader(job).dialect.es:
        registry = job.config.registry
        step = registry.built_in(Pass, "1d-as-2d")
        registry.call(step, step.run, job, None)
