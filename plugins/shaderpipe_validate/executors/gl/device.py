"""Binding a program's resources, running it, and reading back what it may have written."""

from __future__ import annotations

from typing import Any

from shaderpipe.device import Adapter, Buffer, Image, Outcome, RefusedError, Resource, Sampler, Slot, is_writable
from shaderpipe_validate.executors.gl.context import GL, Context, OpenGLError
from shaderpipe_validate.executors.gl.drawing import run_draw
from shaderpipe_validate.executors.gl.memory import Memory, Texture
from shaderpipe_validate.executors.gl.work import Bind, Program

_BLOCKS = {"uniform-block": GL.GL_UNIFORM_BUFFER, "storage-block": GL.GL_SHADER_STORAGE_BUFFER}


class GlDevice:
    def __init__(self) -> None:
        self.contexts = {True: Context(es=True)}
        name, version = self.contexts[True].renderer, self.contexts[True].version
        self.adapter = Adapter("gl", name, "cpu" if "llvmpipe" in name else "other", version)

    def run(self, work: Any) -> Outcome:
        if not isinstance(work, Program):
            raise RefusedError("the gl executor runs only GLSL for OpenGL and ES", hint="Choose another executor.")
        if work.es not in self.contexts:
            self.contexts[work.es] = Context(work.es)
        context = self.contexts[work.es]
        try:
            context.enter()
            program = context.link(work)
            if work.groups is None and work.draw is None:
                return Outcome({}, self.adapter)
            with Memory() as memory:
                return _Run(memory, program, work).outcome(self.adapter)
        except OpenGLError as error:
            call = getattr(getattr(error, "baseOperation", None), "__name__", "a call")
            raise RefusedError(
                f"{context.renderer} refused {call}, with error {getattr(error, 'err', error)}"
            ) from error

    def close(self) -> None:
        """The contexts end with the process."""


class _Run:
    def __init__(self, memory: Memory, program: int, work: Program) -> None:
        self.memory, self.program, self.work = memory, program, work
        self.buffers: dict[Slot, int] = {}
        self.textures: dict[Slot, Texture] = {}
        # Making a texture disturbs the active unit.
        self.spare_unit = 1 + max((bind.number for bind in work.binds if bind.kind == "texture"), default=0)
        GL.glActiveTexture(GL.GL_TEXTURE0 + self.spare_unit)
        for key, resource in work.resources.items():
            if isinstance(resource, Image):
                self.textures[key] = memory.image(resource)
            elif isinstance(resource, Buffer):
                self.buffers[key] = memory.buffer(resource.data)
                if resource.kind.endswith("texel"):
                    self.textures[key] = memory.texel_buffer(resource, self.buffers[key])
        GL.glUseProgram(program)
        for bind in work.binds:
            self._bind(bind)
        GL.glActiveTexture(GL.GL_TEXTURE0 + self.spare_unit)
        for name, values in work.uniforms.items():
            letter = {"f": "f", "i": "i", "u": "ui"}[values.dtype.kind]
            setter = getattr(GL, f"glUniform{values.shape[1]}{letter}v")
            setter(GL.glGetUniformLocation(program, name), len(values), values)

    def _bind(self, bind: Bind) -> None:
        if bind.kind in _BLOCKS:
            GL.glBindBufferBase(_BLOCKS[bind.kind], bind.number, self.buffers[bind.resource])
            index = GL.glGetUniformBlockIndex(self.program, bind.name) if bind.name else GL.GL_INVALID_INDEX
            if index != GL.GL_INVALID_INDEX:
                GL.glUniformBlockBinding(self.program, index, bind.number)
            return
        texture = self.textures[bind.resource]
        if bind.kind == "image":
            GL.glBindImageTexture(bind.number, texture.name, 0, True, 0, GL.GL_READ_WRITE, texture.format.internal)
            return
        GL.glActiveTexture(GL.GL_TEXTURE0 + bind.number)
        GL.glBindTexture(texture.target, texture.name)
        sampler = bind.sampler or Sampler()
        # Integers are only ever gathered or loaded, and a filter would make their texture incomplete.
        sampler = sampler if texture.format.letter == "f" else sampler._replace(filter="nearest")
        GL.glBindSampler(bind.number, self.memory.sampler(sampler))
        if bind.name:
            GL.glUniform1i(GL.glGetUniformLocation(self.program, bind.name), bind.number)

    def outcome(self, adapter: Adapter) -> Outcome:
        work = self.work
        if work.draw is not None:
            outcome = run_draw(self.memory, work, work.draw, adapter)
        else:
            GL.glDispatchCompute(*work.groups or ())
            outcome = Outcome({}, adapter)
        GL.glMemoryBarrier(GL.GL_ALL_BARRIER_BITS)
        GL.glFinish()
        written = {key: self._read(key, each) for key, each in work.resources.items() if is_writable(each)}
        return outcome._replace(resources={**written})

    def _read(self, key: Slot, resource: Resource) -> Resource:
        if isinstance(resource, Image):
            return resource._replace(levels=(self.memory.read_image(self.textures[key], resource),))
        assert isinstance(resource, Buffer)
        return resource._replace(data=self.memory.read_buffer(self.buffers[key], len(resource.data)))
