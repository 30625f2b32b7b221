"""What this package supplies to the host."""

from shaderpipe.hooks import Pass


def _pass(name: str, module: str, summary: str, options: str = "") -> Pass:
    return Pass(
        name, summary, f"shaderpipe_targets.{module}:run", (options and f"shaderpipe_targets.options:{options}") or None
    )


def shaderpipe_passes() -> list[Pass]:
    return [
        _pass("specialize-calls", "specialize_calls", "copy each function for the resources that it is called with"),
        _pass("split-combined-samplers", "combined_samplers", "give a texture and its sampler a binding each"),
        _pass(
            "split-resource-arrays",
            "resource_arrays",
            "give each element of an array of resources a binding",
            "ArrayOptions",
        ),
        _pass("image-formats", "image_formats", "give each storage image a format"),
        _pass("texel-buffers-as-storage", "texel_buffers", "turn typed buffers into storage buffers"),
        _pass("1d-as-2d", "one_dimensional", "turn 1D textures into 2D textures of one row"),
        _pass(
            "push-constants-as-uniform", "push_constants", "put the push constants in a uniform buffer", "PushOptions"
        ),
        _pass(
            "base-uniform",
            "base_uniform",
            "read the draw's first vertex and instance from a uniform buffer",
            "BaseOptions",
        ),
    ]
