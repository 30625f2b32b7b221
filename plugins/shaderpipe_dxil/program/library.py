"""A library that is parsed once and lowered once for each of its shaders.

Lowering rewrites instructions and marks the values that it meets. So each shader gets fresh bodies for the functions
that it can reach, and the marks are wiped from the constants that those share with the rest.
"""

from __future__ import annotations

from shaderpipe.ir.locations import SourceFile
from shaderpipe_dxil.llvm import model as llvm
from shaderpipe_dxil.program.loading import Program
from shaderpipe_dxil.program.metadata import Shader


class Library:
    def __init__(self, program: Program, shaders: list[Shader]) -> None:
        self.program = program
        self.shaders = shaders
        self.by_name = {shader.name: shader for shader in reversed(shaders)}
        # Once the instructions have been located.
        self.sources: dict[str, SourceFile] | None = None
        self._functions = program.module.functions
        self._lent: dict[llvm.Function, list[llvm.Block]] = {}

    def lend(self, shader: Shader) -> None:
        """Until `take_back`, the module has only what the shader reaches, and that may be used up."""
        pending: list[llvm.Value] = [shader.function]
        for property in shader.properties.list.operands:
            if isinstance(property, llvm.Node):  # a hull shader's names its patch-constant function
                pending += [item for item in property.operands if isinstance(item, llvm.Value)]
        seen: set[llvm.Value] = set()
        while pending:
            value = pending.pop()
            if value in seen:
                continue
            seen.add(value)
            value.slot = -1
            if isinstance(value, llvm.Function) and value.blocks:
                self._lent[value] = value.blocks
                value.blocks = _copied(value.blocks, pending)
                pending += value.arguments
            elif isinstance(value, llvm.Aggregate):
                pending += value.elements
            elif isinstance(value, llvm.Expression):
                pending += value.operands
            elif isinstance(value, llvm.Global) and value.initializer is not None:
                pending.append(value.initializer)
        self.program.module.functions = list(self._lent)

    def take_back(self) -> None:
        for function, blocks in self._lent.items():
            function.blocks = blocks
        self._lent.clear()
        self.program.module.functions = self._functions


def _copied(blocks: list[llvm.Block], shared: list[llvm.Value]) -> list[llvm.Block]:
    """What the copies have in common with the originals is added to `shared`."""
    copies = [llvm.Block(block.index) for block in blocks]
    made: dict[llvm.Value, llvm.Instruction] = {}
    for block, copy in zip(blocks, copies, strict=True):
        copy.name = block.name
        for old in block.instructions:
            new = made[old] = llvm.Instruction(old.type, old.opcode, list(old.operands))
            new.name, new.indices, new.predicate, new.fast_math = old.name, old.indices, old.predicate, old.fast_math
            new.callee, new.attachments, new.block = old.callee, old.attachments, old.block
            new.line, new.location = old.line, old.location
            if old.targets:
                new.targets = [copies[target.index] for target in old.targets]
            if old.callee is not None:
                shared.append(old.callee)
            copy.instructions.append(new)
    for new in made.values():
        for place, operand in enumerate(new.operands):
            if operand in made:
                new.operands[place] = made[operand]
            else:
                shared.append(operand)
    return copies
