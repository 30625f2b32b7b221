"""The route of MSL. Metal's compiler judges it where there is one, and else clang with a stand-in library.

Nothing runs on Metal. The stand-in runs a compute shader that uses only buffers, bound as the reflection says.
"""

from __future__ import annotations

import struct
import tempfile

from shaderpipe.errors import NotCheckedError
from shaderpipe.reflection import Resource
from shaderpipe_validate.bench import Bench
from shaderpipe_validate.case import Case, Results, data_of
from shaderpipe_validate.metal import clang, xcrun
from shaderpipe_validate.metal.kernel import Kernel, Place
from shaderpipe_validate.routes.route import IllegalError, Route, Written

_SIZES = "spvBufferSizeConstants"


class MslRoute(Route):
    def __init__(self, written: Written, bench: Bench) -> None:
        super().__init__(written, bench)
        assert written.reflection is not None
        self.reflection, self.executors = written.reflection, ("clang",)
        self._text, self._folder = written.data.decode(), tempfile.TemporaryDirectory(prefix="shaderpipe-")
        said = xcrun.refusal(self._text, bench.config.options("msl"), bench.options.time_limit)
        if said:
            raise IllegalError(f"Metal's compiler refuses the text: {said}")
        self._by_metal = said is not None
        judge = "Metal's compiler (xcrun metal)" if self._by_metal else f"{clang.name()} with a stand-in library"
        try:
            self.kernel = self._kernel()
        except NotCheckedError as error:
            raise NotCheckedError(f"{judge} takes the text, but {error.message}", hint=error.hint) from error
        self.notes.append(f"{judge} compiled the text, and the stand-in ran it on the CPU; Metal has not run it")
        if not self._by_metal:
            self.unchecked.append("whether Metal's compiler takes the text: the stand-in has no address spaces")
        self.unchecked.append("accesses outside a buffer, which Metal does not bound")

    def _kernel(self) -> Kernel:
        try:
            kernel = Kernel(self._text, self._folder.name)
        except NotCheckedError:
            if not self._by_metal and (said := clang.refusal(self._text)):
                raise _refused(said) from None
            raise
        if said := kernel.build():
            raise NotCheckedError(f"the stand-in does not: {said}") if self._by_metal else _refused(said)
        reflected = {_place(resource, at) for resource in self._resources() for at in range(resource.count or 1)}
        for place, name in kernel.places.items():
            if place not in reflected:
                raise IllegalError(f"the text takes the buffer {name}, which its reflection does not have")
        return kernel

    def _resources(self) -> list[Resource]:
        placed = [each for each in self.reflection.resources if "msl" in each.slots and each.used]
        return [each for each in placed if not {"buffer", "id"}.isdisjoint(each.slots["msl"])]

    def run(self, case: Case, executor: str) -> Results:
        buffers: dict[Place, bytes] = {}
        for resource in self._resources():
            for at, bound in enumerate(self.bench.bound(case, resource) or ()):
                buffers[_place(resource, at)] = data_of(bound)
        for table in (_place(each) for each in self._resources() if each.name.startswith(_SIZES)):
            sizes = {slot: len(data) for (within, slot), data in buffers.items() if within == table[0]}
            buffers[table] = b"".join(
                struct.pack("=I", sizes.get(slot, 0)) for slot in range(max(sizes, default=0) + 1)
            )
        after = self.kernel.run(case.groups, self.reflection.group_size, buffers, self.bench.options.time_limit)
        return {
            self.bench.key(resource, at): after[_place(resource, at)]
            for resource in self._resources()
            for at, _ in enumerate(self.bench.bound(case, resource) or ())
            if resource.writable
        }

    def adapter_name(self, executor: str) -> str:
        return f"{clang.name()} with a stand-in for Metal's library"

    def is_robust(self, executor: str) -> bool:
        return False

    def wave_size(self, executor: str) -> int:
        return 0


def _refused(said: str) -> IllegalError:
    return IllegalError(f"{clang.name()} with a stand-in library refuses the text: {said}")


def _place(resource: Resource, element: int = 0) -> Place:
    slot = resource.slots["msl"]
    return slot.get("argument_buffer", -1), slot["id" if "id" in slot else "buffer"] + element
