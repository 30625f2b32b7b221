"""The `split-resource-arrays` pass.

    Texture2D layers[2] : register(t4);    ->    Texture2D layers_0 : register(t4), layers_1 : register(t5);
    layers[i].Load(p)                      ->    use_layers(i, p), which switches on i

Elements take consecutive bindings, from the array's own if those are free. Each becomes a `Binding`, in order, with
the array's record and origin. An index past the end takes the last element.
"""

from __future__ import annotations

from shaderpipe.errors import InputError
from shaderpipe.interface.decoding import element_type, peel_arrays
from shaderpipe.interface.linking import interface_of
from shaderpipe.interface.model import Binding, Interface
from shaderpipe.ir import Block, Inst, Module, Op, Operand, constant_bits, located
from shaderpipe.ir.emitter import Emitter, finish, start_function
from shaderpipe.ir.rewriting import rewrite
from shaderpipe.job import Job
from shaderpipe_targets.options import MAX_ELEMENTS, ArrayOptions
from shaderpipe_targets.resources import (
    bindings_of,
    free_run,
    is_step,
    label_of,
    replace_variable,
    slot_of,
)


def run(job: Job, options: ArrayOptions) -> None:
    module, interface = job.module, interface_of(job.module)
    elements: dict[Inst, list[Inst]] = {}
    for binding in bindings_of(module):
        if interface is not None and peel_arrays(binding.variables[0].result_type.ref(1))[1]:
            _split(module, interface, binding, _length(binding, options), elements)
    if elements:
        splitter = _Splitter(module, elements)
        rewrite(module, splitter.rule)
        for function in module.functions:
            for block in function.blocks:
                block.body = [inst for inst in block.body if inst not in splitter.steps]


def _length(binding: Binding, options: ArrayOptions) -> int:
    variable, label = binding.variables[0], label_of(binding)
    dimensions = peel_arrays(variable.result_type.ref(1))[1]
    length = dimensions[0] or options.unbounded
    if not binding.resource.register and binding.resource.name.endswith("DescriptorHeap"):
        problem, hint = f"{label} is a descriptor heap", "Declare the resources with registers."
    elif len(dimensions) > 1:
        problem, hint = f"{label} is an array of arrays of resources", "Give it one dimension."
    elif not length:
        problem = f"{label} is an unbounded array of resources"
        hint = "Give it a length, in the source or with --set split-resource-arrays.unbounded=N."
    elif length > MAX_ELEMENTS:
        problem, hint = f"{label} is an array of over {MAX_ELEMENTS} resources", "Use one texture with layers."
    else:
        return length
    raise located(variable.location, InputError(f"{problem}, which this target cannot bind", hint=hint))


def _split(module: Module, interface: Interface, array: Binding, length: int, elements: dict[Inst, list[Inst]]) -> None:
    at, slot = interface.bindings.index(array), slot_of(array.variables[0])
    interface.bindings.pop(at)
    first = free_run(interface, slot[0], slot[1], length)
    for variable in array.variables:
        elements[variable] = [_element(module, variable, index) for index in range(length)]
        replace_variable(module, variable, elements[variable])
    for index in range(length):
        binding = Binding(array.resource, [elements[variable][index] for variable in array.variables])
        binding.origin, binding.format, binding.element = array.origin, array.format, index
        binding.place(slot[0], first + index)
        interface.bindings.insert(at + index, binding)


def _element(module: Module, array: Inst, index: int) -> Inst:
    variable = module.add_variable(array.literal(0), element_type(array), f"{array.name}_{index}")
    variable.location = array.location
    for note in array.annotations or []:
        variable.annotate(note.op, note.operands.copy())
    return variable


class _Splitter:
    def __init__(self, module: Module, elements: dict[Inst, list[Inst]]) -> None:
        self.module = module
        self.elements = elements
        # Each step from an array, with the access chains on its way that choose an element.
        self.steps: dict[Inst, list[Inst]] = {}

    def rule(self, code: Emitter, inst: Inst) -> Inst | None:
        choices: list[Inst] = []
        for operand in inst.operands:
            if isinstance(operand, Inst) and operand in self.elements:
                if inst.op not in (Op.AccessChain, Op.InBoundsAccessChain) or len(inst.operands) < 2:
                    message = f"the array of resources {operand.name} is used as a whole"
                    raise located(inst.location, InputError(message, hint="Use its elements one by one."))
                choices.append(inst)
            elif isinstance(operand, Inst) and operand in self.steps:
                choices += self.steps[operand]
        if not choices:
            return None
        if is_step(inst):
            self.steps[inst] = choices
            return None
        return self._use(code, inst, choices, {}, {})

    def _use(
        self, code: Emitter, inst: Inst, choices: list[Inst], chosen: dict[Inst, int], values: dict[Inst, Inst]
    ) -> Inst:
        """`inst` again, with `values` in place of its operands, once the rest of the `choices` are made."""
        if not choices:
            return self._again(code, inst, chosen, values)
        choice = choices[0]
        count, known = len(self.elements[choice.ref(0)]), constant_bits(choice.ref(1))
        if known is not None or count == 1:
            return self._use(code, inst, choices[1:], {**chosen, choice: min(known or 0, count - 1)}, values)
        inputs: list[Inst] = []
        self._find_inputs(inst, inputs)
        inner = start_function(self.module, f"use_{choice.ref(0).name}", inst.type, [v.result_type for v in inputs])
        function = inner.function
        passed = {value: function.parameters[at] for at, value in enumerate(inputs)}
        cases = [function.add_block() for _ in range(count)]
        merge: Block = function.add_block()
        inner.block.merge = Inst(Op.SelectionMerge, None, [merge, 0])
        index = passed.get(choice.ref(1), choice.ref(1))
        inner.block.switch(index, cases[-1], [(at, case) for at, case in enumerate(cases[:-1])])
        for at, case in enumerate(cases):
            inner.enter(case)
            result = self._use(inner, inst, choices[1:], {**chosen, choice: at}, passed)
            finish(case, None if inst.type is None else result)
        return code.call(function, [values.get(value, value) for value in inputs])

    def _find_inputs(self, inst: Inst, inputs: list[Inst]) -> None:
        """The values of the calling function that `inst` and its steps use."""
        for operand in inst.operands:
            if not isinstance(operand, Inst) or operand in inputs:
                continue
            if is_step(operand):
                self._find_inputs(operand, inputs)
            elif operand.op not in (Op.Variable, Op.Constant, Op.ConstantComposite, Op.ConstantNull, Op.Function):
                inputs.append(operand)

    def _again(self, code: Emitter, inst: Inst, chosen: dict[Inst, int], values: dict[Inst, Inst]) -> Inst:
        operands: list[Operand] = []
        for operand in inst.operands:
            if isinstance(operand, Inst):
                operand = (
                    self._again(code, operand, chosen, values) if is_step(operand) else values.get(operand, operand)
                )
            operands.append(operand)
        if inst in chosen:
            operands[:2] = [self.elements[inst.ref(0)][chosen[inst]]]
            if len(operands) == 1:
                return self.elements[inst.ref(0)][chosen[inst]]
        made = code.emit(inst.op, inst.type, operands)
        made.location = inst.location
        return made
