"""What differs on Windows: names, open files, times, and how programs are found and end."""

import os
import shutil
import threading
import time

import pytest

from shaderpipe import ShaderpipeError, UsageError, external, files, windows
from shaderpipe.build.changes import snapshot
from shaderpipe.config import Config
from shaderpipe.hooks import Program
from shaderpipe.job import Source
from shaderpipe.libraries import Library
from shaderpipe_dxil.hlsl_lines import _portable_name
from support.stand_in import executable
from support.systems import only_on_windows
from support.tools import FIXTURES

TOY = ("--config", "toy.toml")
TOOL = Program("tool", "", lambda config: None, "")


@pytest.mark.parametrize(
    ("path", "fault"),
    [
        ("out/aux.spv", "'aux' is the name of a device"),
        ("C:\\COM1\\a.spv", "'COM1' is the name of a device"),
        ("out/a:b.spv", "a name cannot hold ':'"),
        ("out./a.spv", "a name cannot end in '.'"),
        *((path, "") for path in ("NUL", "C:..\\auxiliary.spv", "\\\\?\\C:\\a.spv", "\\\\.\\pipe\\a")),
    ],
)
def test_names_that_make_no_file(path, fault):
    assert windows.fault_in_name(path) == fault


@only_on_windows
def test_an_output_is_not_lost_in_a_device(project):
    project.toy("a.toy", "a")
    assert "is the name of a device" in project.run("compile", "a.toy", "-o", "nul.spv", *TOY, status=1).stderr


@only_on_windows
def test_the_null_device_in_any_case(project):
    project.toy("src/a.toy", "a")
    project.run("compile", "src/a.toy", "-o", "NUL", "--depfile", "Nul", *TOY)
    project.build("--report", "NUL", "--depfile", "NUL")
    assert project.outputs() == {"a.spv": "a"}


@only_on_windows
def test_a_file_is_one_file_in_any_case(project):
    project.toy("src/a.toy", "a")
    project.toy("src/old.toy", "refuse")
    assert "1 shader:" in project.run("build", "src/a.toy", "SRC/A.TOY", "-o", "out", *TOY).stdout
    project.toy("out/earlier.toy", "refuse")
    project.manifest("[[shader]]\nfiles = ['**/*.toy', 'SRC/A.toy']\nskip = 'Src/OLD.toy'")
    assert "1 shader:" in project.run("build", "-o", "OUT").stdout


@only_on_windows
def test_stages_are_linked_in_any_case(project):
    for name in ("writes", "stranger"):
        shutil.copy(FIXTURES / f"build/stages.{name}.dxil", project.root / f"{name}.dxil")
    project.write("m.toml", "[[shader]]\nfiles = '*.dxil'\n[[link]]\nstages = ['WRITES.dxil', 'Stranger.dxil']")
    assert "is read, but not written" in project.run("build", "m.toml", "-o", "out", "-j1", status=1).stderr


@only_on_windows
def test_debug_names_do_not_depend_on_the_case_of_a_drive():
    source = Source(b"", "a.hlsl", "c:/game/src/a.hlsl")
    assert [_portable_name(f"{drive}:/game/inc/b.h", source) for drive in "cCD"] == ["../inc/b.h"] * 2 + ["b.h"]


@only_on_windows
def test_a_file_that_is_open_for_a_moment_is_replaced(project):
    path = project.write("out/a", "old")
    threading.Timer(0.1, path.open().close).start()
    files.write_atomically(str(path), b"new")
    assert project.outputs() == {"a": "new"}


@only_on_windows
def test_a_file_that_stays_open_is_kept_and_the_cause_is_named(project):
    path = project.write("out/a", "old")
    with path.open(), pytest.raises(ShaderpipeError, match="Another program may have the file open"):
        files.write_atomically(str(path), b"new")
    assert project.outputs() == {"a": "old"}


def test_the_hints_for_a_read_only_file_and_a_long_path(project):
    (path := project.write("a", "")).chmod(0o444)
    assert "read-only" in windows.hint_for_writing(str(path), PermissionError())
    assert "too long" in windows.hint_for_writing(str(project.root / ("b" * 250)), FileNotFoundError())


def test_a_save_that_keeps_the_size_and_the_time_is_noticed(project):
    os.utime(path := project.write("a", "one"), (1000, 1000))
    before = snapshot([str(path)])
    time.sleep(0.05)
    os.utime(project.write("a", "two"), (1000, 1000))
    assert snapshot([str(path)]) != before


@only_on_windows
def test_a_program_is_found_without_its_suffix_and_never_in_the_working_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    path = executable(tmp_path / "tool", "")
    assert external.find(TOOL, external.ProgramOptions()) is None
    assert external.find(TOOL, external.ProgramOptions("tool")) == str(path)


@only_on_windows
def test_a_batch_file_is_refused(project):
    with pytest.raises(UsageError, match="is a batch file"):
        external.run(TOOL, external.ProgramOptions(str(project.write("tool.cmd", ""))), [])


@only_on_windows
def test_a_library_can_neither_open_a_dialog_nor_wait_for_the_requests_pipe(project):
    adapter = project.write(
        "adapter.py",
        """if True:
        import ctypes
        kernel = ctypes.WinDLL("kernel32")
        def connect(path):
            return lambda: (kernel.GetErrorMode(), kernel.GetFileType(kernel.GetStdHandle(-10)))""",
    )
    config = Config.load(settings={"dxc.library": adapter})
    no_dialogs, character_device = 3, 2
    assert Library("Ours", "dxc", str(adapter), "").call(config, ()) == (no_dialogs, character_device)
