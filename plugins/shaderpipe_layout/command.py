"""`shaderpipe layout`."""

import json
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Iterable

from shaderpipe.commands.arguments import add_compiler_arguments
from shaderpipe.config import Config, parse_settings
from shaderpipe.files import STANDARD_STREAM, check_not_overwritten, write_atomically
from shaderpipe_layout.generate import LANGUAGES, declare
from shaderpipe_layout.model import Remark
from shaderpipe_layout.options import Settings
from shaderpipe_layout.report import layout_json, layout_text, verdict_json, verdict_text, warning_text
from shaderpipe_layout.sources import check, host_language, read_layout, read_shader


def configure(parser: ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", required=True, metavar="ACTION")

    def action(name: str, summary: str) -> ArgumentParser:
        return actions.add_parser(name, help=summary, description=summary, allow_abbrev=False)

    show = action("show", "print each member's offset and size")
    show.add_argument("struct", metavar="FILE:STRUCT", help="a shader's struct or a host's")
    compare = action("check", "compare a host struct with a shader's")
    generate = action("generate", "write a padded host struct that matches a shader's")
    for each in (compare, generate):
        each.add_argument("shader", metavar="SHADER:STRUCT", help="in WGSL, SPIR-V, DXIL or HLSL")
    compare.add_argument("host", metavar="HOST:STRUCT", help="in C, C++, Rust or Python")
    compare.add_argument("--by-order", action="store_true", help="pair members by their order, not their names")
    generate.add_argument("--language", "--lang", choices=list(LANGUAGES), help="by default from OUT's suffix, else c")
    generate.add_argument("-o", "--output", default=STANDARD_STREAM, metavar="OUT", help="a file to write")
    generate.add_argument("--name", help="the host struct's name, if not the shader's")
    generate.set_defaults(target=None)
    for each in (show, compare):
        each.add_argument("--json", action="store_true", help="print JSON")
        each.add_argument("--target", metavar="TRIPLE", help="the host's target, such as x86_64-pc-windows-msvc")
    for each in (show, compare, generate):
        add_compiler_arguments(each)
        each.add_argument("--uniform", action="store_true", help="treat the struct as a uniform or constant buffer's")
        each.add_argument("--config", metavar="FILE|PRESET", help="a TOML file that says how HLSL is compiled")
        each.add_argument("--set", action="append", default=[], metavar="TABLE.KEY=VALUE", help="override one key")


def run(arguments: Namespace) -> int:
    settings = Settings(
        defines=tuple(arguments.defines),
        include_dirs=tuple(arguments.include_dirs),
        target=arguments.target,
        profile=arguments.profile,
        entry=arguments.entry,
        uniform=arguments.uniform,
        by_order=arguments.action == "check" and arguments.by_order,
    )
    configured = arguments.config or arguments.set
    config = Config.load(arguments.config, None, parse_settings(arguments.set)) if configured else None
    return {"show": _show, "check": _check, "generate": _generate}[arguments.action](arguments, settings, config)


def _warn(remarks: Iterable[Remark]) -> None:
    for remark in remarks:
        print(warning_text(remark), file=sys.stderr)


def _print(text: str) -> None:
    encoding = sys.stdout.encoding or "utf-8"  # a Windows console may lack a name's letters
    print(text.encode(encoding, "backslashreplace").decode(encoding))


def _show(arguments: Namespace, settings: Settings, config: Config | None) -> int:
    layout = read_layout(arguments.struct, settings, config)
    _print(json.dumps(layout_json(layout), indent=2) if arguments.json else layout_text(layout))
    _warn(layout.violations + layout.warnings)
    return 0


def _check(arguments: Namespace, settings: Settings, config: Config | None) -> int:
    verdict = check(arguments.shader, arguments.host, settings, config)
    _print(json.dumps(verdict_json(verdict), indent=2) if arguments.json else verdict_text(verdict))
    _warn(verdict.warnings)
    return 1 if verdict.findings else 0


def _generate(arguments: Namespace, settings: Settings, config: Config | None) -> int:
    layout = read_shader(arguments.shader, settings, config)
    output = arguments.output
    check_not_overwritten([output], [*layout.files, *(config.inputs if config else ())])
    language = arguments.language or {"rust": "rust", "python": "ctypes"}.get(host_language(output), "c")
    write_atomically(output, declare(layout.struct, language, arguments.name or layout.struct.name).encode())
    _warn(layout.violations + layout.warnings)
    return 0
