"""The rules that only a whole function can break: its block structure, its PHIs and dominance."""

from shaderpipe.errors import InputError
from shaderpipe_dxil.llvm.context import invalid
from shaderpipe_dxil.llvm.model import PHI, UNREACHABLE, Block, Function, Instruction, Type, Value
from structurizer.graph import Dominators


class Forward(Value):
    """Stands for a value that is used before it is defined, until `finish_body`."""

    def __init__(self, type: Type) -> None:
        super().__init__(type)
        self.target: Value | None = None


def finish_body(function: Function) -> None:
    """Replace each Forward, and check the function. Its blocks already end in their only terminators."""
    blocks = function.blocks
    successors = [[target.index for target in block.instructions[-1].targets] for block in blocks]
    predecessors: list[list[int]] = [[] for _ in blocks]
    for index, targets in enumerate(successors):
        for target in targets:
            predecessors[target].append(index)
    if predecessors[0]:
        raise _fault(function, blocks[predecessors[0][0]].instructions[-1], "a branch leads to the entry block")
    dominance = Dominators(successors, 0)
    for block in blocks:
        past_phis = False
        for instruction in block.instructions:
            if instruction.opcode != PHI:
                past_phis = True
                _check_uses(function, instruction, dominance)
            elif past_phis:
                raise _fault(function, instruction, "a phi is not at the start of its block")
            else:
                _check_phi(function, instruction, predecessors[block.index], dominance)


def is_terminator(instruction: Instruction) -> bool:
    return instruction.opcode <= UNREACHABLE


def _fault(function: Function, instruction: Instruction, problem: str) -> InputError:
    error = invalid(f"in block {instruction.block} of {function.name!r}, {problem}")
    error.line = instruction.line
    return error


def _resolve(function: Function, instruction: Instruction, forward: Forward) -> Value:
    target = forward.target
    name = f"%{forward.name}" if forward.name else "an operand"
    if target is None:
        raise _fault(function, instruction, f"{name} is never defined")
    if target.type is not forward.type:
        raise _fault(function, instruction, f"{name} is used as {forward.type} but defined as {target.type}")
    return target


def _reaches(dominance: Dominators, definition: int, use: int) -> bool:
    """As in LLVM, everything dominates a block that cannot be reached."""
    return dominance.rank[use] < 0 or dominance.dominates(definition, use)


def _check_uses(function: Function, instruction: Instruction, dominance: Dominators) -> None:
    operands = instruction.operands
    here = instruction.block
    for index, operand in enumerate(operands):
        if isinstance(operand, Forward):
            operand = operands[index] = _resolve(function, instruction, operand)
            if isinstance(operand, Instruction) and operand.block == here:
                raise _fault(function, instruction, "a value is used before its definition")
        if isinstance(operand, Instruction) and operand.block != here and not _reaches(dominance, operand.block, here):
            raise _fault(function, instruction, "a value is used where its definition does not dominate")


def _check_phi(function: Function, phi: Instruction, predecessors: list[int], dominance: Dominators) -> None:
    operands = phi.operands
    sources: list[Block] = phi.targets
    indices = [source.index for source in sources]
    indices.sort()
    if not indices or indices != predecessors:
        raise _fault(function, phi, "a phi does not have one entry for each incoming edge")
    for index in range(len(operands)):
        operand = operands[index]
        if isinstance(operand, Forward):
            operand = operands[index] = _resolve(function, phi, operand)
        if isinstance(operand, Instruction) and not _reaches(dominance, operand.block, sources[index].index):
            raise _fault(function, phi, "a phi takes a value whose definition does not dominate the edge")
    if any(indices[index] == indices[index - 1] for index in range(1, len(indices))):
        # Both readers give one object for one constant within a function.
        taken: dict[int, Value] = {}
        for index in range(len(operands)):
            if taken.setdefault(sources[index].index, operands[index]) is not operands[index]:
                raise _fault(function, phi, "a phi takes two values from one block")
