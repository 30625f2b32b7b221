import subprocess
import sys

from support.tools import FIXTURES

SCRIPT = """
import gc, sys
from concurrent.futures import ThreadPoolExecutor
import shaderpipe

sys.setswitchinterval(1e-5)
targets = ["spirv", "ir", "reflection", "header", "word"] * 4
translate = lambda target: shaderpipe.compile(sys.argv[1], target=target, config="c.toml").data
with ThreadPoolExecutor(10) as pool:
    together = list(pool.map(translate, targets))
assert together == list(map(translate, targets)) and b"whole" in together
assert gc.isenabled()
"""
PLUGIN = """
import time
from shaderpipe.hooks import Target, hookimpl
print("loaded")
time.sleep(0.05)

@hookimpl
def shaderpipe_targets():
    return [Target("word", "", ".word", "slow:write")]
"""
# Its function is there long before what the function needs, as in a compiled module that is being imported.
SLOW = "import time\ndef write(job): return WORD\ntime.sleep(0.5)\nWORD = b'whole'"


def test_threads_can_make_the_first_translations_of_a_process_together(tmp_path):
    for name, text in {"plugin.py": PLUGIN, "slow.py": SLOW, "c.toml": "plugins = ['plugin.py']"}.items():
        (tmp_path / name).write_text(text)
    command = [sys.executable, "-c", SCRIPT, FIXTURES / "build/search.dxil"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=100)
    assert (result.returncode, result.stdout) == (0, "loaded\n"), result.stderr
