"""The entry point of a geometry shader.

A stream is a parameter, which the functions that spirv-cross prints cannot be given. So they keep the vertices in an
array, and the entry point appends those.
"""

from typing import Final

from shaderpipe.interface.decoding import peel_arrays
from shaderpipe.ir import Inst, Op
from shaderpipe.ir.emitter import Emitter
from shaderpipe.ir.rewriting import rewrite
from shaderpipe.ir.spv import ExecutionMode, StorageClass
from shaderpipe.reflection import Varying
from shaderpipe_cross.hlsl.entry import INNER_ENTRY, Entry, function_of, parts_of, struct_of

_PRIMITIVES: Final = {
    ExecutionMode.InputPoints: ("point", 1),
    ExecutionMode.InputLines: ("line", 2),
    ExecutionMode.Triangles: ("triangle", 3),
    ExecutionMode.InputLinesAdjacency: ("lineadj", 4),
    ExecutionMode.InputTrianglesAdjacency: ("triangleadj", 6),
}
_STREAMS: Final = {
    ExecutionMode.OutputPoints: "PointStream",
    ExecutionMode.OutputLineStrip: "LineStream",
    ExecutionMode.OutputTriangleStrip: "TriangleStream",
}


class GeometryEntry(Entry):
    def _pairs(
        self, varying: Varying, variable: Inst, shared: list[Varying], static: str, outer: str
    ) -> list[tuple[str, str]]:
        type = variable.result_type.ref(1)
        if variable.literal(0) != StorageClass.Input:
            return parts_of(varying, type, shared, static, outer)
        return [
            pair
            for n in range(peel_arrays(type)[1][0])
            for pair in parts_of(varying, type.ref(0), shared, f"{static}[{n}]", outer.replace(".", f"[{n}].", 1))
        ]

    def _signal(self, code: Emitter, inst: Inst) -> Inst | None:
        if inst.op == Op.EmitVertex:
            return self.own.effect(code, "Emit", None, ["spCount = spKeep()"], [])
        return self.own.effect(code, "Cut", None, ["spStarts = true"], []) if inst.op == Op.EndPrimitive else None

    def _text(self) -> str:
        function = self.entry.function
        primitive, corners = next(each for mode, each in _PRIMITIVES.items() if function.mode(mode) is not None)
        stream = next(name for mode, name in _STREAMS.items() if function.mode(mode) is not None)
        most, instances = (
            (function.mode(mode) or [1])[0] for mode in (ExecutionMode.OutputVertices, ExecutionMode.Invocations)
        )
        rewrite(self.module, self._signal)
        kept = ["spVertices[spCount] = spOutput;", "spFirsts[spCount] = spStarts;", "spStarts = false;"]
        keep = [f"if (spCount == {most}) return spCount;", "spOutputs spOutput;", *self.epilogue, *kept]
        self.own.before += [
            "",
            *(struct_of("spOutputs", self.outputs) or ["struct spOutputs {};"]),
            f"static spOutputs spVertices[{most}];",
            f"static bool spFirsts[{most}];",
            "static bool spStarts = false;",
            "static uint spCount = 0;",
            "",
            *function_of("uint spKeep()", [*keep, "return spCount + 1;"]),
        ]
        parameters = [
            f"{primitive} spInputs spInput[{corners}]",
            *self.parameters,
            f"inout {stream}<spOutputs> spStream",
        ]
        append = ["if (spFirsts[spAt]) spStream.RestartStrip();", "spStream.Append(spVertices[spAt]);"]
        loop = function_of("for (uint spAt = 0; spAt < spCount; spAt++)", append)[:-1]
        lines = [*(struct_of("spInputs", self.inputs) or ["struct spInputs {};"]), f"[maxvertexcount({most})]"]
        lines += [f"[instance({instances})]"] * (instances != 1)
        body = [*self.prologue, f"{INNER_ENTRY}();", *loop]
        return "\n".join(lines + function_of(f"void main({', '.join(parameters)})", body))
