"""DXIL in any of its three forms (a container, bare bitcode, text), or DXBC, as one Program."""

import codecs
from typing import Final

from shaderpipe.errors import InputError, past_limit
from shaderpipe.ir.locations import SourceFile
from shaderpipe.job import Source
from shaderpipe_dxil.llvm import bitstream, limits
from shaderpipe_dxil.llvm.bitcode import read_bitcode
from shaderpipe_dxil.llvm.model import Module, Node
from shaderpipe_dxil.program import container, lines
from shaderpipe_dxil.program.container import Container

# The comment header of a shader with many resources can be long.
_SNIFFED_BYTES: Final = 4 << 20
_TEXT_STARTS: Final = ("target datalayout", "target triple", "define ", "declare ", "!dx.", "!llvm.")
# How fx_2_0 and fx_5_0 start. The others are containers.
_EFFECTS: Final = (b"\x01\x09\xff\xfe", b"\x01\x20\xff\xfe")
# How the header's table of resources starts each one's ID, by class.
_ID_PREFIXES: Final = ["T", "U", "CB", "S"]


class Program:
    def __init__(self, module: Module, parts: Container | None = None, header: str = "") -> None:
        self.module = module
        self.name = ""  # of the source, for errors in the parts that are read later
        self._parts = parts
        self._header = header
        self._reflection: Module | None = None
        self._names: dict[str, str] | None = None

    def part(self, name: str) -> bytes | None:
        return None if self._parts is None else self._parts.part(name)

    def has_debug_part(self) -> bool:
        return self._parts is not None and self._parts.has("ILDB")

    def reflection(self) -> Module:
        """The module that has the resources' names and the type annotations, if any has. Its types are its own."""
        module = self._reflection
        if module is None:
            bitcode = None if self._parts is None else self._parts.reflection()
            try:
                module = self._reflection = self.module if bitcode is None else read_bitcode(bitcode, False)
            except InputError as error:
                error.message = f"in the STAT part: {error.message}"
                error.file = self.name
                raise
        return module

    def locate(self, twin: "Program | None" = None, main_file: str = "") -> dict[str, SourceFile]:
        """Set each instruction's `location`, and give the sources. `twin` is the same source compiled with -Zi."""
        try:
            described = (twin or self)._with_lines()
            sources = {} if described is None else lines.locate(self.module, described, main_file)
        except InputError:  # the shader itself is whole, so it goes without its lines
            return {}
        if described is not None and described is not self.module:
            described.release()
        return sources

    def _with_lines(self) -> Module | None:
        if self.module.places:
            return self.module
        bitcode = None if self._parts is None else self._parts.debug_program()
        return None if bitcode is None else read_bitcode(bitcode)

    def resource_name(self, resource_class: int, identifier: int) -> str:
        names = self._names
        if names is None:
            names = self._names = _names_in_header(self._header)
            resources = self.reflection().metadata.get("dx.resources", Node()).node(0)
            for index, prefix in enumerate(_ID_PREFIXES):
                for resource in resources.node(index).nodes():
                    if resource.string(2):
                        names[f"{prefix}{resource.integer(0)}"] = resource.string(2)
        return names.get(f"{_ID_PREFIXES[resource_class]}{identifier}", "")


def _names_in_header(header: str) -> dict[str, str]:
    """DXC strips names from the module, and lists them in a comment: name, type, format, dimension, ID, ..."""
    names: dict[str, str] = {}
    for row in header.partition("; Resource Bindings:")[2].split("\n")[4:]:
        words = row.split()
        if len(words) < 6:
            break
        if not row.startswith(";  "):
            # A wide register runs into the ID before it, as in `T10t100,space100000`.
            label = words[5]
            digits = label.lstrip("TUCBS")
            names[label[: len(label) - len(digits.lstrip("0123456789"))]] = words[1]
    return names


def _is_direct3d9(data: bytes) -> bool:
    return len(data) >= 8 and data[2] >= 0xFE and data[3] == 0xFF and 1 <= data[1] <= 3 and data[0] <= 4


def _first_statement(text: str) -> int:
    """Where the first line that is neither blank nor a comment starts."""
    start = 0
    while True:
        end = text.find("\n", start)
        if end < 0 or text[start:end].lstrip()[:1] not in ("", ";"):
            return start
        start = end + 1


def recognise(source: Source) -> bool:
    data = source.data
    if data.startswith((container.MAGIC, bitstream.MAGIC, *_EFFECTS)) or _is_direct3d9(data):
        return True
    text = source.text(_SNIFFED_BYTES)
    start = _first_statement(text)
    line = text[start : start + 4096].lstrip().partition("\n")[0]
    if line.startswith("%"):
        return " = type " in line
    return line.startswith(_TEXT_STARTS) or (line.startswith("@") and (" global " in line or " constant " in line))


def load_program(source: Source, bodies: bool = True, interfaces: dict[str, tuple[str, ...]] | None = None) -> Program:
    """`interfaces` is the key of `[dxil]`."""
    try:
        program = _load(source, bodies, interfaces or {})
    except InputError as error:
        error.file = error.file or source.name
        raise
    program.name = source.name
    return program


def _load(source: Source, bodies: bool, interfaces: dict[str, tuple[str, ...]]) -> Program:
    data = source.data
    if data.startswith(container.MAGIC):
        parts = Container(data)
        code = parts.tokens()
        if code is not None:
            from shaderpipe_dxil.dxbc.conversion import convert

            return Program(convert(parts, code, bodies, interfaces), parts)
        return Program(read_bitcode(parts.program(), bodies), parts)
    if data.startswith(bitstream.MAGIC):
        return Program(read_bitcode(data, bodies))
    if data.startswith(_EFFECTS):
        raise container.effect()
    if _is_direct3d9(data):
        message = f"this is shader model {data[1]}.{data[0]} bytecode (Direct3D 9), which is not supported"
        raise InputError(message, hint=container.RECOMPILE)
    if len(data) > limits.TEXT_BYTES:
        raise past_limit("the size of the text, in bytes,", limits.TEXT_BYTES)
    from shaderpipe_dxil.llvm.text import read_text

    start = source.text(_SNIFFED_BYTES)
    return Program(read_text(_narrow_text(source)), None, start[: _first_statement(start)])


def _narrow_text(source: Source) -> str:
    """One character a byte: decoded as UTF-8, a single wide character would make the whole text four times as large."""
    is_wide = source.data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    data = source.text().encode() if is_wide else source.data.removeprefix(codecs.BOM_UTF8)
    return data.replace(b"\r\n", b"\n").replace(b"\r", b"\n").decode("latin-1")
