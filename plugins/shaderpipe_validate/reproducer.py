"""The folder that a failure leaves: the shader, the configuration, the data, and one command that fails again."""

from __future__ import annotations

import json
import os
import re
import shlex
import subprocess
import tempfile
from typing import Any

from shaderpipe.files import read_bytes, write_atomically
from shaderpipe.hooks import Pass, Target
from shaderpipe_validate.case import data_of
from shaderpipe_validate.check import Fault
from shaderpipe_validate.report import Report
from shaderpipe_validate.subject import Subject


def write_folder(subject: Subject, fault: Fault, report: Report) -> None:
    """Fills in the report's `folder` and `reproduce`."""
    source, options = subject.source, subject.options
    stem, suffix = map(_file_name, os.path.splitext(os.path.basename(source.name)))
    if options.failures:
        os.makedirs(options.failures, exist_ok=True)
    folder = os.path.abspath(tempfile.mkdtemp(prefix=f"shaderpipe-{stem[:40]}-", dir=options.failures))
    target = subject.config.registry.get(Target, subject.written.target)
    files = {f"input{suffix}": source.data, f"translation{target.suffix}": subject.written.data}
    for slot, binding in subject.needs.slots.items():
        if data := data_of(fault.case.resources[slot][0]):
            files[f"data/{_file_name(binding.key)}.before.bin"] = data
    for title, results in (("expected", fault.meaning.results), ("actual", fault.actual or {})):
        for key, data in results.items():
            files[f"data/{_file_name(fault.meaning.places[key].label.partition(' (')[0])}.{title}.bin"] = data

    def copied(path: str, name: str) -> str:
        files[name] = read_bytes(path)
        return name

    own = {key: value for key, value in subject.config.values.get("validate", {}).items() if key != "failures"}
    for table in ("buffers", "expect"):
        paths = getattr(options, table).items()
        own[table] = {key: copied(path, f"given/{table}{at}.bin") for at, (key, path) in enumerate(paths)}
    plugins = []
    for at, code in enumerate(subject.config.registry.code.values()):
        plugin, *_siblings = (copied(path, f"given/plugin{at}/{name}") for name, path in code.beside().items())
        plugins.append(plugin)
    lines, passes = [f"plugins = {_toml(plugins)}"], subject.config.registry.all(Pass)
    for name, values in (subject.config.values | {"validate": own}).items():
        lines.append(f"\n[{'pass.' * (name in passes)}{_toml(name)}]")
        lines += [f"{key} = {_toml(value)}" for key, value in values.items()]
    files["reproduce.toml"] = "\n".join([*lines, ""]).encode()

    words = ["shaderpipe", "validate", os.path.join(folder, f"input{suffix}")]
    words += ["--config", os.path.join(folder, "reproduce.toml")]
    words += ["--spirv", os.path.join(folder, "translation.spv")] * subject.foreign
    words += ["--target", target.name] * (target.name != "spirv")
    includes = [os.path.dirname(os.path.abspath(source.path))] if source.path and b"#include" in source.data else []
    flags = [("-T", source.profile), ("-E", source.entry), *(("-D", each) for each in source.defines)]
    flags += [("-I", os.path.abspath(each)) for each in (*includes, *source.include_dirs)]
    words += [word for flag, value in flags if value for word in (flag, value)]
    report.folder, report.reproduce = folder, subprocess.list2cmdline(words) if os.name == "nt" else shlex.join(words)
    files["report.txt"] = report.text().encode(errors="replace") + b"\n"
    for name, data in files.items():
        write_atomically(os.path.join(folder, name), data)


def _file_name(text: str) -> str:
    return re.sub(r"[^A-Za-z0-9.-]", "_", text)


def _toml(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_toml(key)} = {_toml(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list | tuple):
        return "[" + ", ".join(map(_toml, value)) + "]"
    return json.dumps(value, ensure_ascii=False)
