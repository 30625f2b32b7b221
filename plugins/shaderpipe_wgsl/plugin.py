"""What this package supplies to the host."""

from shaderpipe.hooks import STRUCTURED, Pass, Section, Target

_PASSES = (
    # First, so that the others see every use of a resource.
    "specialize-calls",
    "split-combined-samplers",
    "split-resource-arrays",
    "image-formats",
    "texel-buffers-as-storage",
    "1d-as-2d",
    "push-constants-as-uniform",
    "base-uniform",
    # After all that make buffers or remove built-ins.
    "wgsl-layout",
    "wgsl-varyings",
)


def shaderpipe_targets() -> list[Target]:
    write, linkage = "shaderpipe_wgsl.target:write", "shaderpipe_wgsl.linkage:linkage"
    return [Target("wgsl", "WGSL, for WebGPU", ".wgsl", write, (STRUCTURED,), passes=_PASSES, linkage=linkage)]


def shaderpipe_passes() -> list[Pass]:
    return [
        Pass(
            "wgsl-layout", "give buffers types that WGSL lays out at their offsets", "shaderpipe_wgsl.passes.layout:run"
        ),
        Pass("wgsl-varyings", "give each location one scalar or vector", "shaderpipe_wgsl.passes.varyings:run"),
    ]


def shaderpipe_sections() -> list[Section]:
    return [Section("wgsl", "what WGSL output may use beyond core WebGPU", "shaderpipe_wgsl.options:WgslOptions")]
