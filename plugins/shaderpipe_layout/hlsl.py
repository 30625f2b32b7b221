"""HLSL structs, as DXC lays them out.

DXC describes only the buffers that code uses. For any other, a function that uses it is appended to the source.
"""

from __future__ import annotations

import re

from shaderpipe.config import Config
from shaderpipe.files import decode_text, read_bytes
from shaderpipe.hooks import Job, Source
from shaderpipe_dxil.program import Program, compile_hlsl, compile_to_spirv, load_program
from shaderpipe_layout.dxil import known_names, read_program
from shaderpipe_layout.model import Layout, Place, Remark, no_such_struct, place_in

_COMMENT = re.compile(r"//[^\n]*|/\*.*?\*/", re.DOTALL)
_DECLARATION = re.compile(r"\b(struct|class|cbuffer|tbuffer)\s+(\w+)[^;{]*\{")
_MEMBER_NAME = r"\b({})\s*(\[[^\]]*\]\s*)*[;:,=]"
_SEMANTIC = re.compile(r"[^:]:\s*[A-Za-z_]\w*\s*;")
_BUFFER = re.compile(r"(Constant|Structured)Buffer\s*<\s*(\w+)\s*>\s*(\w+)")


class _Texts:
    """Finds declarations in the source and its includes. It supplies lines for messages, and never an offset."""

    def __init__(self, source: Source, includes: list[str]) -> None:
        self.default = Place(source.name)
        texts = {source.name: source.text()} | {file: decode_text(read_bytes(file)) for file in includes}
        self.lines = {file: text.split("\n") for file, text in texts.items()}
        self.code = {file: _COMMENT.sub(lambda m: " " + "\n" * m[0].count("\n"), text) for file, text in texts.items()}
        self.declarations = {
            match[2]: (file, match) for file, code in self.code.items() for match in _DECLARATION.finditer(code)
        }

    def body(self, struct: str) -> str:
        file, declaration = self.declarations[struct]
        return self.code[file][declaration.end() :].partition("}")[0]

    def locate(self, struct: str, member: str) -> Place:
        if struct not in self.declarations:
            return self.default
        file, declaration = self.declarations[struct]
        found = member and re.compile(_MEMBER_NAME.format(re.escape(member))).search(self.code[file], declaration.end())
        return place_in(file, self.lines[file], self.code[file].count("\n", 0, (found or declaration).start()) + 1)


def read_hlsl(source: Source, name: str, uniform: bool, config: Config | None) -> Layout:
    config = config or Config.load()
    if config.options("dxc").route == "spirv":
        return _read_for_vulkan(source, name, uniform, config)
    job = Job(source, config) if source.profile else _library_job(source, config)
    program = _compile(job)
    texts = _Texts(source, job.dependencies)
    warnings = []
    if name not in known_names(program, uniform):
        name, probe = _probe_declared(texts, name, uniform)
        program = _with_probe(source, probe, config) if probe else program
    if name not in known_names(program, uniform):
        if name not in texts.declarations or texts.declarations[name][1][1].endswith("buffer"):
            raise no_such_struct(name, [*known_names(program, uniform), *texts.declarations], source.name)
        program = _with_probe(source, _probe_struct(name, uniform, 0), config)
        if not uniform:
            warnings.append(_in_no_buffer(texts, name))
    layout = read_program(program, source.name, name, texts.locate, uniform=uniform)
    return layout._replace(files=(source.name, *job.dependencies), warnings=tuple(warnings))


def _read_for_vulkan(source: Source, name: str, uniform: bool, config: Config) -> Layout:
    from shaderpipe.spirv.reader import read_spirv
    from shaderpipe_layout.spirv import read_module, struct_names

    if not source.profile:
        text = f"{source.text()}\nvoid shaderpipe_main() {{}}\n"
        source = source._replace(data=text.encode(), profile="ps_6_3", entry="shaderpipe_main")
    job = Job(source, config)
    # -fcgl stops before the optimizer, which drops the buffers that no code uses.
    module = read_spirv(compile_to_spirv(job, "-fcgl", "-Vd"))
    texts = _Texts(source, job.dependencies)
    warnings = []
    is_struct = name in texts.declarations and not texts.declarations[name][1][1].endswith("buffer")
    if is_struct and name not in struct_names(module, uniform):
        text = f"{source.text()}\n{_declare(name, uniform, 0)}"
        module = read_spirv(compile_to_spirv(Job(source._replace(data=text.encode()), config), "-fcgl", "-Vd"))
        warnings += [] if uniform else [_in_no_buffer(texts, name)]
    layout = read_module(module, source.name, name, texts.locate, uniform=uniform)
    return layout._replace(files=(source.name, *job.dependencies), warnings=tuple(warnings))


def _in_no_buffer(texts: _Texts, name: str) -> Remark:
    message = f"no buffer holds `{name}`, so it is laid out as in a structured buffer"
    if _SEMANTIC.search(texts.body(name)):
        message += "; as a vertex input, its offsets and formats are the input layout's, which is not checked"
    return Remark(message, texts.locate(name, ""), "For a constant buffer's layout, give --uniform.")


def _compile(job: Job) -> Program:
    return load_program(job.source._replace(data=compile_hlsl(job)))


def _library_job(source: Source, config: Config) -> Job:
    """As a library that exports every function, a source needs no stage and no entry point."""
    model = max("6_3", (source.profile or "").partition("_")[2])
    arguments = [*config.options("dxc").arguments, "-default-linkage", "external"]
    return Job(source._replace(profile=f"lib_{model}"), config.with_settings({"dxc.arguments": arguments}))


def _with_probe(source: Source, probe: str, config: Config) -> Program:
    text = f"{source.text()}\n\nRWByteAddressBuffer shaderpipe_output;\n{probe}"
    return _compile(_library_job(source._replace(data=text.encode()), config))


def _use(value: str, index: int) -> str:
    return f"export void shaderpipe_use{index}() {{ shaderpipe_output.Store(0, (uint){value}); }}\n"


def _declare(name: str, constant: bool, index: int) -> str:
    if constant:
        return f"cbuffer shaderpipe_buffer{index} {{ {name} shaderpipe_input{index}; }};\n"
    return f"StructuredBuffer<{name}> shaderpipe_input{index};\n"


def _probe_struct(name: str, constant: bool, index: int) -> str:
    return _declare(name, constant, index) + _use(f"shaderpipe_input{index}{'' if constant else '[0]'}", index)


def _probe_declared(texts: _Texts, name: str, uniform: bool) -> tuple[str, str]:
    """The name to look for, and code that uses the declared buffers that are so named or that hold that struct."""
    buffers = [match for code in texts.code.values() for match in _BUFFER.finditer(code)]
    buffers = [match for match in buffers if match[1] == "Constant" or not uniform]
    for match in buffers:
        if match[3] == name:
            return match[2], _probe_struct(match[2], match[1] == "Constant", 0)
    holders = {name}
    probes: list[str] = []
    for holder, (_, declaration) in texts.declarations.items():
        body = texts.body(holder)
        if holder == name or holders.intersection(re.findall(r"\w+", body)):
            holders.add(holder)
            first = re.search(_MEMBER_NAME.format(r"[^\W\d]\w*"), body)
            if declaration[1].endswith("buffer") and first:
                probes.append(_use(first[1], len(probes)))
    for kind, held in dict.fromkeys((match[1], match[2]) for match in buffers if match[2] in holders):
        probes.append(_probe_struct(held, kind == "Constant", len(probes)))
    return name, "".join(probes)
