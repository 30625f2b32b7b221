"""Arguments that several subcommands take."""

from argparse import ArgumentParser, Namespace
from typing import Any

from shaderpipe.config import Config, parse_settings
from shaderpipe.job import Source

__all__ = ["add_compiler_arguments", "add_config_arguments", "add_source_arguments", "config_from", "source_from"]


def add_config_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--config", metavar="FILE|PRESET", help="a TOML file, or the name of a preset")
    parser.add_argument("--passes", metavar="A,B,C", help="the passes to run, in order")
    parser.add_argument("--set", action="append", default=[], metavar="PASS.KEY=VALUE", help="override one key")


def config_from(arguments: Namespace) -> Config:
    return Config.load(arguments.config, settings=settings_from(arguments))


def settings_from(arguments: Namespace) -> dict[str, Any]:
    """What --passes and --set override."""
    names = [name.strip() for name in (arguments.passes or "").split(",") if name.strip()]
    return ({} if arguments.passes is None else {"pipeline.passes": names}) | parse_settings(arguments.set)


def add_compiler_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("-T", dest="profile", metavar="PROFILE", help="the profile for HLSL, such as ps_6_0")
    parser.add_argument("-E", dest="entry", metavar="ENTRY", help="the entry point, where there is a choice")
    parser.add_argument("-D", dest="defines", action="append", default=[], metavar="NAME[=VALUE]", help="a macro")
    parser.add_argument("-I", dest="include_dirs", action="append", default=[], metavar="DIR", help="an include folder")


def add_source_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("input", metavar="IN", help="the shader; - is standard input")
    add_compiler_arguments(parser)


def source_from(arguments: Namespace) -> Source:
    return Source.from_file(arguments.input)._replace(
        profile=arguments.profile,
        entry=arguments.entry,
        defines=tuple(arguments.defines),
        include_dirs=tuple(arguments.include_dirs),
    )
