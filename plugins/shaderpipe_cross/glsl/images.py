"""The `glsl-images` pass: formats where the dialect needs them, and ES's rule against reading and writing one.

    image2D color    ->    layout(rgba16f) image2D color                        by [bindings.resource.color] format
                     ->    layout(rgba32f) image2D color, with a warning        where OpenGL reads it, and in ES
                     ->    writeonly ... color;  readonly ... color_read        in ES, on one unit, unless it is r32

An image with no format takes that of whatever is bound, as in Direct3D, so it stays that way wherever it can.
"""

from typing import Final

from shaderpipe.errors import InputError
from shaderpipe.hooks import Job
from shaderpipe.interface.decoding import element_type, scalar_name
from shaderpipe.interface.formats import BY_NUMBER, FORMATS, Format
from shaderpipe.interface.model import Binding
from shaderpipe.ir import Inst, Op, located
from shaderpipe.ir.emitter import Emitter
from shaderpipe.ir.grammar import OpSet
from shaderpipe.ir.rewriting import rewrite
from shaderpipe.ir.spv import Decoration, Dim
from shaderpipe.ir.types import width_of
from shaderpipe_cross.glsl.dialect import Shader
from shaderpipe_cross.glsl.handles import label_of, loaded, pointer_into, retire, source_of, twin_of
from shaderpipe_cross.variables import instructions_of

_READS: Final = (Op.ImageRead, Op.ImageSparseRead)
_SINGLE_WORDS: Final = ("r32float", "r32uint", "r32sint")
_IN_ES: Final = (
    *_SINGLE_WORDS,
    *(name for name in FORMATS if name.startswith("rgba") and not name.endswith(("16unorm", "16snorm"))),
)
_USES: Final = OpSet([*_READS, Op.ImageWrite, Op.ImageTexelPointer, Op.ImageQuerySize, Op.ImageQuerySamples])


def run(job: Job, _: None) -> None:
    shader = Shader(job)
    module = shader.module
    bindings = [each for each in shader.interface.bindings if each.variables and is_storage_image(each.variables[0])]
    if not bindings:
        return
    read = {source_of(inst.ref(0))[0] for inst in instructions_of(module, *_READS)}
    # The variable for every use, and the one for reads.
    twins: dict[Inst, tuple[Inst, Inst]] = {}
    for binding in bindings:
        for variable in binding.variables:
            format = _format_of(job, shader, binding, variable, variable in read)
            if format is not None:
                twins[variable] = _declare(shader, variable, format, variable in read)
            elif variable not in read and not shader.dialect.vulkan:
                variable.redecorate(Decoration.NonReadable)
        binding.variables = list(dict.fromkeys(new for old in binding.variables for new in twins.get(old, (old,))))

    def rule(code: Emitter, inst: Inst) -> None:
        if (source := source_of(inst.ref(0)))[0] in twins:
            reach = pointer_into if inst.op == Op.ImageTexelPointer else loaded
            inst.operands[0] = reach(code, twins[source[0]][inst.op in _READS], source[1])

    rewrite(module, rule, _USES)
    if twins:
        retire(module, set(twins))


def is_storage_image(variable: Inst) -> bool:
    type = element_type(variable)
    return type.op == Op.TypeImage and type.literal(5) == 2 and type.literal(1) != Dim.SubpassData


def _format_of(job: Job, shader: Shader, binding: Binding, variable: Inst, is_read: bool) -> Format | None:
    image, dialect, label = element_type(variable), shader.dialect, label_of(binding)
    if width_of(image.ref(0)) == 64:
        return None
    scalar, table = scalar_name(image.ref(0))[0][0] + "32", f'[bindings.resource."{label}"]'
    fitting = [name for name, each in FORMATS.items() if each.scalar == scalar and (name in _IN_ES or not dialect.es)]
    format = FORMATS.get(binding.format) or BY_NUMBER.get(image.literal(6))
    if format is None and (dialect.es or (is_read and not dialect.vulkan)):
        channels = {1: "r", 2: "rgba" if dialect.es else "rg"}.get(binding.resource.components, "rgba")
        format = next(FORMATS[name] for name in fitting if name.startswith(f"{channels}32"))
        hint = f'State its format: format = "{format.name}" in {table}.'
        job.warn(f"{label} is taken to have the format {format.name}", hint=hint)
    if format is None:
        return None
    if any(source_of(inst.ref(0))[0] is variable for inst in instructions_of(job.module, Op.ImageTexelPointer)):
        fitting = [name for name in fitting if name in _SINGLE_WORDS]
    if format.name not in fitting:
        message = (
            f"{dialect} cannot use {label} as this shader does, with {scalar} elements, in the format {format.name}"
        )
        raise located(variable.location, InputError(message, hint=f"In {table}, choose from: {', '.join(fitting)}."))
    return format


def _declare(shader: Shader, variable: Inst, format: Format, is_read: bool) -> tuple[Inst, Inst]:
    module = shader.module
    image = module.intern(Op.TypeImage, None, [*element_type(variable).operands[:6], format.number])
    twin = twin_of(module, variable, image)
    if not shader.dialect.es or format.name in _SINGLE_WORDS or twin.decoration(Decoration.NonWritable) is not None:
        return twin, twin
    twin.redecorate(Decoration.NonReadable)
    if not is_read:
        return twin, twin
    reader = twin_of(module, variable, image)
    reader.name += "_read"
    reader.undecorate(Decoration.NonReadable)
    reader.redecorate(Decoration.NonWritable)
    # Or a compiler might move a read past the write through the other name.
    reader.redecorate(Decoration.Volatile)
    for each in (twin, reader):
        each.redecorate(Decoration.Coherent)
        each.undecorate(Decoration.Restrict)
    return twin, reader
