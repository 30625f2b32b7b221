"""Finds a shader's root signatures, and states them in its interface for `bind`."""

# mypyc: interpreted

import functools
import marshal
from collections.abc import Callable

from shaderpipe.errors import InputError
from shaderpipe.files import read_bytes
from shaderpipe.interface.linking import interface_of
from shaderpipe.ir.module import Module
from shaderpipe.job import Job
from shaderpipe_dxil.program.container import MAGIC, Container
from shaderpipe_dxil.program.root_signature import GLOBAL, LOCAL, Json, read_root_signature

# Gives a part of the shader's container, by its name.
Parts = Callable[[str], bytes | None]

_RAY_STAGES = ("ray-generation", "intersection", "any-hit", "closest-hit", "miss", "callable")


def state_root_signatures(job: Job, module: Module, part: Parts) -> None:
    interface, options = interface_of(module), job.config.options("bindings")
    if interface is None or interface.entry is None:
        return
    name, traces = interface.entry.name, interface.stage in _RAY_STAGES

    def find(path: str | None, kind: int) -> Json | None:
        if path is not None:
            return _from_file(job, path)
        try:
            data = part("RTS0") if kind == GLOBAL else None
            if data is None and traces and (subobjects := part("RDAT")):
                from shaderpipe_dxil.program.subobjects import Subobjects

                data = Subobjects(subobjects).root_signature(kind, name)
            return None if data is None else marshal.loads(_remembered(data))
        except InputError as error:
            if options.model == "root-signature":
                raise
            job.warn(f"a root signature is left out of the reflection: {error.message}", hint=error.hint)
            return None

    interface.stated = interface.stated._replace(
        root_signature=find(options.root_signature, GLOBAL),
        local_root_signature=find(options.local_root_signature, LOCAL) if traces else None,
    )


@functools.lru_cache(16)
def _remembered(data: bytes) -> bytes:
    """Many shaders share one root signature. It is kept marshalled, so that each gets a copy of its own."""
    return marshal.dumps(read_root_signature(data))


def _from_file(job: Job, path: str) -> Json:
    job.dependencies.append(path)
    data = read_bytes(path)
    try:
        part = Container(data).part("RTS0") if data.startswith(MAGIC) else None
        if part is None:
            hint = "Give a shader that holds one, or compile a macro with `dxc -T rootsig_1_1 -E MACRO -Fo FILE`."
            raise InputError("the file holds no serialized root signature", hint=hint)
        return read_root_signature(part)
    except InputError as error:
        error.file = path
        raise
