"""The entry point's inputs and outputs: built-ins are parameters, and locations are the members of two structs."""

from __future__ import annotations

from typing import Final

from shaderpipe.errors import InputError
from shaderpipe.ir import EntryPoint, Inst, Location, Op, located
from shaderpipe.ir.grammar_tables import ENUMERANTS
from shaderpipe.ir.spv import BuiltIn, Decoration, StorageClass
from shaderpipe.ir.types import length_of
from shaderpipe_wgsl.features import lacks
from shaderpipe_wgsl.printer.expressions import Expr, type_name
from shaderpipe_wgsl.printer.shader import Shader
from shaderpipe_wgsl.printer.types import distinct

# WGSL's name, and the kind and number of its components.
_INPUTS: Final[dict[int, tuple[str, str, int]]] = {
    BuiltIn.VertexIndex: ("vertex_index", "u", 1),
    BuiltIn.InstanceIndex: ("instance_index", "u", 1),
    BuiltIn.FragCoord: ("position", "f", 4),
    BuiltIn.FrontFacing: ("front_facing", "b", 1),
    BuiltIn.SampleId: ("sample_index", "u", 1),
    BuiltIn.SampleMask: ("sample_mask", "u", 1),
    BuiltIn.PrimitiveId: ("primitive_index", "u", 1),
    BuiltIn.LocalInvocationId: ("local_invocation_id", "u", 3),
    BuiltIn.LocalInvocationIndex: ("local_invocation_index", "u", 1),
    BuiltIn.GlobalInvocationId: ("global_invocation_id", "u", 3),
    BuiltIn.WorkgroupId: ("workgroup_id", "u", 3),
    BuiltIn.NumWorkgroups: ("num_workgroups", "u", 3),
    BuiltIn.SubgroupLocalInvocationId: ("subgroup_invocation_id", "u", 1),
    BuiltIn.SubgroupSize: ("subgroup_size", "u", 1),
    BuiltIn.SubgroupId: ("subgroup_id", "u", 1),
    BuiltIn.NumSubgroups: ("num_subgroups", "u", 1),
}
_OUTPUTS: Final[dict[int, tuple[str, str, int]]] = {
    BuiltIn.Position: ("position", "f", 4),
    BuiltIn.FragDepth: ("frag_depth", "f", 1),
    BuiltIn.SampleMask: ("sample_mask", "u", 1),
    BuiltIn.ClipDistance: ("clip_distances", "", 1),
}
_SHORT: Final = {
    "local_invocation_id": "local_id",
    "local_invocation_index": "local_index",
    "global_invocation_id": "global_id",
}
# In terms of the lanes below this one, and of those up to it.
_MASKS: Final[dict[int, str]] = {
    BuiltIn.SubgroupLtMask: "BELOW",
    BuiltIn.SubgroupLeMask: "UP_TO",
    BuiltIn.SubgroupGeMask: "(~BELOW)",
    BuiltIn.SubgroupGtMask: "(~UP_TO)",
    BuiltIn.SubgroupEqMask: "(BELOW ^ UP_TO)",
}
# By stage: a built-in, its type, and a test of it that never holds.
_NEVER: Final = {
    "compute": ("num_workgroups", "vec3u", ".x == 0u"),
    "vertex": ("instance_index", "u32", " == 0xffffffffu"),
    "pixel": ("position", "vec4f", ".x < -2.0"),
}
_PARTNERS: Final = {"vertex": ("VertexInput", "VertexOutput"), "pixel": ("PixelInput", "PixelOutput")}


class Entry:
    def __init__(self, shader: Shader, entry: EntryPoint, all_shared: bool) -> None:
        """With `all_shared`, other functions may use any input or output."""
        self.shader = shader
        self.entry = entry
        self.all_shared = all_shared
        self.structs: list[str] = []
        self.prologue: list[str] = []
        # The declarations of the parameters, and the names of those that are built-ins, by WGSL's name.
        self._parameters: list[str] = []
        self.builtins: dict[str, str] = {}
        self.returned = ""
        self.returns = ""
        listed = [each for each in shader.module.globals if each.op == Op.Variable and self._is_declared(each)]
        self.inputs = _by_location([each for each in listed if each.literal(0) == StorageClass.Input])
        self.outputs = _by_location([each for each in listed if each.literal(0) == StorageClass.Output])
        self._declare_inputs()
        self._declare_outputs()

    def _is_declared(self, variable: Inst) -> bool:
        builtin = variable.decoration(Decoration.BuiltIn)
        if variable in self.shader.survey.used:
            return True
        # Declaring the sample's index makes a shader run for each sample.
        return variable in self.entry.interface and builtin in (None, BuiltIn.SampleId, BuiltIn.Position)

    def _is_shared(self, variables: list[Inst]) -> bool:
        return self.all_shared or any([each in self.shader.survey.shared for each in variables])

    def parameters(self) -> list[str]:
        """Once every function is printed, as helpers may need built-ins too."""
        for builtin, private in self.shader.builtins.items():
            self.prologue.append(f"{private} = {self._needed(builtin, 'u32')};")
        if self.shader.opaque_zero:
            builtin, type, never = _NEVER[self.shader.stage]
            self.prologue.append(f"{self.shader.opaque_zero} = u32({self._needed(builtin, type)}{never});")
        return self._parameters

    def _needed(self, builtin: str, type: str) -> str:
        if builtin not in self.builtins:
            self._parameter(builtin, type, self.shader.names.at_module(builtin, ""))
        return self.builtins[builtin]

    def _parameter(self, builtin: str, type: str, name: str) -> None:
        self.builtins[builtin] = name
        self._parameters.append(f"@builtin({builtin}) {name}: {type}")

    def _private(self, wanted: str, type: str) -> str:
        name = self.shader.names.at_module(wanted, "")
        self.shader.privates.append(f"var<private> {name}: {type};")
        return name

    def _declare_inputs(self) -> None:
        shader, located_ones = self.shader, [each for each in self.inputs if _builtin(each) < 0]
        if located_ones:
            members = [(self._location(each), each.name, each) for each in located_ones]
            struct = shader.names.at_module(_PARTNERS[shader.stage][0], "")
            name = holder = shader.names.at_module("input", "")
            self._parameters.append(f"{name}: {struct}")
            if self._is_shared(located_ones):
                holder = self._private("inputs", struct)
                self.prologue.append(f"{holder} = {name};")
            self._struct(struct, holder, members, [])
        for variable in self.inputs:
            try:
                if _builtin(variable) >= 0:
                    self._builtin_input(variable, _builtin(variable))
            except InputError as error:
                raise located(_place(shader, variable), error) from None

    def _builtin_input(self, variable: Inst, number: int) -> None:
        shader = self.shader
        if number in _MASKS:
            shader.features.use("subgroups", "a wave operation")
            below, lane = shader.helper("lanes_below"), shader.builtin("subgroup_invocation_id").text
            text = _MASKS[number].replace("BELOW", f"{below}({lane})").replace("UP_TO", f"{below}({lane} + 1u)")
            shader.globals[variable] = Expr(text, "u", 4)
            return
        if number not in _INPUTS:
            raise _missing(variable, "input")
        builtin, kind, count = _INPUTS[number]
        if "subgroup" in builtin:
            if shader.stage == "vertex":
                raise lacks("wave operations in vertex shaders", "Do that work in a compute shader.")
            shader.features.use("subgroups", "a wave operation")
            shader.features.language.update(
                ["subgroup_id"] if number in (BuiltIn.SubgroupId, BuiltIn.NumSubgroups) else []
            )
        elif number == BuiltIn.PrimitiveId:
            shader.features.use("primitive-index", "SV_PrimitiveID")
        if builtin not in self.builtins:
            self._parameter(builtin, type_name(kind, count), shader.names.at_module(_SHORT.get(builtin, builtin), ""))
        name = self.builtins[builtin]
        if self._is_shared([variable]):
            name = self._private(f"this_{name}", type_name(kind, count))
            self.prologue.append(f"{name} = {self.builtins[builtin]};")
        shader.globals[variable] = Expr(name, kind, count)

    def _declare_outputs(self) -> None:
        shader = self.shader
        members: list[tuple[str, str, Inst]] = []
        for variable in self.outputs:
            number = _builtin(variable)
            try:
                if number < 0:
                    members.append((self._location(variable), variable.name, variable))
                elif number == BuiltIn.PointSize:
                    shader.globals[variable] = Expr("1.0", "f")
                    shader.dropped.add(variable)
                elif number not in _OUTPUTS:
                    raise _missing(variable, "output")
                else:
                    if number == BuiltIn.ClipDistance:
                        shader.features.use("clip-distances", "SV_ClipDistance")
                    invariant = " @invariant" * (variable.decoration(Decoration.Invariant) is not None)
                    members.append((f"@builtin({_OUTPUTS[number][0]}){invariant}", _OUTPUTS[number][0], variable))
            except InputError as error:
                raise located(_place(shader, variable), error) from None
        added: list[str] = []
        if shader.stage == "vertex" and BuiltIn.Position not in [_builtin(each) for each in self.outputs]:
            added.append("    @builtin(position) no_position: vec4f,\n")
            hint = "WebGPU has no stage after it but the pixel shader: write SV_Position."
            shader.warnings["the vertex shader gives no position, so nothing will be drawn"] = hint
        if members or added:
            self.returns = shader.names.at_module(_PARTNERS[shader.stage][1], "")
            if self._is_shared(self.outputs):
                self.returned = self._private("output", self.returns)
            else:
                self.returned = shader.names.at_module("output", "")
                self.prologue.append(f"var {self.returned}: {self.returns};")
            self._struct(self.returns, self.returned, members, added)

    def _struct(self, struct: str, holder: str, members: list[tuple[str, str, Inst]], lines: list[str]) -> None:
        types = self.shader.types
        for name, (attributes, _, variable) in zip(distinct([member[1] for member in members]), members, strict=True):
            type = variable.result_type.ref(1)
            kind = "u" if _builtin(variable) == BuiltIn.SampleMask else types.kind(type)
            self.shader.globals[variable] = Expr(f"{holder}.{name}", kind, length_of(type))
            lines.append(
                f"    {attributes} {name}: {type_name(kind, length_of(type)) if kind else types.text(type)},\n"
            )
        self.structs.append(f"struct {struct} {{\n{''.join(lines)}}}")

    def _location(self, variable: Inst) -> str:
        text = f"@location({variable.decoration(Decoration.Location) or 0})"
        if variable.decoration(Decoration.PerVertexKHR) is not None:
            raise lacks("GetAttributeAtVertex", "Pass the three values as flat inputs.", variable)
        source = variable.decoration(Decoration.Index)
        if source is not None and any([each.decoration(Decoration.Index) for each in self.outputs]):
            self.shader.features.use("dual-source-blending", "a second source for blending")
            return f"{text} @blend_src({source})"
        if variable.decoration(Decoration.Flat) is not None:
            return f"{text} @interpolate(flat)"
        modes = ["linear" if variable.decoration(Decoration.NoPerspective) is not None else "perspective"]
        if variable.decoration(Decoration.Sample) is not None:
            modes.append("sample")
        elif variable.decoration(Decoration.Centroid) is not None:
            modes.append("centroid")
        return text if modes == ["perspective"] else f"{text} @interpolate({', '.join(modes)})"


def _builtin(variable: Inst) -> int:
    number = variable.decoration(Decoration.BuiltIn)
    return -1 if number is None else number


def _by_location(variables: list[Inst]) -> list[Inst]:
    return sorted(variables, key=lambda each: -1 if _builtin(each) >= 0 else each.decoration(Decoration.Location) or 0)


def _missing(variable: Inst, what: str) -> InputError:
    name = variable.name or ENUMERANTS["BuiltIn"][_builtin(variable)][0]
    return lacks(f"{what} for {name}", "Pass the value in a buffer or at a location, or leave it out for WebGPU.")


def _place(shader: Shader, variable: Inst) -> Location | None:
    return shader.survey.used[variable].location if variable in shader.survey.used else None
