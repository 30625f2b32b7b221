"""examples/sdl3, on SDL itself and under the validation layer."""

import os
import subprocess
import sys

import numpy as np
import pytest

from support.layer import layer_environment, prefix_with
from support.tools import ROOT, program

pytestmark = pytest.mark.recent


def expected_picture():
    """And the pixels that are not on an edge between two faces."""
    centres = (np.arange(64) + 0.5) / 32 - 1
    x, y = np.meshgrid((centres - 0.125) / 0.75, -centres / 0.75)
    sideways = abs(x) > abs(y)
    lambert = (np.where(sideways, np.sign(x) * 0.36, np.sign(y) * 0.48) + 0.8) / np.sqrt(2)
    odd = (np.floor(2 * x + 2) + np.floor(2 - 2 * y)) % 2 == 1
    color = np.where(odd[..., None], [0.2, 0.8, 1], [1, 0.4, 0.2]) * (0.2 + 0.8 * lambert)[..., None]
    return 255 * color * (np.maximum(abs(x), abs(y)) < 1)[..., None], ~np.isclose(abs(x), abs(y))


def test_the_example_draws_the_right_pixels_with_no_message(tmp_path):
    command = tmp_path / "bin" / "shaderpipe"
    command.parent.mkdir()
    command.write_text(f'#!/bin/sh\nexec "{sys.executable}" -P -m shaderpipe "$@"\n')
    command.chmod(0o755)
    tools = os.environ | {"PATH": f"{command.parent}{os.pathsep}{os.environ['PATH']}"}
    sdl = prefix_with("lib/cmake/SDL3") / "lib/cmake/SDL3"
    configure = ["-G", "Ninja", "-S", ROOT / "examples/sdl3", "-B", "b", f"-DSDL3_DIR={sdl}"]
    for arguments in ([*configure, "-DCMAKE_C_FLAGS=-Wall -Wextra -Werror"], ["--build", "b"]):
        built = subprocess.run([program("cmake"), *arguments], cwd=tmp_path, env=tools, capture_output=True, text=True)
        assert built.returncode == 0 and "warning" not in built.stdout, built.stdout + built.stderr

    def run():
        arguments = {"cwd": tmp_path, "env": layer_environment(), "capture_output": True, "text": True, "timeout": 120}
        return subprocess.run([tmp_path / "b/pyramid", "out.ppm"], **arguments)

    result = run()
    assert (result.returncode, result.stdout, result.stderr) == (0, "", "")
    pixels = np.frombuffer((tmp_path / "out.ppm").read_bytes().partition(b"\n")[2], np.uint8).reshape(64, 64, 3)
    wanted, certain = expected_picture()
    assert abs(pixels - wanted)[certain].max() <= 1

    # The layer is listening: it objects to SPIR-V 1.3 on SDL's device.
    shader = tmp_path / "b/shaders/lit.spv"
    spirv = shader.read_bytes()
    shader.write_bytes(spirv[:5] + b"\x03" + spirv[6:])
    assert "Validation Error" in run().stdout
