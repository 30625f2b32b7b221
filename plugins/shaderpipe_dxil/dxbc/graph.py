"""Scalar operations in SSA form, before their types are all known, and a builder that folds and shares them.

Types are letters, as in `lower.operation`: i i32, f float, d double, c i8, H a handle, v none. A "b" is a comparison's
result, which a register holds as all ones or 0; an operand that wants "b" is tested against 0. An "o" is open: 32 bits
that `inference` gives a type. Any 32-bit value may stand where another type is wanted, and `writing` adds the cast.
"""

from __future__ import annotations

from typing import Final

from shaderpipe.errors import past_limit
from shaderpipe_dxil.dxbc import limits
from shaderpipe_dxil.llvm import model as llvm

ONES: Final = 0xFFFF_FFFF
SIGN: Final = 0x8000_0000
FLOAT_ONE: Final = 0x3F80_0000

# Node.opcode, besides LLVM's.
CONSTANT: Final = 100
UNDEFINED: Final = 101
ARRAY: Final = 102

# Predicates
EQUAL: Final = 32
NOT_EQUAL: Final = 33
AT_LEAST: Final = 35
BELOW: Final = 36

_COMMUTATIVE: Final = (llvm.ADD, llvm.MUL, llvm.AND, llvm.OR, llvm.XOR)


class Node:
    def __init__(self, opcode: int, type: str, wants: str, operands: list[Node]) -> None:
        self.opcode = opcode
        # Several letters for a struct.
        self.type = type
        # A letter for each operand.
        self.wants = wants
        self.operands = operands
        # A DXIL operation's, or an array's.
        self.name = ""
        # A constant's bits, a predicate, the index of a struct's member, or the row that a computed one counts from.
        self.number = 0
        self.precise = False
        self.block: Block | None = None
        # The members that are taken out of a struct. They are in no block's list.
        self.parts: list[Node] | None = None
        self.live = False
        # What stands for it: the one value of a needless PHI, and later the leader of the nodes that share a type.
        self.leader: Node | None = None
        # For `inference`, and then for `writing`.
        self.flags = 0

    def is_constant(self, bits: int) -> bool:
        return self.opcode == CONSTANT and self.number == bits


class Array(Node):
    """Words in memory, which share one type."""

    def __init__(self, name: str, length: int, shared: bool = False, initial: list[int] | None = None) -> None:
        super().__init__(ARRAY, "o", "", [])
        self.name = name
        self.length = length
        self.shared = shared
        self.initial = initial


class Block:
    def __init__(self) -> None:
        self.phis: list[Node] = []
        # The last is the terminator.
        self.nodes: list[Node] = []
        # One for each edge, in the order of a PHI's operands.
        self.predecessors: list[Block] = []
        self.targets: list[Block] = []
        # For each target of a switch; -1 is the default.
        self.cases: list[int] = []
        self.dominator: Block | None = None
        self.depth = 0
        self.index = 0


class Budget:
    def __init__(self) -> None:
        self.spent = 0

    def spend(self, work: int) -> None:
        self.spent += work
        if self.spent > limits.WORK:
            raise past_limit("the number of scalar operations, with subroutines spelled out,", limits.WORK)


class Builder:
    """Makes one function. Every block comes after those that dominate it."""

    def __init__(self, budget: Budget) -> None:
        self.budget = budget
        self.block = Block()
        self.blocks = [self.block]
        # What the instruction at hand says of the component at hand.
        self.precise = False
        # Without "refactoringAllowed", sums and products keep their order.
        self.keeps_order = False
        self.undefined = Node(UNDEFINED, "o", "", [])
        self._dominators = [self.block]
        self._constants: dict[int, Node] = {}
        self._known: dict[tuple[int, str, int, bool, tuple[Node, ...]], Node] = {}
        self.zero = self.constant(0)

    def dominates_here(self, block: Block) -> bool:
        return block.depth < len(self._dominators) and self._dominators[block.depth] is block

    def enter(self, block: Block, dominator: Block) -> None:
        self.budget.spend(2)
        block.dominator, block.depth, block.index = dominator, dominator.depth + 1, len(self.blocks)
        path: list[Block] = []
        above: Block | None = block
        while above is not None and not self.dominates_here(above):
            path.append(above)
            above = above.dominator
        self._dominators[path[-1].depth :] = path[::-1]
        self.block = block
        self.blocks.append(block)

    def constant(self, bits: int) -> Node:
        """32 bits, or 64 where a double is wanted."""
        node = self._constants.get(bits)
        if node is None:
            node = self._constants[bits] = Node(CONSTANT, "o", "", [])
            node.number = bits
        return node

    def add(self, opcode: int, signature: str, operands: list[Node], name: str = "", number: int = 0) -> Node:
        """Something that is dropped if nothing uses it, but is never shared. `signature` is "result:operands"."""
        self.budget.spend(1)
        type, _, wants = signature.partition(":")
        node = Node(opcode, type, wants, operands)
        node.name, node.number, node.block = name, number, self.block
        self.block.nodes.append(node)
        return node

    def effect(self, opcode: int, signature: str, operands: list[Node], name: str = "", number: int = 0) -> Node:
        node = self.add(opcode, signature, operands, name, number)
        node.live = True
        return node

    def pure(
        self, opcode: int, signature: str, operands: list[Node], name: str = "", number: int = 0, precise: bool = False
    ) -> Node:
        key = (opcode, name or signature, number, precise, tuple(operands))
        node = self._known.get(key)
        if node is None or node.block is None or not self.dominates_here(node.block):
            node = self._known[key] = self.add(opcode, signature, operands, name, number)
            node.precise = precise
        return node

    def call(self, name: str, signature: str, operands: list[Node], precise: bool = False) -> Node:
        return self.pure(llvm.CALL, signature, operands, name, 0, precise)

    def part(self, whole: Node, index: int, letter: str = "o") -> Node:
        """`letter` settles an open member's type."""
        if whole.parts is None:
            whole.parts = []
        for part in whole.parts:
            if part.number == index:
                return part
        self.budget.spend(1)
        part = Node(llvm.EXTRACTVALUE, letter if whole.type[index] == "o" else whole.type[index], "*", [whole])
        part.number = index
        whole.parts.append(part)
        return part

    def integer(self, opcode: int, left: Node, right: Node) -> Node:
        """A shift's count is below 32."""
        if left.opcode == CONSTANT:
            if right.opcode == CONSTANT:
                return self.constant(_folded(opcode, left.number, right.number) & ONES)
            if opcode in _COMMUTATIVE:
                left, right = right, left
        if right.opcode == CONSTANT and opcode != llvm.UREM:
            neutral = 1 if opcode in (llvm.MUL, llvm.UDIV) else ONES if opcode == llvm.AND else 0
            if right.number == neutral:
                return left
            if right.number == 0 and opcode in (llvm.MUL, llvm.AND):
                return right
        return self.pure(opcode, "i:ii", [left, right])

    def plus(self, value: Node, amount: int) -> Node:
        return self.integer(llvm.ADD, value, self.constant(amount & ONES))

    def compare(self, predicate: int, left: Node, right: Node) -> Node:
        if left.opcode == CONSTANT and right.opcode == CONSTANT and predicate in (EQUAL, NOT_EQUAL):
            return self.constant(ONES if (left is right) == (predicate == EQUAL) else 0)
        return self.pure(llvm.ICMP, "b:ii", [left, right], "", predicate)

    def select(self, condition: Node, then: Node, otherwise: Node) -> Node:
        if condition.opcode == CONSTANT:
            return then if condition.number else otherwise
        return then if then is otherwise else self.pure(llvm.SELECT, "o:boo", [condition, then, otherwise])

    def real(self, opcode: int, letter: str, left: Node, right: Node) -> Node:
        return self.pure(opcode, f"{letter}:{letter}{letter}", [left, right], "", 0, self.precise or self.keeps_order)

    def double(self, low: Node, high: Node) -> Node:
        if low.opcode == CONSTANT and high.opcode == CONSTANT:
            return self.constant(low.number | high.number << 32)
        if low.opcode == llvm.EXTRACTVALUE and high.opcode == llvm.EXTRACTVALUE:
            whole = low.operands[0]
            if whole.name == "SplitDouble" and high.operands[0] is whole and low.number < high.number:
                return whole.operands[0]
        return self.call("MakeDouble", "d:ii", [low, high])

    def halves(self, value: Node) -> list[Node]:
        if value.opcode == CONSTANT:
            return [self.constant(value.number & ONES), self.constant(value.number >> 32)]
        if value.name == "MakeDouble":
            return list(value.operands)
        whole = self.call("SplitDouble", "ii:d", [value])
        return [self.part(whole, 0), self.part(whole, 1)]

    def load(self, array: Array, index: Node) -> Node:
        return self.add(llvm.LOAD, "o:oi", [array, index])

    def store(self, array: Array, index: Node, value: Node) -> None:
        self.effect(llvm.STORE, "o:oio", [array, index, value])


def _folded(opcode: int, left: int, right: int) -> int:
    if opcode == llvm.ADD or opcode == llvm.SUB:
        return left + right if opcode == llvm.ADD else left - right
    if opcode == llvm.MUL or opcode == llvm.SHL:
        return left * right if opcode == llvm.MUL else left << right
    if opcode == llvm.LSHR or opcode == llvm.ASHR:
        return (left if opcode == llvm.LSHR else (left ^ SIGN) - SIGN) >> right
    if opcode == llvm.UDIV or opcode == llvm.UREM:
        return ONES if not right else left // right if opcode == llvm.UDIV else left % right
    return left & right if opcode == llvm.AND else left | right if opcode == llvm.OR else left ^ right
