"""A first walk over the code that an entry point can reach: what is called, and what is read of each result."""

from __future__ import annotations

from typing import Final

from shaderpipe.errors import InputError
from shaderpipe.ir.locations import located
from shaderpipe_dxil.llvm import model as llvm
from shaderpipe_dxil.lower.operation import Operation, is_precise
from shaderpipe_dxil.program.metadata import source_name
from shaderpipe_dxil.program.opcodes import NUMBERS, operation_name
from shaderpipe_dxil.program.refusals import INLINE_IT, LINK_FIRST, malformed, unsupported

# In `Survey.extracted`: the struct is also used as a whole.
WHOLE: Final = 1 << 30
# The member of a resource's result that tells whether its tiles are mapped.
STATUS: Final = 1 << 4
HANDLE: Final = "dx.types.Handle"

_WORK_GRAPH_OPERATIONS: Final = range(238, 254)


class Survey:
    def __init__(self, operations: dict[int, Operation], stage: str) -> None:
        self.operations = operations
        self.stage = stage
        # Each function's reachable blocks, every one after those that dominate it. Callees come before callers.
        self.orders: dict[llvm.Function, list[llvm.Block]] = {}
        # By operation number.
        self.calls: dict[int, list[llvm.Instruction]] = {}
        self.operation_of: dict[llvm.Instruction, Operation] = {}
        # A mask of the members that are taken out of each struct.
        self.extracted: dict[llvm.Value, int] = {}
        # The pointers that atomic instructions work on.
        self.atomic_pointers: list[llvm.Value] = []
        # Whether a handle is stored, or chosen by a PHI or a select.
        self.keeps_handles = False
        # What DXC marks as precise, and the instructions that those depend on: it leaves conversions unmarked.
        self.precise: set[llvm.Value] = set()

    def calls_of(self, name: str) -> list[llvm.Instruction]:
        return self.calls.get(NUMBERS[name]) or []

    def uses(self, name: str) -> bool:
        return NUMBERS[name] in self.calls

    def members_read(self, call: llvm.Instruction) -> int:
        mask = self.extracted.get(call, 0)
        if not mask & WHOLE:
            return mask
        count = len(call.type.members)
        return 15 if count == 5 and not self.uses("CheckAccessFullyMapped") else (1 << count) - 1

    def add(self, root: llvm.Function) -> None:
        """Take in a function and all that it calls."""
        path: dict[llvm.Function, tuple[list[llvm.Block], list[llvm.Function]]] = {}
        stack = [root]
        while stack:
            function = stack[-1]
            if function in self.orders:
                stack.pop()
                continue
            if function not in path:
                found: list[llvm.Function] = []
                path[function] = (self._walk(function, found), found)
            order, callees = path[function]
            if not callees:
                self.orders[function] = order
                del path[function]
            elif callees[-1] in path:
                raise unsupported(f"recursion, in {source_name(function.name)},")
            else:
                stack.append(callees.pop())

    def _walk(self, function: llvm.Function, callees: list[llvm.Function]) -> list[llvm.Block]:
        """Scan the reachable blocks, and give them in reverse postorder."""
        entry = function.blocks[0]
        seen = [False] * len(function.blocks)
        seen[0] = True
        blocks, pending = [entry], [self._scan(entry, callees)]
        order: list[llvm.Block] = []
        while blocks:
            if pending[-1]:
                target = pending[-1].pop()
                if not seen[target.index]:
                    seen[target.index] = True
                    blocks.append(target)
                    pending.append(self._scan(target, callees))
            else:
                pending.pop()
                order.append(blocks.pop())
        order.reverse()
        return order

    def _scan(self, block: llvm.Block, callees: list[llvm.Function]) -> list[llvm.Block]:
        """Gives the successors."""
        extracted = self.extracted
        for instruction in block.instructions:
            opcode = instruction.opcode
            if opcode == llvm.EXTRACTVALUE and len(instruction.indices) == 1 and instruction.indices[0] < 30:
                source = instruction.operands[0]
                extracted[source] = extracted.get(source, 0) | 1 << instruction.indices[0]
                continue
            if is_precise(instruction) or (not instruction.fast_math and _is_float_arithmetic(instruction)):
                self._note_precise(instruction)
            if opcode == llvm.ATOMICRMW or opcode == llvm.CMPXCHG:
                self.atomic_pointers.append(instruction.operands[0])
            callee = instruction.callee
            if callee is not None and callee.name.startswith("dx.op."):
                try:
                    if self._note_operation(instruction, callee).ends_block:
                        return []
                except InputError as error:
                    raise located(instruction.location, error) from None
                continue
            if callee is not None and callee.blocks:
                callees.append(callee)
            elif callee is not None and not callee.name.startswith(("llvm.", "dx.break")):
                what = f"a call of the undefined function {source_name(callee.name)}"
                raise located(instruction.location, unsupported(what, LINK_FIRST))
            for operand in instruction.operands:
                if operand.type.kind == llvm.STRUCT:
                    extracted[operand] = extracted.get(operand, 0) | WHOLE
                    if operand.type.name == HANDLE:
                        self._note_handle(instruction)
        return list(block.instructions[-1].targets)

    def _note_precise(self, instruction: llvm.Instruction) -> None:
        pending: list[llvm.Value] = [instruction]
        while pending:
            value = pending.pop()
            if isinstance(value, llvm.Instruction) and value not in self.precise:
                self.precise.add(value)
                pending += value.operands

    def _note_handle(self, user: llvm.Instruction) -> None:
        if user.opcode not in (llvm.STORE, llvm.PHI, llvm.SELECT):
            raise located(user.location, unsupported("a resource as a function's argument or result", INLINE_IT))
        self.keeps_handles = True

    def _note_operation(self, call: llvm.Instruction, callee: llvm.Function) -> Operation:
        first = call.operands[0] if call.operands else None
        if not isinstance(first, llvm.Integer):
            raise malformed(f"a call of {callee.name} has no constant opcode")
        number = first.value
        operation = self.operations.get(number)
        if operation is None:
            kind = "work-graph operation" if number in _WORK_GRAPH_OPERATIONS else "operation"
            raise unsupported(f"the {kind} {operation_name(number)} ({callee.name})")
        calls = self.calls.get(number)
        if calls is None or calls[-1].callee is not callee:
            if not operation.accepts(callee.signature):
                raise malformed(f"the operation {operation.name} is called as {callee.signature}")
            if operation.stages and self.stage not in operation.stages.split():
                raise malformed(f"the operation {operation.name} has no meaning in a {self.stage} shader")
        if calls is None:
            self.calls[number] = [call]
        else:
            calls.append(call)
        self.operation_of[call] = operation
        return operation


def _is_float_arithmetic(instruction: llvm.Instruction) -> bool:
    return llvm.ADD <= instruction.opcode <= llvm.XOR and instruction.type.kind == llvm.FLOATING
