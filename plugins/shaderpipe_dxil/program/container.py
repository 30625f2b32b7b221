"""The DXBC container: a table of parts, each named by four characters."""

from typing import Final

from shaderpipe.errors import InputError

MAGIC: Final = b"DXBC"
MAX_PARTS: Final = 1024
_HEADER_SIZE: Final = 32
_PART_HEADER_SIZE: Final = 8
# A program part starts with its version and size; then come "DXIL", a version, and the bitcode's offset and size.
_BITCODE_HEADER: Final = 8
_PROGRAM_HEADER_SIZE: Final = 24
RECOMPILE: Final = "Compile the HLSL with dxc for shader model 6, as in `dxc -T ps_6_0`."


def _word(data: bytes, offset: int) -> int:
    return data[offset] | data[offset + 1] << 8 | data[offset + 2] << 16 | data[offset + 3] << 24


def _damaged(problem: str) -> InputError:
    return InputError(f"the DXBC container is {problem}", hint="Copy or compile the shader again.")


def effect() -> InputError:
    hint = "Compile each of its shaders by itself, as in `fxc /T ps_5_0 /E NAME`."
    return InputError("this is a compiled effect (an fx_ profile), which is not supported", hint=hint)


class Container:
    def __init__(self, data: bytes) -> None:
        if len(data) < _HEADER_SIZE:
            raise _damaged(f"truncated: it has {len(data)} bytes, and its header alone takes {_HEADER_SIZE}")
        size, count = _word(data, 24), _word(data, 28)
        if size > len(data):
            raise _damaged(f"truncated: it has {len(data)} of its {size} bytes")
        table_end = _HEADER_SIZE + 4 * count
        if count > MAX_PARTS or table_end > size:
            raise _damaged(f"damaged: it declares {count} parts in {size} bytes")
        self._data = data
        self._spans: dict[str, tuple[int, int]] = {}
        for index in range(count):
            offset = _word(data, _HEADER_SIZE + 4 * index)
            start = offset + _PART_HEADER_SIZE
            if offset < table_end or start > size or start + _word(data, offset + 4) > size:
                raise _damaged(f"damaged: part {index} lies outside it")
            name = data[offset : offset + 4].decode("latin-1")
            if name == "DXIL" and name in self._spans:
                raise _damaged("damaged: it has two DXIL parts")
            self._spans[name] = (start, start + _word(data, offset + 4))

    def has(self, name: str) -> bool:
        return name in self._spans

    def part(self, name: str) -> bytes | None:
        if name not in self._spans:
            return None
        start, end = self._spans[name]
        return self._data[start:end]

    def program(self) -> bytes:
        """The shader's bitcode."""
        part = self.part("DXIL")
        if part is None:
            raise self._no_program()
        return _bitcode(part, "DXIL")

    def tokens(self) -> bytes | None:
        """The code of a shader model 4 or 5 shader. A level 9 shader has this too."""
        return None if "DXIL" in self._spans else self.part("SHEX" if "SHEX" in self._spans else "SHDR")

    def reflection(self) -> bytes | None:
        """The bitcode of the copy of the module that keeps its names, unless that was stripped."""
        part = self.part("STAT")
        return None if part is None or not _is_program(part) else _bitcode(part, "STAT")

    def debug_program(self) -> bytes | None:
        """The bitcode of the copy that -Zi embeds."""
        part = self.part("ILDB")
        return None if part is None else _bitcode(part, "ILDB")

    def _no_program(self) -> InputError:
        if "FX10" in self._spans:
            return effect()
        if "LIBF" in self._spans:
            message = "this is a library of shader model 4 or 5 functions, which is not supported"
            return InputError(message, hint="Link it into a shader first, with ID3D11Linker.")
        if "RTS0" in self._spans:
            return InputError("the container holds a root signature and no shader", hint="Give the shader's file.")
        names = ", ".join([ascii(name) for name in list(self._spans)[:16]]) or "none"
        return InputError(f"the container has no DXIL part (its parts: {names})", hint=RECOMPILE)


def _is_program(part: bytes) -> bool:
    return len(part) >= _PROGRAM_HEADER_SIZE and part[_BITCODE_HEADER : _BITCODE_HEADER + 4] == b"DXIL"


def _bitcode(part: bytes, name: str) -> bytes:
    if not _is_program(part):
        raise _damaged(f"damaged: its {name} part has no program header")
    start = _BITCODE_HEADER + _word(part, 16)
    end = start + _word(part, 20)
    if end > len(part):
        raise _damaged(f"damaged: the bitcode runs past the end of its {name} part")
    return part[start:end]
