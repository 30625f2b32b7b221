import codecs

import pytest

MANIFEST = """
[build]
output-dir = "out"
defines = ["ALL", "FOG=9"]
include-dirs = ["shared files/inc"]

[[shader]]
files = ["lït/**/*.toy"]
skip = "lït/old/*"
entries = { VS = "vs_6_0", PS = "ps_6_0" }
matrix = { FOG = [false, true], Q = ["LOW", "HIGH"] }
exclude = [{ FOG = true, Q = "HIGH" }]

[[shader]]
files = "post [1].toy"
targets = ["spirv", "loud"]
matrix.N = [1, 2, 3]
exclude = [{ N = [1, 3] }]
output = "fx/{name}_{N}"
pass.toy-emit.tag = "own"
"""
EXPECTED = {
    f"lït/a/b.{entry}.{name}.spv": f"shared ALL {defines} {entry.lower()}_6_0 {entry}"
    for entry in ("VS", "PS")
    for name, defines in {"FOG-0.Q-LOW": "Q=LOW", "FOG-0.Q-HIGH": "Q=HIGH", "FOG-1.Q-LOW": "FOG=1 Q=LOW"}.items()
} | {"fx/post [1]_2.spv": "post ALL FOG=9 N=2 own", "fx/post [1]_2.loud": "POST ALL FOG=9 N=2 OWN"}


@pytest.fixture
def game(project):
    project.toy("lït/a/b.toy", '#include "x.inc"')
    project.toy("lït/old/c.toy", "refuse")
    project.toy("post [1].toy", "post")
    project.write("shared files/inc/x.inc", "shared")
    return project


def as_windows(text):
    return text.replace('"', "'").replace("/", "\\").replace("\n", "\r\n")


@pytest.mark.parametrize(
    "save",
    [str.encode, lambda text: codecs.BOM_UTF8 + as_windows(text).encode(), lambda text: text.encode("utf-16")],
    ids=["plain", "windows", "utf-16"],
)
def test_globs_entries_matrix_targets_and_overrides(game, save):
    game.write("shaderpipe.toml", save(game.manifest(MANIFEST).read_text("utf-8")))
    game.run("build")
    assert game.outputs() == EXPECTED


def test_paths_start_at_the_manifest_and_never_lead_out_of_the_output_folder(game):
    game.write("a [b]/m.toml", "extends = '../toy.toml'\nbuild.output-dir = 'o'\n[[shader]]\nfiles = '../*.toy'")
    game.run("build", "a [b]/m.toml")
    assert game.outputs("a [b]/o") == {"post [1].spv": "post"}


def test_the_command_line_wins(game):
    game.manifest("[build]\noutput-dir = 'no'\n[[shader]]\nfiles = '*.toy'\npass.toy-emit.tag = 'file'")
    game.run("build", "-o", "out", "--set", "toy-emit.tag=flag", "--target", "loud", "-D", "X")
    assert game.outputs() == {"post [1].loud": "POST X FLAG"}


def test_a_glob_does_not_find_earlier_outputs(project):
    project.toy("a.spv", "a")
    project.manifest("[[shader]]\nfiles = '**/*.spv'")
    for _ in range(2):
        project.run("build", "-o", "out")
    assert project.outputs() == {"a.spv": "a"}


def test_a_glob_works_when_the_outputs_lie_beside_the_inputs(project):
    project.toy("src/a.toy", "a")
    project.write("src/m.toml", "extends = '../toy.toml'\n[[shader]]\nfiles = '*.toy'")
    project.run("build", "src/m.toml", "-o", ".")
    assert (project.root / "a.spv").read_text() == "a"


def test_a_failure_names_its_permutation(project):
    project.toy("a.toy", "refuse")
    project.manifest("[[shader]]\nfiles = 'a.toy'\nmatrix.N = [7]")
    assert "Building a.toy -D N=7" in project.run("build", "-o", "out", status=1).stderr


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("profil = 'x'", "unknown key 'profil'; did you mean 'profile'?"),
        ("matrix.N = 3", "shader.matrix.N must be a list"),
        ("matrix.N = []", "matrix.N must list some"),
        ("matrix.'a b' = [1]", "not the name of a macro"),
        ("matrix.FOG = [1]\nexclude = [{ FOGG = 1 }]", "did you mean 'FOG'?"),
        ("matrix.Q = ['LOW']\nexclude = [{ Q = 'LOWW' }]", "did you mean 'LOW'?"),
        ("matrix.N = [1]\nexclude = [{ N = 1 }]", "exclude leaves nothing"),
        ("matrix.N = [1, 2]\noutput = '{name}'", "-D N=1 and post [1].toy -D N=2 would write this file"),
        ("output = '{nmae}'", "did you mean 'name'?"),
        ("entry = 'a'\nentries.b = 'ps_6_0'", "either entries, or entry and profile"),
        ("targets = ['luod']", "did you mean 'loud'?"),
        ("pipeline.passes = []", "the target 'spirv' needs 'emitted'"),
        ("[[shader]]\nfiles = 'typo/*.toy'", "no file matches 'typo/*.toy'\n  In [[shader]] number 2."),
        ('[[shader]]\nfiles = "post\\tile.toy"', "single quotes"),
        ("[[shader]]\nprofile = 'x'", "needs the key 'files'"),
        ("[[shaders]]", "did you mean 'shader'?"),
        ("".join(f"matrix.M{n} = [0, 1]\n" for n in range(40)), "the limit is 1,000,000"),
    ],
)
def test_a_wrong_manifest_stops_everything(game, table, message):
    game.manifest(f"[[shader]]\nfiles = '*.toy'\n{table}")
    assert message in game.run("build", "-o", "out", status=2).stderr
    assert game.events() == []
