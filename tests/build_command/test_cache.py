import os

import pytest

from shaderpipe.build.store import Store
from support.stand_in import executable
from support.toy_project import TOY_CONFIG, wait_until


def test_a_second_build_translates_and_writes_nothing(project):
    project.toy("src/a.toy", "one")
    project.build()
    os.utime(project.root / "out/a.spv", (1000, 1000))
    assert "0 translated, 1 cached, 0 failed; 0 files written" in project.build().stdout
    assert "1 translated, 0 cached, 0 failed; 0 files written" in project.build("--no-cache").stdout
    assert (project.root / "out/a.spv").stat().st_mtime == 1000


def test_a_lost_or_edited_output_comes_back_from_the_cache(project):
    project.toy("src/a.toy", "one")
    project.toy("src/b.toy", "two")
    project.build()
    (project.root / "out/a.spv").unlink()
    project.write("out/b.spv", "owt")
    assert set(project.statuses().values()) == {"cached"}
    assert project.outputs() == {"a.spv": "one", "b.spv": "two"}


@pytest.mark.parametrize("jobs", ["1", "2"])
def test_identical_inputs_are_translated_once_and_warn_by_their_own_names(project, jobs):
    names = [f"src/{folder}/{number}.toy" for folder in "xy" for number in range(5)]
    for name in names:
        project.toy(name, "warn")
    result = project.build("-j", jobs)
    assert len(project.events()) == 1
    assert sorted(result.stderr.splitlines()) == [f"{name}:2: warning: careful" for name in names]
    assert list(project.outputs().values()) == ["warn"] * 10


def test_identical_bad_inputs_each_fail_and_are_tried_again(project):
    for name in "abc":
        project.toy(f"src/{name}.toy", "refuse")
    for _ in range(2):
        assert project.build("-j2", status=1).stderr.splitlines() == [f"src/{n}.toy:2:1: error: refused" for n in "abc"]
    assert project.entries() == []


def test_an_edit_that_keeps_the_size_and_time_is_seen(project):
    path = project.toy("src/a.toy", "one")
    os.utime(path, (1000, 1000))
    project.build()
    os.utime(project.toy("src/a.toy", "two"), (1000, 1000))
    project.build()
    assert project.outputs() == {"a.spv": "two"}


def test_defines_entry_profile_and_settings_are_in_the_key(project):
    project.toy("src/a.toy", "x")
    project.build()
    for flag, word in {"-DA": "A", "-DA=2": "A=2", "-Emain": "main", "-Tps": "ps", "--set=toy-emit.tag=t": "t"}.items():
        project.build(flag)
        assert project.outputs() == {"a.spv": f"x {word}"}


def test_the_key_has_the_configurations_meaning_not_its_text(project):
    project.toy("src/a.toy")
    project.build("--set", "toy-emit.tag=t")
    project.write("toy.toml", f"# a comment\n{TOY_CONFIG}[pass.toy-emit]\ntag = 't'\n")
    assert project.statuses() == {"a.toy": "cached"}


def test_an_edited_plugin_file_misses(project):
    project.toy("src/a.toy", "x", "y")
    project.build()
    plugin = project.root / "toy_plugin.py"
    plugin.write_text(plugin.read_text().replace('" ".join', '"+".join'))
    project.build()
    assert project.outputs() == {"a.spv": "x+y+"}


def test_an_installed_plugins_version_and_code_are_in_the_key(project):
    project.toy("src/a.toy")
    project.write("site/extra.py", "")
    info = project.write("site/extra-1.0.dist-info/entry_points.txt", "[shaderpipe]\nextra = extra\n").parent
    project.env["PYTHONPATH"] = os.pathsep.join([str(project.root / "site"), os.environ.get("PYTHONPATH", "")])
    project.build()
    assert project.statuses() == {"a.toy": "cached"}
    info.rename(info.with_name("extra-1.1.dist-info"))
    assert project.statuses() == {"a.toy": "translated"}
    project.write("site/extra.py", "changed = True")
    assert project.statuses() == {"a.toy": "translated"}


def test_an_external_programs_file_and_version_are_in_the_key(project):
    project.toy("src/a.toy")
    source = "import os\nprint(os.environ.get('TOYCC_LIBRARY'))\n"
    project.env["TOYCC"] = str(executable(project.root / "toycc", source))
    project.build()
    assert project.statuses() == {"a.toy": "cached"}
    project.env["TOYCC_LIBRARY"] = "newer"
    assert project.statuses() == {"a.toy": "translated"}
    executable(project.root / "toycc", source + "# rebuilt\n")
    assert project.statuses() == {"a.toy": "translated"}


def test_an_include_rebuilds_only_its_dependants(project):
    project.toy("src/a.toy", '#include "outer.inc"')
    project.toy("src/b.toy", "b")
    project.write("src/outer.inc", '#include "inner.inc"')
    for text, status in (("one", "translated"), ("two", "translated"), ("one", "cached")):
        project.write("src/inner.inc", text)
        statuses = project.statuses()
        assert statuses["a.toy"] == status
        assert project.outputs()["a.spv"] == text
    assert [name for _, name, _ in project.events()].count("src/b.toy") == 1
    (project.root / "src/inner.inc").unlink()
    assert project.statuses(status=1) == {"a.toy": "failed", "b.toy": "cached"}


def test_equal_sources_with_different_includes_differ(project):
    for folder in "xy":
        project.toy(f"src/{folder}/a.toy", '#include "near.inc"')
        project.write(f"src/{folder}/near.inc", folder)
    for _ in range(2):
        project.build("-j2")
        assert project.outputs() == {"x/a.spv": "x", "y/a.spv": "y"}
    assert len(project.events()) == 2


def test_a_new_include_that_hides_another_is_seen(project):
    project.toy("src/a.toy", '#include "lib/x.inc"')
    for folder in ("last", "first", "src"):
        project.write(f"{folder}/lib/x.inc", folder)
        project.build("-Ifirst", "-Ilast")
        assert project.outputs() == {"a.spv": folder}


def test_an_include_saved_during_its_translation_poisons_nothing(project):
    project.toy("src/a.toy", '#include "x.inc"', "await go")
    project.write("src/x.inc", "old")
    with project.running("src", "-o", "out", "--config", "toy.toml") as build:
        wait_until(lambda: project.events("include"))
        project.write("src/x.inc", "new")
        project.write("go", "")
        assert build.wait() == 0
    assert project.outputs()["a.spv"].startswith("old")
    project.build()
    assert project.outputs() == {"a.spv": "new await go"}


def test_a_shader_that_asks_which_files_exist_is_not_cached(project):
    project.toy("src/a.toy", '__has_include("x")')
    project.toy("src/b.toy", '#include "x.inc"')
    project.write("src/x.inc", '__has_include("x")')
    project.build()
    assert set(project.statuses().values()) == {"translated"}


def test_damaged_entries_are_replaced(project):
    for name in "abcd":
        project.toy(f"src/{name}.toy", name)
    project.build()
    first, second, third, fourth = project.entries()
    first.write_bytes(second.read_bytes())
    second.write_bytes(second.read_bytes()[:-1] + b"!")
    third.write_bytes(third.read_bytes()[:40])
    fourth.write_bytes(b"")
    project.write("cache/v1/size", b"\0\xff")
    assert set(project.statuses().values()) == {"translated"}
    assert set(project.statuses().values()) == {"cached"}
    assert project.outputs() == {f"{name}.spv": name for name in "abcd"}


def test_a_cache_that_cannot_be_written_is_one_warning(project):
    project.toy("src/a.toy", "a")
    project.toy("src/b.toy", "b")
    project.write("cache", "a file, not a folder")
    assert project.build().stderr.count("warning: cannot write to the cache") == 1
    assert project.outputs() == {"a.spv": "a", "b.spv": "b"}


@pytest.mark.not_on("windows", "it has no setrlimit")
def test_a_write_that_runs_out_of_room_keeps_the_old_output(project):
    project.toy("src/a.toy", "old")
    project.build()
    entries = project.entries()
    project.toy("src/a.toy", "x" * 9000)

    def limit():
        import resource

        resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))

    project.env["PYTHONDONTWRITEBYTECODE"] = "1"
    with project.running("src", "-o", "out", "--config", "toy.toml", preexec_fn=limit) as build:
        assert "out/a.spv: error: cannot write the file" in build.stderr.read()
        assert build.wait() == 1
    assert (project.outputs(), project.entries()) == ({"a.spv": "old"}, entries)
    project.build()
    assert project.outputs() == {"a.spv": "x" * 9000}


def test_builds_can_share_a_cache_and_an_output_folder(project):
    for number in range(150):
        project.toy(f"src/{number}.toy", str(number) * 200)
    arguments = ("src", "-o", "out", "--config", "toy.toml", "--cache-limit", "30K")
    with project.running(*arguments) as first, project.running(*arguments) as second:
        assert (first.wait(), second.wait()) == (0, 0)
    project.build("-o", "again")
    assert project.outputs() == project.outputs("again") == {f"{n}.spv": str(n) * 200 for n in range(150)}


def test_the_limit_drops_what_was_unused_for_longest(tmp_path):
    keys = [f"{number:064x}" for number in range(10)]
    store = Store(str(tmp_path), 1 << 20)
    for age, key in enumerate(keys):
        store.put(key, bytes(968))
        os.utime(tmp_path / "v1/00" / key, (1000 + age, 1000 + age))
    store.settle()
    abandoned = tmp_path / "v1/00/.shaderpipe-0123.tmp"
    abandoned.touch()
    os.utime(abandoned, (1000, 1000))
    assert store.get(keys[0])
    Store(str(tmp_path), 5000).settle()
    assert [key for key in keys if store.get(key)] == [keys[0], *keys[7:]]
    assert not abandoned.exists()


def test_clearing_removes_only_entries(project):
    project.toy("src/a.toy")
    project.build()
    project.write(f"cache/v0/ab/{'ab' * 32}", "of another format")
    kept = [project.write(name, "mine") for name in ("cache/notes.txt", "cache/v1/ab/notes.txt", "cache/v2/main.c")]
    assert "Removed 2 entries" in project.run("build", "--clear-cache").stdout
    assert all(path.exists() for path in kept)
    assert project.statuses() == {"a.toy": "translated"}


def test_an_installed_plugins_data_and_imports_are_in_the_key(project):
    project.toy("src/a.toy")
    project.write("site/extra/__init__.py", "def later():\n    import beside")
    project.write("site/beside.py", "")
    project.write("site/extra-1.0.dist-info/entry_points.txt", "[shaderpipe]\nextra = extra\n")
    project.env["PYTHONPATH"] = os.pathsep.join([str(project.root / "site"), os.environ.get("PYTHONPATH", "")])
    project.build()
    assert project.statuses() == {"a.toy": "cached"}
    for name in ("site/extra/table.json", "site/beside.py"):
        project.write(name, "[]")
        assert project.statuses() == {"a.toy": "translated"}


def test_a_library_that_a_plugin_file_imports_is_in_the_key(project):
    project.toy("src/a.toy")
    project.write("toy_plugin.py", (project.root / "toy_plugin.py").read_text() + "import library\n")
    project.env["PYTHONPATH"] = os.pathsep.join([str(project.root / "site-packages"), os.environ.get("PYTHONPATH", "")])
    for version, status in ((1, "translated"), (1, "cached"), (2, "translated")):
        project.write("site-packages/library/__init__.py", f"version = {version}")
        assert project.statuses() == {"a.toy": status}
