"""The CPU time of cold builds from HLSL, with DXC's library and one worker.

    python benchmarks/from_hlsl.py LIBRARY SAMPLES.json

SAMPLES.json maps each name to its {"path", "profile", "entry"}. The peer is one process that calls the same library
with -spirv and writes each output. Both read the samples as HLSL 2018, and only those that both compile are timed.
"""

import json
import sys
import tempfile
from argparse import ArgumentParser
from pathlib import Path

from measuring import measure, shaderpipe

from shaderpipe_dxil.program import dxc_child

_PEER = """
import json, pathlib, runpy, sys
compiler = runpy.run_path(sys.argv[1])["_Compiler"](sys.argv[2])
for name, one in json.loads(pathlib.Path(sys.argv[3]).read_text()).items():
    words = [one["path"], "-T", one["profile"], "-E", one["entry"], "-HV", "2018", "-spirv"]
    status, output, _, _ = compiler.compile(pathlib.Path(one["path"]).read_bytes(), words)
    if status == 0:
        pathlib.Path(sys.argv[4], name + ".spv").write_bytes(output)
"""
_PAYLOAD = "struct Payload { float4 color; };\ncbuffer Sky : register(b0) { float4 tint; };\n"
_ENTRY = '[shader("miss")] void miss{0}(inout Payload p) {{ p.color = tint * sin(WorldRayDirection().y * {0}.5); }}\n'

Samples = dict[str, dict[str, str]]


def build(library: Path, folder: Path, *arguments: str | Path) -> tuple[float, set[str]]:
    """The seconds, and the names of the outputs."""
    own = Path(tempfile.mkdtemp(dir=folder))
    options = "-j", "1", "-o", own / "out", "--cache-dir", own / "cache", "--set", f"dxc.library={library}"
    run = measure(*shaderpipe("build", *arguments, *options))
    return run.cpu, _outputs(own / "out", run.output)


def ours(library: Path, folder: Path, samples: Samples) -> tuple[float, set[str]]:
    tables = [
        {"files": [one["path"]], "profile": one["profile"], "entry": one["entry"], "output": name}
        for name, one in samples.items()
    ]
    rows = ["[[shader]]\n" + "".join(f"{key} = {json.dumps(value)}\n" for key, value in one.items()) for one in tables]
    (folder / "shaderpipe.toml").write_text("".join(rows))
    return build(library, folder, folder / "shaderpipe.toml", "--set", 'dxc.arguments=["-HV", "2018"]')


def peer(library: Path, folder: Path, samples: Samples) -> tuple[float, set[str]]:
    own = Path(tempfile.mkdtemp(dir=folder))
    (own / "samples.json").write_text(json.dumps(samples))
    run = measure(sys.executable, "-S", "-c", _PEER, dxc_child.__file__, library, own / "samples.json", own)
    return run.cpu, _outputs(own, run.output)


def _outputs(folder: Path, said: str) -> set[str]:
    return {path.stem for path in folder.rglob("*.spv")} or sys.exit(f"nothing was built:\n{said}")


def samples_row(library: Path, folder: Path, samples: Samples) -> None:
    total = len(samples)
    while True:
        theirs, compiled = peer(library, folder, samples)
        if len(compiled) == len(samples):
            seconds, compiled = ours(library, folder, samples)
            if len(compiled) == len(samples):
                break
        samples = {name: one for name, one in samples.items() if name in compiled}
    figures = f"{seconds / theirs:.2f} ({seconds:.1f} s, {theirs:.1f} s; {len(samples)} of {total} samples)"
    print(f"cold build of samples from HLSL against the same library with -spirv: {figures}")


def library_rows(library: Path, folder: Path) -> None:
    times: dict[str, list[float]] = {"HLSL": [], "DXIL": []}
    for count in (1000, 100):
        source = folder / f"library{count}.hlsl"
        text = _PAYLOAD + "".join(map(_ENTRY.format, range(count)))
        source.write_text(text)
        dxil = source.with_suffix(".dxil")
        measure(*shaderpipe("compile", source, "-T", "lib_6_3", "-o", dxil, "--set", f"dxc.library={library}"))
        for form, arguments in {"HLSL": [str(source), "-T", "lib_6_3"], "DXIL": [str(dxil)]}.items():
            seconds, outputs = build(library, folder, *arguments)
            if len(outputs) != count:
                sys.exit(f"{len(outputs)} of {count} entries were built from {form}")
            times[form].append(seconds)
    for form, (large, small) in times.items():
        figures = f"{large / small:.1f} ({large:.2f} s, {small:.2f} s)"
        print(f"a library of 1,000 entries against one of 100, from {form}: {figures}", flush=True)


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("library", type=Path)
    parser.add_argument("samples", type=Path)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        library_rows(arguments.library.resolve(), Path(folder))
        samples_row(arguments.library.resolve(), Path(folder), json.loads(arguments.samples.read_text()))


if __name__ == "__main__":
    main()
