"""Gotos in Python. It shares only the order of blocks with the structurizer, whose results it is there to judge.

A block with one predecessor is written inside it. The others are *stations*, in reverse postorder, each under
`if pc == N`. A jump forward sets `pc` and falls through; a jump back is caught by a `while` around the stations
that it spans.
"""

from collections import Counter

from shaderpipe.analysis.dominators import DominatorTree
from shaderpipe.engine.instructions import Instructions
from shaderpipe.ir import Block, Function, Inst, Op

# Python allows 20 nested loops and 100 levels of indentation.
_MAX_LOOPS = 12
_MAX_INLINED = 30


def indented(lines: list[str]) -> list[str]:
    return [" " + line for line in lines]


class Flow:
    def __init__(self, function: Function, code: Instructions) -> None:
        self.code = code
        order = DominatorTree(function).order
        # In this order every pointer is described before it is used.
        self.bodies = {block: code.block(block) for block in order}
        arrivals = Counter(target for block in order for target in block.successors())
        self.stations: dict[Block, int] = {}
        depth: dict[Block, int] = {}
        home: dict[Block, Block] = {}
        for block in order:
            if arrivals[block] != 1 or depth[block] > _MAX_INLINED:
                self.stations[block] = len(self.stations)
                home[block], depth[block] = block, 0
            for target in block.successors():
                if target not in self.stations:
                    home[target], depth[target] = home[block], depth[block] + 1
        self.spinning: set[Block] = set()
        # The last station that jumps back to each.
        self.spans: dict[int, int] = {}
        for block in order:
            here = self.stations[home[block]]
            for target in block.successors():
                if target is home[block]:
                    self.spinning.add(target)
                elif (there := self.stations.get(target, here)) < here:
                    self.spans[there] = max(self.spans.get(there, 0), here)

    def lines(self) -> list[str]:
        lines = ["pc = 0"]
        open_ends: list[int] = []
        for station, number in self.stations.items():
            while open_ends and open_ends[-1] < number:
                open_ends.pop()
            if number in self.spans and len(open_ends) < _MAX_LOOPS:
                open_ends.append(self._span_end(number))
                lines.append(" " * (len(open_ends) - 1) + f"while {number} <= pc <= {open_ends[-1]}:")
            body = self._tree(station, station)
            if station in self.spinning:
                body = ["while True:", *indented(body)]
            lines += [" " * len(open_ends) + line for line in (f"if pc == {number}:", *indented(body))]
        return lines

    def _span_end(self, start: int) -> int:
        """The end of a span, widened to hold every span that starts inside it."""
        end, at = self.spans[start], start
        while at < end:
            at += 1
            end = max(end, self.spans.get(at, 0))
        return end

    def _tree(self, block: Block, station: Block) -> list[str]:
        code, end = self.code, block.terminator
        lines, targets = list(self.bodies[block]), block.successors()
        if len(targets) == 1:
            return lines + self._jump(block, targets[0], station)
        if not targets:
            return lines + code.leave(end)
        value = code.value(end.ref(0))
        if end.op == Op.BranchConditional:
            if code.defines_only_for_branch(block):
                value = lines.pop().partition(" = ")[2]
            then, otherwise = (indented(self._jump(block, target, station)) for target in targets)
            return [*lines, f"if {value}:", *then, "else:", *otherwise]
        labels: dict[Block, list[str]] = {}
        for label, target in block.cases():
            if target is not end.label(1):
                labels.setdefault(target, []).append(str(label))
        labels[end.label(1)] = ["_"]
        lines.append(f"match {value}:")
        for target, found in labels.items():
            lines += indented([f"case {' | '.join(found)}:", *indented(self._jump(block, target, station))])
        return lines

    def _jump(self, source: Block, target: Block, station: Block) -> list[str]:
        lines = self._copies(source, target)
        if target not in self.stations:
            return lines + self._tree(target, station)
        if self.stations[target] <= self.stations[station]:
            lines += self.code.burn_fuel()
        if target is station:
            return [*lines, "continue"]
        return [*lines, f"pc = {self.stations[target]}", *["break"] * (station in self.spinning)]

    def _copies(self, source: Block, target: Block) -> list[str]:
        values: list[Inst] = [phi.ref(phi.operands.index(source) - 1) for phi in target.phis]
        pairs = [(self.code.value(phi), self.code.value(value)) for phi, value in zip(target.phis, values, strict=True)]
        if set(values).isdisjoint(target.phis):
            return [f"{name} = {value}" for name, value in pairs]
        return [f"{', '.join(name for name, _ in pairs)} = {', '.join(value for _, value in pairs)}"]
