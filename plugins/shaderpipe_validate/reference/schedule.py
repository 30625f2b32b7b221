"""The order in which blocks run, so that lanes that part meet again as early as they can.

The earliest block with lanes waiting runs next. A loop's blocks lie together, and after them comes its latch, where
lanes wait to go round again.
"""

from __future__ import annotations

from dataclasses import dataclass, field

from shaderpipe_dxil.program import llvm


@dataclass(eq=False)
class Loop:
    header: llvm.Block
    start: int
    latch: int = 0


@dataclass
class Schedule:
    places: list[llvm.Block | Loop] = field(default_factory=list)
    place_of: dict[llvm.Block, int] = field(default_factory=dict)
    # The loops around each block, the outermost first.
    loops: dict[llvm.Block, tuple[Loop, ...]] = field(default_factory=dict)
    # Whether some loop has two ways in.
    irreducible: bool = False


def successors(block: llvm.Block) -> list[llvm.Block]:
    return block.instructions[-1].targets


def schedule(function: llvm.Function) -> Schedule:
    order = _reverse_postorder(function.blocks[0])
    sources: dict[llvm.Block, list[llvm.Block]] = {block: [] for block in order}
    for block in order:
        for target in successors(block):
            sources[target].append(block)
    result, around = Schedule(), list[Loop]()
    work: list[list[llvm.Block] | Loop] = list(reversed(_components(order, sources, None)))
    while work:
        item = work.pop()
        if isinstance(item, Loop):
            around.pop().latch = len(result.places)
            result.places.append(item)
            continue
        first = item[0]
        if len(item) > 1 or first in successors(first):
            members = set(item)
            result.irreducible |= any(source not in members for block in item[1:] for source in sources[block])
            around.append(Loop(first, len(result.places)))
            work += [around[-1], *reversed(_components(item[1:], sources, first))]
        result.place_of[first], result.loops[first] = len(result.places), tuple(around)
        result.places.append(first)
    return result


def side_blocks(schedule: Schedule) -> set[llvm.Block]:
    """Those behind a loop that its natural end, the exit of its latch or else of its header, does not lead to. In the
    source they came before a `break` or a `return`, so lanes that left in different rounds may run them apart."""
    exits: dict[Loop, list[tuple[llvm.Block, llvm.Block]]] = {}
    for block, loops in schedule.loops.items():
        for target in successors(block):
            for loop in loops:
                if loop not in schedule.loops[target]:
                    exits.setdefault(loop, []).append((block, target))
    found: set[llvm.Block] = set()
    for loop, edges in exits.items():
        later = {block for block, place in schedule.place_of.items() if place > loop.latch}
        reached = {target: set(_reverse_postorder(target, later)) & later for _, target in edges}
        ends = [target for block, target in edges if loop.header in successors(block)]
        ends = ends or [target for block, target in edges if block is loop.header] or list(reached)
        found |= set().union(*reached.values()) - set.intersection(*(reached[end] for end in ends))
    return found


def _reverse_postorder(entry: llvm.Block, within: set[llvm.Block] | None = None) -> list[llvm.Block]:
    order, seen, stack = [], {entry}, [(entry, reversed(successors(entry)))]
    while stack:
        targets = stack[-1][1]
        target = next((each for each in targets if each not in seen and (within is None or each in within)), None)
        if target is None:
            order.append(stack.pop()[0])
        else:
            seen.add(target)
            stack.append((target, reversed(successors(target))))
    return order[::-1]


def _components(
    blocks: list[llvm.Block], sources: dict[llvm.Block, list[llvm.Block]], header: llvm.Block | None
) -> list[list[llvm.Block]]:
    """Kosaraju's strongly connected components, each before those that it leads to."""
    left = set(blocks)
    found = []
    for first in blocks if header is None else _reverse_postorder(header, left)[1:]:
        if first in left:
            left.remove(first)
            members = [first]
            for member in members:
                for source in sources[member]:
                    if source in left:
                        left.remove(source)
                        members.append(source)
            found.append(members)
    return found
