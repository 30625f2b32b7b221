"""The builtin functions' signatures. Names and meanings are WGSL's."""

from __future__ import annotations

from shaderpipe_kernels.language import expressions
from shaderpipe_kernels.language.effects import ATOMIC_WRITES, BARRIERS
from shaderpipe_kernels.language.scope import Scope
from shaderpipe_kernels.language.syntax import Syntax, count_arguments
from shaderpipe_kernels.language.tree import Expr, root
from shaderpipe_kernels.language.types import (
    BOOL,
    F32,
    I32,
    INTEGERS,
    NUMBERS,
    SAMPLER,
    U32,
    VOID,
    Type,
    matrix,
    vector,
)

VEC2, VEC3, VEC4 = (vector(F32, n) for n in (2, 3, 4))
DERIVATIVES = tuple(name + kind for name in ("dpdx", "dpdy", "fwidth") for kind in ("", "Coarse", "Fine"))


def _family(names: str, count: int, scalars: tuple[Type, ...]) -> dict[str, tuple[int, tuple[Type, ...]]]:
    return dict.fromkeys(names.split(), (count, scalars))


# Their arguments share one scalar or vector type: how many there are, and the scalars allowed.
_UNIFORM = {
    **_family("sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh exp exp2 log log2 sqrt", 1, (F32,)),
    **_family("inverseSqrt floor ceil trunc round fract saturate degrees radians length normalize", 1, (F32,)),
    **_family(" ".join(DERIVATIVES), 1, (F32,)),
    **_family("pow atan2 step distance reflect", 2, (F32,)),
    **_family("mix smoothstep fma faceForward", 3, (F32,)),
    **_family("abs", 1, NUMBERS),
    **_family("sign", 1, (F32, I32)),
    **_family("min max dot", 2, NUMBERS),
    **_family("clamp", 3, NUMBERS),
    **_family("countOneBits reverseBits countLeadingZeros countTrailingZeros", 1, INTEGERS),
    **_family("firstLeadingBit firstTrailingBit", 1, INTEGERS),
    **_family("all any", 1, (BOOL,)),
}
_GIVE_SCALARS = ("length", "distance", "dot", "all", "any")
_PACKED = {"4x8unorm": VEC4, "4x8snorm": VEC4, "2x16unorm": VEC2, "2x16snorm": VEC2, "2x16float": VEC2}
# The parameters' types, then the result's.
_FIXED: dict[str, tuple[Type, ...]] = {
    "cross": (VEC3, VEC3, VEC3),
    **dict.fromkeys(BARRIERS, (VOID,)),
    **{f"pack{name}": (type, U32) for name, type in _PACKED.items()},
    **{f"unpack{name}": (U32, type) for name, type in _PACKED.items()},
}
# The first arguments share a type, which is the result's: how many, the scalars allowed, and the other arguments.
_MIXED = {
    "refract": (2, (F32,), (F32,)),
    "extractBits": (1, INTEGERS, (U32, U32)),
    "insertBits": (2, INTEGERS, (U32, U32)),
}
_TEXTURES = ("textureStore", "textureLoad", "textureDimensions", "textureSample", "textureSampleLevel")
_ATOMICS = (*ATOMIC_WRITES, "atomicLoad")
NAMES = (
    *_UNIFORM,
    *_FIXED,
    *_MIXED,
    *_TEXTURES,
    *_ATOMICS,
    "select",
    "bitcast",
    "arrayLength",
    "transpose",
    "determinant",
)


def check(scope: Scope, node: Syntax, name: str, arguments: list[Syntax], wanted: Type | None) -> Expr:
    if name in ("min", "max") and len(arguments) > 2:
        first, *rest = _shared(scope, node, name, arguments, NUMBERS, wanted)
        for operand in rest:
            first = Expr("builtin", first.type, node.at, (first, operand), name)
        return first
    if name in _UNIFORM:
        count, scalars = _UNIFORM[name]
        count_arguments(node, name, arguments, count)
        values = _shared(scope, node, name, arguments, scalars, wanted)
        result = values[0].type.scalar if name in _GIVE_SCALARS else values[0].type
    elif name in _FIXED:
        values, result = _exactly(scope, node, name, arguments, _FIXED[name][:-1]), _FIXED[name][-1]
    elif name in _MIXED:
        count, scalars, others = _MIXED[name]
        count_arguments(node, name, arguments, count + len(others))
        values = _shared(scope, node, name, arguments[:count], scalars, wanted)
        values, result = values + _exactly(scope, node, name, arguments[count:], others), values[0].type
    elif name == "select":
        count_arguments(node, name, arguments, 3)
        values = _shared(scope, node, name, arguments[:2], (*NUMBERS, BOOL), wanted)
        choice, result = expressions.check(scope, arguments[2]), values[0].type
        values.append(expressions.require(expressions.widen(choice, result.lanes), result.with_scalar(BOOL)))
    elif not arguments:
        raise node.error(f"`{name}` needs arguments")
    elif name in _ATOMICS:
        values, result = _atomic(scope, node, name, arguments)
    elif name in _TEXTURES:
        values, result = _texture(scope, node, name, arguments)
    else:
        count_arguments(node, name, arguments, 1)
        return _of_one(scope, node, name, arguments[0])
    return Expr("builtin", result, node.at, tuple(values), name)


def _shared(
    scope: Scope, node: Syntax, name: str, arguments: list[Syntax], scalars: tuple[Type, ...], wanted: Type | None
) -> list[Expr]:
    values = expressions.alike(scope, arguments, wanted if wanted and wanted.scalar in scalars else scalars[0])
    lanes = max(value.type.lanes for value in values)
    widened = [expressions.widen(value, lanes) for value in values]
    type = widened[0].type
    needs_vectors = name in ("dot", "normalize", "reflect", "refract", "faceForward")
    if type.lanes <= needs_vectors or type.scalar not in scalars or any(value.type != type for value in widened):
        found = ", ".join(str(value.type) for value in values)
        kinds = "vectors" if needs_vectors else "scalars or vectors"
        raise node.error(f"`{name}` does not take {found}", f"It takes {kinds} of {' or '.join(map(str, scalars))}.")
    return widened


def _exactly(scope: Scope, node: Syntax, name: str, arguments: list[Syntax], types: tuple[Type, ...]) -> list[Expr]:
    count_arguments(node, name, arguments, len(types))
    return [expressions.expect(scope, *pair) for pair in zip(arguments, types, strict=True)]


def _of_one(scope: Scope, node: Syntax, name: str, argument: Syntax) -> Expr:
    result = None
    if name == "bitcast":
        given = node.type_arguments()
        if given is None:
            raise node.error("`bitcast` needs the type to give", "Write it as `bitcast<u32>(x)`.")
        target = scope.file.type(given.items()[0])
        operand = expressions.check(scope, argument, U32)
        if target.lanes == operand.type.lanes > 0 and BOOL not in (target.scalar, operand.type.scalar):
            result = target
    else:
        operand = expressions.check(scope, argument)
        if name == "arrayLength" and operand.type.kind == "array":
            return expressions.length(operand, node.at)
        if name == "transpose" and operand.type.kind == "matrix":
            result = matrix(operand.type.element.count, operand.type.count)
        if name == "determinant" and operand.type == matrix(operand.type.count, operand.type.count):
            result = F32
    if result is None:
        raise node.error(f"`{node['function'].text}` does not take {operand.type} here")
    return Expr("builtin", result, node.at, (operand,), name)


def _atomic(scope: Scope, node: Syntax, name: str, arguments: list[Syntax]) -> tuple[list[Expr], Type]:
    count_arguments(node, name, arguments, 1 if name == "atomicLoad" else 2)
    place = expressions.check(scope, arguments[0])
    owner = root(place)
    shared = owner is not None and owner.writable and owner.space in ("storage", "workgroup", "caller")
    if not shared or place.type not in INTEGERS or (place.args[:1] and place.args[0].type.kind == "vector"):
        raise arguments[0].error(f"`{name}` needs an i32 or u32 in writable storage or in workgroup memory")
    operands = [expressions.expect(scope, each, place.type) for each in arguments[1:]]
    return [place, *operands], VOID if name == "atomicStore" else place.type


def _texture(scope: Scope, node: Syntax, name: str, arguments: list[Syntax]) -> tuple[list[Expr], Type]:
    texture = expressions.check(scope, arguments[0])
    type = texture.type
    kinds = {"textureStore": ("image",), "textureLoad": ("image", "texture"), "textureDimensions": ("image", "texture")}
    if type.kind not in kinds.get(name, ("texture",)) or ("Sample" in name and type.element != VEC4):
        raise node.error(f"`{name}` does not take {type}")
    axes = 3 if type.name in ("3d", "cube") else 2
    if name == "textureDimensions":
        count_arguments(node, name, arguments, 1)
        return [texture], vector(U32, 3 if type.name == "3d" else 2)
    if "Sample" in name:
        types = (SAMPLER, vector(F32, axes), *([F32] if name == "textureSampleLevel" else []))
        count_arguments(node, name, arguments, 1 + len(types))
        return [texture, *_exactly(scope, node, name, arguments[1:], types)], VEC4
    count_arguments(node, name, arguments, 2 if name == "textureLoad" and type.kind == "image" else 3)
    texel = expressions.check(scope, arguments[1], vector(I32, axes))
    if texel.type.scalar not in INTEGERS or texel.type.lanes != axes or type.name == "cube":
        raise arguments[1].error(f"a texel of {type} cannot be named by {texel.type}")
    if name == "textureStore":
        if not texture.value.writable:
            raise node.error(f"`{arguments[0].text}` is read-only", 'Declare it with "write" or "read_write".')
        return [texture, texel, expressions.expect(scope, arguments[2], type.element)], VOID
    levels = [expressions.check(scope, each, I32) for each in arguments[2:]]
    if levels and levels[0].type not in INTEGERS:
        expressions.require(levels[0], I32)
    return [texture, texel, *levels], type.element
