"""What DXC leaves of vectors, matrices and arrays is rebuilt where that is safe, and means what the DXIL does.

With `dxc` on the PATH, running this file from tests/ as `python -m opt.test_shaders` compiles the fixtures again.
"""

import re
import subprocess

import pytest

import shaderpipe
from shaderpipe.config import Config
from shaderpipe.job import Source
from shaderpipe_validate.command import validate_target
from support.lowering import recipes
from support.tools import FIXTURES, assert_valid, disassemble

FOLDER = FIXTURES / "opt"
PLAIN = ["phi-to-variable", "lower-switch", "structurize", "absorb-interposers", "emit"]


def listing(name, **options):
    spirv = shaderpipe.compile(FOLDER / f"shaders.{name}.dxil", **options).data
    assert_valid(spirv)
    return disassemble(spirv)


def count(pattern, name, **options):
    return len(re.findall(pattern, listing(name, **options)))


@pytest.mark.parametrize("target", ["spirv", "wgsl", "glsl"])
@pytest.mark.parametrize("name", recipes(FOLDER))
def test_the_output_does_what_the_dxil_does(name, target, tmp_path):
    config = Config.load(settings={"pipeline.verify": True, "validate.failures": str(tmp_path)})
    report = validate_target(Source.from_file(str(FOLDER / f"{name}.dxil")), config, target)
    assert report.result == "passed", report.text()


def test_lanes_become_vectors_round_a_loop():
    assert count(r"Op(FAdd|FMul|ExtInst|Phi) %float", "lanes", passes=PLAIN) >= 16
    assert count(r"Op(FAdd|FMul|ExtInst|Phi) %float", "lanes") == 0


@pytest.mark.parametrize("name", ["precise_lanes", "precise_product"])
def test_precise_arithmetic_stays(name):
    pattern = r"NoContraction|Op(FAdd|FMul|ExtInst) %float"
    assert count(pattern, name) == count(pattern, name, passes=PLAIN) > 0


def test_each_mul_is_one_product():
    assert count("OpMatrixTimesVector|OpVectorTimesMatrix", "products") == 4
    assert count("Fma", "products") == 0


def test_part_of_a_matrix():
    assert count("OpMatrixTimesVector %v3float", "corner") == count("OpDot", "corner") == 1


def test_exact_numerics_keep_the_order_of_a_sum():
    assert count("OpMatrixTimesVector|OpVectorTimesMatrix", "products", settings={"dxil.numerics": "exact"}) == 0


def test_an_invariant_position_keeps_its_multiply_adds():
    assert count("Invariant", "placed") == 1
    assert count("OpMatrixTimesVector|OpVectorTimesMatrix", "placed") == 1
    assert count(r"%v4float \S+ Fma", "placed") == 2


@pytest.mark.parametrize(("name", "element"), [("tiles", "v4uint"), ("wrapped", "v4uint"), ("partial", "uint")])
def test_groupshared_arrays_are_grouped_if_each_store_is_whole(name, element):
    assert count(f"OpTypeArray %{element} ", name) == 1


def test_a_local_array_is_filled_at_once():
    assert count("OpStore", "table", passes=PLAIN) - count("OpStore", "table") == 3


def test_a_buffer_is_read_again_after_a_store():
    assert count("OpLoad %uint", "reread") == count("OpLoad %uint", "reread", passes=PLAIN) >= 2


def test_a_dump_that_is_read_back_declares_each_matrix_type_once(tmp_path):
    dump = tmp_path / "dump.ir"
    dump.write_bytes(shaderpipe.compile(FOLDER / "shaders.placed.dxil", target="ir", passes=PLAIN).data)
    spirv = shaderpipe.compile(dump).data
    assert_valid(spirv)
    assert "OpTranspose" in disassemble(spirv)


def test_spirv_input_is_left_as_it_is():
    plain = shaderpipe.compile(FOLDER / "shaders.lanes.dxil", passes=PLAIN).data
    assert shaderpipe.compile(plain).data == shaderpipe.compile(plain, passes=PLAIN).data


@pytest.mark.parametrize("extends", ["default", "sdl3"])
def test_a_plugin_may_have_a_pass_named_like_one_of_these(extends, tmp_path):
    (tmp_path / "own.py").write_text(
        "from shaderpipe.hooks import Pass, hookimpl\n"
        "@hookimpl\n"
        "def shaderpipe_passes():\n"
        "    return [Pass('vectorize', 'warn', lambda job, options: job.warn('the plugin ran'))]\n"
    )
    config, shader = tmp_path / "own.toml", FOLDER / "shaders.lanes.dxil"
    config.write_text(f'extends = "{extends}"\nplugins = ["own.py"]\n')
    result = shaderpipe.compile(shader, config=config)
    assert (result.data, result.warnings) == (shaderpipe.compile(shader, config=extends).data, ())
    assert "the plugin ran" in str(shaderpipe.compile(shader, config=config, passes=["vectorize", *PLAIN]).warnings)


if __name__ == "__main__":
    for fixture, arguments in recipes(FOLDER).items():
        subprocess.run(["dxc", *arguments, "-Fo", f"{fixture}.dxil"], cwd=FOLDER, check=True)
