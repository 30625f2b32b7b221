"""New inputs from old ones: a few parts change, so that most of what led somewhere rare is kept."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from shaderpipe.device import Buffer, Image, Resource, Slot
from shaderpipe_validate import contents
from shaderpipe_validate.case import Case, data_of, key_of
from shaderpipe_validate.comparison import words_of
from shaderpipe_validate.draws import any_style
from shaderpipe_validate.inputs import Inputs
from shaderpipe_validate.reference.coverage import Swap

# More lanes cost the reference little, up to about this many.
_MOST_THREADS = 512
_MOST_GROUPS = 8
_CONSTANTS = ("uniform", "push")


def breed(inputs: Inputs, parent: Case, round: int, random: Any, is_bold: bool, is_thrifty: bool) -> Case:
    """A bold child keeps less of its parent. For a thrifty one, see `any_style`."""
    groups, size = parent.groups, math.prod(inputs.interface.group_size)
    if inputs.may_choose_groups and random.random() < 0.25:
        across = int(random.integers(1, 1 + max(1, min(_MOST_GROUPS, _MOST_THREADS // size))))
        groups = across, 1 + (2 * across * size <= _MOST_THREADS and random.random() < 0.3), 1
    threads, share = math.prod(groups) * size, random.choice([0.25, 0.5]) + 0.3 * is_bold
    resources = dict(parent.resources)
    for slot, need in inputs.interface.slots.items():
        is_constants = need.kind in _CONSTANTS
        if random.random() < (0.8 if is_constants else share):
            fresh = inputs.resources(need, round, threads, any_style(random, is_thrifty))
            if slot in inputs.kinds and (is_constants or random.random() < 0.5):
                pairs = zip(parent.resources[slot], fresh, strict=True)
                fresh = [_spliced(inputs, slot, old, new, random) for old, new in pairs]
            resources[slot] = fresh
    fresh_inputs = inputs.varyings(round, any_style(random, is_thrifty))
    varyings = {key: fresh_inputs[key] if random.random() < share else old for key, old in parent.inputs.items()}
    return parent._replace(round=round, resources=resources, groups=groups, inputs=varyings)


def crossed(parent: Case, mate: Case, round: int, random: Any) -> Case:
    """Each resource and input is one of theirs, so that ways which were taken apart may be taken together."""

    def mixed(own: dict[Any, Any], other: dict[Any, Any]) -> dict[Any, Any]:
        return {key: other[key] if random.random() < 0.5 else each for key, each in own.items()}

    resources, inputs = mixed(parent.resources, mate.resources), mixed(parent.inputs, mate.inputs)
    return parent._replace(round=round, resources=resources, inputs=inputs)


def with_number(inputs: Inputs, parent: Case, round: int, swap: Swap, random: Any) -> Case | None:
    """Makes the swap in one made-up resource or input. None if none holds the old number, as one of its type."""
    is_float = swap.old.dtype.kind == "f"
    kind, old, new = contents.FLOAT if is_float else contents.INTEGER, swap.old.view("<u4"), swap.new.view("<u4")

    def places(slot: Slot, resource: Resource) -> Any:
        format = getattr(resource, "format", "")
        kinds = inputs.kinds.get(slot) or (contents.of_format(format) if format.startswith("r32") else "-")
        found = np.flatnonzero(words_of(data_of(resource)) == old)
        return found[np.isin(list(kinds), [kind, contents.EITHER])[found % len(kinds)]]

    needs = inputs.interface.slots
    slots = [
        slot
        for slot, resources in parent.resources.items()
        if slot not in inputs.supplied and needs[slot].reflected.kind != "counter" and places(slot, resources[0]).size
    ]
    varyings = [
        key_of(each)
        for each in inputs.interface.reflection.inputs
        if each.location is not None and each.scalar in (("f32",) if is_float else ("i32", "u32"))
        if old in parent.inputs[key_of(each)]
    ]
    # A small number is in most large buffers, so one that is among a few constants more likely came from there.
    constants = [slot for slot in slots if needs[slot].kind in _CONSTANTS]
    others = [*(slot for slot in slots if slot not in constants), *varyings]
    if not (choices := constants if swap.is_uniform and constants else others):
        return None
    chosen = choices[random.integers(len(choices))]
    if isinstance(chosen, str):
        words = parent.inputs[chosen]
        return parent._replace(round=round, inputs=parent.inputs | {chosen: np.where(words == old, new, words)})
    first, *rest = parent.resources[chosen]
    words, at = words_of(data_of(first)).copy(), places(chosen, first)
    # Another constant may be equal by chance, and be what leads to the comparison.
    words[random.choice(at) if chosen in constants else at] = new
    return parent._replace(round=round, resources=parent.resources | {chosen: [_holding(first, words), *rest]})


def _holding(resource: Any, words: Any) -> Any:
    if isinstance(resource, Image):
        return resource._replace(levels=(words.tobytes(), *resource.levels[1:]))
    return resource._replace(data=words.tobytes())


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
