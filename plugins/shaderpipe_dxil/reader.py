"""DXIL to the IR."""

# mypyc: interpreted
# It runs once for a shader, and tests count its parses.

from __future__ import annotations

from collections.abc import Callable
from typing import Final

from shaderpipe.errors import InputError
from shaderpipe.ir.locations import SourceFile
from shaderpipe.ir.module import Module
from shaderpipe.ir.spv import ExecutionMode, Op
from shaderpipe.job import Job, Source
from shaderpipe_dxil.lower.context import Context
from shaderpipe_dxil.lower.declarations import Declarations
from shaderpipe_dxil.lower.descriptors import Descriptors
from shaderpipe_dxil.lower.functions import lower_function
from shaderpipe_dxil.lower.interface import describe
from shaderpipe_dxil.lower.numerics import finish_numerics
from shaderpipe_dxil.lower.operations.barriers import fences_uavs
from shaderpipe_dxil.lower.precision import relax
from shaderpipe_dxil.lower.resources import Resources
from shaderpipe_dxil.lower.stages.table import OPERATIONS, create_stage
from shaderpipe_dxil.lower.structs import choose_structs
from shaderpipe_dxil.lower.survey import Survey
from shaderpipe_dxil.lower.usage import Usage
from shaderpipe_dxil.lower.vectors.scalarize import scalarize
from shaderpipe_dxil.program.annotations import Annotations
from shaderpipe_dxil.program.library import Library
from shaderpipe_dxil.program.loading import Program, load_program
from shaderpipe_dxil.program.metadata import Shader, read_shaders, source_name
from shaderpipe_dxil.program.refusals import unsupported

Locator = Callable[[Job, Program], dict[str, SourceFile]]

_PARSED: Final = "dxil.program"
_LIBRARY: Final = "dxil.library"
_TABLES: Final = "dxil.tables"
_NEWEST_MODEL: Final = 9
_DENORMAL_MODES: Final[dict[str, int]] = {
    "preserve": ExecutionMode.DenormPreserve,
    "ftz": ExecutionMode.DenormFlushToZero,
}


class _Tables:
    """What is read from the whole program's metadata: once, however many shaders it has."""

    def __init__(self) -> None:
        self._resources: Resources | None = None
        self._annotations: Annotations | None = None

    def resources(self, program: Program) -> Resources:
        found = self._resources = self._resources or Resources(program.module)
        found.start_shader()
        return found

    def annotations(self, program: Program, native_16_bit: bool) -> Annotations:
        found = self._annotations = self._annotations or Annotations(program.reflection(), native_16_bit)
        found.start_shader(native_16_bit)
        return found


def read(job: Job) -> Module:
    return read_source(job, job.source)


def read_source(job: Job, source: Source, locate: Locator | None = None) -> Module:
    """Read DXIL that is not the job's own source, such as a compiler's output. `locate` finds its lines."""
    library: Library | None = job.attachments.get(_LIBRARY)
    if library is None:
        program: Program = job.attachments.pop(_PARSED, None) or _load(job, source)
        shader = _choose(read_shaders(program.module), source.entry)
        return _read(job, source, program, shader, (locate or _embedded_lines)(job, program))
    shader = library.by_name.get(source.entry or "") or _choose(library.shaders, source.entry)
    sources = library.sources
    if sources is None:
        sources = (locate or _embedded_lines)(job, library.program)
        if not job.skipped_lines:
            library.sources = sources
    try:
        library.lend(shader)
        return _read(job, source, library.program, shader, dict(sources))
    finally:
        library.take_back()


def _embedded_lines(job: Job, program: Program) -> dict[str, SourceFile]:
    """They are in a second, larger copy of the module, which is read only if they are wanted."""
    if not job.wants_lines and not job.prints_ir and program.has_debug_part():
        job.skipped_lines = True
        return {}
    return program.locate()


def _read(job: Job, source: Source, program: Program, shader: Shader, sources: dict[str, SourceFile]) -> Module:
    module = _lower(program, shader, job, source is job.source)
    module.sources = sources
    if program.module.declared_at:
        _place_resources(program, module)
    options = job.config.options("bindings")
    if shader.in_library or options.root_signature or program.part("RTS0") is not None:
        from shaderpipe_dxil.root_signatures import state_root_signatures

        state_root_signatures(job, module, program.part)
    if options.keep_unused:
        from shaderpipe_dxil.unused import keep_unused

        keep_unused(module, program)
    program.module.release()
    return module


def _load(job: Job, source: Source) -> Program:
    return load_program(source, True, job.config.built_in_options("dxil").interfaces)


def _place_resources(program: Program, module: Module) -> None:
    places = {program.resource_name(key[0], key[1]): place for key, place in program.module.declared_at.items()}
    for inst in module.globals:
        if inst.op == Op.Variable and inst.name:
            inst.location = places.get(inst.name)


def entries(job: Job) -> list[str]:
    return source_entries(job, job.source)


def source_entries(job: Job, source: Source) -> list[str]:
    """The shaders of a library; none for a single shader."""
    program = _load(job, source)
    shaders = read_shaders(program.module)
    names = [shader.name for shader in shaders if shader.in_library]
    if names:
        job.attachments[_LIBRARY], job.attachments[_TABLES] = Library(program, shaders), _Tables()
    else:
        job.attachments[_PARSED] = program
    return names


def _choose(shaders: list[Shader], wanted: str | None) -> Shader:
    if not shaders:
        hint = 'Mark each entry point with [shader("...")].'
        raise InputError("the library has no shaders, only functions or state objects", hint=hint)
    if all([shader.stage == "node" for shader in shaders]):
        return shaders[0]
    if not shaders[0].in_library or (wanted is None and len(shaders) == 1):
        return shaders[0]
    for shader in shaders:
        if shader.name == wanted:
            return shader
    problem = f"the library has {len(shaders)} shaders" if wanted is None else f"the library has no shader {wanted!r}"
    raise InputError(problem, hint=f"Choose one with -E: {', '.join([shader.name for shader in shaders])}.")


def _lower(program: Program, shader: Shader, job: Job, precompiled: bool) -> Module:
    if shader.stage == "node":
        raise unsupported(f"a work graph (the node shader {shader.name})", "Vulkan has no portable work graphs.")
    if shader.minor_version > _NEWEST_MODEL:
        raise unsupported(f"shader model 6.{shader.minor_version}", f"Compile for shader model 6.{_NEWEST_MODEL}.")
    tables: _Tables = job.attachments.get(_TABLES) or _Tables()
    resources = tables.resources(program)
    survey = Survey(OPERATIONS, shader.stage)
    context = Context(shader, survey, job.config.options("bindings").sample_count)
    context.exact_numerics = job.config.built_in_options("dxil").numerics == "exact"
    context.variable_offsets = job.config.built_in_options("dxil").variable_offsets
    context.had_lifetime_markers = precompiled and shader.minor_version >= 6
    if shader.minor_version >= 9:
        scalarize(program.module, context.native_16_bit)
    stage = create_stage(context)
    context.stage = stage
    entry = context.entry = context.module.add_entry_point(stage.model, context.function, shader.name)
    roots = stage.roots()
    for root in roots:
        survey.add(root)
    stage.prepare()
    used = Usage(survey, resources, context.native_16_bit).record()
    if used:  # nothing else needs the STAT part
        annotations = tables.annotations(program, context.native_16_bit)
        for resource in used:
            resource.members = annotations.resource_members(resource.register_class, resource.id)
            if not resource.in_heap:
                resource.name = source_name(program.resource_name(resource.register_class, resource.id))
        choose_structs(used, annotations, survey, context.exact_numerics)
    context.descriptors = Descriptors(context, resources, Declarations(context.module, used, fences_uavs(context)))
    stage.declare()
    for function in survey.orders:
        if function not in roots:
            lower_function(context, function)
    entry.function = stage.build()
    entry.function.name = shader.name
    denormals = _DENORMAL_MODES.get(shader.attributes.get("fp32-denorm-mode", ""))
    if denormals is not None:
        context.modes[denormals] = [32]
    for mode, operands in context.modes.items():
        entry.function.add_mode(mode, *operands)
    finish_numerics(context, used)
    relax(context)
    for message, hint in context.warnings.items():
        job.warn(message, hint=hint)
    context.module.description = describe(context, stage)
    context.release()
    return context.module
