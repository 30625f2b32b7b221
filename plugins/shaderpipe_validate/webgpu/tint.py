"""Asking Tint, Chrome's compiler, which refuses much that naga takes. It comes in Dawn's npm package, `webgpu`."""

from __future__ import annotations

import json
import os
import shutil
import subprocess
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from shaderpipe.errors import NotCheckedError
from shaderpipe_validate.device_plugin import TINT
from shaderpipe_validate.webgpu.signature import Signature

_TARGETS = {"f": "r8unorm", "h": "r8unorm", "u": "r8uint", "i": "r8sint"}


def locate(config: object = None) -> str | None:
    """The package's folder."""
    folders = [Path(each) for each in os.environ.get("NODE_PATH", "").split(os.pathsep) if each]
    folders += [each / "node_modules" for each in (Path.cwd(), *Path.cwd().parents)]
    found = [folder / "webgpu" for folder in folders if (folder / "webgpu" / "index.js").is_file()]
    return str(found[0].resolve()) if found and shutil.which("node") else None


def refusals(shaders: Sequence[tuple[str, dict[str, Any]]], time_limit: float = 120) -> list[str | None]:
    """For each text, with its `targets["wgsl"]`: why Dawn makes no pipeline of it, or "" if it does.

    None if this Dawn lacks a feature or a limit that it needs.
    """
    package = locate()
    if package is None:
        raise NotCheckedError("Tint is not installed", hint=TINT.install)
    command = ["node", str(Path(__file__).with_name("tint.mjs")), package]
    jobs = json.dumps([_job(text, reflection) for text, reflection in shaders]).encode()
    try:
        result = subprocess.run(command, input=jobs, capture_output=True, timeout=time_limit, check=True)
        found: list[str | None] = json.loads(result.stdout.rpartition(b"\n")[2])
    except (OSError, ValueError, subprocess.SubprocessError) as error:
        said = (getattr(error, "stderr", None) or b"").decode(errors="replace").strip()[-300:]
        raise NotCheckedError(f"Tint did not run: {said or error}", hint=TINT.install) from error
    return found


def _job(text: str, reflection: dict[str, Any]) -> dict[str, Any]:
    signature = Signature(text)
    job = {"code": text, "stage": signature.stage, "reflection": reflection}
    if signature.stage != "fragment":
        return job
    formats = {each.location: _TARGETS[each.kind] for each in signature.outputs if each.location is not None}
    targets = [{"format": formats[at]} if at in formats else None for at in range(max(formats, default=-1) + 1)]
    return job | {"feeder": signature.feeder("const words = array<vec4u, 128>();"), "targets": targets}
