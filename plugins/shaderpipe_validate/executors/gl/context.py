"""Contexts, through EGL's surfaceless platform, and the programs that are linked in them."""

from __future__ import annotations

import ctypes
import os
import re
import sys
from typing import Any

from shaderpipe.device import RefusedError, UnavailableError
from shaderpipe.errors import CheckFailedError
from shaderpipe.extras import install_hint
from shaderpipe_validate.executors.gl.work import Program

_DRIVER_HINT = "It needs EGL and a driver, as from `apt install libegl1 libopengl0 libegl-mesa0 libgl1-mesa-dri`."
if sys.platform != "linux":
    _DRIVER_HINT = "It needs Mesa's EGL. Validate GLSL for OpenGL on Linux."
os.environ["PYOPENGL_PLATFORM"] = "egl"
# Debian 12's llvmpipe has all that GLSL 4.60 adds, but admits only to 4.50.
os.environ.setdefault("MESA_GLSL_VERSION_OVERRIDE", "460")
try:
    from OpenGL import EGL, GL
    from OpenGL.error import Error as OpenGLError
except ModuleNotFoundError as error:
    raise UnavailableError("the gl executor needs PyOpenGL", hint=install_hint("validate")) from error
except (ImportError, AttributeError) as error:  # its ways of saying that a system library is missing
    raise UnavailableError("the EGL or OpenGL library is missing", hint=_DRIVER_HINT) from error

__all__ = ["GL", "Context", "OpenGLError"]

_PLATFORM_SURFACELESS = 0x31DD
_SHADERS = {
    "vertex": GL.GL_VERTEX_SHADER,
    "hull": GL.GL_TESS_CONTROL_SHADER,
    "domain": GL.GL_TESS_EVALUATION_SHADER,
    "geometry": GL.GL_GEOMETRY_SHADER,
    "pixel": GL.GL_FRAGMENT_SHADER,
    "compute": GL.GL_COMPUTE_SHADER,
}


class Context:
    def __init__(self, es: bool) -> None:
        self.es = es
        self._linked: tuple[object, int] | None = None
        try:
            self._display = EGL.eglGetPlatformDisplay(_PLATFORM_SURFACELESS, EGL.EGL_DEFAULT_DISPLAY, None)
            EGL.eglInitialize(self._display, None, None)
            self._context = self._create()
            self.enter()
        except OpenGLError as error:
            raise UnavailableError(f"EGL gives no {self.wanted} context", hint=_DRIVER_HINT) from error
        self.renderer, self.version = (GL.glGetString(name).decode() for name in (GL.GL_RENDERER, GL.GL_VERSION))
        count = GL.glGetIntegerv(GL.GL_NUM_EXTENSIONS)
        self.extensions = {GL.glGetStringi(GL.GL_EXTENSIONS, at).decode() for at in range(count)}
        GL.glPixelStorei(GL.GL_UNPACK_ALIGNMENT, 1)
        if not es:
            GL.glEnable(GL.GL_TEXTURE_CUBE_MAP_SEAMLESS)

    @property
    def wanted(self) -> str:
        return "OpenGL ES 3.2" if self.es else "OpenGL 4.5"

    def _create(self) -> Any:
        EGL.eglBindAPI(EGL.EGL_OPENGL_ES_API if self.es else EGL.EGL_OPENGL_API)
        major, minor = (3, 2) if self.es else (4, 5)
        wishes = [EGL.EGL_CONTEXT_MAJOR_VERSION, major, EGL.EGL_CONTEXT_MINOR_VERSION, minor]
        # As in Direct3D, what is out of bounds reads as zero.
        wishes += [EGL.EGL_CONTEXT_OPENGL_ROBUST_ACCESS, 1, EGL.EGL_NONE]
        return EGL.eglCreateContext(self._display, EGL.EGLConfig(), EGL.EGL_NO_CONTEXT, wishes)

    def enter(self) -> None:
        EGL.eglBindAPI(EGL.EGL_OPENGL_ES_API if self.es else EGL.EGL_OPENGL_API)
        EGL.eglMakeCurrent(self._display, EGL.EGL_NO_SURFACE, EGL.EGL_NO_SURFACE, self._context)

    def link(self, work: Program) -> int:
        """The last program is kept, since each round of a validation runs the same one."""
        key = (work.stages, work.attributes, work.outputs, work.recorded)
        if self._linked and self._linked[0] == key:
            return self._linked[1]
        if missing := [name for name in work.extensions if name not in self.extensions]:
            raise RefusedError(f"{self.renderer} ({self.version}) lacks {', '.join(missing)}")
        if self._linked:
            GL.glDeleteProgram(self._linked[1])
        program = int(GL.glCreateProgram())
        self._linked = None, program
        for stage, text in work.stages.items():
            self._attach(program, stage, text)
        # OpenGL links a vertex shader alone, and NVIDIA wants gl_PerVertex redeclared in one that is separable.
        is_separable = len(work.stages) == 1 and (work.es or "vertex" not in work.stages)
        GL.glProgramParameteri(program, GL.GL_PROGRAM_SEPARABLE, is_separable)
        for name, location in work.attributes.items():
            GL.glBindAttribLocation(program, location, name)
        for name, location in work.outputs.items():
            GL.glBindFragDataLocation(program, location, name)
        if work.recorded:
            names = (ctypes.c_char_p * len(work.recorded))(*(name.encode() for name in work.recorded))
            pointers = ctypes.cast(names, ctypes.POINTER(ctypes.POINTER(ctypes.c_char)))
            GL.glTransformFeedbackVaryings(program, len(names), pointers, GL.GL_INTERLEAVED_ATTRIBS)
        GL.glLinkProgram(program)
        if not GL.glGetProgramiv(program, GL.GL_LINK_STATUS):
            raise CheckFailedError(f"{self.renderer} does not link it: {_first_error(GL.glGetProgramInfoLog(program))}")
        self._linked = key, program
        return program

    def _attach(self, program: int, stage: str, text: str) -> None:
        shader = GL.glCreateShader(_SHADERS[stage])
        GL.glAttachShader(program, shader)
        GL.glDeleteShader(shader)  # once the program goes
        GL.glShaderSource(shader, text)
        GL.glCompileShader(shader)
        if not GL.glGetShaderiv(shader, GL.GL_COMPILE_STATUS):
            reason = _first_error(GL.glGetShaderInfoLog(shader))
            raise CheckFailedError(f"{self.renderer} does not compile the {stage} shader: {reason}")


def _first_error(log: bytes | str) -> str:
    text = log.decode(errors="replace") if isinstance(log, bytes) else log
    found = re.search(r".*error.*", text, re.IGNORECASE)
    return (found[0] if found else text).strip()
