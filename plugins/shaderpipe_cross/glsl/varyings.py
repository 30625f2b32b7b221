"""The `glsl-varyings` pass: values between stages, such that stages that were translated apart still link.

    location 1, component 2 (components only in Vulkan's GLSL 4.40)     ->    location 14, the next one 13, ...
    out_TEXCOORD and in_TEXCOORD (no locations before 4.10 or ES 3.10)   ->    v_TEXCOORD0 in both

A Direct3D stage may leave out the last of its inputs and no others, so numbering them in order gives both the same.
"""

from typing import Final

from shaderpipe.errors import InputError
from shaderpipe.hooks import Job
from shaderpipe.interface.decoding import element_type
from shaderpipe.interface.model import Port
from shaderpipe.ir import Inst, Op, located
from shaderpipe.ir.spv import Decoration
from shaderpipe.ir.types import scalar_of
from shaderpipe.reflection import Varying
from shaderpipe_cross.glsl.dialect import NEVER, Shader

Located = list[tuple[Varying, Inst]]
# Patch constants have the locations below this.
_PATCH_LOCATIONS: Final = 30


def run(job: Job, _: None) -> None:
    shader = Shader(job)
    dialect = shader.dialect
    inputs = [] if shader.stage == "vertex" else with_locations(shader.interface.inputs)
    outputs = [] if shader.stage == "pixel" else with_locations(shader.interface.outputs)
    if not dialect.vulkan:
        for varying, variable in outputs if shader.stage != "hull" else ():
            _qualify(shader, varying, variable)
    if not dialect.has_varying_locations:
        _link_by_name(shader, inputs + outputs)
    else:
        _spread(shader, inputs)
        _spread(shader, outputs)


def with_locations(ports: list[Port]) -> Located:
    pairs = [(port.varying, port.twin or port.variable) for port in ports]
    return [(varying, each) for varying, each in pairs if each and each.decoration(Decoration.Location) is not None]


def _qualify(shader: Shader, varying: Varying, variable: Inst) -> None:
    """Vulkan goes by the input alone. ES wants integer outputs flat, and old versions want both sides alike."""
    if _scalar(variable).op == Op.TypeInt or varying.interpolation == "flat":
        variable.redecorate(Decoration.Flat)
    elif not shader.dialect.since(440, 300):
        for word, decoration in (("noperspective", Decoration.NoPerspective), ("centroid", Decoration.Centroid)):
            if word in varying.interpolation:
                variable.redecorate(decoration)


def _link_by_name(shader: Shader, varyings: Located) -> None:
    names = set()
    for varying, variable in varyings:
        place = f"{variable.decoration(Decoration.Location)}_{variable.decoration(Decoration.Component) or 0}"
        variable.name = f"v_{varying.semantic.upper()}{varying.semantic_index}" if varying.semantic else f"v_{place}"
        variable.undecorate(Decoration.Component)
        # ES 3.00 has no stage with both, which the table says.
        if variable.name in names and not shader.dialect.es:
            message = f"{shader.dialect} links stages by name, and an input and an output would both be {variable.name}"
            raise located(variable.location, InputError(message, hint="Set glsl.version to 410 or later."))
        names.add(variable.name)


def _spread(shader: Shader, varyings: Located) -> None:
    moved = _misfits(shader, varyings)
    kept = [(varying, each) for varying, each in varyings if each not in moved]
    taken = {(each.decoration(Decoration.Location) or 0) + row for varying, each in kept for row in range(varying.rows)}
    below = above = shader.options.limits.varyings
    for varying, variable in varyings:
        if variable not in moved:
            continue
        if variable.decoration(Decoration.Patch) is None:
            location = below = below - varying.rows
        else:
            location, above = above, above + varying.rows
        is_free = taken.isdisjoint(range(location, location + varying.rows))
        if location < 0 or not is_free or above > max(_PATCH_LOCATIONS, shader.options.limits.varyings):
            label = f"{varying.semantic}{varying.semantic_index}" if varying.semantic else varying.name
            raise InputError(
                f"{shader.dialect} cannot pack {label} with its neighbours, and there is no location left for it",
                hint="Raise glsl.limits.varyings for all stages, or place it in [bindings.varying-locations].",
            )
        variable.redecorate(Decoration.Location, location)
        variable.undecorate(Decoration.Component)


def _misfits(shader: Shader, varyings: Located) -> set[Inst]:
    """Those that cannot stay where they are. Where there are components, those of a location have one type."""
    moved, types = set[Inst](), dict[int, Inst]()
    for varying, variable in sorted(varyings, key=lambda pair: pair[1].decoration(Decoration.Component) or 0):
        location, scalar = variable.decoration(Decoration.Location) or 0, _scalar(variable)
        fits = [types.setdefault(location + row, scalar) is scalar for row in range(varying.rows)]
        if not variable.decoration(Decoration.Component):
            variable.undecorate(Decoration.Component)
        # OpenGL 4.40 has components too, but NVIDIA's driver refuses a pixel shader's inputs that use them.
        elif not (all(fits) and shader.dialect.vulkan and shader.dialect.since(440, NEVER)):
            moved.add(variable)
    return moved


def _scalar(variable: Inst) -> Inst:
    return scalar_of(element_type(variable))
