"""`shaderpipe passes`."""

import dataclasses
import json
import typing
from argparse import ArgumentParser, Namespace
from typing import Any, Literal

from shaderpipe.commands.arguments import add_config_arguments, config_from
from shaderpipe.config import preset_paths
from shaderpipe.extensions import Pass, Reader, Section, Structurizer, Target
from shaderpipe.options import field_types
from shaderpipe.pipeline import BIND


def configure(parser: ArgumentParser) -> None:
    add_config_arguments(parser)


def run(arguments: Namespace) -> int:
    config = config_from(arguments)
    registry = config.registry
    passes = registry.all(Pass)
    print(f"pipeline: {', '.join(config.passes)}\n\npasses:")
    for name in dict.fromkeys([BIND, *config.passes, *sorted(passes)]):
        step = passes[name]
        print(f"  {name:20} {step.summary} [{registry.owner(step)}]")
        facts = {"needs": step.needs, "provides": step.provides, "breaks": step.breaks}
        if any(facts.values()):
            print(" " * 25 + "; ".join(f"{verb} {', '.join(names)}" for verb, names in facts.items() if names))
        _print_options(config.options(name))
    print("\nother tables:")
    for name, section in sorted(registry.all(Section).items()):
        print(f"  {name:20} {section.summary}")
        _print_options(config.options(name))
    kinds: dict[str, Any] = {"structurize algorithms": Structurizer, "readers": Reader, "targets": Target}
    for title, kind in kinds.items():
        print(f"\n{title}:")
        for name, item in sorted(registry.all(kind).items()):
            print(f"  {name:20} {item.summary}")
            if kind is Target and (own := config.options("pipeline").targets.get(name, item.passes)):
                print(" " * 25 + f"passes: {', '.join(own)}")
    print(f"\npresets: {', '.join(preset_paths())}")
    return 0


def _print_options(options: Any) -> None:
    if options is None:
        return
    values = dataclasses.asdict(options)
    for name, kind in field_types(options.__class__).items():
        value = "(not set)" if values[name] is None else json.dumps(values[name])
        choices = f"  ({' | '.join(map(str, typing.get_args(kind)))})" if typing.get_origin(kind) is Literal else ""
        print(f"{' ' * 25}{name.replace('_', '-')} = {value}{choices}")
