"""The input's own bytes on the device as the reference, for legal SPIR-V that the CPU engine cannot run."""

from __future__ import annotations

import contextlib
from collections.abc import Callable

from shaderpipe.device import Buffer, RefusedError
from shaderpipe.ir import Inst
from shaderpipe.ir.grammar import op_class
from shaderpipe.spirv.reader import read_spirv
from shaderpipe.spirv.writer import write_spirv
from shaderpipe_validate.bench import Bench
from shaderpipe_validate.case import Case, Results, UnfitInputsError
from shaderpipe_validate.comparison import Flags, add_flags, compare, tally, words_of
from shaderpipe_validate.judges.judge import ORDER, Finding, Judge, Meaning, Places
from shaderpipe_validate.needs import instructions
from shaderpipe_validate.options import ValidateOptions
from shaderpipe_validate.routes.fuel import mark_blocks
from shaderpipe_validate.routes.harness import Harness, written
from shaderpipe_validate.routes.matching import matched


class InputOnDevice(Judge):
    name = "device (input)"

    def __init__(self, spirv: bytes, bench: Bench) -> None:
        self.bench = bench
        self._harness = harness = Harness(*matched(spirv, bench.source.reflection), bench)
        self._marks, marked = next(harness.own.free_slots()), read_spirv(harness.spirv)
        self.blocks = mark_blocks(marked, self._marks)
        self._marked = Harness(write_spirv(marked), harness.placed, bench)
        operands = (each for inst in instructions(harness.own.module) for each in inst.operands)
        self._uses_order = any(isinstance(each, Inst) and op_class(each.op) == "Atomic" for each in operands)

    def meaning(self, case: Case, places: Places, executor: str) -> Meaning:
        # Another target's executor may not take SPIR-V.
        if executor == "wgpu":
            # The same device comes first, but wgpu runs less as SPIR-V than it does as WGSL.
            with contextlib.suppress(RefusedError):
                return self._meaning(case, places, executor)
        return self._meaning(case, places, "vulkan")

    def _meaning(self, case: Case, places: Places, executor: str) -> Meaning:
        meaning = _Observed(places, lambda: self._harness.run(case, executor), self.bench.options, self._uses_order)
        marks = {self._marks: Buffer(bytes(4 * self.blocks))}
        outcome = self.bench.submit(self._marked.work(case, executor, marks), executor)
        meaning.reached = set(words_of(written(outcome, self._marks)[0]).nonzero()[0].tolist())
        return meaning


class _Observed(Meaning):
    def __init__(self, places: Places, run: Callable[[], Results], options: ValidateOptions, uses_order: bool) -> None:
        super().__init__(places, run())
        self._run, self._options, self._uses_order = run, options, uses_order

    def judge(self, actual: Results) -> Finding:
        places, varying = self.places, Flags()
        if compare(places, self.results, actual, self._options, {}):
            for _ in range(2):
                add_flags(varying, compare(places, self.results, self._run(), self._options, {}))
        differing = compare(places, self.results, actual, self._options, varying)
        if differing and (varying or self._uses_order):
            raise UnfitInputsError(f"the results differ, but the input's own depend on {ORDER}")
        compared = {key: data for key, data in self.results.items() if key in actual}
        return Finding(differing, *tally(places, compared, varying), [ORDER] * bool(varying))
