"""`[bindings]` on SPIR-V input: only the keys that were set apply."""

import subprocess

import numpy as np
import pytest

import shaderpipe
from support.device import as_uints, draw, run_compute, words
from support.tools import assert_valid, program

COMPUTE = """#version 450
layout(set = 0, binding = 1) uniform Scale { uint factor; } scale;
layout(set = 1, binding = 1) readonly buffer Source { uint value; } source;
layout(set = 1, binding = 2) buffer Result { uint value; } result;
void main() { result.value = source.value * scale.factor; }
"""
VERTEX = """#version 450
layout(location = 0) out float id;
void main() {
  gl_Position = vec4(gl_VertexIndex == 1 ? 3 : -1, 0, 0, 1);
  for (int i = 1; i < 2; i++) gl_Position[i] += gl_VertexIndex == 2 ? -5 : 0;
  id = gl_InstanceIndex + 1;
}
"""
PIXEL = """#version 450
layout(location = 0) in float id;
layout(location = 0) out vec4 colour;
void main() { colour = vec4(id); }
"""


@pytest.fixture
def bind(tmp_path):
    def compile(stage, text, **keys):
        (tmp_path / f"s.{stage}").write_text(text)
        command = [program("glslangValidator"), "-V", "--quiet", f"s.{stage}", "-o", "s.spv"]
        subprocess.run(command, cwd=tmp_path, check=True)
        settings = {f"bindings.{key}": value for key, value in keys.items()} | {"pipeline.verify": True}
        result = shaderpipe.compile(tmp_path / "s.spv", settings=settings)
        assert_valid(result.data)
        return result

    return compile


def slots(result):
    return {item["name"]: (item["set"], item["binding"]) for item in result.reflection["resources"]}


def test_slots(bind):
    assert slots(bind("comp", COMPUTE)) == {"scale": (0, 1), "source": (1, 1), "result": (1, 2)}
    moved = bind("comp", COMPUTE, shift={"u": 10}, space={"1": {"set": 0}}, resource={"scale": {"binding": 256}})
    assert slots(moved) == {"scale": (0, 256), "source": (0, 1), "result": (0, 12)}
    assert as_uints(run_compute(moved.data, {256: words(3, 0, 0, 0), 1: words(7), 12: words(0)})[12]) == [21]
    with pytest.raises(shaderpipe.InputError, match="both map to set 0, binding 1"):
        bind("comp", COMPUTE, space={"1": {"set": 0}})


def test_push_constants(bind):
    pushed = bind("comp", COMPUTE, push_constants="scale", space={"1": {"set": 0}})
    assert as_uints(run_compute(pushed.data, {1: words(7), 2: words(0)}, push_constants=words(4))[2]) == [28]
    assert [item["kind"] for item in pushed.reflection["resources"] if item["name"] == "scale"] == ["push-constants"]


@pytest.mark.parametrize(
    ("keys", "rows"),
    [
        ({}, [6, 0]),
        ({"flip_y": True}, [0, 6]),
        ({"subtract_base": True}, [1, 0]),
        ({"varying_locations": {"ID": 3}}, [6, 0]),
    ],
)
def test_conventions(bind, keys, rows):
    stages = [bind("vert", VERTEX, **keys), bind("frag", PIXEL, **keys)]
    assert stages[1].reflection["inputs"][0]["location"] == keys.get("varying_locations", {"ID": 0})["ID"]
    outcome = draw([stage.data for stage in stages], size=(1, 2), first_instance=5)
    assert np.frombuffer(outcome.targets[0], "f4")[::4].tolist() == pytest.approx(rows)
