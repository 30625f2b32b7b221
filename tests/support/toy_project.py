"""A scratch project whose shaders are toys (see toy_plugin.py), with a cache of its own."""

import contextlib
import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

from support.systems import INTERRUPTIBLE, with_slashes
from support.tools import run_shaderpipe

TOY_CONFIG = 'plugins = ["toy_plugin.py"]\n[pipeline]\npasses = ["toy-emit"]\n'


class Project:
    def __init__(self, root):
        self.root = root
        self.env = {"SHADERPIPE_CACHE_DIR": str(root / "cache"), "TOY_LOG": str(root / ".log")}
        root.mkdir(exist_ok=True)
        shutil.copy(Path(__file__).with_name("toy_plugin.py"), root)
        self.write("toy.toml", TOY_CONFIG)

    def write(self, name, content):
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    def toy(self, name, *lines):
        return self.write(name, "\n".join(["toy", *lines, ""]))

    def manifest(self, text):
        return self.write("shaderpipe.toml", f'extends = "toy.toml"\n{text}')

    def run(self, *arguments, status=0, **keywords):
        result = run_shaderpipe(*arguments, cwd=self.root, env=self.env, **keywords)
        assert result.returncode == status, (result.returncode, result.stderr)
        result.stdout, result.stderr = with_slashes(result.stdout), with_slashes(result.stderr)
        return result

    def build(self, *arguments, status=0):
        """Build src into out."""
        return self.run("build", "src", "-o", "out", "--config", "toy.toml", *arguments, status=status)

    def statuses(self, *arguments, status=0):
        report = json.loads(self.build("--report", "-", *arguments, status=status).stdout)
        return {Path(row["source"]).relative_to("src").as_posix(): row["status"] for row in report["shaders"]}

    @contextlib.contextmanager
    def running(self, *arguments, **keywords):
        """`build` in the background."""
        command = [sys.executable, "-P", "-m", "shaderpipe", "build", *map(str, arguments)]
        streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True} | INTERRUPTIBLE | keywords
        with subprocess.Popen(command, cwd=self.root, env=os.environ | self.env, **streams) as process:
            try:
                yield process
            finally:
                process.kill()

    def outputs(self, folder="out"):
        root = self.root / folder
        files = filter(Path.is_file, root.rglob("*"))
        return {path.relative_to(root).as_posix(): path.read_text("utf-8") for path in files}

    def events(self, event="read"):
        """The process, the source's name and its path for each translation so far."""
        log = self.root / ".log"
        rows = [with_slashes(line).split("\t") for line in log.read_text("utf-8").splitlines()] if log.exists() else []
        return [(int(row[1]), row[2], row[3]) for row in rows if row[0] == event]

    def entries(self):
        return sorted((self.root / "cache").glob("v*/??/*"))


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return value
