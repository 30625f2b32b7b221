"""How stages link in WebGPU: each location has one type and one interpolation on both sides."""

from __future__ import annotations

from shaderpipe.job import Job
from shaderpipe.linkage import Linkage, linkage_of
from shaderpipe.reflection import Varying
from shaderpipe_wgsl.options import WgslOptions
from shaderpipe_wgsl.passes.varyings import with_index


def linkage(job: Job) -> Linkage:
    options: WgslOptions = job.config.built_in_options("wgsl")
    stated = {with_index(semantic): str(mode) for semantic, mode in options.interpolation.items()}
    plain = linkage_of(job)
    is_widened = options.varyings == "vec4" and any([each.semantic for each in plain.inputs + plain.outputs])
    modes = ("flat", "noperspective", "centroid", "sample")
    inputs, outputs = _with_modes(plain.inputs, stated), _with_modes(plain.outputs, stated)
    return Linkage(plain.stage, inputs, outputs, False, not is_widened, modes)


def _with_modes(varyings: tuple[Varying, ...], stated: dict[str, str]) -> tuple[Varying, ...]:
    names = [f"{each.semantic.upper()}{each.semantic_index}" for each in varyings]
    return tuple(
        [each._replace(interpolation=stated.get(names[at], each.interpolation)) for at, each in enumerate(varyings)]
    )
