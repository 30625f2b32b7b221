"""The CPU time of cold builds from HLSL, with DXC's library and one worker.

    python benchmarks/from_hlsl.py LIBRARY SAMPLES.json [--runs N] [--only ROW]

SAMPLES.json maps each name to its {"path", "profile", "entry"}. The peer is one process that calls the same library
with -spirv and writes each output. Both read the samples as HLSL 2018, and only those that both compile are timed.
The permutations are those of `material/`. The two sides run in turn, and each figure is the median.
"""

import itertools
import json
import statistics
import sys
import tempfile
import tomllib
from argparse import ArgumentParser
from collections.abc import Callable
from functools import partial
from pathlib import Path

from measuring import measure, shaderpipe

from shaderpipe_dxil.program import dxc_child

_PEER = """
import json, pathlib, runpy, sys
compiler = runpy.run_path(sys.argv[1])["_Compiler"](sys.argv[2])
for name, one in json.loads(pathlib.Path(sys.argv[3]).read_text()).items():
    words = [one["path"], "-T", one["profile"], "-E", one["entry"], "-HV", "2018", "-spirv"]
    words += one.get("defines", "").split()
    status, output, _, _ = compiler.compile(pathlib.Path(one["path"]).read_bytes(), words)
    if status == 0:
        pathlib.Path(sys.argv[4], name + ".spv").write_bytes(output)
"""
_PAYLOAD = "struct Payload { float4 color; };\ncbuffer Sky : register(b0) { float4 tint; };\n"
_ENTRY = '[shader("miss")] void miss{0}(inout Payload p) {{ p.color = tint * sin(WorldRayDirection().y * {0}.5); }}\n'
_MATERIAL = Path(__file__).resolve().with_name("material")
_LANGUAGE = "--set", 'dxc.arguments=["-HV", "2018"]'

Samples = dict[str, dict[str, str]]
# The seconds, and each output by its name.
Built = tuple[float, dict[str, bytes]]


def build(library: Path, folder: Path, *arguments: str | Path) -> Built:
    own = Path(tempfile.mkdtemp(dir=folder))
    options = "-j", "1", "-o", own / "out", "--cache-dir", own / "cache", "--set", f"dxc.library={library}"
    run = measure(*shaderpipe("build", *arguments, *options))
    return run.cpu, _outputs(own / "out", run.output)


def ours(library: Path, folder: Path, samples: Samples) -> Built:
    tables = [
        {"files": [one["path"]], "profile": one["profile"], "entry": one["entry"], "output": name}
        for name, one in samples.items()
    ]
    rows = ["[[shader]]\n" + "".join(f"{key} = {json.dumps(value)}\n" for key, value in one.items()) for one in tables]
    (folder / "shaderpipe.toml").write_text("".join(rows))
    return build(library, folder, folder / "shaderpipe.toml", *_LANGUAGE)


def peer(library: Path, folder: Path, samples: Samples) -> Built:
    own = Path(tempfile.mkdtemp(dir=folder))
    (own / "samples.json").write_text(json.dumps(samples))
    run = measure(sys.executable, "-S", "-c", _PEER, dxc_child.__file__, library, own / "samples.json", own)
    return run.cpu, _outputs(own, run.output)


def _outputs(folder: Path, said: str) -> dict[str, bytes]:
    return {path.stem: path.read_bytes() for path in folder.rglob("*.spv")} or sys.exit(f"nothing was built:\n{said}")


def ratio(runs: int, *sides: tuple[Callable[[], Built], int, int | None]) -> str:
    """Of two sides, each with the number of outputs that it must give, and of distinct ones."""
    times: list[list[float]] = [[], []]
    for _ in range(runs):
        for own, (side, count, distinct) in zip(times, sides, strict=True):
            seconds, outputs = side()
            if len(outputs) != count or distinct not in (None, len(set(outputs.values()))):
                sys.exit(f"{len(outputs)} of {count} outputs were built, of which {len(set(outputs.values()))} differ")
            own.append(seconds)
    first, second = map(statistics.median, times)
    return f"{first / second:.2f} ({first:.2f} s, {second:.2f} s)"


def samples_row(library: Path, folder: Path, runs: int, samples: Samples) -> None:
    common = ours(library, folder, samples)[1].keys() & peer(library, folder, samples)[1].keys()
    given = library, folder, {name: one for name, one in samples.items() if name in common}
    figures = ratio(runs, (partial(ours, *given), len(common), None), (partial(peer, *given), len(common), None))
    print(f"{len(common)} of {len(samples)} samples from HLSL against the same library with -spirv: {figures}")


def permutations_row(library: Path, folder: Path, runs: int) -> None:
    manifest = _MATERIAL / "shaderpipe.toml"
    (table,) = tomllib.loads(manifest.read_text())["shader"]
    shader = {"path": str(_MATERIAL / table["files"]), "profile": table["profile"], "entry": "main"}
    flags = [[f"-D{name}={value}" for value in values] for name, values in table["matrix"].items()]
    each = {str(at): shader | {"defines": " ".join(point)} for at, point in enumerate(itertools.product(*flags))}
    sides = partial(build, library, folder, manifest, *_LANGUAGE), partial(peer, library, folder, each)
    figures = ratio(runs, *[(side, 1000, 100) for side in sides])
    print(f"1,000 permutations of which 100 differ, against -spirv on each: {figures}", flush=True)


def library_rows(library: Path, folder: Path, runs: int) -> None:
    for count in (1000, 100):
        source = folder / f"{count}.hlsl"
        source.write_text(_PAYLOAD + "".join(map(_ENTRY.format, range(count))))
        options = "-T", "lib_6_3", "-o", source.with_suffix(".dxil"), "--set", f"dxc.library={library}"
        measure(*shaderpipe("compile", source, *options))
    for form, flags in {"hlsl": ["-T", "lib_6_3"], "dxil": []}.items():
        sides = [(partial(build, library, folder, folder / f"{n}.{form}", *flags), n, n) for n in (1000, 100)]
        print(f"a library of 1,000 entries against one of 100, from {form.upper()}: {ratio(runs, *sides)}", flush=True)


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("library", type=Path)
    parser.add_argument("samples", type=Path)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--only", choices=["library", "permutations", "samples"])
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        given = arguments.library.resolve(), Path(folder), arguments.runs
        if arguments.only in (None, "library"):
            library_rows(*given)
        if arguments.only in (None, "permutations"):
            permutations_row(*given)
        if arguments.only in (None, "samples"):
            samples_row(*given, json.loads(arguments.samples.read_text()))


if __name__ == "__main__":
    main()
