"""Functions and their control flow: one block for each of LLVM's, with its gotos and PHIs as they are."""

from __future__ import annotations

from shaderpipe.errors import InputError
from shaderpipe.ir.core import Block, Function, Inst
from shaderpipe.ir.emitter import finish
from shaderpipe.ir.locations import Location, located
from shaderpipe.ir.spv import Op, StorageClass
from shaderpipe_dxil.llvm import model as llvm
from shaderpipe_dxil.lower import expressions, hints, memory, numerics, waterfalls
from shaderpipe_dxil.lower.context import Context
from shaderpipe_dxil.lower.operation import is_precise
from shaderpipe_dxil.lower.pointer import Pointer
from shaderpipe_dxil.program.metadata import source_name
from shaderpipe_dxil.program.refusals import malformed, unsupported


def lower_function(context: Context, source: llvm.Function) -> Function:
    """Lower a function that the survey has seen. Parameters that are already in `context.pointers` are dropped."""
    module = context.module
    parameters = [argument for argument in source.arguments if argument not in context.pointers]
    types = [_parameter_type(context, argument.type) for argument in parameters]
    function = module.add_function(source_name(source.name), context.type(source.signature.element), types)
    for argument, parameter in zip(parameters, function.parameters, strict=True):
        if argument.type.kind == llvm.POINTER:
            context.pointers[argument] = Pointer(parameter)
        else:
            context.define(argument, parameter)
    context.function = context.functions[source] = function
    body = _Body(context, context.survey.orders[source])
    body.lower()
    hints.mark_loops(source, body.blocks)
    if context.had_lifetime_markers and any([context.survey.uses(name) for name in waterfalls.ELECTIONS]):
        waterfalls.restore(context, function)
    return function


def _parameter_type(context: Context, type: llvm.Type) -> Inst:
    if type.kind == llvm.POINTER:
        return context.module.pointer_type(StorageClass.Function, context.type(type.element))
    return context.type(type)


class _Body:
    def __init__(self, context: Context, order: list[llvm.Block]) -> None:
        self.context = context
        self.order = order
        self.blocks = {source: Block() for source in order}
        # Where each block's code ends, since a guarded access splits it.
        self.ends: dict[llvm.Block, Block] = {}
        self.phis: list[tuple[llvm.Instruction, Inst, Block]] = []

    def lower(self) -> None:
        context = self.context
        context.function.blocks = [self.blocks[source] for source in sorted(self.order, key=_position)]
        for source in self.order:
            context.enter(self.blocks[source])
            try:
                self._lower_block(source.instructions)
            except InputError as error:
                raise located(context.instructions[context.position - 1].location, error) from None
            self.ends[source] = context.block
        edges = (
            {(block, target) for block in context.function.blocks for target in block.successors()}
            if self.phis
            else set()
        )
        for instruction, phi, block in self.phis:
            self._fill_phi(instruction, phi, block, edges)

    def _lower_block(self, instructions: list[llvm.Instruction]) -> None:
        context = self.context
        context.instructions, context.position = instructions, 0
        block, count = context.block, len(context.function.blocks)
        while context.position < len(instructions):
            instruction = instructions[context.position]
            context.position += 1
            result = self._lower(instruction)
            if result is not None:
                context.define(instruction, result)
            if instruction.location is not None:
                # An operation may have ended its block and added others.
                for filled in [block, *context.function.blocks[count:]]:
                    _place(filled, instruction.location)
                block, count = context.block, len(context.function.blocks)

    def _lower(self, instruction: llvm.Instruction) -> Inst | None:
        context, opcode = self.context, instruction.opcode
        if opcode == llvm.CALL:
            return self._call(instruction)
        if llvm.ADD <= opcode <= llvm.XOR:
            return expressions.binary(context, instruction)
        if opcode == llvm.EXTRACTVALUE or opcode == llvm.INSERTVALUE:
            return expressions.aggregate(context, instruction)
        if opcode == llvm.ICMP or opcode == llvm.FCMP:
            return expressions.compare(context, instruction)
        if opcode == llvm.LOAD:
            return memory.load(context, instruction)
        if instruction.type.kind == llvm.POINTER:
            self._address(instruction)
        elif llvm.TRUNC <= opcode <= llvm.FPEXT or opcode == llvm.BITCAST:
            return expressions.cast(context, instruction)
        elif opcode == llvm.PHI:
            return self._phi(instruction, context.type(instruction.type))
        elif opcode == llvm.SELECT:
            return expressions.select(context, instruction)
        elif opcode == llvm.STORE:
            memory.write(context, instruction.operands[0], context.value(instruction.operands[1]))
        elif opcode <= llvm.UNREACHABLE:
            self._terminate(instruction)
        elif opcode == llvm.ATOMICRMW or opcode == llvm.CMPXCHG:
            return memory.atomic(context, instruction)
        elif llvm.EXTRACTELEMENT <= opcode <= llvm.SHUFFLEVECTOR:
            return expressions.vector(context, instruction)
        else:
            raise unsupported(f"the LLVM instruction {llvm.OPCODE_NAMES[opcode]}")
        return None

    def _address(self, instruction: llvm.Instruction) -> None:
        """Casts and getelementptr wait for their use."""
        context = self.context
        if instruction.opcode == llvm.ALLOCA:
            memory.allocate(context, instruction)
        elif instruction.opcode == llvm.PHI:
            index = self._phi(instruction, context.uint)
            context.pointers[instruction] = memory.array_element(context, instruction, index)
        elif instruction.opcode == llvm.SELECT:
            choices = [memory.element_index(context, operand) for operand in instruction.operands[1:]]
            index = context.select(context.argument(instruction, 0), choices[0], choices[1])
            context.pointers[instruction] = memory.array_element(context, instruction, index)

    def _phi(self, instruction: llvm.Instruction, type: Inst) -> Inst:
        phi = Inst(Op.Phi, type, [])
        self.context.block.phis.append(phi)
        self.phis.append((instruction, phi, self.context.block))
        return phi

    def _fill_phi(
        self, instruction: llvm.Instruction, phi: Inst, block: Block, edges: set[tuple[Block, Block]]
    ) -> None:
        context = self.context
        seen: set[Block] = set()
        for index, operand in enumerate(instruction.operands):
            source = self.ends.get(instruction.targets[index])
            if source is None or source in seen or (source, block) not in edges:
                continue
            seen.add(source)
            if instruction.type.kind == llvm.POINTER:
                context.enter(source)
                value = memory.element_index(context, operand)
            else:
                value = (
                    context.module.undef(phi.result_type) if isinstance(operand, llvm.Undef) else context.value(operand)
                )
            phi.operands.append(value)
            phi.operands.append(source)

    def _terminate(self, instruction: llvm.Instruction) -> None:
        context, block = self.context, self.context.block
        targets = [self.blocks[target] for target in instruction.targets]
        if len(targets) > 1:
            block.branch_hint = hints.branch_hint(instruction)
        if instruction.opcode == llvm.RET:
            finish(block, context.argument(instruction, 0) if instruction.operands else None)
        elif len(targets) == 1:
            block.branch(targets[0])
        elif instruction.opcode == llvm.BR:
            block.branch_if(context.argument(instruction, 0), targets[0], targets[1])
        elif instruction.opcode == llvm.SWITCH:
            if len(set(instruction.indices)) < len(instruction.indices):
                raise malformed("a switch has two cases with one value")
            selector = context.unsigned(instruction.operands[0])
            if selector.type is context.bool:
                selector = context.select(selector, context.u32(1), context.u32(0))
            block.switch(selector, targets[0], list(zip(instruction.indices, targets[1:], strict=True)))

    def _call(self, call: llvm.Instruction) -> Inst | None:
        context = self.context
        operation = context.survey.operation_of.get(call)
        if operation is not None:
            if is_precise(call):
                for value in [call, *call.operands]:
                    numerics.preserve(context, value.type)
            result: Inst | None = operation.handler(context, call)
            if operation.ends_block:
                context.position = len(context.instructions)
            return result
        callee = call.callee
        if callee is None:
            raise unsupported("an indirect call")
        if callee.blocks:
            return self._call_function(call, callee)
        if callee.name == "dx.break" and call.type is llvm.I1:
            return context.module.boolean(True)
        if callee.name.startswith("llvm.lifetime.") or callee.name == "llvm.donothing":
            return None
        raise unsupported(f"the intrinsic {callee.name}")

    def _call_function(self, call: llvm.Instruction, callee: llvm.Function) -> Inst:
        """HLSL copies arguments in and out, and SPIR-V can pass only whole variables."""
        context = self.context
        function = context.functions.get(callee)
        if function is None or len(function.parameters) != len(call.operands):
            raise unsupported(f"a call of the entry point {source_name(callee.name)}")
        arguments: list[Inst] = []
        copies: list[tuple[llvm.Value, Inst]] = []
        for operand in call.operands:
            if operand.type.kind == llvm.POINTER:
                copy = context.module.add_local(context.function, context.type(operand.type.element))
                context.store(copy, memory.read(context, operand))
                copies.append((operand, copy))
                arguments.append(copy)
            else:
                arguments.append(context.value(operand))
        result = context.call(function, arguments)
        for operand, copy in copies:
            memory.write(context, operand, context.load(copy))
        return result


def _place(block: Block, location: Location) -> None:
    """Give it to what has been emitted since the last one."""
    index = len(block.body) - 1
    while index >= 0 and block.body[index].location is None:
        block.body[index].location = location
        index -= 1
    if block.terminator.op != Op.Unreachable:
        block.terminator.location = location


def _position(block: llvm.Block) -> int:
    return block.index
