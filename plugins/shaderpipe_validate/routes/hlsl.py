"""The route of HLSL: back to DXIL through dxc, and then onto the interpreter.

So the text is held to Direct3D's meaning, with no device and no second trip through the translator.
"""

from __future__ import annotations

import re
from collections.abc import Hashable
from typing import Any

import numpy as np

from shaderpipe.device import Buffer, Resource
from shaderpipe.engine import OutOfFuelError
from shaderpipe.errors import InputError, NotCheckedError, UsageError
from shaderpipe.hooks import Job, Source
from shaderpipe.reflection import Resource as Reflected
from shaderpipe_dxil.program import compile_hlsl, load_program
from shaderpipe_validate.bench import Bench
from shaderpipe_validate.case import Case, Results, UnfitInputsError, data_of
from shaderpipe_validate.comparison import Flags, words_of
from shaderpipe_validate.judges.judge import Meaning
from shaderpipe_validate.judges.launches import Part, Parts, launch_of, parts_of
from shaderpipe_validate.reference import model
from shaderpipe_validate.reference.interpreter import Reference
from shaderpipe_validate.routes.route import IllegalError, Route, Written

_WAVE_SIZE = 8
# The translator's own loops, which go on for ever where the source leaves a value open.
_ADDED_LOOPS = re.compile(rb"\b(atomic_by_exchange|wave_prefix_|wave_match_)")
# The interpreter counts instructions, and `fuel` counts iterations. The text may take more of them than its source.
_STEPS_IN_ITERATION = 80


class HlslRoute(Route):
    def __init__(self, written: Written, bench: Bench) -> None:
        super().__init__(written, bench)
        assert written.reflection is not None
        self.reflection, self.executors = written.reflection, ("interpreter",)
        wanted = self.reflection.targets["hlsl"]
        # The user's arguments were for the source. With -Gis, dxc keeps the text's order of arithmetic.
        arguments = list(dict.fromkeys([*wanted["arguments"], "-Gis"]))
        config = bench.config.with_settings({"dxc.arguments": arguments, "dxc.route": "dxil"})
        try:
            dxil = compile_hlsl(Job(Source(written.data, "the text", profile=wanted["profile"]), config))
        except UsageError as error:
            raise NotCheckedError(error.message, hint=error.hint) from error
        except InputError as error:
            if "invalid profile" in error.message:
                hint = "Use a newer dxc, or a lower hlsl.shader-model."
                raise NotCheckedError(f"dxc does not know {wanted['profile']}", hint=hint) from error
            raise IllegalError(f"dxc refuses the text at line {error.line}: {error.message}") from error
        if not all(each.semantic or each.builtin for each in (*bench.inputs, *bench.outputs)):
            raise NotCheckedError("dxc takes the text, but the input has no semantics to feed it by")
        # Of the last run.
        self._parts = Parts()
        self.reference = Reference(load_program(Source(dxil)))
        self.notes.append(f"dxc compiled the text as {wanted['profile']}, and the interpreter ran that")

    def run(self, case: Case, executor: str) -> Results:
        resources: dict[model.Register, Resource] = {}
        keys: dict[model.Register, Hashable] = {}
        for reflected in (each for each in self.reflection.resources if "hlsl" in each.slots and each.used):
            for at, bound in enumerate(self.bench.bound(case, reflected) or ()):
                register = self._register(reflected, at)
                is_pushed = reflected.kind == "push-constants"
                resources[register] = Buffer(data_of(bound)[reflected.offset :], "uniform") if is_pushed else bound
                if reflected.writable:
                    keys[register] = self.bench.key(reflected, at)
        exact = self.bench.config.built_in_options("dxil").numerics == "exact"
        freedom = model.Freedom(self.wave_size(executor), exact, steps=self.bench.options.fuel * _STEPS_IN_ITERATION)
        try:
            result = self.reference.run(launch_of(case, self.bench), resources, freedom)
        except model.StepLimitError as error:
            if _ADDED_LOOPS.search(self.written.data):
                raise UnfitInputsError("the interpreter cannot tell when a loop over lanes or atomics ends") from error
            raise OutOfFuelError(error.message) from error
        except model.UnboundError as error:
            raise IllegalError(f"the text is not bound as its reflection says: {error.message}") from error
        except model.UnusableInputsError as error:
            raise UnfitInputsError(error.message, hint=error.hint) from error
        results: Results = {key: data_of(resources[register]) for register, key in keys.items()}
        for register, expected in result.resources.items():
            results[keys[register]] = expected.words.tobytes()[: len(results[keys[register]])]
        results |= self._outputs(result, case)
        self._parts |= {keys[name]: [Part(each, np.arange(each.words.size))] for name, each in result.resources.items()}
        return results

    def rules_out(self, meaning: Meaning, actual: Results, differing: Flags) -> bool:
        for key, flags in differing.items():
            words, is_open = words_of(meaning.results[key]), np.zeros(len(flags), bool)
            nearest = words_of(actual[key]).copy()
            for part in (each for each in self._parts.get(key, ()) if each.read is None):
                is_open[part.at] = ~part.expected.disagrees(words[part.at]).reshape(-1)
                free = np.where(part.expected.ranged, 0, part.expected.unknown).reshape(-1)
                nearest[part.at] ^= (nearest[part.at] ^ words[part.at]) & free
            # Each side may leave other bits of a word open, as of two halves: then neither allows the other's choice.
            apart = meaning.judge({**actual, key: nearest.tobytes()[: len(actual[key])]}).differing.get(key, False)
            if (flags & ~is_open & apart).any():
                return True
        return False

    def _register(self, reflected: Reflected, element: int) -> model.Register:
        slot = reflected.slots["hlsl"]
        # A counter that stayed with its buffer has that buffer's slot.
        others = [each.slots.get("hlsl") for each in self.reflection.resources if each.kind != "counter"]
        kind: Any = "counter" if reflected.kind == "counter" and slot in others else slot["register"][0]
        return model.Register(kind, int(slot["register"][1:]) + element, slot["space"])

    def _outputs(self, result: model.Result, case: Case) -> Results:
        """What a device would leave, had it given the values that the interpreter chose."""
        position = result.outputs.get(("SV_POSITION", 0))
        if position is not None and self.bench.config.options("bindings").flip_y:
            # The text has done it already, and `parts_of` does it again.
            position.words = position.words ^ (np.arange(position.words.shape[-1]) == 1).astype("<u4") << 31
        places, results = self.bench.places(case, {}), Results()
        self._parts = parts_of(result, case, self.bench)
        for key, parts in self._parts.items():
            if key not in places:
                continue
            words = words_of(places[key].initial).copy()
            for part in parts:
                given = part.expected.words.reshape(-1)
                if key == "stencil":
                    words = words_of(given.astype(np.uint8).tobytes())
                else:
                    words[part.at] = given
            results[key] = words.tobytes()
        return results

    def adapter_name(self, executor: str) -> str:
        return "the DXIL interpreter"

    def is_robust(self, executor: str) -> bool:
        return True

    def wave_size(self, executor: str) -> int:
        return (self.reflection.wave_sizes or (_WAVE_SIZE,))[0]
