"""Which GLSL is being written, and of what."""

from typing import Any, Final, NamedTuple

from shaderpipe.errors import InputError
from shaderpipe.hooks import Job
from shaderpipe.interface.linking import interface_of
from shaderpipe_cross.glsl.options import GlslOptions

NEVER: Final = 1000
# What NVIDIA's, AMD's and Mesa's drivers add to OpenGL 4.5.
_DESKTOP: Final = ("GL_ARB_gpu_shader_int64", "GL_ARB_shader_viewport_layer_array")


class Dialect(NamedTuple):
    version: int
    es: bool
    vulkan: bool
    extensions: tuple[str, ...]

    def __str__(self) -> str:
        family = ("Vulkan " if self.vulkan else "") + ("GLSL ES" if self.es else "GLSL")
        return f"{family} {self.version / 100:.2f}"

    def since(self, desktop: int, es: int) -> bool:
        return self.version >= (es if self.es else desktop)

    @property
    def has_bindings(self) -> bool:
        return self.since(420, 310) or "GL_ARB_shading_language_420pack" in self.extensions

    @property
    def has_varying_locations(self) -> bool:
        return self.since(410, 310)


class Shader:
    """What each of GLSL's passes starts from."""

    def __init__(self, job: Job) -> None:
        self.options: GlslOptions = job.config.options("glsl")
        self.dialect = _dialect(self.options)
        self.module = job.module
        interface = interface_of(job.module)
        if interface is None or interface.entry is None:
            raise InputError("there is nothing to write as GLSL: the input has no entry point")
        self.interface, self.entry, self.stage = interface, interface.entry, interface.stage

    @property
    def report(self) -> dict[str, Any]:
        """`targets.glsl` of the reflection."""
        return self.interface.targets.setdefault("glsl", {})


def _dialect(options: GlslOptions) -> Dialect:
    version = options.version or (320 if options.es else 460)
    usual = _DESKTOP if version >= 450 else ()
    return Dialect(version, options.es, options.vulkan, usual if options.extensions is None else options.extensions)
