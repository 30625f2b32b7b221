"""Writing WGSL from a test, having Tint judge it, and running it on wgpu and on Dawn."""

import base64
import functools
import json
import subprocess
from pathlib import Path

import shaderpipe
from shaderpipe.config import Config
from shaderpipe.device import Buffer, Work, run
from shaderpipe.hooks import Source
from shaderpipe_validate.command import validate_target
from shaderpipe_validate.executors.wgpu.work import Program
from shaderpipe_validate.webgpu import tint
from support.tools import FIXTURES, program

FOLDER = FIXTURES / "wgsl"
EVERYTHING = {
    **{
        f"wgsl.{key}": True for key in ("f16", "subgroups", "clip-distances", "dual-source-blending", "primitive-index")
    },
    "wgsl.texture-formats": "tier2",
    "split-resource-arrays.unbounded": 4,
}


@functools.cache
def fixture(name):
    """The DXIL of that name, or the SPIR-V of that GLSL."""
    if (FOLDER / f"{name}.dxil").exists():
        return (FOLDER / f"{name}.dxil").read_bytes()
    return from_glsl((FOLDER / name).read_text(), name.rpartition(".")[2])


def from_glsl(text, stage="comp", *flags):
    command = [program("glslangValidator"), "-V", "--target-env", "vulkan1.1", "--stdin", "-S", stage, "--quiet"]
    result = subprocess.run([*command, *flags, "-o", "/dev/stderr"], input=text.encode(), capture_output=True)
    assert result.returncode == 0, result.stdout.decode()
    return result.stderr


def write(source, settings=None, **arguments):
    """`source` may be a fixture's name."""
    source = fixture(source) if isinstance(source, str) else source
    return shaderpipe.compile(source, target="wgsl", settings={"pipeline.verify": True} | (settings or {}), **arguments)


def own(result):
    return result.reflection["targets"]["wgsl"]


def slots(result):
    return {each["name"]: each["slots"].get("wgsl") for each in result.reflection["resources"]}


def dawn_package():
    assert tint.locate(), "Dawn's npm package is not installed; scripts/test installs what the suite needs"
    return tint.locate()


def assert_tint_takes(results):
    """`results` are by their names."""
    dawn_package()
    found = tint.refusals([(result.data.decode(), own(result)) for result in results.values()])
    assert {name: refusal for name, refusal in zip(results, found, strict=True) if refusal != ""} == {}


def validate(source, settings=None):
    data = fixture(source) if isinstance(source, str) else source
    config = Config.load(settings={"validate.rounds": 4} | (settings or {}))
    return validate_target(Source(data, "shader"), config, "wgsl")


def on_wgpu(result, buffers, groups=1):
    """The storage buffers of group 0, by binding, after a dispatch."""
    layouts = {each["group"]: each["entries"] for each in own(result)["bind_groups"]}
    work = Work((), {(0, binding): Buffer(bytes(data)) for binding, data in buffers.items()}, (groups, 1, 1))
    outcome = run(Program({"compute": (result.data.decode(), "")}, layouts, work), "wgpu", time_limit=120)
    return {binding: outcome.resources[0, binding].data for binding in buffers}


def on_dawn(jobs):
    """`on_wgpu` for each of several lists of its arguments."""
    listed = [
        {
            "code": result.data.decode(),
            "buffers": {binding: base64.b64encode(bytes(data)).decode() for binding, data in buffers.items()},
            "groups": groups,
        }
        for result, buffers, groups in jobs
    ]
    command = [program("node"), Path(__file__).with_name("dawn.mjs"), dawn_package()]
    done = subprocess.run(command, input=json.dumps(listed), capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stderr
    found = json.loads(done.stdout.rpartition("\n")[2])
    return [{int(binding): base64.b64decode(text) for binding, text in each.items()} for each in found]
