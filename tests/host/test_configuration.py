import codecs
import os
import pickle
from dataclasses import dataclass, field
from typing import Literal

import pytest

from shaderpipe import UsageError
from shaderpipe.config import DEFAULT_PRESET, Config, parse_settings, preset_paths, read_toml
from shaderpipe.hooks import FilePath, Target
from shaderpipe.options import Origin, Untyped, check, instantiate
from shaderpipe.pipeline import Pipeline

DEFAULT = tuple(read_toml(preset_paths()["default"])["pipeline"]["passes"])
INTERVALS = '[pass.structurize]\nalgorithm = "intervals"\n'


def test_the_default_pipeline():
    config = Config.load()
    assert (config.passes, config.options("structurize").algorithm, config.files) == (DEFAULT, "ladder", ())


@pytest.mark.parametrize("preset", preset_paths())
def test_every_preset_gives_spirv(preset):
    pipeline = Pipeline(Config.load(preset))
    pipeline.check_target(pipeline.registry.get(Target, "spirv"))
    assert "emit" in pipeline.config.passes


def test_layers_override_key_by_key(project):
    base = project.write("base dir/base.toml", f"extends = 'debug'\n{INTERVALS}[pass.lower-switch]\nmode = 'if-ladder'")
    top = project.write("top.toml", "extends = 'base dir\\base.toml'\npass.structurize.algorithm = 'dispatch'")
    config = Config.load(top, ["phi-to-variable"], parse_settings(["pass.lower-switch.mode = native"]))
    config = pickle.loads(pickle.dumps(config))
    assert config.options("pipeline").verify
    assert config.passes == ("phi-to-variable",)
    assert (config.options("structurize").algorithm, config.options("lower-switch").mode) == ("dispatch", "native")
    assert config.files == (str(top), str(base))


@pytest.mark.parametrize(
    "data",
    [
        codecs.BOM_UTF8 + INTERVALS.encode(),
        INTERVALS.replace("\n", "\r\n").encode(),
        INTERVALS.replace("\n", "\r").encode(),
        INTERVALS.encode("utf-16"),
        codecs.BOM_UTF16_BE + INTERVALS.encode("utf-16-be"),
    ],
)
def test_files_as_editors_save_them(project, data):
    assert Config.load(project.write("ü b.toml", data)).options("structurize").algorithm == "intervals"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[pipline]", "unknown key 'pipline'; did you mean 'pipeline'?"),
        ("[structurize]", "did you mean 'pass.structurize'?"),
        ("[pass.structurise]", "unknown pass 'structurise'; did you mean 'structurize'?"),
        ("pipeline.passes = ['emmit']", "did you mean 'emit'?"),
        ("pass.structurize.algoritm = 'x'", "did you mean 'algorithm'?"),
        ("pass.lower-switch.mode = 'ifladder'", "did you mean 'if-ladder'?"),
        ("pass.phi-to-variable.x = 1", "takes no options"),
        ("pipeline.verify = 1", "pipeline.verify must be true or false, not 1"),
        ("pipeline.passes = 'emit'", "must be a list"),
        ("pipeline = 3", "must be a table"),
        ("pass = 3", "must be a table"),
        ("extends = 'c.toml'", "extends itself"),
        ("extends = 'debgu'", "did you mean 'debug'?"),
        ("\n[pipeline", ":2:10: error: not TOML"),
        ('extends = "C:\\Users\\a.toml"', "single quotes"),
        ('plugins = ["tools\\new.py"]', "control character in the path 'tools\\new.py'\n  Put a path"),
        ("extends = ''", "extends must be a path, not ''"),
        ("```toml\nextends = 'debug'\n```", "Remove the Markdown fences"),
        ("extends =\u00a0'debug'", "The character there is U+00A0"),
        (b"\n# caf\xe9", ":2: error: the file is not UTF-8"),
        ("a = " + "[" * 5000, "nested too deeply"),
    ],
)
def test_a_wrong_file_is_named_with_the_nearest_right_thing(project, text, message):
    path = project.write("c.toml", text)
    with pytest.raises(UsageError) as caught:
        Config.load(path)
    assert str(caught.value).startswith(str(path))
    assert message in str(caught.value)


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("structurize.algorithm", "has no value"),
        ("algorithm=ladder", "names no key"),
        ("structurise.algorithm=ladder", "did you mean 'structurize'"),
        ("pipeline.verify=yes", "must be true or false"),
    ],
)
def test_a_wrong_setting(setting, message):
    with pytest.raises(UsageError, match=message):
        Config.load(settings=parse_settings([setting]))


@pytest.mark.parametrize(
    ("passes", "message"),
    [
        (["structurize"], "'structurize' needs 'no-phis'.*\n  List 'phi-to-variable' before it"),
        (["phi-to-variable", "structurize", "lower-switch", "emit"], "'emit' needs 'structured'"),
        ([*DEFAULT, "phi-to-variable"], "after it has been emitted"),
    ],
)
def test_a_wrong_order_is_refused_before_any_work(passes, message):
    with pytest.raises(UsageError, match=message):
        Pipeline(Config.load(passes=passes))


@dataclass(frozen=True)
class Inner:
    size: int


@dataclass(frozen=True)
class Options:
    text: str = ""
    ratio: float = 0
    level: Literal[1, 2] = 1
    file_name: FilePath | None = None
    numbers: tuple[int, ...] = ()
    tables: dict[str, Inner] = field(default_factory=dict)


def read(table):
    return instantiate(Options, check(Options, table, "t", Origin("f.toml", "folder")), "t")


def test_every_kind_of_option():
    table = {"ratio": 2, "level": 2, "file-name": "a\\b", "numbers": [1], "tables": {"x": {"size": 3}}}
    assert read(table) == Options("", 2.0, 2, os.path.join("folder", "a", "b"), (1,), {"x": Inner(3)})


def test_text_from_the_command_line_takes_the_type_of_its_key():
    table = {"text": "1.10", "ratio": "0.5", "level": "2", "numbers": "1, 2", "tables": "{x = {size = 3}}"}
    expected = Options("1.10", 0.5, 2, None, (1, 2), {"x": Inner(3)})
    assert read({key: Untyped(text) for key, text in table.items()}) == expected


@pytest.mark.parametrize("table", [{"numbers": [True]}, {"tables": {"x": {}}}, {"level": 3}, {"text": 1}])
def test_wrong_options(table):
    with pytest.raises(UsageError):
        read(table)


def test_the_default_needs_no_parser_and_says_what_its_preset_does():
    assert read_toml(preset_paths()["default"]) == DEFAULT_PRESET


def test_settings_that_depend_on_one_another_may_come_in_any_order():
    assert Config.load(settings={"glsl.version": 300, "glsl.es": True}).options("glsl").version == 300
