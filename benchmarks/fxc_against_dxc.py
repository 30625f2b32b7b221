"""Check the DXBC reader, which `validate` cannot: its reference starts after the conversion.

python benchmarks/fxc_against_dxc.py DXBC_FOLDER DXIL_FOLDER [--peer PATH] [--targets]

X.dxbc and X.dxil are one source through FXC and through DXC. The SPIR-V of the first runs on the device, and the
reference interpreter says what the second allows on the same inputs. The status is 1 if any differ.
"""

import argparse
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

import shaderpipe
from shaderpipe.commands.arguments import add_config_arguments, config_from
from shaderpipe.config import Config
from shaderpipe.hooks import Source
from shaderpipe.pipeline import Pipeline
from shaderpipe_flow.compare_command import count_instructions
from shaderpipe_validate.report import Report
from shaderpipe_validate.routes.route import Written
from shaderpipe_validate.validator import validate

_TARGETS = {"gles": "glsl", "metal": "msl", "webgpu": "wgsl"}


def compare(dxbc: Path, dxil: Path, config: Config) -> Report:
    built = Pipeline(config).run(Source.from_file(str(dxbc)))
    reflection, other = built.module.reflection, shaderpipe.compile(dxil).reflection
    assert reflection is not None
    assert other is not None
    # The two compilers may give different registers to what the source leaves open.
    registers = {each["name"]: each["register"] for each in other["resources"]}
    resources = tuple(each._replace(register=registers.get(each.name, each.register)) for each in reflection.resources)
    written = Written("spirv", built.spirv, reflection._replace(resources=resources))
    return validate(Source.from_file(str(dxil)), config, written)


def results(pairs: list[tuple[Path, Path]], config: Config) -> bool:
    counts: Counter[tuple[str, str]] = Counter()
    for dxbc, dxil in pairs:
        report = compare(dxbc, dxil, config)
        counts[report.stage, report.result] += 1
        if report.result != "passed":
            print(report.text() if report.result == "failed" else f"{dxil}: {report.headline()}", flush=True)
    for (stage, result), count in sorted(counts.items()):
        print(f"{stage}: {count} {result}")
    return any(result == "failed" for _, result in counts)


def sizes(shaders: list[Path], peer: Path) -> None:
    counts = []
    with tempfile.TemporaryDirectory() as folder:
        output = Path(folder, "peer.spv")
        for shader in shaders:
            subprocess.run([peer, shader, "--ssbo-uav", "--ssbo-srv", "--output", output], check=True)
            counts.append([count_instructions(each) for each in (shaderpipe.compile(shader).data, output.read_bytes())])
    ours, theirs = map(sum, zip(*counts, strict=True))
    print(
        f"instructions: {ours / theirs:.2f} of dxil-spirv's; more in {sum(a > b for a, b in counts)} of {len(counts)}"
    )


def reach(pairs: list[tuple[Path, Path]]) -> None:
    for preset, target in _TARGETS.items():
        written: Counter[str] = Counter()
        for shader in (path for pair in pairs for path in pair):
            try:
                shaderpipe.compile(shader, target=target, config=preset)
                written[shader.suffix] += 1
            except shaderpipe.InputError as error:
                print(f"{preset}: {shader.name}: {error.message}")
        print(f"{preset}: {written['.dxbc']} from FXC and {written['.dxil']} from DXC, of {len(pairs)}")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dxbc", type=Path)
    parser.add_argument("dxil", type=Path)
    parser.add_argument("--only", default="*", metavar="PATTERN")
    parser.add_argument("--peer", type=Path, help="compare sizes with this dxil-spirv instead")
    parser.add_argument("--targets", action="store_true", help="count the text targets that each build reaches instead")
    add_config_arguments(parser)
    arguments = parser.parse_args()
    shaders = sorted(arguments.dxbc.glob(f"{arguments.only}.dxbc"))
    pairs = [(shader, arguments.dxil / f"{shader.stem}.dxil") for shader in shaders]
    if arguments.peer:
        sizes(shaders, arguments.peer)
    elif arguments.targets:
        reach(pairs)
    else:
        return int(results(pairs, config_from(arguments)))
    return 0


if __name__ == "__main__":
    sys.exit(main())
