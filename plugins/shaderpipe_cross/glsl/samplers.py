"""The `glsl-samplers` pass, for OpenGL and ES, where a texture unit holds a texture together with its sampler.

    map.Sample(nearest, uv) - map.Sample(blended, uv)    ->    texture(map_nearest, uv) - texture(map_blended, uv)

A size, or a load from level 0, goes through any unit that has the texture. A load from another level gets a unit with
no sampler, since it is undefined under a sampler that has no mipmap filter.
"""

from typing import Final, NamedTuple

from shaderpipe.errors import InputError
from shaderpipe.hooks import Job
from shaderpipe.interface.decoding import element_type
from shaderpipe.interface.model import Binding
from shaderpipe.ir import Inst, Op, constant_bits, located, op_name
from shaderpipe.ir.emitter import Emitter
from shaderpipe.ir.rewriting import rewrite
from shaderpipe.ir.spv import ImageOperands
from shaderpipe_cross.glsl.dialect import Shader
from shaderpipe_cross.glsl.handles import label_of, loaded, retire, source_of, twin_of

_FETCHES: Final = (Op.ImageFetch, Op.ImageSparseFetch)
_QUERIES: Final = (Op.ImageQuerySize, Op.ImageQuerySizeLod, Op.ImageQueryLevels, Op.ImageQuerySamples)
_PAIRS: Final = "glsl-pairs"


class Pair(NamedTuple):
    texture: Inst
    sampler: Binding | None
    # Which of an array of samplers.
    element: int
    compares: bool


def pairs_of(job: Job) -> dict[Inst, Pair]:
    """By the variable that was made for each."""
    found: dict[Inst, Pair] = job.attachments.get(_PAIRS, {})
    return found


def run(job: Job, _: None) -> None:
    shader = Shader(job)
    module = shader.module
    owners = {each: binding for binding in shader.interface.bindings for each in binding.variables if _is_half(each)}
    if shader.dialect.vulkan or not owners:
        return
    made: dict[Pair, Inst] = {}

    def combined(code: Emitter, pair: Pair, indices: list[Inst]) -> Inst:
        if pair not in made:
            old = element_type(pair.texture)
            image = module.intern(Op.TypeImage, None, [*old.operands[:2], int(pair.compares), *old.operands[3:]])
            made[pair] = twin_of(module, pair.texture, module.intern(Op.TypeSampledImage, None, [image]))
            made[pair].name = "_".join(label_of(each) for each in (owners[pair.texture], pair.sampler) if each)
        return loaded(code, made[pair], indices)

    def with_sampler(code: Emitter, inst: Inst) -> None:
        sampled = inst.operands[0] if inst.operands else None
        while isinstance(sampled, Inst) and sampled.op == Op.CopyObject:
            sampled = sampled.ref(0)
        if isinstance(sampled, Inst) and sampled.op == Op.SampledImage and inst.op not in (Op.Image, Op.CopyObject):
            (texture, indices), (sampler, choice) = source_of(sampled.ref(0)), source_of(sampled.ref(1))
            if texture not in owners:
                message = f"OpenGL cannot give {texture.name!r}, which has a sampler of its own, another"
                raise located(inst.location, InputError(message, hint="Declare the texture apart from its sampler."))
            pair = Pair(texture, owners[sampler], _element(inst, sampler, choice), "Dref" in op_name(inst.op))
            inst.operands[0] = combined(code, pair, indices)

    def without_sampler(code: Emitter, inst: Inst) -> None:
        if inst.op in _FETCHES + _QUERIES and (source := source_of(inst.ref(0)))[0] in owners:
            fitting = [pair for pair in made if pair.texture is source[0] and _serves(pair, inst)]
            whole = combined(code, fitting[0] if fitting else Pair(source[0], None, 0, False), source[1])
            inst.operands[0] = code.once(Op.Image, whole.result_type.ref(0), [whole])

    rewrite(module, with_sampler)
    rewrite(module, without_sampler)
    # While the samplers still have their variables, and so their places.
    ordered = sorted(made, key=lambda pair: (0, pair.sampler.current().binding, pair.element) if pair.sampler else (1,))
    retire(module, set(owners))
    for binding in owners.values():
        binding.variables = [made[pair] for pair in ordered if owners[pair.texture] is binding]
    job.attachments[_PAIRS] = {variable: pair for pair, variable in made.items()}


def _is_half(variable: Inst) -> bool:
    type = element_type(variable)
    return type.op == Op.TypeSampler or (type.op == Op.TypeImage and type.literal(5) != 2)


def _element(inst: Inst, sampler: Inst, indices: list[Inst]) -> int:
    known = constant_bits(indices[0]) if indices else 0
    if known is None or len(indices) > 1:
        message = f"OpenGL fixes each texture's sampler, and so cannot choose from {sampler.name!r} as the shader runs"
        raise located(inst.location, InputError(message, hint="Index it by a constant, or set glsl.vulkan = true."))
    return known


def _serves(pair: Pair, inst: Inst) -> bool:
    if inst.op not in _FETCHES:
        return True
    has_level = len(inst.operands) > 3 and inst.literal(2) & ImageOperands.Lod
    return not pair.compares and (pair.sampler is None or not has_level or constant_bits(inst.ref(3)) == 0)
