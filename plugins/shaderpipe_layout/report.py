"""Layouts and verdicts, as text and as JSON."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple

from shaderpipe.errors import InputError, NotCheckedError, ShaderpipeError, format_warning
from shaderpipe_layout.compare import Finding, compare
from shaderpipe_layout.generate import declare
from shaderpipe_layout.model import (
    NOWHERE,
    Array,
    Layout,
    Member,
    Place,
    Remark,
    Scalar,
    Struct,
    Type,
    dimensions,
    innermost,
)

FORMAT_VERSION = 1
_PADDING = "(padding)"
_MAP_ROWS = 40
_CONSEQUENCES = 8
# Longer arrays are one row of the byte map.
_SPELLED_OUT = 4
_LONGEST_LINE = 160


class Verdict(NamedTuple):
    shader: Layout
    host: Layout
    findings: list[Finding]

    @property
    def warnings(self) -> tuple[Remark, ...]:
        return self.shader.warnings + self.host.warnings


def judge(shader: Layout, host: Layout, *, by_order: bool = False) -> Verdict:
    if unused := shader.unused:
        raise NotCheckedError(unused.message, file=unused.place.file, line=unused.place.line, hint=unused.hint)
    forbidden = [Finding("address-space", "", v.message, v.place, NOWHERE, hint=v.hint) for v in shader.violations]
    return Verdict(shader, host, forbidden + compare(shader.struct, host.struct, by_order=by_order))


def warning_text(remark: Remark) -> str:
    return format_warning(remark.message, file=remark.place.file, line=remark.place.line, hint=remark.hint)


def layout_text(layout: Layout) -> str:
    struct = layout.struct
    facts = f"{struct.size} bytes" + (" before its runtime array" if struct.unbounded else "")
    title = f"{struct.name}: {facts}" + (f", aligned to {struct.align}" if struct.align else "")
    return "\n".join([title, *_table([("offset", "size", "member", "type"), *_member_rows(struct, 0, "")], 2)])


def _member_rows(struct: Struct, base: int, indent: str) -> Iterator[tuple[str, ...]]:
    end = 0
    for member in struct.members:
        if member.offset > end:
            yield str(base + end), str(member.offset - end), indent + _PADDING, ""
        strides = [f"stride {array.stride}" for array in dimensions(member.type) if array.role != "vector"]
        size = "-" if member.unbounded else str(member.size)
        yield str(base + member.offset), size, indent + member.name, "; ".join([member.spelling, *strides])
        if isinstance(inner := innermost(member.type), Struct):
            yield from _member_rows(inner, base + member.offset, indent + "  ")
        end = max(end, member.offset + member.size)
    if struct.size > end:
        yield str(base + end), str(struct.size - end), indent + _PADDING, ""


def _table(rows: list[tuple[str, ...]], numeric: int) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    aligned = ([f"{cell:{'>' if at < numeric else '<'}{widths[at]}}" for at, cell in enumerate(row)] for row in rows)
    return [("  " + "  ".join(row)).rstrip() for row in aligned]


def layout_json(layout: Layout) -> dict[str, Any]:
    struct = layout.struct
    return {
        "format_version": FORMAT_VERSION,
        "name": struct.name,
        "language": layout.language,
        "size": struct.size,
        "align": struct.align or None,
        "members": [_member_json(member) for member in struct.members],
        "warnings": [_remark_json(remark) for remark in layout.warnings],
        "violations": [_remark_json(remark) for remark in layout.violations],
    }


def _member_json(member: Member) -> dict[str, Any]:
    inner = innermost(member.type)
    shape = [{"of": a.role, "count": a.count or None, "stride": a.stride} for a in dimensions(member.type)]
    content = {"members": [*map(_member_json, inner.members)]} if isinstance(inner, Struct) else {"scalar": str(inner)}
    basics = {"name": member.name, "offset": member.offset, "size": member.size, "type": member.spelling}
    return basics | {"line": member.place.line or None, "dimensions": shape} | content


def _place_json(place: Place) -> dict[str, Any] | None:
    return {"file": place.file, "line": place.line or None, "text": place.text} if place.file else None


def _remark_json(remark: Remark) -> dict[str, Any]:
    return {"message": remark.message, "hint": remark.hint, "place": _place_json(remark.place)}


def verdict_json(verdict: Verdict) -> dict[str, Any]:
    return {
        "format_version": FORMAT_VERSION,
        "ok": not verdict.findings,
        "findings": [
            finding._asdict() | {"shader": _place_json(finding.shader), "host": _place_json(finding.host)}
            for finding in verdict.findings
        ],
        "suggestion": _suggestion(verdict),
        "shader": layout_json(verdict.shader),
        "host": layout_json(verdict.host),
    }


def _suggestion(verdict: Verdict) -> str | None:
    if all(finding.kind == "address-space" for finding in verdict.findings):
        return None
    try:
        return declare(verdict.shader.struct, verdict.host.language, verdict.host.struct.name, whole_file=False)
    except InputError:
        return None  # the findings stand without it


def verdict_text(verdict: Verdict) -> str:
    shader, host = verdict.shader.struct, verdict.host.struct
    if not verdict.findings:
        return f"`{shader.name}` ({shader.place}) and `{host.name}` ({host.place}) agree: {host.size} bytes"
    paragraphs = [_cause_text(finding) for finding in verdict.findings if finding.cause]
    results = [f"  {finding.message}" for finding in verdict.findings if not finding.cause]
    if len(results) > _CONSEQUENCES:
        results[_CONSEQUENCES:] = [f"  and {len(results) - _CONSEQUENCES} more"]
    if results:
        paragraphs.append("\n".join(["As a result:", *results]))
    paragraphs.append("\n".join(_byte_map(verdict)))
    if suggestion := _suggestion(verdict):
        indented = [f"  {line}".rstrip() for line in suggestion.splitlines()]
        paragraphs.append("\n".join(["This host declaration would match:", *indented]))
    return "\n\n".join(paragraphs)


def _cause_text(finding: Finding) -> str:
    at = finding.host if finding.host.file else finding.shader
    sides = [("shader", finding.shader), ("host", finding.host)]
    rows: list[tuple[str, ...]] = [
        (side, str(place), place.text[:_LONGEST_LINE]) for side, place in sides if place.file
    ]
    headline = str(ShaderpipeError(finding.message, file=at.file, line=at.line))
    return "\n".join([headline, *_table(rows, 0), *([f"  {finding.hint}"] if finding.hint else [])])


def _pieces(type: Type, offset: int, path: str) -> Iterator[tuple[int, int, str]]:
    """The start, end and name of each run of data."""
    if isinstance(type, Struct):
        for member in type.members:
            yield from _pieces(
                member.type,
                offset + member.offset,
                f"{path}.{member.name or (type.name if type.is_bare else '?')}".removeprefix("."),
            )
    elif (
        isinstance(type, Array)
        and type.count
        and not (isinstance(type.element, Scalar) and type.stride == type.element.size)
    ):
        yield from _element_pieces(type, offset, path)
    else:
        yield offset, offset + type.size, path if type.size else f"{path}[...]"


def _element_pieces(array: Array, offset: int, path: str) -> Iterator[tuple[int, int, str]]:
    # Only the innermost level is spelled out, which keeps the count linear in the declarations.
    simple = not isinstance(innermost(array), Struct) and len(dimensions(array)) <= 2
    shown = array.count if simple and array.count <= _SPELLED_OUT else 1
    for index in range(shown):
        yield from _pieces(array.element, offset + index * array.stride, f"{path}[{index}]")
    if shown < array.count:
        yield offset + array.stride, offset + array.size, f"{path}[1..{array.count - 1}]"


def _starts(struct: Struct) -> dict[int, str]:
    starts, end = {}, 0
    for start, stop, name in sorted(_pieces(struct, 0, ""), key=lambda piece: piece[0]):
        if start > end:
            starts[end] = _PADDING
        starts.setdefault(start, name)
        end = max(end, stop)
    starts.setdefault(struct.size, "(end)")
    if end < struct.size:
        starts[end] = _PADDING
    return starts


def _is_within(path: str, members: set[str]) -> bool:
    return path in members or any(path[:at] in members for at, letter in enumerate(path) if letter in ".[")


def _byte_map(verdict: Verdict) -> list[str]:
    """What starts at each offset on either side; a bar continues what is above it."""
    structs = verdict.shader.struct, verdict.host.struct
    sides = [_starts(struct) for struct in structs]
    offsets = sorted(sides[0].keys() | sides[1].keys())
    faulty = {finding.member for finding in verdict.findings if finding.cause and finding.member}
    firsts = (at for at, o in enumerate(offsets) if any(_is_within(side.get(o, ""), faulty) for side in sides))
    start = max(0, min(next(firsts, len(offsets)) - _SPELLED_OUT, len(offsets) - _MAP_ROWS))
    ends = [max(side) for side in sides]
    rows: list[tuple[str, ...]] = [("byte", "shader", "host"), *([("...", "", "")] if start else [])]
    for offset in offsets[start : start + _MAP_ROWS]:
        cells = [side.get(offset, "|" if offset < end else "") for side, end in zip(sides, ends, strict=True)]
        rows.append((str(offset), *cells))
    if start + _MAP_ROWS < len(offsets):
        rows.append(("...", "", ""))
    return _table(rows, 1)
