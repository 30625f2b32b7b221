"""Checks that the installed wheel is compiled, and gives the bytes of this checkout's pure source.

Run it with the wheel's Python, in an empty folder. It needs no other program, and leaves `compiled.spv` there.
"""

import os
import subprocess
import sysconfig
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[1]
EXAMPLE = CHECKOUT / "examples/nested_return.dxil"
PROGRAM = Path(sysconfig.get_path("scripts"), "shaderpipe")
PURE = os.environ | {"PYTHONPATH": os.pathsep.join([str(CHECKOUT), str(CHECKOUT / "plugins")])}


def output_of(*arguments: str | Path, environment: dict[str, str] | None = None) -> bytes:
    return subprocess.check_output([PROGRAM, *arguments], env=environment)


def main() -> None:
    import shaderpipe.ir as ir

    assert b"(compiled)" in output_of("--version"), "the wheel is not compiled"
    assert b"(pure Python)" in output_of("--version", environment=PURE), "the checkout is compiled"
    assert all(each.__doc__ for each in (ir.core, ir.Module, ir.Module.intern, ir.constant_bits)), "no docstrings"
    for suffix in (".spv", ".wgsl"):
        output_of("compile", EXAMPLE, "-o", f"compiled{suffix}")
        output_of("compile", EXAMPLE, "-o", f"pure{suffix}", environment=PURE)
        assert Path(f"compiled{suffix}").read_bytes() == Path(f"pure{suffix}").read_bytes(), f"the {suffix} differs"
    # Two shaders, so that workers start.
    output_of("build", EXAMPLE, CHECKOUT / "examples/web/shaders/cube.shade.dxil", "-o", "built", "-j2", "--no-cache")
    assert Path("built/nested_return.spv").read_bytes() == Path("pure.spv").read_bytes(), "the build differs"


if __name__ == "__main__":
    main()
