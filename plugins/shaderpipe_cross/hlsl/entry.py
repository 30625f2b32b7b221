"""An entry point with the source's signature, around the one that spirv-cross prints."""

import re
from typing import Final

from shaderpipe.analysis.uses import reached_from
from shaderpipe.interface.decoding import group_size, peel_arrays, varying_of
from shaderpipe.interface.model import Interface, Port
from shaderpipe.ir import Inst, Module, Op, constant_bits
from shaderpipe.ir.emitter import Emitter
from shaderpipe.ir.rewriting import rewrite
from shaderpipe.ir.spv import Decoration, ExecutionMode, StorageClass
from shaderpipe.ir.types import length_of
from shaderpipe.reflection import Varying
from shaderpipe_cross.hlsl.own_text import OwnText, type_name
from shaderpipe_cross.unused import drop_unused
from shaderpipe_cross.variables import CHAINS, instructions, path_of, remove_variables

INNER_ENTRY: Final = "spMain"
# The built-ins that DXIL reads by an operation, and so has in no signature.
_SEMANTICS: Final = {
    "GlobalInvocationId": "SV_DispatchThreadID",
    "WorkgroupId": "SV_GroupID",
    "LocalInvocationId": "SV_GroupThreadID",
    "LocalInvocationIndex": "SV_GroupIndex",
    "SampleId": "SV_SampleIndex",
    "SampleMask": "SV_Coverage",
    "FullyCoveredEXT": "SV_InnerCoverage",
    "PrimitiveId": "SV_PrimitiveID",
    "InvocationId": "SV_GSInstanceID",
    "ViewIndex": "SV_ViewID",
    "BaseVertex": "SV_StartVertexLocation",
    "BaseInstance": "SV_StartInstanceLocation",
}
_BASES: Final = {"VertexIndex": "BaseVertex", "InstanceIndex": "BaseInstance"}
_MODIFIERS: Final = {"flat": "nointerpolation", "linear": ""}
_ONE: Final = 0x3F80_0000


class Entry:
    def __init__(self, module: Module, interface: Interface, own: OwnText) -> None:
        assert interface.entry is not None
        self.module, self.interface, self.entry, self.own = module, interface, interface.entry, own
        self.inputs: list[str] = []
        # Those that belong to no vertex, and so are parameters of their own.
        self.parameters: list[str] = []
        self.outputs: list[str] = []
        self.prologue: list[str] = []
        self.epilogue: list[str] = []
        # The static that takes the place of each input and output.
        self.statics: dict[Inst, Inst] = {}
        # By built-in, a static with the value that Direct3D gives, where Vulkan's differs.
        self.unconverted: dict[str, Inst] = {}
        # The first shader model of each feature that only the entry point shows.
        self.needs: dict[str, str] = {}

    def write(self) -> None:
        rewrite(self.module, self._as_direct3d)
        drop_unused(self.module)
        self.used = reached_from(self.entry.function)
        for port in self.interface.inputs:
            self._port(port, self.interface.inputs)
        for variable in self.module.globals.copy():
            if variable in self.used and variable not in self.statics and _is(variable, StorageClass.Input):
                self._outside_signature(variable)
        for port in self.interface.outputs:
            self._port(port, self.interface.outputs)
        # What is left serves Vulkan alone, such as the point size.
        for variable in self.module.globals.copy():
            if _is(variable, StorageClass.Output):
                self._static(variable)
        self._replace_variables()
        self.own.after = self._text()

    def _as_direct3d(self, code: Emitter, inst: Inst) -> Inst | None:
        """Take back the reader's conversions to Direct3D's values, which HLSL gives by itself."""
        if _loaded(inst) == "HelperInvocation":
            # Or spirv-cross gives its entry point a struct of no inputs.
            return code.emit(Op.IsHelperInvocationEXT, code.bool, [])
        if inst.op == Op.ISub and _BASES.get(_loaded(inst.ref(0)), "?") == _loaded(inst.ref(1)):
            return code.load(self._unconverted(_loaded(inst.ref(0)), code.uint))
        if inst.op == Op.FDiv and constant_bits(inst.ref(0)) == _ONE:
            divisor = inst.ref(1)
            if divisor.op == Op.CompositeExtract and (_loaded(divisor.ref(0)), divisor.literal(1)) == ("FragCoord", 3):
                return code.load(self._unconverted("FragCoord", code.float))
        return None

    def _unconverted(self, builtin: str, type: Inst) -> Inst:
        if builtin not in self.unconverted:
            name = "spW" if builtin == "FragCoord" else f"sp{builtin}"
            self.unconverted[builtin] = self.own.variable(type, name)
            self.own.before.append(f"static {type_name(type)} {name};")
        return self.unconverted[builtin]

    def _static(self, variable: Inst, fallback: str = "") -> str:
        if variable not in self.statics:
            type = variable.result_type.ref(1)
            element, lengths, _ = peel_arrays(type)
            name = variable.name or fallback or f"sp{varying_of(variable).builtin}"
            self.statics[variable] = self.own.variable(type, name)
            self.own.before.append(f"static {type_name(element)} {name}{''.join(f'[{n}]' for n in lengths)};")
        return self.own.remapped[self.statics[variable]]

    def _outside_signature(self, variable: Inst) -> None:
        semantic = _SEMANTICS.get(varying_of(variable).builtin)
        if semantic is not None:
            element, lengths, _ = peel_arrays(variable.result_type.ref(1))
            name, count = self._static(variable, semantic.replace("SV_", "sp")), length_of(element)
            scalar = "int" if semantic == "SV_StartVertexLocation" else "uint"
            if semantic.startswith("SV_Start"):
                self.needs[semantic] = "6.8"
            self.parameters.append(f"{scalar}{count if count > 1 else ''} {name}In : {semantic}")
            self.prologue.append(f"{name}{'[0]' * len(lengths)} = {name}In;")

    def _port(self, port: Port, ports: list[Port]) -> None:
        varying, variable, is_input = port.varying, port.variable, ports is self.interface.inputs
        if variable is None:
            return
        static = self._static(variable)
        shared = [other.varying for other in ports if other.variable is variable]
        member = static if len(shared) == 1 else f"{static}{varying.semantic_index}"
        (self.inputs if is_input else self.outputs).append(_member(varying, member))
        outer = f"spInput.{member}" if is_input else f"spOutput.{member}"
        pairs = self._pairs(varying, variable, shared, static, outer)
        if not is_input:
            self.epilogue += [f"{outside} = {inside};" for inside, outside in pairs]
            return
        if variable in self.used:
            self.prologue += [f"{inside} = {outside};" for inside, outside in pairs]
            self._convert(varying, static)
        if varying.builtin in self.unconverted:
            name = self.own.remapped[self.unconverted[varying.builtin]]
            self.prologue.append(f"{name} = {outer}{'.w' * (varying.builtin == 'FragCoord')};")

    def _pairs(
        self, varying: Varying, variable: Inst, shared: list[Varying], static: str, outer: str
    ) -> list[tuple[str, str]]:
        """Each part of the static, with the part of the signature that it is copied from or to."""
        type = variable.result_type.ref(1)
        if variable.decoration(Decoration.PerVertexKHR) is None:
            return parts_of(varying, type, shared, static, outer)
        each_vertex = [(n, parts_of(varying, type.ref(0), shared, f"{static}[{n}]", outer)) for n in range(3)]
        return [
            (inside, f"GetAttributeAtVertex({outside}, {n})") for n, parts in each_vertex for inside, outside in parts
        ]

    def _convert(self, varying: Varying, static: str) -> None:
        """For what `_as_direct3d` did not find."""
        if varying.builtin == "FragCoord" and varying.components == 4:
            self.prologue.append(f"{static}.w = 1.0 / {static}.w;")
        base = _BASES.get(varying.builtin)
        if base and any(each.op == Op.Variable and varying_of(each).builtin == base for each in self.used):
            self.prologue.append(f"{static} += {_SEMANTICS[base].replace('SV_', 'sp')}In;")

    def _replace_variables(self) -> None:
        for inst in instructions(self.module):
            if inst.op in CHAINS and path_of(inst)[0] in self.statics:
                inst.type = self.module.pointer_type(StorageClass.Private, inst.result_type.ref(1))
        for function in self.module.functions:
            function.replace_uses(self.statics.copy())
        unused = {each for each in self.module.globals if _is(each, StorageClass.Input) and each not in self.used}
        remove_variables(self.module, unused.union(self.statics))

    def _text(self) -> str:
        function, lines = self.entry.function, struct_of("spInputs", self.inputs) + struct_of("spOutputs", self.outputs)
        if function.mode(ExecutionMode.EarlyFragmentTests) is not None:
            lines.append("[earlydepthstencil]")
            notes = function.annotations or []
            function.annotations = [note for note in notes if note.operands != [ExecutionMode.EarlyFragmentTests]]
        sizes = self.interface.stated.wave_sizes
        if sizes:
            self.needs["range of wave sizes" if len(sizes) > 1 else "[WaveSize]"] = "6.8" if len(sizes) > 1 else "6.6"
            preferred = [sizes[0]] * (sizes[0] != min(sizes))
            stated = [min(sizes), max(sizes), *preferred] if len(sizes) > 1 else sizes
            lines.append(f"[WaveSize({', '.join(map(str, stated))})]")
        if self.interface.stage == "compute":
            lines.append(f"[numthreads({', '.join(map(str, group_size(self.module, self.entry.function)))})]")
        body = [*self.prologue, f"{INNER_ENTRY}();"]
        if self.outputs:
            body += ["spOutputs spOutput;", *self.epilogue, "return spOutput;"]
        parameters = ", ".join(["spInputs spInput"] * bool(self.inputs) + self.parameters)
        return "\n".join(lines + function_of(f"{'spOutputs' if self.outputs else 'void'} main({parameters})", body))


def _is(inst: Inst, storage: int) -> bool:
    return inst.op == Op.Variable and inst.literal(0) == storage


def _loaded(value: Inst) -> str:
    """The built-in that it is a load of, or ""."""
    return varying_of(value.ref(0)).builtin if value.op == Op.Load and value.ref(0).op == Op.Variable else ""


def parts_of(varying: Varying, type: Inst, shared: list[Varying], static: str, outer: str) -> list[tuple[str, str]]:
    """For one vertex. `shared` has all the elements in the variable, as it may of clip distances."""
    if varying.builtin and type.op == Op.TypeArray:
        first = sum(each.rows * each.components for each in shared if each.semantic_index < varying.semantic_index)
        return [(f"{static}[{first + at}]", outer + part) for at, part in enumerate(_scalars(varying))]
    if varying.rows > 1:
        return [(f"{static}[{row}]", f"{outer}[{row}]") for row in range(varying.rows)]
    return [(static + f".{'xyzw'[: varying.components]}" * (length_of(type) > varying.components), outer)]


def struct_of(name: str, members: list[str]) -> list[str]:
    return [f"struct {name}", "{", *[f"    {member}" for member in members], "};", ""] if members else []


def function_of(head: str, body: list[str]) -> list[str]:
    return [head, "{", *[f"    {line}" for line in body], "}", ""]


def semantic_of(varying: Varying) -> str:
    name = re.sub(r"\W|^(?=\d)", "_", varying.semantic, flags=re.ASCII)
    return name if name.upper().startswith("SV_") and not varying.semantic_index else f"{name}{varying.semantic_index}"


def _member(varying: Varying, name: str) -> str:
    is_bool = varying.builtin == "FrontFacing"
    scalar = "bool" if is_bool else {"f": "float", "i": "int"}.get(varying.scalar[0], "uint")
    modifier = "" if is_bool else _MODIFIERS.get(varying.interpolation, varying.interpolation.replace("-", " "))
    semantic = semantic_of(varying)
    type = scalar + (str(varying.components) if varying.components > 1 else "")
    return f"{modifier} {type} {name}{f'[{varying.rows}]' if varying.rows > 1 else ''} : {semantic};".lstrip()


def _scalars(varying: Varying) -> list[str]:
    rows = [f"[{row}]" for row in range(varying.rows)] if varying.rows > 1 else [""]
    columns = [f".{letter}" for letter in "xyzw"[: varying.components]] if varying.components > 1 else [""]
    return [row + column for row in rows for column in columns]
