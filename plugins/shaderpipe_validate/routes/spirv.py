"""The route of SPIR-V: ours, another translator's, or what another compiler made of one of our text targets."""

from __future__ import annotations

import functools
import re
import shutil
import subprocess

from shaderpipe.errors import InputError
from shaderpipe.reflection import Reflection
from shaderpipe.spirv.reader import read_spirv
from shaderpipe_validate.bench import Bench
from shaderpipe_validate.case import Case, Results
from shaderpipe_validate.needs import Needs
from shaderpipe_validate.routes.harness import Harness
from shaderpipe_validate.routes.matching import matched, require_as_reflected, require_same_layouts
from shaderpipe_validate.routes.route import IllegalError, Route, Written


class SpirvRoute(Route):
    def __init__(self, written: Written, bench: Bench) -> None:
        super().__init__(written, bench)
        # The exact bytes come first: a pass on wgpu is a pass of naga's reading of them.
        self.executors = ("vulkan", "wgpu")
        # An illegal module may do anything on a device, and even look right.
        features = written.reflection.features if written.reflection else ()
        reason = illegality(written.data, "maintenance8" in features)
        if reason:
            raise IllegalError(f"spirv-val refuses the translation: {reason}")
        if reason is None:
            self.unchecked.append("whether the SPIR-V is legal: spirv-val is not installed, or is too old for it")
        self.harness = harness_for(written.data, written.reflection, bench)
        if bench.stage not in ("compute", "vertex", "pixel"):
            self.unchecked.append("what is made of the outputs, such as topology and winding: the shader records them")
        self.formats = self.harness.formats()

    def run(self, case: Case, executor: str) -> Results:
        return self.harness.run(case, executor)


def harness_for(spirv: bytes, reflection: Reflection | None, bench: Bench) -> Harness:
    """With no reflection, the module is somebody else's."""
    if reflection is None:
        harness = Harness(*matched(spirv, bench.source.reflection), bench)
        require_same_layouts(harness.own, harness.placed)
        return harness
    try:
        needs = Needs(read_spirv(spirv), reflection.entry)
    except InputError as error:
        raise IllegalError(f"the translation cannot be read: {error.message}") from error
    require_as_reflected(needs, reflection)
    return Harness(spirv, reflection, bench, needs)


@functools.lru_cache(8)
def illegality(spirv: bytes, has_maintenance8: bool = False) -> str | None:
    """Why spirv-val refuses a module; "" if it does not; None if it is not installed, or is too old to read it."""
    program = shutil.which("spirv-val")
    if program is None:
        return None
    command = [program, "--target-env", "vulkan1.3", "--scalar-block-layout", "-"]
    if has_maintenance8:
        command.insert(1, "--allow-offset-texture-operand")
    try:
        result = subprocess.run(command, input=spirv, capture_output=True, timeout=60)
    except (OSError, subprocess.TimeoutExpired):
        return None
    if result.returncode == 0:
        return ""
    reason = re.search(r"^error: (?:line )?\d+: (.*)", result.stderr.decode(errors="replace"), re.MULTILINE)
    if reason is None or re.match(r"Invalid (opcode|.* operand):", reason[1]):
        return None
    # An old one knows only the vendor's extension, of which Khronos has since made its own.
    wanted = re.findall(r"SPV_(?!KHR_)[A-Z]+_(\w+)", reason[1].partition("requires one of these extensions:")[2])
    return None if any(f"SPV_KHR_{name}\0".encode() in spirv for name in wanted) else reason[1].strip()
