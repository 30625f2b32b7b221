"""The target `dxil`: the compiler's container as it was, for Direct3D 12."""

# mypyc: interpreted

from shaderpipe.errors import InputError
from shaderpipe.hooks import Job
from shaderpipe.linkage import Linkage
from shaderpipe.pipeline import Pipeline
from shaderpipe.reflection import Varying
from shaderpipe_dxil.hlsl_sharing import compiled
from shaderpipe_dxil.program import container
from shaderpipe_dxil.program.loading import load_program
from shaderpipe_dxil.program.metadata import Element, read_shaders

_SIGNATURE = slice(4, 20)


def write(job: Job) -> bytes:
    data = _container(job)
    parts = container.Container(data)
    if parts.tokens() is None:
        parts.program()  # refuses a container with no shader
    if not any(data[_SIGNATURE]):
        hint = "Put dxil.dll or libdxil.so beside dxc, or use a release of DXC that signs by itself."
        job.warn("the container is not signed, and Direct3D 12 refuses those outside developer mode", hint=hint)
    return data


def _container(job: Job) -> bytes:
    source = job.source
    if source.data.startswith(container.MAGIC):
        return source.data
    if not job.compiled and Pipeline(job.config, source).reader(source).name != "hlsl":
        hint = "Build this shader from its HLSL, or from the file that `dxc -Fo` writes."
        raise InputError("the target 'dxil' needs HLSL or a container, and the input is neither", hint=hint)
    return compiled(job)


def linkage(job: Job) -> Linkage:
    """Direct3D's rules, on the signatures' own registers."""
    program = load_program(
        job.source._replace(data=_container(job)), True, job.config.built_in_options("dxil").interfaces
    )
    shaders = [one for one in read_shaders(program.module) if not one.in_library or one.name == job.source.entry]
    if not shaders:
        raise InputError("a whole library cannot be a stage in [[link]]", hint="List its entries.")
    shader = shaders[0]
    inputs = shader.elements(0) + (shader.elements(2) if shader.stage == "domain" else [])
    outputs = shader.elements(1) + (shader.elements(2) if shader.stage in ("hull", "mesh") else [])
    # The hardware may supply any other system value.
    needed = [element for element in inputs if element.system_value in ("", "Position")]
    return Linkage(shader.stage, tuple(map(_varying, needed)), tuple(map(_varying, outputs)), shader.stage == "mesh")


def _varying(element: Element) -> Varying:
    register = element.start_row if element.start_row >= 0 else None
    shape = element.scalar, element.columns, element.rows
    return Varying(element.name, *shape, element.semantic, element.semantic_index, register, element.start_column)
