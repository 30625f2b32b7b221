"""A task that travels to a worker with no shared disk."""

import os
from pathlib import Path

from shaderpipe.build.parcel import Packer
from shaderpipe.build.task import Outcome, Task
from shaderpipe.config import Config
from shaderpipe.job import Source
from support.tools import FIXTURES


def test_a_worker_translates_what_an_earlier_task_compiled_from_includes(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("x.h").write_text("")
    source = Source(b'#include "x.h"\n', "a.hlsl", "a.hlsl", "ps_6_0")
    compiled = (((), (FIXTURES / "build/stages.narrow.dxil").read_bytes()),)
    task = Task(source, Config.load(), ("spirv",), "a", compiled=compiled, before=Outcome(dependencies=("x.h",)))
    outcome = Packer().pack(task).run()
    assert outcome is not None
    assert outcome.products == task.run().products
    assert outcome.dependencies == (os.path.abspath("x.h"),)
