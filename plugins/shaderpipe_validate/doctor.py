"""`shaderpipe doctor`."""

import importlib.metadata
import json
import platform
import re
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from typing import NamedTuple

from shaderpipe import __version__
from shaderpipe.cli import build_kind
from shaderpipe.commands.arguments import add_config_arguments, config_from
from shaderpipe.config import Config
from shaderpipe.device.worker import shared_worker
from shaderpipe.errors import ShaderpipeError
from shaderpipe.extras import install_hint
from shaderpipe.hooks import Executor, Program

_REQUIREMENT = re.compile(r"""([\w.-]+).*extra\s*==\s*["']([\w-]+)["']""")
_DEVELOPERS_EXTRAS = ("all", "test", "lint")


class Finding(NamedTuple):
    name: str
    found: bool
    detail: str
    # How to get what is missing.
    remedy: str = ""


def configure(parser: ArgumentParser) -> None:
    add_config_arguments(parser)
    parser.add_argument("--json", action="store_true", help="print the findings as JSON")


def run(arguments: Namespace) -> int:
    """Everything listed is optional, so a missing item is not a failure."""
    config = config_from(arguments)
    sections = {"executors": _executors(config), "programs": _programs(config), "libraries": _libraries()}
    if arguments.json:
        print(json.dumps({title: [item._asdict() for item in items] for title, items in sections.items()}, indent=2))
        return 0
    print(f"shaderpipe {__version__} ({build_kind()}), Python {platform.python_version()}")
    for title, findings in sections.items():
        print(f"\n{title}:")
        for finding in findings:
            print(f"  {'ok' if finding.found else 'missing':8}{finding.name:24}{finding.detail}")
            if finding.remedy:
                print(f"{'':34}{finding.remedy}")
    return 0


def _executors(config: Config) -> Iterator[Finding]:
    worker = shared_worker(config.registry.files)
    for name in sorted(config.registry.all(Executor)):
        try:
            adapters = worker.adapters(name)
        except ShaderpipeError as error:
            yield Finding(name, False, error.message, error.hint)
            continue
        for index, adapter in enumerate(adapters):
            waves = adapter.wave_size and f"waves of {adapter.wave_size}"
            facts = [adapter.name, adapter.kind, adapter.driver, waves, index and "not in use"]
            yield Finding(name, True, ", ".join(str(fact) for fact in facts if fact))


def _programs(config: Config) -> Iterator[Finding]:
    for name, program in sorted(config.registry.all(Program).items()):
        try:
            path = config.registry.call(program, program.locate, config)
        except ShaderpipeError as error:
            yield Finding(name, False, error.message, error.hint or program.install)
        else:
            yield Finding(name, True, path) if path else Finding(name, False, program.summary, program.install)


def _libraries() -> Iterator[Finding]:
    """Read from the installed metadata, so that the list cannot drift from the extras."""
    extras: dict[str, str] = {}
    for requirement in importlib.metadata.requires("shaderpipe") or ():
        match = _REQUIREMENT.match(requirement)
        if match and match[1] != "shaderpipe" and match[2] not in _DEVELOPERS_EXTRAS:
            extras.setdefault(match[1], match[2])
    for name, extra in sorted(extras.items()):
        try:
            yield Finding(name, True, importlib.metadata.version(name))
        except importlib.metadata.PackageNotFoundError:
            yield Finding(name, False, f"part of the {extra} extra", install_hint(extra))
