"""HLSL through DXC's SPIR-V back end. The names that DXC gives put the reflection back in HLSL's terms."""

# mypyc: interpreted

from shaderpipe.analysis.uses import Uses
from shaderpipe.errors import InputError
from shaderpipe.interface.decoding import block_kind, peel_arrays
from shaderpipe.interface.linking import interface_of
from shaderpipe.interface.model import Binding, Interface, Port
from shaderpipe.ir import Inst, Module
from shaderpipe.ir.grammar import op_name
from shaderpipe.ir.spv import Decoration, Op
from shaderpipe.job import Job
from shaderpipe.reflection import Member, Resource
from shaderpipe.spirv.reader import read_spirv
from shaderpipe_dxil.hlsl_sharing import compiled, compiled_again
from shaderpipe_dxil.program.dxc_vulkan import spirv_runs

# The stages whose inputs, and whose outputs, are arrays with an element for each vertex.
_ARRAYED_INPUTS = ("hull", "domain", "geometry")
_ARRAYED_OUTPUTS = ("hull", "mesh")


def read(job: Job) -> Module:
    is_library = (job.source.profile or "").startswith("lib_")
    module = read_spirv(_code(job), job.source.entry if is_library else None)
    if len(module.entry_points) > 1 and job.source.entry is None:
        names = ", ".join(entry.name for entry in module.entry_points)
        raise InputError(f"the library has {len(module.entry_points)} shaders", hint=f"Choose one with -E: {names}.")
    interface = interface_of(module)
    if interface is not None:
        _restate(module, interface)
        if job.config.options("bindings").keep_unused:
            _keep_unused(job, interface)
        _find_root_signatures(job, module)
    return module


def entries(job: Job) -> list[str]:
    return [entry.name for entry in read_spirv(_code(job)).entry_points]


def _code(job: Job) -> bytes:
    return compiled(job, *spirv_runs(job)["code"])


def _find_root_signatures(job: Job, module: Module) -> None:
    flags = spirv_runs(job).get("root signatures")
    if flags is not None or job.config.options("bindings").root_signature:
        from shaderpipe_dxil.program.container import Container
        from shaderpipe_dxil.root_signatures import state_root_signatures

        dxil = None if flags is None else Container(compiled_again(job, *flags))
        state_root_signatures(job, module, lambda name: None if dxil is None else dxil.part(name))


def _keep_unused(job: Job, interface: Interface) -> None:
    early = read_spirv(compiled_again(job, *spirv_runs(job)["unused"]))
    declared, uses = interface_of(early), Uses(early)
    taken = {_place(binding.resource) for binding in interface.bindings}
    taken |= {("sampler", *_place(each.resource)[1:]) for each in interface.bindings if each.resource.combined}
    for binding in [] if declared is None else declared.bindings:
        _restate_resource(binding, uses)
        if _place(binding.resource) not in taken and not block_kind(binding.variables[0]):
            taken.add(_place(binding.resource))
            interface.bindings.append(Binding(binding.resource._replace(used=False), []))


def _place(resource: Resource) -> tuple[str, int, int]:
    return resource.kind, resource.set, resource.binding


def _restate(module: Module, interface: Interface) -> None:
    uses = Uses(module)
    for binding in interface.bindings:
        _restate_resource(binding, uses)
    for port in interface.inputs:
        _restate_varying(port, interface.stage in _ARRAYED_INPUTS, interface.stage == "pixel")
    for port in interface.outputs:
        _restate_varying(port, interface.stage in _ARRAYED_OUTPUTS, False)


def _restate_resource(binding: Binding, uses: Uses) -> None:
    variable, resource = binding.variables[0], binding.resource
    type_name = peel_arrays(variable.result_type.ref(1))[0].name
    if type_name == "type.ACSBuffer.counter":
        resource = resource._replace(kind="counter", members=())
    elif resource.kind == "raw-buffer" and "StructuredBuffer" in type_name:
        resource = resource._replace(kind="structured-buffer")
    elif resource.kind == "sampler" or resource.combined:
        resource = resource._replace(comparison=_compares(variable, uses))
    binding.resource = resource._replace(members=_transposed(resource.members))


def _compares(sampler: Inst, uses: Uses) -> bool:
    found = [sampler]
    for value in found:  # which grows
        for user in uses.users(value):
            if "Dref" in op_name(user.op):
                return True
            if user.op in (Op.AccessChain, Op.Load, Op.CopyObject, Op.SampledImage):
                found.append(user)
    return False


def _transposed(members: tuple[Member, ...]) -> tuple[Member, ...]:
    """DXC makes a column in SPIR-V of each row in HLSL."""
    return tuple(
        each._replace(rows=each.columns, columns=each.rows, row_major=not each.row_major)
        if each.matrix_stride
        else each._replace(members=_transposed(each.members))
        for each in members
    )


def _restate_varying(port: Port, arrayed: bool, interpolated: bool) -> None:
    variable = port.variable
    if variable is None or port.varying.location is None or ".var." not in variable.name:
        return
    semantic = variable.name.partition(".var.")[2]
    name = semantic.rstrip("0123456789")
    type, dimensions, _ = peel_arrays(variable.result_type.ref(1))
    rows = type.literal(1) if type.op == Op.TypeMatrix else 1
    is_arrayed = (arrayed and not _has(variable, Decoration.Patch)) or _has(variable, Decoration.PerVertexKHR)
    for length in dimensions[int(is_arrayed) :]:
        rows *= length
    port.varying = port.varying._replace(
        semantic=name,
        semantic_index=int(semantic[len(name) :] or 0),
        rows=rows,
        interpolation=_interpolation(variable) if interpolated else "",
    )


def _interpolation(variable: Inst) -> str:
    if _has(variable, Decoration.Flat):
        return "flat"
    words = [
        name.lower() for name in ("NoPerspective", "Centroid", "Sample") if _has(variable, getattr(Decoration, name))
    ]
    return "-".join(words) or "linear"


def _has(variable: Inst, decoration: int) -> bool:
    return variable.decoration(decoration) is not None
