"""Every operation's fixture through every dialect: it is refused by name, or it compiles and means the same.

To add a target, add a row to DIALECTS. One fixture in `share` runs by default, and the rest with `-m slow`.
"""

import re
import shutil
import zlib
from typing import NamedTuple

import pytest

from shaderpipe.config import Config
from shaderpipe.errors import InputError
from shaderpipe.job import Source
from shaderpipe_validate.command import validate_target
from support.gl import settings_of
from support.tools import FIXTURES


class Dialect(NamedTuple):
    target: str
    settings: dict
    share: int
    # Patterns of the fixtures that must pass; any other may also be refused by name, or compile and go unchecked.
    passes: str
    # Those in which the driver, and not the text, is wrong.
    driver_faults: str = ""


DRAWN = r"gl\.(corner|packed|fewer|cutout|instanced|two_samplers|bits|named|table|nearer)|vectors\.pixel"
COMPUTED = r"gl\.(?!crowded).*|arithmetic\.(functions.*|integers32|packed)|buffers\.(atomics|bytes|constants.*|texel.*)"
COMPUTED += r"|textures\.(sampled.*|stored|loaded|gathered|compared)|vectors\..*"
ON_BUFFERS = r"native\.(measured|tabled|signs|turned|stepped|narrow)|gl\.(signed.*|fallthrough)|vectors\.(?!pixel).*"
ON_BUFFERS += r"|arithmetic\.(functions.*|integers..|halves|packed)|buffers\.(atomics|bytes|constants.*)"
# No package has dxc. Without it HLSL is only written, and test_hlsl.py has glslang compile some.
THROUGH_DXC = rf"{ON_BUFFERS}|{DRAWN}|textures\.(sampled.*|stored|loaded|gathered)|geometry\.(adjacent|layers)"
DIALECTS = {
    "vulkan-glsl": Dialect(
        "glsl", {}, 4, COMPUTED + r"|arithmetic\.(halves|doubles|integers..)|waves\.(helpers|par.*)"
    ),
    # llvmpipe makes double(int(x)) a truncation, which keeps the sign of zero.
    "opengl-450": Dialect("glsl", settings_of("gl450"), 5, COMPUTED + r"|graphics\.(vs|ps)", "arithmetic.doubles"),
    "opengl-330": Dialect("glsl", settings_of("gl330"), 12, DRAWN.replace("bits|", "")),
    "opengl-140": Dialect("glsl", settings_of("gl140"), 12, r"gl\.(fewer|instanced|two_samplers)"),
    "opengl-150": Dialect("glsl", settings_of("gl150"), 20, DRAWN.replace("bits|", "")),
    "es-320": Dialect("glsl", settings_of("es320"), 4, COMPUTED),
    "es-310": Dialect("glsl", settings_of("es310"), 12, r"gl\.(?!crowded).*"),
    "es-300": Dialect("glsl", settings_of("es300"), 12, DRAWN),
    "msl": Dialect("msl", {}, 6, ON_BUFFERS),
    "hlsl": Dialect("hlsl", {"hlsl.shader-model": "6.6"}, 8, THROUGH_DXC if shutil.which("dxc") else ""),
}
# Each of these was written for a fault of some text target.
ALWAYS = {"vulkan-glsl": r"gl\.(signed.*|painted)|waves\.(helpers|par.*)|arithmetic\.(doubles|integers16)"}
ALWAYS |= {"es-320": r"gl\..*", "es-300": DRAWN, "opengl-330": r"gl\.nearer", "opengl-140": r"gl\.packed"}
ALWAYS |= {"msl": r"vectors\.(?!pixel).*"}
FOLDERS = ("lowering", "cross", "stages")
PATHS = {path.stem: path for folder in FOLDERS for path in sorted((FIXTURES / folder).glob("*.dxil"))}
# They are refused before any target, or hold several shaders.
LEFT_OUT = r"refused\..*|library\..*|.*library"


def cases():
    for name, dialect in DIALECTS.items():
        for fixture in (each for each in PATHS if not re.fullmatch(LEFT_OUT, each)):
            chosen = zlib.crc32(f"{name} {fixture}".encode()) % dialect.share == 0
            is_quick = re.fullmatch(ALWAYS.get(name, ""), fixture) or (chosen and "-" not in fixture)
            yield pytest.param(name, fixture, marks=[pytest.mark.recent, *[pytest.mark.slow] * (not is_quick)])


@pytest.mark.parametrize(("name", "fixture"), list(cases()))
def test_a_fixture_is_right_or_refused(tmp_path, name, fixture):
    dialect = DIALECTS[name]
    must_pass = re.fullmatch(dialect.passes, fixture)
    settings = {"pipeline.verify": True, "validate.failures": str(tmp_path), "validate.rounds": 3}
    settings |= {"bindings.sample-count": 1, "glsl.partitioning": "integer", "glsl.output-topology": "triangle_cw"}
    try:
        report = validate_target(
            Source.from_file(str(PATHS[fixture])), Config.load(settings=settings | dialect.settings), dialect.target
        )
    except InputError as error:
        assert not must_pass, error
        assert error.hint and "spirv-cross could not" not in error.message, error
        return
    if re.fullmatch(dialect.driver_faults, fixture) and report.blame == "device":
        return
    assert report.result == "passed" if must_pass else report.result != "failed", report.text()
