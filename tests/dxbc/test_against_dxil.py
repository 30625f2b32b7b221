"""FXC's build of a source runs on the device, and the reference judges it by DXC's build."""

import pytest

from shaderpipe.config import Config
from shaderpipe.job import Source
from shaderpipe_validate.validator import validate
from support.dxbc import BORROWED, translate
from support.tools import FIXTURES

# The others have arrays in their signatures, which the compilers list differently, or several streams.
TEXTURES = [f"lowering/textures.{entry}" for entry in BORROWED["lowering/textures"]]


@pytest.mark.recent
@pytest.mark.parametrize(
    "name", [*TEXTURES, "lowering/graphics.depth", "lowering/graphics.discarding", "stages/geometry.adjacent"]
)
def test_both_builds_agree(name):
    built = translate(name.partition("/")[2])
    config = Config.load(settings={"validate.rounds": 3})
    report = validate(Source.from_file(str(FIXTURES / f"{name}.dxil")), config, built)
    assert report.result == "passed", report.text()
