"""The `#extension` lines that a text needs. spirv-cross leaves some out, and does not repeat those that it is given."""

import re
from collections.abc import Callable
from typing import Final

from shaderpipe.ir import Inst, Op
from shaderpipe.ir.types import scalar_of, width_of
from shaderpipe_cross.glsl.dialect import Dialect
from shaderpipe_cross.glsl.table import ATOMICS, LAYER_FROM_VERTICES, TABLE, WAVES, is_wide_atomic
from shaderpipe_cross.support import Row, Signs


def _moves(op: int, width: int) -> Callable[[Inst], bool]:
    """Whether a wave operation takes this type."""

    def test(inst: Inst) -> bool:
        types = [scalar_of(each.result_type) for each in inst.operands[1:] if isinstance(each, Inst)]
        return any(type.op == op and width_of(type) == width for type in types)

    return test


_WAVE_TYPES: Final = {
    "int8": (Op.TypeInt, 8),
    "int16": (Op.TypeInt, 16),
    "int64": (Op.TypeInt, 64),
    "float16": (Op.TypeFloat, 16),
}
_VULKAN: Final = [
    Row("", ATOMICS, "GL_EXT_shader_atomic_int64", is_wide_atomic),
    Row("", LAYER_FROM_VERTICES, "GL_ARB_shader_viewport_layer_array"),
    Row("", "Op.TypeInt", "GL_EXT_shader_explicit_arithmetic_types_int64", lambda type: type.literal(0) == 64),
    *(
        Row("", WAVES, f"GL_EXT_shader_subgroup_extended_types_{name}", _moves(*type))
        for name, type in _WAVE_TYPES.items()
    ),
]


def extensions_for(dialect: Dialect, signs: Signs) -> list[str]:
    needed = [(row.needs.extension(dialect), row) for row in signs.shown(TABLE)]
    names = [name for name, row in needed if name and signs.first(row)]
    if dialect.vulkan:
        names += [row.needs for row in signs.shown(_VULKAN) if signs.first(row)]
    return list(dict.fromkeys(names))


def required_by(text: str) -> list[str]:
    """Those that the text asks for whatever the compiler has. Its first line is the version."""
    unconditional = re.sub(r"(?s)\n#if.*?\n#endif", "\n", text)
    return re.findall(r"\n#extension (\w+) : require", unconditional)
