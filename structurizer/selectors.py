"""The selectors that a plan adds: which jumps set them, and to what."""

from __future__ import annotations

from typing import Final

from structurizer.tree import Arm, Choice, Loop, Region, Set, Statement, Test

_UNUSED: Final = -1


class _Web:
    """Jumps and rungs that share a selector. A union-find node."""

    def __init__(self) -> None:
        self.merged: _Web | None = None
        # The destinations that get past some rung. The others can all share the value 0.
        self.far: set[int] = set()
        self.selector = _UNUSED
        self.values: dict[int, int] = {}

    def root(self) -> _Web:
        web = self
        while web.merged is not None:
            web = web.merged
        return web


class Flow:
    """All the control that passes one point of a plan."""

    def __init__(self) -> None:
        self.destinations: dict[int, None] = {}
        # Where each jump would set a selector, for those that have not met a rung; and the rungs that the rest met.
        self.sites: list[Set] = []
        self.webs: list[_Web] = []

    def absorb(self, other: Flow) -> None:
        self.destinations.update(other.destinations)
        self.sites += other.sites
        self.webs += other.webs


class Selectors:
    """Until `finish`, the values in its sets and tests are destinations."""

    def __init__(self) -> None:
        self._sets: list[tuple[Set, _Web]] = []
        self._tests: list[tuple[Test, _Web]] = []

    def site(self, flow: Flow, destination: int) -> Set:
        site = Set(_UNUSED, destination)
        flow.sites.append(site)
        return site

    def test(self, flow: Flow, taken: int, then: list[Statement], otherwise: list[Statement]) -> Test:
        """A rung that takes the destination `taken` out of `flow`."""
        web = flow.webs[0].root() if flow.webs else _Web()
        for other in flow.webs:
            root = other.root()
            if root is not web:
                if len(root.far) > len(web.far):
                    root, web = web, root
                web.far |= root.far
                root.merged = web
        self._sets += [(site, web) for site in flow.sites]
        flow.sites, flow.webs = [], [web]
        del flow.destinations[taken]
        web.far.update(flow.destinations)
        rung = Test(_UNUSED, [Arm(taken, then), Arm(-1, otherwise)])
        self._tests.append((rung, web))
        return rung

    def finish(self, plan: list[Statement]) -> None:
        """Number the selectors after those that the tree had, and drop the sets that no rung reads."""
        lists = [plan]
        count = 0
        for body in lists:
            for statement in body:
                if isinstance(statement, (Set, Test)):
                    count = max(count, statement.selector + 1)
                if isinstance(statement, Choice):
                    lists += [arm.body for arm in statement.arms]
                elif isinstance(statement, Loop):
                    lists += [statement.body, statement.continuing]
                elif isinstance(statement, Region):
                    lists.append(statement.body)
        for rung, member in self._tests:
            web = member.root()
            if web.selector == _UNUSED:
                web.selector = count
                web.values = {destination: index + 1 for index, destination in enumerate(sorted(web.far))}
                count += 1
            rung.selector = web.selector
            rung.arms[0].key = web.values.get(rung.arms[0].key, 0)
        for site, member in self._sets:
            web = member.root()
            site.selector, site.value = web.selector, web.values.get(site.value, 0)
        for body in lists:
            if any(_is_unused(statement) for statement in body):
                body[:] = [kept for kept in body if not _is_unused(kept)]


def _is_unused(statement: Statement) -> bool:
    return isinstance(statement, Set) and statement.selector == _UNUSED
