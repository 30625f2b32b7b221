"""A compute shader's MSL as a program for the CPU."""

from __future__ import annotations

import os
import re
import signal
import struct
import subprocess

from shaderpipe.engine import OutOfFuelError
from shaderpipe.errors import NotCheckedError
from shaderpipe_validate.case import UnfitInputsError
from shaderpipe_validate.metal import clang

# The argument buffer, or -1, and the slot or id.
Place = tuple[int, int]

_SIGNATURE = re.compile(r"^kernel void (\w+)\((.*)\)$", re.MULTILINE)
_PARAMETER = re.compile(r"\s*(.*?) ?(\w+) \[\[(\w+)(?:\((\d+)\))?.*?\]\],?")
_MEMBER = re.compile(r"^ +(.*?) ?(\w+) \[\[id\((\d+)\)\]\](?:\[(\d+)\])?;", re.MULTILINE)
_BUILT_INS = {
    "thread_position_in_grid": "group * size + local",
    "thread_position_in_threadgroup": "local",
    "thread_index_in_threadgroup": "index",
    "threadgroup_position_in_grid": "group",
    "threadgroups_per_grid": "groups",
    "threads_per_threadgroup": "size",
}
_THREAD = """
extern "C" void stand_in_thread(const packed_uint3 *given_groups, const packed_uint3 *given_size,
                                const packed_uint3 *given_group, uint index) {{
    uint3 groups = *given_groups, size = *given_size, group = *given_group;
    uint3 local(index % size.x, index / size.x % size.y, index / size.x / size.y);
    {statements}
    ::{entry}({arguments});
}}
"""


class Kernel:
    """Raises `NotCheckedError` for what the stand-in cannot run."""

    def __init__(self, text: str, folder: str) -> None:
        signature = _SIGNATURE.search(text)
        if signature is None:
            raise NotCheckedError("the stand-in runs only compute shaders")
        self.text, self.program = text, os.path.join(folder, "kernel")
        # Where it looks for a buffer, or for the first of an array.
        self.places: dict[Place, str] = {}
        self._statements: list[str] = []
        arguments = ", ".join(self._argument(*parts) for parts in _PARAMETER.findall(signature[2]))
        thread = _THREAD.format(statements="\n    ".join(self._statements), entry=signature[1], arguments=arguments)
        self.source = clang.as_cxx(text) + thread

    def _argument(self, type: str, name: str, attribute: str, slot: str) -> str:
        if attribute in _BUILT_INS:
            return _BUILT_INS[attribute]
        if attribute != "buffer" or type[-1] not in "&*":
            raise NotCheckedError(f"the stand-in runs only shaders that use nothing but buffers, and not {name}")
        if name.startswith("spvDescriptorSet"):
            return self._argument_buffer(name, int(slot))
        self.places[-1, int(slot)] = name
        return f"{'*' * (type[-1] == '&')}({type[:-1]}*)stand_in_buffer(-1, {slot})"

    def _argument_buffer(self, name: str, slot: int) -> str:
        type = name.replace("Set", "SetBuffer")
        start = self.text.index(f"struct {type}\n")
        self._statements.append(f"static {type} {name};")
        for member_type, member, first, length in _MEMBER.findall(self.text[start : self.text.index("};", start)]):
            if member_type[-1] != "*":
                raise NotCheckedError(f"the stand-in runs only shaders that use nothing but buffers, and not {member}")
            self.places[slot, int(first)] = member
            fill = f"{name}.{member}{'[at]' * bool(length)} = ({member_type})stand_in_buffer({slot}, {first} + at);"
            self._statements.append(f"if (index == 0) for (int at = 0; at < {length or 1}; at++) {fill}")
        return name

    def build(self) -> str:
        """Why clang refuses it, or ""."""
        said = clang.build(self.source, self.program)
        if "ndefined" in said and "error: " not in said:
            called = re.search(r"metal::(\w+)[<(]", said.partition("reference to")[2])
            raise NotCheckedError(f"the stand-in cannot run {called[1] if called else 'a function that it calls'}")
        return said

    def run(
        self, groups: tuple[int, ...], size: tuple[int, ...], buffers: dict[Place, bytes], time_limit: float
    ) -> dict[Place, bytes]:
        given = struct.pack("=7I", *groups, *size, len(buffers))
        given += b"".join(struct.pack("=2iI", *place, len(data)) + data for place, data in buffers.items())
        try:
            result = subprocess.run([self.program], input=given, capture_output=True, timeout=time_limit)
        except subprocess.TimeoutExpired as error:
            raise OutOfFuelError(f"the MSL did not end within {time_limit:g} seconds") from error
        if result.returncode == -signal.SIGFPE:
            raise UnfitInputsError("the shader divides an integer by zero, which stops a CPU")
        if result.returncode in (-signal.SIGSEGV, -signal.SIGBUS):
            raise UnfitInputsError("the shader's text reaches memory far outside an array")
        if result.returncode != 0:
            said = result.stderr.decode(errors="replace").strip() or f"status {result.returncode}"
            raise NotCheckedError(f"the stand-in's program failed: {said}")
        found, at = {}, 0
        for place, data in buffers.items():
            found[place], at = result.stdout[at : at + len(data)], at + len(data)
        return found
