"""Judges layouts by independent sources. Each function asserts, and returns how many numbers it compared.

    python tests/support/layout_oracles.py COUNT [wgsl hlsl c rust generated]

runs them on COUNT random structs each. Only `hlsl` needs dxc.
"""

import re
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

if __name__ == "__main__":
    sys.path[0] = str(Path(__file__).parents[1])

from shaderpipe.job import Source
from shaderpipe_dxil.program.loading import load_program
from shaderpipe_layout.compare import compare
from shaderpipe_layout.dxil import read_program
from shaderpipe_layout.generate import declare
from shaderpipe_layout.model import Struct, innermost
from shaderpipe_layout.options import Settings
from shaderpipe_layout.sources import read_host
from shaderpipe_layout.wgsl.reader import read_wgsl
from shaderpipe_layout.wgsl.syntax import Document
from shaderpipe_layout.wgsl.types import Types
from support import layout_zoo as zoo
from support.tools import program

# Each 16 bits of the buffer hold their own index plus this, which makes every half and float a normal number.
FIRST_NORMAL = 0x0400
BUFFERS_IN_A_SHADER = 6


def batches(seeds, size):
    return [seeds[at : at + size] for at in range(0, len(seeds), size)]


def run(*command):
    result = subprocess.run([str(word) for word in command], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr[:4000]
    return result.stdout


def wgsl_by_wgpu(seeds):
    """A shader reads its scalars from a buffer whose content says where each came from."""
    import wgpu

    adapter = next(each for each in wgpu.gpu.enumerate_adapters_sync() if "shader-f16" in each.features)
    device = adapter.request_device_sync(required_features=["shader-f16"])
    content = np.arange(FIRST_NORMAL, 0x7C00, dtype="<u2")
    usage = wgpu.BufferUsage.STORAGE | wgpu.BufferUsage.COPY_SRC
    marked = device.create_buffer_with_data(data=content, usage=usage)
    compared = 0
    for batch in batches(seeds, BUFFERS_IN_A_SHADER):
        declarations, expected = [], []
        for binding, seed in enumerate(batch, 1):
            text, name = zoo.wgsl(seed)
            layout = read_wgsl("enable f16;" + text, "zoo.wgsl", name)
            struct = layout.struct
            if layout.warnings:  # then wgpu must show what the warning says of naga
                document = Document(text, "zoo.wgsl")
                struct = Types(document, like_naga=True).declared(document.declarations[name]).type
            # The second element of an array of the struct shows its size.
            type, path, base = (name, "", 0) if struct.unbounded else (f"array<{name}>", "[1]", struct.size)
            declarations.append(f"{text}@group(0) @binding({binding}) var<storage, read_write> b{seed}: {type};")
            expected += zoo.scalars(struct, f"b{seed}{path}", base)
        reads = [f"out[{at}] = {_as_bits(path, scalar)};" for at, (path, _, scalar) in enumerate(expected)]
        code = "\n".join(
            [
                "enable f16;\n@group(0) @binding(0) var<storage, read_write> out: array<u32>;",
                *declarations,
                "@compute @workgroup_size(1) fn main() {",
                *reads,
                "}",
            ]
        )
        out = device.create_buffer(size=4 * len(expected), usage=usage)
        _dispatch(device, code, [out, *[marked] * len(batch)])
        words = np.frombuffer(device.queue.read_buffer(out), "<u4")
        for word, (path, offset, scalar) in zip(words, expected, strict=True):
            mark = word.view("<f4").astype("<f2").view("<u2") if scalar.size == 2 else word & 0xFFFF
            assert (int(mark) - FIRST_NORMAL) * 2 == offset, path
        compared += len(expected)
    return compared


def _as_bits(path, scalar):
    if scalar.atomic:
        return f"atomicLoad(&{path})"
    return f"bitcast<u32>({f'f32({path})' if scalar.size == 2 else path})"


def _dispatch(device, code, buffers):
    stage = {"module": device.create_shader_module(code=code), "entry_point": "main"}
    pipeline = device.create_compute_pipeline(layout="auto", compute=stage)
    entries = [{"binding": at, "resource": {"buffer": buffer}} for at, buffer in enumerate(buffers)]
    encoder = device.create_command_encoder()
    step = encoder.begin_compute_pass()
    step.set_pipeline(pipeline)
    step.set_bind_group(0, device.create_bind_group(layout=pipeline.get_bind_group_layout(0), entries=entries))
    step.dispatch_workgroups(1)
    step.end()
    device.queue.submit([encoder.finish()])


def hlsl_source(seeds):
    """Each struct in a constant buffer and in a structured buffer."""
    parts, uses = [], []
    for seed in seeds:
        text, name = zoo.hlsl(seed)
        parts.append(f"{text}cbuffer cb{seed} {{ {name} value{seed}; float used{seed}; }};")
        parts.append(f"RWStructuredBuffer<{name}> sb{seed};")
        uses.append(f"  sb{seed}[0] = sb{seed}[(uint)used{seed}];")
    return "\n".join([*parts, "[numthreads(1, 1, 1)] void main() {", *uses, "}\n"])


def _listed_members(struct, base=0):
    """In the order of DXC's listing: a struct's members come before the struct."""
    for member in struct.members:
        if isinstance(inner := innermost(member.type), Struct):
            yield from _listed_members(inner, base + member.offset)
        yield member.name, base + member.offset


def hlsl_by_listing(container, listing):
    """Returns the count of numbers, and the structs."""
    dxil = load_program(Source(container))
    compared, structs = 0, []
    for name, body in re.findall(r"^; (?:cbuffer|Resource bind info for) (\w+)\n; \{(.*?)^; \}", listing, re.M | re.S):
        struct = read_program(dxil, "zoo.dxil", name).struct
        *rows, _ = re.findall(r"(\w+)(?:\[\d+\])*;+ *; Offset: *(\d+)", body)
        assert list(_listed_members(struct)) == [(member, int(offset)) for member, offset in rows], name
        assert struct.size == int(re.search(r"Size: *(\d+)", body)[1]), name
        compared += len(rows) + 1
        structs.append(struct)
    return compared, structs


def hlsl_by_dxc(seeds, folder):
    compared = 0
    for index, batch in enumerate(batches(seeds, 10)):
        source, container, listing = (folder / f"zoo.{suffix}" for suffix in ("hlsl", "dxil", "ll"))
        source.write_text(hlsl_source(batch))
        flags = ["-enable-16bit-types"] if index % 4 else []
        # The validator would refuse elements above 2,048 bytes.
        run(program("dxc"), "-T", "cs_6_2", "-Vd", *flags, source, "-Fo", container, "-Fc", listing)
        count, structs = hlsl_by_listing(container.read_bytes(), listing.read_text())
        assert len(structs) == 2 * len(batch)
        hosts_match(structs, folder)
        compared += count
    return compared


def _host_structs(seeds, folder, make, suffix):
    for seed in seeds:
        text, name = make(seed)
        (folder / f"{name}{suffix}").write_text(text)
        yield name, read_host(f"{folder / name}{suffix}:{name}", Settings()).struct


def _compile_c(folder, lines, compiler="gcc", *flags):
    (folder / "all.c").write_text("\n".join(lines) + "\n")
    run(program(compiler), *flags, "-fsyntax-only", folder / "all.c")


def _compile_rust(folder, lines):
    (folder / "all.rs").write_text("\n".join(["#![allow(dead_code)]", *lines]))
    run(
        program("rustc"),
        "--edition=2021",
        "--crate-type=lib",
        "--emit=metadata",
        "--out-dir",
        folder,
        folder / "all.rs",
    )


def c_by_gcc(seeds, folder):
    lines = ["#include <stddef.h>"]
    for name, struct in _host_structs(seeds, folder, zoo.c, ".h"):
        facts = [f"offsetof({name}, {path[1:]}) == {offset}" for path, offset, _ in zoo.scalars(struct)]
        facts += [f"sizeof({name}) == {struct.size}", f"_Alignof({name}) == {struct.align}"]
        lines += [f'#include "{name}.h"', *(f'_Static_assert({fact}, "{fact}");' for fact in facts)]
    _compile_c(folder, lines)
    return len(lines) - 1 - len(seeds)


def rust_by_rustc(seeds, folder):
    lines, compared = ["use core::mem::{align_of, offset_of, size_of};"], 0
    for name, outer in _host_structs(seeds, folder, zoo.rust, ".rs"):
        facts, pending = set(), [outer]
        while pending:
            struct = pending.pop()
            facts |= {f"size_of::<{struct.name}>() == {struct.size}", f"align_of::<{struct.name}>() == {struct.align}"}
            facts |= {f"offset_of!({struct.name}, {member.name}) == {member.offset}" for member in struct.members}
            pending += [inner for member in struct.members if isinstance(inner := innermost(member.type), Struct)]
        lines += [f'include!("{name}.rs");', *(f"const _: () = assert!({fact});" for fact in sorted(facts))]
        compared += len(facts)
    _compile_rust(folder, lines)
    return compared


def hosts_match(structs, folder):
    """Every generated host passes the check, and the compilers accept its static assertions."""
    for index, struct in enumerate(structs):
        for language, suffix in {"c": ".h", "rust": ".rs", "ctypes": "_ctypes.py", "numpy": "_numpy.py"}.items():
            path = folder / f"host{index}{suffix}"
            path.write_text(declare(struct, language, "Host"))
            assert compare(struct, read_host(f"{path}:Host", Settings()).struct) == [], path.read_text()
    indices = range(len(structs))
    includes = ["#include <assert.h>", "#include <stddef.h>", "#include <stdint.h>"]
    bodies = [(folder / f"host{index}.h").read_text().replace("#pragma once", "") for index in indices]
    _compile_c(
        folder, includes + [f"void f{at}(void) {{\n{body}}}" for at, body in enumerate(bodies)], "gcc", "-std=c11"
    )
    _compile_rust(folder, [f'mod m{index} {{ include!("host{index}.rs"); }}' for index in indices])
    return 4 * len(structs)


def generated_from_wgsl(seeds, folder):
    return hosts_match([read_wgsl(text, "zoo.wgsl", name).struct for text, name in map(zoo.wgsl, seeds)], folder)


if __name__ == "__main__":
    ORACLES = {
        "wgsl": lambda seeds, folder: wgsl_by_wgpu(seeds),
        "hlsl": hlsl_by_dxc,
        "c": c_by_gcc,
        "rust": rust_by_rustc,
        "generated": generated_from_wgsl,
    }
    for chosen in sys.argv[2:] or ORACLES:
        with tempfile.TemporaryDirectory() as scratch:
            print(chosen, ORACLES[chosen](range(int(sys.argv[1])), Path(scratch)), "agree", flush=True)
