"""spirv-cross calls every varying TEXCOORD plus its location, so two that share a location would share a semantic.
The source's semantics are put back in its HLSL."""

import re

from shaderpipe.errors import InputError
from shaderpipe.reflection import Reflection, Varying

_INTERFACE = re.compile(r"^struct SPIRV_Cross_(Input|Output)\n\{\n.*?^\};", re.MULTILINE | re.DOTALL)
_MEMBER = re.compile(r"(\w+)((?:\[\d+\])?) : TEXCOORD\d+;")
_SEMANTIC = re.compile(r" : (\w+);")


def with_source_semantics(text: str, reflection: Reflection) -> str:
    return _INTERFACE.sub(
        lambda struct: _renamed(struct[0], reflection.inputs if struct[1] == "Input" else reflection.outputs), text
    )


def _renamed(struct: str, varyings: tuple[Varying, ...]) -> str:
    semantics = {
        varying.name: f"{varying.semantic}{varying.semantic_index}"
        for varying in varyings
        if varying.semantic.isidentifier() and varying.semantic.isascii()
    }

    def rename(member: re.Match[str]) -> str:
        return f"{member[1]}{member[2]} : {semantics[member[1]]};" if member[1] in semantics else member[0]

    renamed = _MEMBER.sub(rename, struct)
    seen = set()
    for semantic in _SEMANTIC.findall(renamed):
        if semantic.upper() in seen:
            hint = "Give each input and output a location of its own, or a plain semantic."
            raise InputError(f"two inputs or two outputs would have the semantic {semantic} in HLSL", hint=hint)
        seen.add(semantic.upper())
    return renamed
