"""Edges between blocks, and the PHIs where the registers that arrive differ."""

from __future__ import annotations

from shaderpipe_dxil.dxbc.graph import Block, Node
from shaderpipe_dxil.dxbc.registers import Registers
from shaderpipe_dxil.llvm import model as llvm


class Label:
    """A block that is yet to be entered."""

    def __init__(self) -> None:
        self.block = Block()
        # The registers on each edge that leads here.
        self.arrivals: list[dict[int, Node]] = []
        self.dominator: Block | None = None


class Paths:
    def __init__(self, registers: Registers) -> None:
        self.registers = registers
        self.builder = registers.builder
        self.reachable = True

    def end(self, opcode: int, wants: str, operands: list[Node]) -> None:
        self.builder.effect(opcode, f"v:{wants}", operands)
        self.reachable = False

    def link(self, source: Block, label: Label, values: dict[int, Node]) -> None:
        """`source` is the current block, or one that dominates every edge to the label. `values` must not change."""
        self.builder.budget.spend(1 + len(values) // 16)
        source.targets.append(label.block)
        label.block.predecessors.append(source)
        label.arrivals.append(values)
        above = label.dominator if source is self.builder.block else None
        while above is not None and not self.builder.dominates_here(above):
            above = above.dominator
        label.dominator = above or source

    def jump(self, label: Label) -> None:
        if self.reachable:
            self.link(self.builder.block, label, self.registers.values)
            self.end(llvm.BR, "", [])

    def jump_if(self, condition: Node, nonzero: bool, label: Label) -> None:
        """Otherwise the code goes on."""
        following = Label()
        for target in (label, following) if nonzero else (following, label):
            self.link(self.builder.block, target, self.registers.values)
        self.end(llvm.BR, "b", [condition])
        self.enter(following)

    def enter(self, label: Label) -> None:
        """The code before, if it can be reached, falls into the label."""
        if not label.arrivals:
            return
        self.jump(label)
        assert label.dominator is not None
        self.builder.enter(label.block, label.dominator)
        self.reachable = True
        arrivals, zero = label.arrivals, self.builder.zero
        values = self.registers.values = dict(arrivals[0])
        differing: set[int] = set()
        for arrival in arrivals[1:]:
            differing.update([key for key, value in arrival.items() if values.get(key) is not value])
            differing.update(values.keys() - arrival.keys())
        for key in sorted(differing):
            values[key] = self._phi([arrival.get(key, zero) for arrival in arrivals])

    def _phi(self, operands: list[Node]) -> Node:
        self.builder.budget.spend(1 + len(operands) // 4)
        phi = Node(llvm.PHI, "o", "o" * len(operands), operands)
        self.builder.block.phis.append(phi)
        return phi

    def start_loop(self, written: set[int]) -> dict[int, Node]:
        """Enter a loop's header, and give its PHIs."""
        header = Label()
        self.jump(header)
        self.enter(header)
        values = self.registers.values
        phis = {key: self._phi([values.get(key, self.builder.zero)]) for key in sorted(written)}
        values.update(phis)
        return phis

    def repeat(self, header: Block, phis: dict[int, Node]) -> None:
        if self.reachable:
            for key, phi in phis.items():
                phi.operands.append(self.registers.values[key])
                phi.wants += "o"
            header.predecessors.append(self.builder.block)
            self.builder.block.targets.append(header)
            self.end(llvm.BR, "", [])
