"""What a shader uses beyond core WebGPU, and the refusal of what WebGPU lacks."""

from __future__ import annotations

from typing import Final

from shaderpipe.errors import InputError
from shaderpipe.ir import Inst, located
from shaderpipe_wgsl.options import WgslOptions

# By GPUFeatureName: the `enable` directive, and the setting that allows it.
_FEATURES: Final = {
    "shader-f16": ("f16", "f16=true"),
    "subgroups": ("subgroups", "subgroups=true"),
    "dual-source-blending": ("dual_source_blending", "dual-source-blending=true"),
    "clip-distances": ("clip_distances", "clip-distances=true"),
    "primitive-index": ("primitive_index", "primitive-index=true"),
    "texture-formats-tier1": ("", "texture-formats=tier1"),
    "texture-formats-tier2": ("", "texture-formats=tier2"),
}


def lacks(what: str, hint: str, inst: Inst | None = None) -> InputError:
    """With no `inst`, the printer gives it the line of the instruction at hand."""
    error = InputError(f"WGSL has no {what}", hint=hint)
    return error if inst is None else located(inst.location, error)


class Features:
    def __init__(self, options: WgslOptions) -> None:
        self._allowed = {
            "shader-f16": options.f16,
            "subgroups": options.subgroups,
            "dual-source-blending": options.dual_source_blending,
            "clip-distances": options.clip_distances,
            "primitive-index": options.primitive_index,
            "texture-formats-tier1": options.texture_formats != "core",
            "texture-formats-tier2": options.texture_formats == "tier2",
        }
        self.used: set[str] = set()
        # Those of `navigator.gpu.wgslLanguageFeatures`.
        self.language: set[str] = set()

    def use(self, feature: str, what: str, otherwise: str = "") -> None:
        if not self._allowed[feature]:
            hint = f"Allow it with --set wgsl.{_FEATURES[feature][1]}{otherwise}."
            raise InputError(f"{what} needs WebGPU's optional feature {feature}", hint=hint)
        self.used.add(feature)

    def directives(self) -> list[str]:
        enabled = [f"enable {_FEATURES[name][0]};" for name in sorted(self.used) if _FEATURES[name][0]]
        return enabled + [f"requires {name};" for name in sorted(self.language)]
