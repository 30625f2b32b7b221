"""The time and memory of a process. POSIX only."""

import statistics
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

_RSS_UNIT = 1 if sys.platform == "darwin" else 1024
# A child starts with its parent's peak memory, so a small process stands between this one and the command.
_LAUNCHER = """
import os, signal, subprocess, sys, time
start = time.perf_counter()
child = subprocess.Popen(sys.argv[2:])
signal.signal(signal.SIGALRM, lambda *_: os.kill(child.pid, signal.SIGKILL))
signal.alarm(int(sys.argv[1]))
_, status, usage = os.wait4(child.pid, 0)
print(time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss)
sys.exit(status != 0)
"""


class Run(NamedTuple):
    wall: float
    cpu: float
    mebibytes: float
    succeeded: bool
    output: str


def measure(*command: str | Path, time_limit: int = 0) -> Run:
    """CPU time includes the command's own children. A time limit of 0 is none."""
    launch = [sys.executable, "-S", "-c", _LAUNCHER, str(time_limit), *map(str, command)]
    result = subprocess.run(launch, capture_output=True, text=True, errors="replace")
    *printed, figures = result.stdout.splitlines()
    wall, cpu, memory = map(float, figures.split())
    return Run(wall, cpu, memory * _RSS_UNIT / 2**20, result.returncode == 0, result.stderr + "\n".join(printed))


def shaderpipe(*arguments: str | Path) -> list[str | Path]:
    return [sys.executable, "-P", "-m", "shaderpipe", *arguments]


def mean_and_worst(ratios: dict[str, float]) -> str:
    worst = max(ratios, key=ratios.__getitem__)
    return f"geometric mean {statistics.geometric_mean(ratios.values()):.3f}, worst {ratios[worst]:.3f} ({worst})"
