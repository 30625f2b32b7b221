"""Compares a shader struct with a host struct, and tells causes from their consequences.

A member at the wrong offset is a consequence if it would land right once everything before it did.
"""

from __future__ import annotations

import math
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import accumulate
from typing import NamedTuple

from shaderpipe_layout.model import Array, Member, Place, Struct, Type, dimensions, innermost, round_up
from shaderpipe_layout.names import LAST_ELEMENT, SPELLINGS, is_padding, may_be_padding, pairing_key
from shaderpipe_layout.numeric import Difference, number_difference, sizes, stride_difference
from shaderpipe_layout.rewritten import as_declared, unwrapped


class Finding(NamedTuple):
    # "offset", "size", "stride", "length", "type", "order", "name", "missing-on-host", "missing-in-shader",
    # "total-size" or "address-space".
    kind: str
    # Such as "lights[0].color"; "" for the whole struct.
    member: str
    message: str
    shader: Place
    host: Place
    cause: bool = True
    hint: str = ""


class _Pair(NamedTuple):
    shader: Member
    host: Member


def compare(shader: Struct, host: Struct, *, by_order: bool = False) -> list[Finding]:
    """Every difference, causes first."""
    if shader.is_bare and sum(not is_padding(member.name) for member in host.members) > 1:
        # As x, y and z stand for a vector, all the host's members are the one value.
        end = max(member.end for member in host.members if not is_padding(member.name))
        whole = Member(shader.name, 0, replace(host, size=end), host.name, host.place, host.align)
        host = replace(host, members=(whole,))
    findings = _Comparer(by_order).structs(shader, host, "", outermost=True)
    return sorted(findings, key=lambda finding: not finding.cause)


def split_last(member: Member) -> list[Member]:
    """An array of structs as all but its last element, and that element."""
    arrays = dimensions(member.type)
    count, stride, element = math.prod(array.count for array in arrays), arrays[-1].stride, arrays[-1].element
    front = (count - 1) * stride
    return [
        member._replace(type=Array(element, count - 1, stride, front), reserved=0),
        member._replace(name=member.name + LAST_ELEMENT, offset=member.offset + front, type=element, reserved=0),
    ]


def _shader_members(shader: Struct, host: Struct) -> Iterator[Member]:
    only_host = {member.name for member in host.members} - {member.name for member in shader.members}
    for member in as_declared(shader.members, host):
        several = math.prod(array.count for array in dimensions(member.type)) > 1
        if several and isinstance(innermost(member.type), Struct) and member.name + LAST_ELEMENT in only_host:
            yield from split_last(member)
        elif _is_base(member) and pairing_key(member.name) not in {pairing_key(m.name) for m in host.members}:
            assert isinstance(member.type, Struct)
            yield from _shader_members(member.type, host)
        elif not is_padding(member.name):
            yield member


def _is_base(member: Member) -> bool:
    """DXC lists a base class as a first member that has the name of its type."""
    return isinstance(member.type, Struct) and member.offset == 0 and member.name == member.type.name


class _Bytes:
    """The bytes that some members take."""

    def __init__(self, members: Iterable[Member]) -> None:
        ordered = sorted(members, key=lambda member: member.offset)
        self._starts = [member.offset for member in ordered]
        self._furthest = [0, *accumulate((member.end for member in ordered), max)]
        self._totals = [0, *accumulate(member.size for member in ordered)]

    def overlap(self, member: Member) -> bool:
        return member.offset < self._furthest[bisect_left(self._starts, member.end)]

    def between(self, start: int, limit: int) -> int:
        """The size of the members that start from `start` on and before `limit`."""
        return max(self._totals[bisect_left(self._starts, limit)] - self._totals[bisect_left(self._starts, start)], 0)


def _pair_by_name(ours: list[Member], theirs: list[Member]) -> list[_Pair]:
    """The closest spellings pair first, so that `self` and `Self` find `self_` and `Self_`."""
    partners: dict[int, int] = {}
    for key in SPELLINGS:
        taken = set(partners.values())
        free: dict[str, list[int]] = {}
        for at in reversed(range(len(theirs))):
            if at not in taken:
                free.setdefault(key(theirs[at].name), []).append(at)
        for at, member in enumerate(ours):
            if at not in partners and (candidates := free.get(key(member.name))):
                partners[at] = candidates.pop()
    return [_Pair(ours[at], theirs[partners[at]]) for at in sorted(partners)]


class _Comparer:
    def __init__(self, by_order: bool) -> None:
        self.by_order = by_order
        self._seen: set[tuple[Struct, Struct]] = set()
        self._faulty: set[tuple[Struct, Struct]] = set()

    def structs(self, shader: Struct, host: Struct, prefix: str, *, outermost: bool = False) -> list[Finding]:
        """A pair of inner structs is reported once, however many members hold it."""
        if (shader, host) in self._seen:
            return []
        self._seen.add((shader, host))
        ours = list(_shader_members(shader, host))
        theirs = [member for member in host.members if not is_padding(member.name)]
        if self.by_order or not any(member.name for member in ours):
            pairs = [_Pair(*pair) for pair in zip(ours, theirs, strict=False)]
        else:
            pairs = _pair_by_name(ours, theirs)
        findings = list(_unpaired(shader, host, ours, theirs, pairs, prefix))
        findings += _order(pairs, prefix)
        # Past a missing or misplaced member, no offset says anything of its own.
        muddled = any(finding.kind != "name" for finding in findings)
        previous, explained = None, False
        padding = _Bytes(member for member in host.members if may_be_padding(member.name))
        for pair in pairs:
            findings += _offset(pair, previous, explained, muddled, padding, prefix)
            own = self._contents(pair, prefix + _label(pair))
            findings += own
            inner = innermost(pair.shader.type), innermost(pair.host.type)
            previous, explained = pair, bool(own) or inner in self._faulty
        if outermost:
            findings += _total_size(shader, host, padding, previous, explained, muddled)
        if findings:
            self._faulty.add((shader, host))
        return findings

    def _contents(self, pair: _Pair, path: str) -> list[Finding]:
        ours, theirs = unwrapped(pair.shader.type, pair.host.type), pair.host.type
        shader_struct, host_struct = innermost(ours), innermost(theirs)
        inner: list[Finding] = []
        difference: Difference | None
        if pair.shader.unbounded != pair.host.unbounded:
            side = "in the shader" if pair.shader.unbounded else "on the host"
            difference = Difference("length", f"has no fixed length {side} only")
        elif not isinstance(shader_struct, Struct):
            difference = number_difference(ours, theirs)
        elif not isinstance(host_struct, Struct):
            difference = Difference("type", f"holds a struct in the shader and {host_struct} on the host")
        else:
            inner = self.structs(shader_struct, host_struct, path + "[0]" * len(dimensions(ours)) + ".")
            difference = _array_difference(ours, theirs)
        if difference is None:
            return inner
        cause = difference.kind != "stride" or (shader_struct, host_struct) not in self._faulty
        message = f"`{path}` {difference.text}"
        return [*inner, Finding(difference.kind, path, message, pair.shader.place, pair.host.place, cause)]


def _label(pair: _Pair) -> str:
    return pair.shader.name or pair.host.name


def _array_difference(shader: Type, host: Type) -> Difference | None:
    ours, theirs = dimensions(shader), dimensions(host)
    shapes = [[array.count for array in arrays] for arrays in (ours, theirs)]
    same_count = math.prod(shapes[0]) == math.prod(shapes[1])
    if not same_count or (len(ours) == len(theirs) and shapes[0] != shapes[1]):
        written = [" by ".join(map(str, shape)) or "1" for shape in shapes]
        return Difference("length", f"has {written[0]} elements in the shader and {written[1]} on the host")
    if len(ours) == len(theirs):
        strides = [(array, other.stride) for array, other in zip(ours, theirs, strict=True)]
    elif ours and theirs:  # one side is flat, so the shader's rows must follow each other with no gap
        strides = [(array, theirs[-1].stride * math.prod(shapes[0][at + 1 :])) for at, array in enumerate(ours)]
    else:
        return None
    for array, stride in reversed(strides):
        if array.count != 1 and array.stride != stride:
            return stride_difference(shader, host, array, stride)
    return None


def _unpaired(
    shader: Struct, host: Struct, ours: list[Member], theirs: list[Member], pairs: list[_Pair], prefix: str
) -> Iterator[Finding]:
    paired = {id(member) for pair in pairs for member in pair}
    paired_bytes, shader_bytes = _Bytes(pair.host for pair in pairs), _Bytes(ours)
    extra = [
        member
        for member in theirs
        if id(member) not in paired
        and not paired_bytes.overlap(member)  # another view of the same bytes, in a union
        and not (may_be_padding(member.name) and not shader_bytes.overlap(member))
    ]
    twins = {(member.offset, member.end): member for member in reversed(extra)}
    for member in ours:
        if id(member) in paired or member.unbounded:
            continue
        path = prefix + (member.name or f"<member at {member.offset}>")
        if twin := twins.pop((member.offset, member.end), None):
            paired.add(id(twin))
            message = f"`{path}` is missing on the host, where `{twin.name}` has its bytes"
            hint = "If they are one member, give them one name, or pair members by order (--by-order)."
            yield Finding("name", path, message, member.place, twin.place, hint=hint)
        else:
            message = f"`{path}` is missing on the host; the shader reads it at offset {member.offset}"
            yield Finding("missing-on-host", path, message, member.place, host.place)
    for member in (member for member in extra if id(member) not in paired):
        path = prefix + member.name
        if may_be_padding(member.name):
            message, hint = f"the host's padding `{path}` covers bytes that the shader reads", ""
        else:
            message = f"`{path}` is missing in the shader; the host has it at offset {member.offset}"
            hint = "If it is padding, give it a name such as _pad0."
        yield Finding("missing-in-shader", path, message, shader.place, member.place, hint=hint)


def _order(pairs: list[_Pair], prefix: str) -> Iterator[Finding]:
    for first, second in zip(pairs, pairs[1:], strict=False):  # noqa: RUF007
        if first.host.offset > second.host.offset:
            path = prefix + _label(first)
            message = f"`{path}` comes before `{prefix}{_label(second)}` in the shader and after it on the host"
            yield Finding("order", path, message, first.shader.place, first.host.place)


def _landing(previous: _Pair | None, explained: bool, padding: _Bytes, limit: int) -> int:
    """Where the host's next free byte would be if `previous` were right. Explicit padding before `limit` stays."""
    kept = padding.between(previous.host.end if previous else 0, limit)
    if previous is None:
        return kept
    return previous.shader.offset + (previous.shader.type if explained else previous.host.type).size + kept


def _blame_size(previous: _Pair | None, explained: bool, excess: int, prefix: str) -> Finding | None:
    """A member's size may differ by padding alone, which is a fault only once something after it moves."""
    if previous is None or explained:
        return None
    ours, theirs = previous
    if (theirs.size - ours.size) * excess <= 0:
        return None
    if ours.reserved:
        reason = f"it has @size({ours.reserved})"
    elif excess > 0:
        reason = "the shader does not pad it, and packs what follows right after it"
    else:
        reason = "the shader pads its end"
    path = prefix + _label(previous)
    message = f"`{path}` is {ours.size} bytes in the shader and {theirs.size} on the host: {reason}"
    return Finding("size", path, message, ours.place, theirs.place)


def _offset(
    pair: _Pair, previous: _Pair | None, explained: bool, muddled: bool, padding: _Bytes, prefix: str
) -> Iterator[Finding]:
    ours, theirs = pair
    if ours.offset == theirs.offset:
        return
    path = prefix + _label(pair)
    message = f"`{path}` is at offset {ours.offset} in the shader and {theirs.offset} on the host"
    free = _landing(previous, explained, padding, theirs.offset)
    landing = round_up(free, theirs.align or 1)
    carried = previous is not None and previous.host.offset - previous.shader.offset == theirs.offset - ours.offset
    if previous is None or (previous.host.offset == previous.shader.offset and not explained):
        landing = theirs.offset  # nothing before it has moved it
    elif carried and not explained and ours.offset == previous.shader.end:
        landing = ours.offset
    cause = not muddled and landing != ours.offset
    if cause and (blamed := _blame_size(previous, explained, landing - ours.offset, prefix)):
        yield blamed
        cause = False
    elif cause and landing < ours.offset:
        why = f"the shader aligns it to {ours.align}, so " if ours.align else ""
        message += f": {why}the host needs {ours.offset - landing} more bytes of padding before it"
    elif cause:
        aligned = free <= ours.offset and ours.offset % (theirs.align or 1)
        message += f": the host aligns it to {theirs.align}" if aligned else ": the host has too much padding before it"
    yield Finding("offset", path, message, ours.place, theirs.place, cause)


def _total_size(
    shader: Struct, host: Struct, padding: _Bytes, last: _Pair | None, explained: bool, muddled: bool
) -> Iterator[Finding]:
    right = (shader.size, *shader.other_sizes)
    if host.size in right:
        return
    moved = last is not None and (explained or last.shader.offset != last.host.offset)
    landing = round_up(_landing(last, explained, padding, host.size), host.align or 1) if moved else host.size
    if shader.unbounded:
        array = shader.members[-1]
        message = (
            f"`{array.name}` starts at offset {shader.size}, so the host struct must be that size, not {host.size}"
        )
    else:
        message = f"`{shader.name}` {sizes(shader, host)}"
    cause = not muddled and landing not in right and not (last and last.shader.unbounded and moved)
    if cause and landing < shader.size:
        why = f"the shader rounds it up to a multiple of {shader.align}, so " if shader.align else ""
        message += f": {'' if shader.unbounded else why}the host needs padding at its end, up to byte {shader.size}"
    yield Finding("total-size", "", message, shader.place, host.place, cause)
