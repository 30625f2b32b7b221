"""Ray queries, on opaque triangles. A device offers candidates in an order of its own, so there may be none."""

from __future__ import annotations

import functools
from typing import Any

import numpy as np

from shaderpipe.device import Scene
from shaderpipe_dxil.program import opcodes
from shaderpipe_validate.reference import integers
from shaderpipe_validate.reference.descriptors import Descriptor, Handle
from shaderpipe_validate.reference.floats import OUTWARD
from shaderpipe_validate.reference.machine import Machine
from shaderpipe_validate.reference.model import UnusableInputsError
from shaderpipe_validate.reference.operations.table import Site, operation
from shaderpipe_validate.reference.values import Value, bounds, constant, doubted, forget, merge, spanning, undefined

_FORCE_OPAQUE, _FORCE_NON_OPAQUE, _FIRST_HIT = 1, 2, 4
_CULL_BACK, _CULL_FRONT, _CULL_OPAQUE, _CULL_NON_OPAQUE, _SKIP_TRIANGLES, _SKIP_BOXES = (16 << at for at in range(6))
_EXCLUSIVE = (
    _FORCE_OPAQUE | _FORCE_NON_OPAQUE | _CULL_OPAQUE | _CULL_NON_OPAQUE,
    _CULL_BACK | _CULL_FRONT | _SKIP_TRIANGLES,
    _SKIP_TRIANGLES | _SKIP_BOXES,
)
# Of a point, relative to its distance from the origin.
_POSITION_ERROR = 2.0**-19
_PREFIX = "RayQuery_"
# What each operation reads, by its name: a value, or a tuple of them for the operands to index.
State = dict[str, Any]


@operation("AllocateRayQuery", "AllocateRayQuery2")
def _allocate(_: Site, machine: Machine, flags: Value, *__: Value) -> Value:
    machine.queries.setdefault(machine.site_number(), {"declared": flags, "ended": constant(False, bool)})
    return constant(machine.site_number())


def _states(machine: Machine, query: Value) -> list[tuple[Any, State]]:
    if (doubted(query) & machine.mask).any():
        raise UnusableInputsError("with these inputs, it is in doubt which ray query is meant")
    chosen = ((machine.mask & (query.data == key), state) for key, state in machine.queries.items())
    return [(lanes, state) for lanes, state in chosen if lanes.any()]


@operation("RayQuery_TraceRayInline")
def _trace(_: Site, machine: Machine, query: Value, scene: Handle, given: Value, mask: Value, *ray: Value) -> None:
    running = machine.mask
    for lanes, state in _states(machine, query):
        machine.mask = lanes
        flags = integers.bit_or(given, state["declared"])
        found = {"RayFlags": flags, "WorldRayOrigin": ray[:3], "RayTMin": ray[3], "WorldRayDirection": ray[4:7]}
        hits = machine.through(scene, functools.partial(_nearest, machine, flags, mask, ray))
        found["ended"] = constant(False, bool)
        for name, value in (found | dict(zip(_COMMITTED, hits, strict=True))).items():
            state[name] = merge(machine.mask, value, state.get(name), machine.unsure)
    machine.mask = running


_COMMITTED = [
    f"Committed{name}"
    for name in (
        *("Status", "RayT", "TriangleBarycentrics", "TriangleFrontFace", "GeometryIndex", "PrimitiveIndex"),
        *("InstanceIndex", "InstanceID", "InstanceContributionToHitGroupIndex", "ObjectRayOrigin"),
        *("ObjectRayDirection", "ObjectToWorld3x4", "WorldToObject3x4"),
    )
]


def _triangles(scene: Scene) -> tuple[Any, Any, Any]:
    """Each triangle's corners, its instance's matrix, and a row of facts."""
    if not scene.instances or any(each.kind != "triangles" for each in scene.instances):
        raise UnusableInputsError("the reference traces rays only against triangles")
    corners = [np.frombuffer(each.geometry, "<f4").reshape(-1, 3, 3) for each in scene.instances]
    facts = np.array(
        [
            (triangle, at, each.custom_index, each.hit_group, each.mask, each.opaque)
            for at, each in enumerate(scene.instances)
            for triangle in range(len(corners[at]))
        ]
    )
    matrices = np.array([(*each.transform, 0, 0, 0, 1) for each in scene.instances], float).reshape(-1, 4, 4)
    return np.concatenate(corners).astype(float), matrices[facts[:, 1]], facts


def _nearest(machine: Machine, flags: Value, mask: Value, ray: tuple[Value, ...], scene: Descriptor) -> tuple[Any, ...]:
    """In the order of `_COMMITTED`. Arrays are [lane, triangle]."""
    corners, matrices, facts = _triangles(scene.resource)
    spans = np.stack([np.broadcast_to(bounds(each), (2, machine.count)) for each in ray], -1)
    middle, radius, bits = spans.mean(0), (spans[1] - spans[0]) / 2, flags.data[:, None]
    is_valid = np.isfinite(middle[:, :7]).all(1) & (spans[0, :, 3] >= 0) & (spans[1, :, 3] <= spans[0, :, 7])
    is_valid &= np.all([np.bitwise_count(flags.data & each) <= 1 for each in _EXCLUSIVE], 0) & (flags.data < 1024)
    if (machine.mask & (~is_valid | doubted(flags) | doubted(mask) | ~middle[:, 4:7].any(1))).any():
        raise UnusableInputsError("these inputs may make a ray or its flags invalid")
    inverses = np.linalg.inv(matrices)
    direction = np.einsum("tij,lj->lti", inverses[:, :3, :3], middle[:, 4:7])
    origin = np.einsum("tij,lj->lti", inverses[:, :3, :3], middle[:, :3]) + inverses[:, :3, 3]
    first, second, away = corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0], origin - corners[:, 0]
    normal, swept = np.cross(first, second), np.cross(away, direction)
    facing = -(direction * normal).sum(-1)
    t, u, v = (away * normal).sum(-1) / facing, (second * swept).sum(-1) / facing, -(first * swept).sum(-1) / facing

    stretch, speed = abs(inverses[:, :3, :3]).sum((1, 2)), np.linalg.norm(direction, axis=-1)
    drift = radius[:, 4:7].sum(1)[:, None] * stretch + _POSITION_ERROR * speed
    reach = np.linalg.norm(origin, axis=-1) + abs(corners).max((1, 2)) + abs(matrices[:, :3, 3]).sum(1) * stretch
    shift = radius[:, :3].sum(1)[:, None] * stretch + reach * drift / speed
    edge = np.maximum(np.linalg.norm(first, axis=1), np.linalg.norm(second, axis=1))
    across, along = 4 * shift * speed * edge / abs(facing), 4 * shift * edge**2 / abs(facing)

    is_opaque = (bits & _FORCE_OPAQUE != 0) | (facts[:, 5] != 0) & (bits & _FORCE_NON_OPAQUE == 0)
    culls = np.where(is_opaque, _CULL_OPAQUE, _CULL_NON_OPAQUE) | np.where(facing > 0, _CULL_FRONT, _CULL_BACK)
    counts = (bits & (culls | _SKIP_TRIANGLES) == 0) & (mask.data[:, None] & facts[:, 4] != 0)
    margin, (least, most) = np.minimum(np.minimum(u, v), 1 - u - v), (spans[..., at, None] for at in (3, 7))
    sure = counts & (margin > across) & (t - along > least[1]) & (t + along < most[0])
    maybe = counts & ~((margin < -across) | (t + along < least[0]) | (t - along > most[1]))
    if (machine.mask[:, None] & maybe & ~is_opaque).any():
        raise UnusableInputsError("with these inputs a ray has candidates, whose order is the device's")
    hit = machine.index, np.where(sure, t, np.inf).argmin(1)
    rivals = maybe & ((bits & _FIRST_HIT != 0) | ~(t - along > (t + along)[hit][:, None]))
    is_open = ~sure.any(1) | (rivals.sum(1) > 1)
    machine.explain(is_open & maybe.any(1), "it is in doubt which triangle a ray hits")

    def real(number: Any, error: Any) -> Value:
        return forget(is_open, spanning(number + OUTWARD * error, np.float32))

    def matrix(each: Any) -> tuple[Any, ...]:
        error = abs(each).max((1, 2)) * _POSITION_ERROR
        return tuple(tuple(real(each[:, row, column], error) for column in range(4)) for row in range(3))

    return (
        Value(sure.any(1).astype(np.uint32), (maybe.any(1) & ~sure.any(1)).astype(np.uint32)),
        merge(maybe.any(1), real(t[hit], along[hit]), ray[7]),
        (real(u[hit], across[hit]), real(v[hit], across[hit])),
        forget(is_open, Value(facing[hit] > 0)),
        forget(is_open, constant(0)),
        *(forget(is_open, Value(facts[hit[1], at].astype(np.uint32))) for at in range(4)),
        tuple(real(axis, shift[hit]) for axis in origin[hit].T),
        tuple(real(axis, drift[hit]) for axis in direction[hit].T),
        matrix(matrices[hit[1]]),
        matrix(inverses[hit[1]]),
    )


def _indexed(whole: Any, indices: tuple[Value, ...]) -> Any:
    if not indices:
        return whole
    result = undefined(np.float32)
    for at, part in enumerate(whole):
        result = merge((indices[0].data == at) & ~doubted(indices[0]), _indexed(part, indices[1:]), result)
    return result


@operation(*(name for name in opcodes.NAMES if name.startswith(_PREFIX) and name != "RayQuery_TraceRayInline"))
def _ask(site: Site, machine: Machine, query: Value, *indices: Value) -> Any:
    """The first Proceed ends the search, and what is committed is known only after it."""
    name, result = site.name.removeprefix(_PREFIX), site.dtype and undefined(site.dtype)
    for lanes, state in _states(machine, query):
        if name == "Proceed":
            state["ended"] = merge(lanes, constant(True, bool), state["ended"])
            result = constant(False, bool)
        elif name in state:
            is_early = name in _COMMITTED and ~state["ended"].data
            result = merge(lanes & np.logical_not(is_early), _indexed(state[name], indices), result)
    return result
