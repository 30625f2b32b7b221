"""A copy of a module that shares no instruction with it."""

from __future__ import annotations

from shaderpipe.ir.core import Block, Function, Inst, Operand
from shaderpipe.ir.module import Module

__all__ = ["Copy"]


class Copy:
    """`module` is the copy, less its description. `of` gives any instruction's twin in it."""

    def __init__(self, source: Module) -> None:
        self._twins: dict[Inst, Inst] = {}
        # Each instruction whose twin is still empty, and then that twin.
        self._pending: list[Inst] = []
        self._no_operands: list[Operand] = []
        module = self.module = Module()
        module.version, module.source_bound = source.version, source.source_bound
        module.addressing_model, module.memory_model = source.addressing_model, source.memory_model
        module.capabilities, module.extensions = source.capabilities.copy(), source.extensions.copy()
        module.facts = source.facts.copy()
        module.sources = source.sources.copy()
        module.imports, module.debug = self._all(source.imports), self._all(source.debug)
        module.globals = self._all(source.globals)
        module.functions = [self._function(function) for function in source.functions]
        for entry in source.entry_points:
            twin = module.add_entry_point(entry.model, self._function(entry.function), entry.name)
            twin.interface = self._all(entry.interface)
        module.opaque = {self.of(inst): self._operands(operands) for inst, operands in source.opaque.items()}
        shared = self._all(source.shared())
        at = 0
        while at < len(self._pending):
            self._fill(self._pending[at], self._pending[at + 1])
            at += 2
        self._pending = []
        for inst in shared:
            module.share(inst)

    def of(self, inst: Inst) -> Inst:
        twin = self._twins.get(inst)
        if twin is None:
            if isinstance(inst, Block):
                twin = Block()
            else:
                twin = Function(None, []) if isinstance(inst, Function) else Inst(inst.op, None, self._no_operands)
            self._twins[inst] = twin
            self._pending.append(inst)
            self._pending.append(twin)
        return twin

    def _function(self, function: Function) -> Function:
        twin = self.of(function)
        assert isinstance(twin, Function)
        return twin

    def _block(self, block: Block) -> Block:
        twin = self.of(block)
        assert isinstance(twin, Block)
        return twin

    def _all(self, insts: list[Inst]) -> list[Inst]:
        return [self.of(inst) for inst in insts]

    def _operands(self, operands: list[Operand]) -> list[Operand]:
        return [self.of(operand) if isinstance(operand, Inst) else operand for operand in operands]

    def _fill(self, inst: Inst, twin: Inst) -> None:
        twin.name, twin.id, twin.added, twin.location = inst.name, inst.id, inst.added, inst.location
        twin.type = None if inst.type is None else self.of(inst.type)
        twin.operands = self._operands(inst.operands)
        if inst.annotations is not None:
            twin.annotations = [Inst(note.op, None, self._operands(note.operands)) for note in inst.annotations]
        if isinstance(inst, Block):
            block = self._block(inst)
            block.phis, block.body, block.index = self._all(inst.phis), self._all(inst.body), inst.index
            block.merge = None if inst.merge is None else self.of(inst.merge)
            block.branch_hint, block.loop_hint = inst.branch_hint, inst.loop_hint
            block.terminator = self.of(inst.terminator)
        elif isinstance(inst, Function):
            function = self._function(inst)
            function.parameters, function.variables = self._all(inst.parameters), self._all(inst.variables)
            function.blocks = [self._block(block) for block in inst.blocks]
