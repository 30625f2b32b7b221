"""Vector instructions as the scalar ones that shader model 6.8 would have had.

    %sum = fadd <2 x float> %a, %b               %sum.0 = fadd float %a.0, %b.0
    store <2 x float> %sum, %to          =>      %sum.1 = fadd float %a.1, %b.1
                                                 store float %sum.0, getelementptr(%to, 0, 0)
                                                 store float %sum.1, getelementptr(%to, 0, 1)

Variables, and the parameters and results of functions, keep their types.
"""

from __future__ import annotations

from shaderpipe.errors import InputError
from shaderpipe.ir.locations import located
from shaderpipe_dxil.llvm import model as llvm
from shaderpipe_dxil.lower.operation import number_of
from shaderpipe_dxil.lower.vectors.builder import LONGEST_VECTOR, Builder, word
from shaderpipe_dxil.lower.vectors.calls import split_call
from shaderpipe_dxil.program.refusals import unsupported
from structurizer.graph import Dominators


def scalarize(module: llvm.Module, native_16_bit: bool) -> None:
    builder = Builder(native_16_bit)
    for function in module.functions:
        if function.blocks:
            _scalarize_function(builder, function)


def _scalarize_function(builder: Builder, function: llvm.Function) -> None:
    successors = [[target.index for target in block.instructions[-1].targets] for block in function.blocks]
    phis: list[llvm.Instruction] = []
    for index in Dominators(successors, 0).order:
        block = function.blocks[index]
        builder.output = []
        for instruction in block.instructions:
            builder.origin = instruction
            if instruction.opcode == llvm.PHI:
                phis.append(instruction)
                _start_phi(builder, instruction)
                continue
            instruction.operands = [builder.replaced.get(operand, operand) for operand in instruction.operands]
            try:
                if not _split(builder, instruction):
                    _keep(builder, instruction)
            except InputError as error:
                raise located(instruction.location, error) from None
        block.instructions = builder.output
    for phi in phis:
        _fill_phi(builder, phi)


def _start_phi(builder: Builder, phi: llvm.Instruction) -> None:
    if phi.type.kind != llvm.VECTOR:
        builder.output.append(phi)
        return
    builder.parts[phi] = []
    for _ in range(phi.type.count):
        scalar = builder.add(phi.type.element, llvm.PHI, [])
        scalar.targets = phi.targets
        builder.parts[phi].append(scalar)


def _fill_phi(builder: Builder, phi: llvm.Instruction) -> None:
    if phi.type.kind != llvm.VECTOR:
        phi.operands = [builder.replaced.get(operand, operand) for operand in phi.operands]
        _check_not_split(builder, phi)
        return
    for operand, source in zip(phi.operands, phi.targets, strict=True):
        # A vector that is still whole is taken apart at the end of the block that it comes from.
        builder.output, builder.origin = source.instructions, source.instructions.pop()
        builder.types.spend(phi.type.count)
        for scalar, value in zip(builder.parts[phi], builder.scalars(operand), strict=True):
            assert isinstance(scalar, llvm.Instruction)
            scalar.operands.append(value)
        source.instructions.append(builder.origin)


def _check_not_split(builder: Builder, user: llvm.Instruction) -> None:
    if any([operand.type.kind == llvm.STRUCT and operand in builder.parts for operand in user.operands]):
        what = "the result of RawBufferVectorLoad, with its status, as one value"
        raise located(user.location, unsupported(what, "Compile for shader model 6.8."))


def _keep(builder: Builder, instruction: llvm.Instruction) -> None:
    _check_not_split(builder, instruction)
    instruction.operands = [builder.whole(operand) for operand in instruction.operands]
    builder.output.append(instruction)


def _split(builder: Builder, instruction: llvm.Instruction) -> bool:
    """False if it stays as it is."""
    opcode, operands, type = instruction.opcode, instruction.operands, instruction.type
    if opcode == llvm.CALL:
        return number_of(instruction) >= 0 and split_call(builder, instruction)
    if opcode == llvm.EXTRACTVALUE and operands[0] in builder.parts:
        loaded = builder.parts[operands[0]]
        if type.kind == llvm.VECTOR:
            builder.parts[instruction] = loaded[:-1]
        else:
            builder.replaced[instruction] = builder.member(type, loaded[-1], 4) if instruction.indices[0] else loaded[0]
    elif opcode == llvm.STORE and operands[1].type.kind == llvm.VECTOR:
        for at, scalar in enumerate(builder.scalars(operands[1])):
            builder.add(llvm.VOID, llvm.STORE, [_element_pointer(builder, operands[0], at), scalar])
    elif opcode == llvm.EXTRACTELEMENT:
        builder.replaced[instruction] = _extract(builder, builder.scalars(operands[0]), operands[1])
    elif opcode == llvm.BITCAST and type.count != operands[0].type.count:
        if max(type.count, operands[0].type.count) > LONGEST_VECTOR:
            raise unsupported(f"a bitcast from {operands[0].type} to {type}")
        return False
    elif type.kind == llvm.VECTOR and opcode != llvm.EXTRACTVALUE:
        builder.parts[instruction] = _elements(builder, instruction)
    else:
        return False
    return True


def _elements(builder: Builder, instruction: llvm.Instruction) -> list[llvm.Value]:
    opcode, operands = instruction.opcode, instruction.operands
    element, count = instruction.type.element, instruction.type.count
    builder.types.spend(count // 8)  # for the list itself
    if opcode == llvm.LOAD:
        return [builder.add(element, opcode, [_element_pointer(builder, operands[0], at)]) for at in range(count)]
    if opcode == llvm.INSERTELEMENT:
        return _insert(builder, builder.scalars(operands[0]), operands[1], operands[2])
    if opcode == llvm.SHUFFLEVECTOR:
        both, mask = builder.scalars(operands[0]) + builder.scalars(operands[1]), builder.scalars(operands[2])
        return [both[place.value] if isinstance(place, llvm.Integer) else llvm.Undef(element) for place in mask]
    scalars: list[llvm.Value] = []
    for column in builder.columns(operands, count):
        scalar = builder.add(element, opcode, column)
        scalar.predicate, scalar.fast_math = instruction.predicate, instruction.fast_math
        scalars.append(scalar)
    return scalars


def _element_pointer(builder: Builder, vector: llvm.Value, at: int) -> llvm.Value:
    type = builder.types.pointer(vector.type.element.element, vector.type.address_space)
    return builder.add(type, llvm.GETELEMENTPTR, [vector, word(0), word(at)])


def _if_at(builder: Builder, index: llvm.Value, at: int, then: llvm.Value, otherwise: llvm.Value) -> llvm.Value:
    if at >> index.type.width:
        return otherwise
    test = builder.add(llvm.I1, llvm.ICMP, [index, llvm.Integer(index.type, at)])
    test.predicate = 32  # eq
    return builder.add(then.type, llvm.SELECT, [test, then, otherwise])


def _extract(builder: Builder, scalars: list[llvm.Value], index: llvm.Value) -> llvm.Value:
    if isinstance(index, llvm.Integer):
        return scalars[index.value % len(scalars)]
    result = scalars[0]
    for at in range(1, len(scalars)):
        result = _if_at(builder, index, at, scalars[at], result)
    return result


def _insert(builder: Builder, scalars: list[llvm.Value], value: llvm.Value, index: llvm.Value) -> list[llvm.Value]:
    if isinstance(index, llvm.Integer):
        return [value if at == index.value else old for at, old in enumerate(scalars)]
    return [_if_at(builder, index, at, value, old) for at, old in enumerate(scalars)]
