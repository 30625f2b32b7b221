"""New inputs from old ones: a few parts are drawn again, so that most of what led somewhere rare is kept."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from shaderpipe.device import Buffer, Resource, Slot
from shaderpipe_validate import contents
from shaderpipe_validate.case import Case
from shaderpipe_validate.comparison import words_of
from shaderpipe_validate.draws import any_style
from shaderpipe_validate.inputs import Inputs

# More lanes cost the reference little, up to about this many.
_MOST_THREADS = 512
_MOST_GROUPS = 8


def breed(inputs: Inputs, parent: Case, round: int, random: Any, is_bold: bool, is_thrifty: bool) -> Case:
    """A bold child keeps less of its parent. For a thrifty one, see `any_style`."""
    groups, size = parent.groups, math.prod(inputs.interface.group_size)
    if inputs.may_choose_groups and random.random() < 0.25:
        across = int(random.integers(1, 1 + max(1, min(_MOST_GROUPS, _MOST_THREADS // size))))
        groups = across, 1 + (2 * across * size <= _MOST_THREADS and random.random() < 0.3), 1
    threads, share = math.prod(groups) * size, random.choice([0.25, 0.5]) + 0.3 * is_bold
    resources = dict(parent.resources)
    for slot, need in inputs.interface.slots.items():
        is_constants = need.kind in ("uniform", "push")
        if random.random() < (0.8 if is_constants else share):
            fresh = inputs.resources(need, round, threads, any_style(random, is_thrifty))
            if slot in inputs.kinds and (is_constants or random.random() < 0.5):
                pairs = zip(parent.resources[slot], fresh, strict=True)
                fresh = [_spliced(inputs, slot, old, new, random) for old, new in pairs]
            resources[slot] = fresh
    fresh_inputs = inputs.varyings(round, any_style(random, is_thrifty))
    varyings = {key: fresh_inputs[key] if random.random() < share else old for key, old in parent.inputs.items()}
    return parent._replace(round=round, resources=resources, groups=groups, inputs=varyings)


def _spliced(inputs: Inputs, slot: Slot, old: Resource, new: Resource, random: Any) -> Resource:
    """Some members are new, in every element. Integers steer a shader and floats seldom do, so each has its turn."""
    assert isinstance(old, Buffer) and isinstance(new, Buffer)
    if len(old.data) != len(new.data):
        return new
    kinds = np.array(list(inputs.kinds[slot]))
    sides = [side for side in (kinds == contents.INTEGER, kinds != contents.INTEGER) if side.any()]
    side = sides[random.integers(len(sides))]
    chosen = side & (random.random(len(kinds)) < random.choice([0.2, 0.5, 1.0]))
    chosen[random.choice(np.flatnonzero(side))] = True
    words = words_of(old.data)
    return old._replace(data=np.where(np.resize(chosen, len(words)), words_of(new.data), words).tobytes())
