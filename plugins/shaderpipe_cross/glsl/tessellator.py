"""The `glsl-tessellator` pass.

    domain shader; glsl.partitioning, glsl.output-topology    ->    layout(triangles, fractional_odd_spacing, cw)

Direct3D states these on the hull shader, and GLSL on the domain shader. A hull shader's reflection gives the values.
"""

from typing import Final

from shaderpipe.errors import InputError
from shaderpipe.hooks import Job
from shaderpipe.ir import Op
from shaderpipe.ir.spv import ExecutionMode
from shaderpipe_cross.glsl.dialect import Shader

_SPACINGS: Final[dict[str, int]] = {
    "integer": ExecutionMode.SpacingEqual,
    "pow2": ExecutionMode.SpacingEqual,
    "fractional_odd": ExecutionMode.SpacingFractionalOdd,
    "fractional_even": ExecutionMode.SpacingFractionalEven,
}
_TOPOLOGIES: Final[dict[str, int]] = {
    "point": ExecutionMode.PointMode,
    "line": ExecutionMode.Isolines,
    "triangle_cw": ExecutionMode.VertexOrderCw,
    "triangle_ccw": ExecutionMode.VertexOrderCcw,
}
_WINDINGS: Final = (ExecutionMode.VertexOrderCw, ExecutionMode.VertexOrderCcw)


def run(job: Job, _: None) -> None:
    shader = Shader(job)
    function, options = shader.entry.function, shader.options

    def stated(choices: dict[str, int]) -> str | None:
        return next((name for name, mode in choices.items() if function.mode(mode) is not None), None)

    if shader.stage == "hull" and stated(_SPACINGS):
        shader.report["tessellator"] = {"partitioning": stated(_SPACINGS), "output-topology": stated(_TOPOLOGIES)}
    if shader.stage != "domain":
        return
    spacing = options.partitioning or stated(_SPACINGS)
    topology = options.output_topology or stated(_TOPOLOGIES)
    if spacing is None or topology is None:
        raise InputError(
            "GLSL states the tessellator's partitioning and winding on the domain shader, which does not have them",
            hint="Set glsl.partitioning and glsl.output-topology to the hull shader's attributes.",
        )
    modes = [_SPACINGS[spacing], *([] if topology == "line" else [_TOPOLOGIES[topology]])]
    if not shader.dialect.vulkan:
        # OpenGL's domain has its origin at the lower left, which turns the same order of vertices the other way.
        modes = [_WINDINGS[mode == _WINDINGS[0]] if mode in _WINDINGS else mode for mode in modes]
    old = {*_SPACINGS.values(), *_WINDINGS, ExecutionMode.PointMode}
    notes = function.annotations or []
    function.annotations = [note for note in notes if note.op != Op.ExecutionMode or note.literal(0) not in old]
    for mode in modes:
        function.add_mode(mode)
