"""The target `wgsl`: the entry point that the reflection describes, with all that it uses."""

from __future__ import annotations

from typing import Final

from shaderpipe.errors import InputError
from shaderpipe.interface.decoding import stated_group_size
from shaderpipe.interface.linking import interface_of
from shaderpipe.ir import EntryPoint, Inst, Module, Op, constant_bits
from shaderpipe.ir.spv import Decoration, ExecutionMode, StorageClass
from shaderpipe.job import Job
from shaderpipe_wgsl.features import lacks
from shaderpipe_wgsl.flow.building import build
from shaderpipe_wgsl.flow.constants import compute_derived_constants
from shaderpipe_wgsl.flow.jumps import shorten_breaks
from shaderpipe_wgsl.flow.lockstep import march_in_step
from shaderpipe_wgsl.flow.outlining import outline, too_deep
from shaderpipe_wgsl.flow.statements import Routine
from shaderpipe_wgsl.flow.uniformity import loads_to_share
from shaderpipe_wgsl.printer.body import Body
from shaderpipe_wgsl.printer.entry import Entry
from shaderpipe_wgsl.printer.expressions import Expr
from shaderpipe_wgsl.printer.resources import declare_resource, name_resources
from shaderpipe_wgsl.printer.shader import Shader
from shaderpipe_wgsl.printer.variables import Variables
from shaderpipe_wgsl.reflection import describe, set_slots
from shaderpipe_wgsl.survey import Survey, called_from

_STAGES: Final = {"vertex": "@vertex", "pixel": "@fragment", "compute": "@compute"}


def write(job: Job) -> bytes:
    module, interface = job.module, interface_of(job.module)
    if interface is None or interface.entry is None or interface.stage not in _STAGES:
        what = "modules without an entry point" if interface is None else f"{interface.stage} shaders"
        raise lacks(what, "WebGPU has vertex, pixel and compute shaders.")
    interface.follow(module)
    entry_point = interface.entry
    functions = called_from(entry_point.function)
    compute_derived_constants(module, functions)
    routines = [build(module, function) for function in functions]
    shader = Shader(module, interface, job.config.built_in_options("wgsl"), Survey(functions))
    _check_modes(shader, entry_point, len(interface.stated.wave_sizes) > 0)
    _shape(module, routines, shader)

    name = shader.names.at_module(entry_point.name, "main")
    resources = name_resources(shader, interface.bindings)
    for resource in resources:
        declare_resource(shader, resource)
    variables = Variables(shader)
    entry = Entry(shader, entry_point, len(routines[-1].parts) > 0)
    for function in functions[:-1]:
        shader.globals[function] = Expr(shader.names.at_module(function.name, "helper"))
    texts: list[str] = []
    for routine in routines[:-1]:
        returns = routine.function.result_type
        result = "" if returns.op == Op.TypeVoid else f" -> {shader.types.text(returns)}"
        body = Body(shader, routine)
        texts += body.text(f"fn {shader.globals[routine.function].text}({', '.join(body.parameters)}){result}", [])
    body = Body(shader, routines[-1], entry.returned)
    stated = stated_group_size(module, entry_point.function)
    size = [each if isinstance(each, Inst) else module.u32(each) for each in stated]
    heading = _heading(shader, entry, name, size)
    late = [f"{shader.globals[each].text} = {body.code.declared(each.ref(1)).text};" for each in variables.late]
    texts += body.text(heading, entry.prologue + late)

    set_slots(resources)
    defaults = [(each.literal(0) if each.op == Op.SpecConstant else constant_bits(each)) or 1 for each in size]
    shared_bytes = variables.workgroup_bytes + shader.helper_bytes
    interface.targets["wgsl"] = describe(shader, entry, name, resources, defaults, shared_bytes)
    for message, hint in shader.warnings.items():
        job.warn(message, hint=hint)
    directives = shader.features.directives() + [f"diagnostic(off, {rule});" for rule in sorted(shader.diagnostics)]
    sections = [
        *["\n".join(lines) for lines in (directives, variables.overrides)],
        *shader.types.declarations,
        *entry.structs,
        "\n".join([resource.text for resource in resources]),
        "\n".join(variables.lines + shader.privates),
        *shader.helpers,
        *texts,
    ]
    return ("\n\n".join([section for section in sections if section]) + "\n").encode()


def _check_modes(shader: Shader, entry: EntryPoint, has_wave_size: bool) -> None:
    survey = shader.survey
    if entry.function.mode(ExecutionMode.Xfb) is not None:
        raise lacks("stream output", "Write SPIR-V, or remove bindings.stream-output or xfb_buffer.")
    if has_wave_size:
        raise lacks("way to ask for a wave's size", "Remove [WaveSize], and make the shader work at any size.")
    if entry.function.mode(ExecutionMode.EarlyFragmentTests) is not None:
        # Nothing else can tell when the tests ran.
        own = (StorageClass.Function, StorageClass.Private, StorageClass.Output)
        writes = [each for each in survey.written if each.result_type.literal(0) not in own]
        masks = [each for each in survey.written if each.decoration(Decoration.BuiltIn) is not None]
        if writes or masks or survey.discards:
            what = "early depth and stencil tests for a shader that discards, or writes to memory, depth or coverage"
            raise lacks(what, "Remove [earlydepthstencil], and test the depth in the shader.")


def _shape(module: Module, routines: list[Routine], shader: Shader) -> None:
    for routine in routines:
        shorten_breaks(routine)
    if shader.survey.has_barriers and shader.stage == "compute":
        # What is cut out of a function is not uniform to WGSL.
        loads = None if any([too_deep(routine) for routine in routines]) else loads_to_share(routines, shader.survey)
        if loads is None:
            waiting = march_in_step(module, routines)
            shader.survey.used[waiting] = waiting
            for routine in routines:
                shorten_breaks(routine)
        else:
            shader.shared_loads = loads
    for routine in routines:
        outline(routine)


def _heading(shader: Shader, entry: Entry, name: str, size: list[Inst]) -> str:
    stage = _STAGES[shader.stage]
    if shader.stage == "compute":
        if any([constant_bits(each) is None and each not in shader.globals for each in size]) or not size:
            raise InputError(
                "the size of the workgroup is missing, or is computed", hint="State it as plain constants."
            )
        sizes = [shader.globals[each].text if each in shader.globals else str(constant_bits(each)) for each in size]
        while len(sizes) > 1 and sizes[-1] == "1":
            sizes.pop()
        stage += f" @workgroup_size({', '.join(sizes)})"
    parameters = entry.parameters()
    listed = "".join([f"\n    {each}," for each in parameters]) + "\n" if len(parameters) > 1 else "".join(parameters)
    return f"{stage}\nfn {name}({listed})" + (f" -> {entry.returns}" if entry.returns else "")
