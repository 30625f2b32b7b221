"""Types for the values that registers only move.

    lt r0.x, a, b                 %0 = fcmp olt float %a, %b
    and r0.x, r0.x, l(1.0)        %1 = select i1 %0, float 1.0, float 0.0
    mul r0.x, r0.x, c             %2 = fmul float %1, %c

First, all that can hold only all ones or 0 becomes a boolean. Then the PHIs, selects, loads and arrays that pass a
value along get one type. It is float only if no integer's bits could come in and go out again, since a language may
flush a denormal or change a NaN in a float that is only moved.
"""

from __future__ import annotations

from typing import Final

from shaderpipe_dxil.dxbc.graph import CONSTANT, EQUAL, NOT_EQUAL, ONES, UNDEFINED, Array, Builder, Node
from shaderpipe_dxil.llvm import model as llvm

# Node.flags, of a leader.
_FLOATS: Final = 1
_BITS_IN: Final = 2
_BITS_OUT: Final = 4
_BITWISE: Final = (llvm.AND, llvm.OR, llvm.XOR)
_PHI_ROUNDS: Final = 8


def infer(builder: Builder) -> None:
    """Leaves each node that is needed `live`, with no open type."""
    _drop_needless_phis(builder)
    nodes = _live_nodes(builder)
    _find_booleans(builder, nodes)
    _share_types(nodes)


def _leader(node: Node) -> Node:
    root = node
    while root.leader is not None:
        root = root.leader
    while node.leader is not None:
        following = node.leader
        node.leader = root
        node = following
    return root


def _drop_needless_phis(builder: Builder) -> None:
    phis = [phi for block in builder.blocks for phi in block.phis]
    for _ in range(_PHI_ROUNDS):
        for phi in phis:
            others = {_leader(operand) for operand in phi.operands} - {phi}
            if len(others) == 1:
                phi.leader = others.pop()
        before, phis = len(phis), [phi for phi in phis if phi.leader is None]
        if len(phis) == before:
            return


def _live_nodes(builder: Builder) -> list[Node]:
    nodes = [node for block in builder.blocks for node in block.nodes if node.live]
    at = 0
    while at < len(nodes):
        operands = nodes[at].operands
        at += 1
        for position in range(len(operands)):
            operand = operands[position] = _leader(operands[position])
            if not operand.live and not _is_literal(operand):
                operand.live = True
                nodes.append(operand)
    return nodes


def _is_literal(node: Node) -> bool:
    return node.opcode == CONSTANT or node.opcode == UNDEFINED


def _is_boolean(node: Node) -> bool:
    return node.type == "b" or node.is_constant(0) or node.is_constant(ONES)


def _passed(node: Node) -> list[Node]:
    return node.operands[1:] if node.opcode == llvm.SELECT else node.operands


def _find_booleans(builder: Builder, nodes: list[Node]) -> None:
    """Each is taken for one until an operand shows otherwise, so that a flag carried round a loop is found."""
    users: dict[Node, list[Node]] = {}
    pending: list[Node] = []
    for node in nodes:
        if node.opcode in _BITWISE or (node.opcode in (llvm.PHI, llvm.SELECT) and node.type == "o"):
            node.type = "b"
            pending.append(node)
            for operand in _passed(node):
                users.setdefault(operand, []).append(node)
    candidates = list(pending)
    pending = [node for node in pending if not all([_is_boolean(operand) for operand in _passed(node)])]
    while pending:
        node = pending.pop()
        if node.type == "b":
            node.type = "i" if node.opcode in _BITWISE else "o"
            pending += users.get(node, [])
    for node in candidates:
        if node.type == "b":
            node.wants = "b" * len(node.wants)
        elif node.opcode == llvm.AND and (node.operands[0].type == "b" or node.operands[1].type == "b"):
            first = 0 if node.operands[0].type == "b" else 1
            node.opcode, node.type, node.wants = llvm.SELECT, "o", "boo"
            node.operands = [node.operands[first], node.operands[1 - first], builder.zero]
    for node in nodes:
        is_equality = node.opcode == llvm.ICMP and node.number in (EQUAL, NOT_EQUAL)
        if is_equality and _is_boolean(node.operands[0]) and _is_boolean(node.operands[1]):
            node.wants = "bb"


def _is_plain_float(bits: int) -> bool:
    """Neither a denormal nor a NaN."""
    magnitude = bits & 0x7FFF_FFFF
    return magnitude == 0 or 0x0080_0000 <= magnitude <= 0x7F80_0000


def _share_types(nodes: list[Node]) -> None:
    open_nodes = [node for node in nodes if node.type == "o"]
    for node in open_nodes:
        for position, operand in enumerate(node.operands):
            if node.wants[position] == "o" and operand.type == "o" and not _is_literal(operand):
                first, second = _leader(node), _leader(operand)
                if first is not second:
                    first.leader = second
    for node in nodes:
        _note_evidence(node)
    for node in open_nodes:
        flags = _leader(node).flags
        node.type = "f" if flags & _FLOATS and not (flags & _BITS_IN and flags & _BITS_OUT) else "i"
        node.wants = node.wants.replace("o", node.type)
    for node in nodes:
        node.flags = 0
        if "o" in node.wants:
            node.wants = node.wants.replace("o", _stored_type(node))


def _note_evidence(node: Node) -> None:
    is_open = node.type == "o"
    if is_open and node.opcode == llvm.EXTRACTVALUE:
        _leader(node).flags |= _BITS_IN
    if isinstance(node, Array) and not all([_is_plain_float(word) for word in node.initial or []]):
        _leader(node).flags |= _BITS_IN
    for position, operand in enumerate(node.operands):
        want = node.wants[position]
        if is_open and want == "o":
            if operand.type == "f":
                _leader(node).flags |= _FLOATS
            elif operand.type != "o" or (operand.opcode == CONSTANT and not _is_plain_float(operand.number)):
                _leader(node).flags |= _BITS_IN
        elif operand.type == "o" and not _is_literal(operand):
            is_atomic = want == "*"
            _leader(operand).flags |= _FLOATS if want == "f" else _BITS_IN | _BITS_OUT if is_atomic else _BITS_OUT


def _stored_type(store: Node) -> str:
    """Of words that go to a buffer together."""
    values = [operand for position, operand in enumerate(store.operands) if store.wants[position] == "o"]
    floats = [value.type == "f" or (_is_literal(value) and _is_plain_float(value.number)) for value in values]
    return "f" if all(floats) and any([value.type == "f" for value in values]) else "i"
