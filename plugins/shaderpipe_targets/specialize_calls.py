"""The `specialize-calls` pass.

    blur(albedo, uv) + blur(normals, uv)    ->    blur_albedo(uv) + blur_normals(uv)

Afterwards no parameter is a resource, or a pointer to a global, so other passes see every use of such a variable.
The indices on the way to one become parameters.
"""

from __future__ import annotations

from shaderpipe.analysis.uses import reached_from
from shaderpipe.errors import past_limit
from shaderpipe.ir import Block, Function, Inst, Module, Op, Operand
from shaderpipe.ir.spv import StorageClass
from shaderpipe.job import Job
from shaderpipe_targets.resources import is_step, root_of

_MAX_COPIES = 4096


def run(job: Job, _: None) -> None:
    module = job.module
    if len(module.functions) == 1:
        return
    copies: dict[tuple[object, ...], Function] = {}
    pending = [entry.function for entry in module.entry_points]
    seen = set(pending)
    while pending:
        for block in pending.pop().blocks:
            for inst in block.body:
                callee = _specialize(module, inst, copies) if inst.op == Op.FunctionCall else None
                if callee is not None and callee not in seen:
                    seen.add(callee)
                    pending.append(callee)
    if copies:
        reached = {each for entry in module.entry_points for each in reached_from(entry.function)}
        module.functions = [function for function in module.functions if function in reached]


def _is_global(value: Inst) -> bool:
    root = root_of(value)
    return root.op == Op.Variable and root.literal(0) != StorageClass.Function


def _describe(value: Inst, key: list[object], indices: list[Inst]) -> None:
    """Add what tells this way to a global from others to `key`, and what varies on it to `indices`."""
    if is_step(value):
        key += [value.op, len(value.operands)]
        for operand in value.operands:
            if isinstance(operand, Inst):
                _describe(operand, key, indices)
    elif value.op == Op.Variable or value.op == Op.Constant:
        key.append(value)
    else:
        key.append(value.type)
        indices.append(value)


def _follow(value: Inst, indices: list[Inst], steps: list[Inst]) -> Inst:
    """The same way again, appended to `steps`, with `indices` for what varies."""
    if not is_step(value):
        return value if value.op == Op.Variable or value.op == Op.Constant else indices.pop(0)
    operands: list[Operand] = [
        _follow(each, indices, steps) if isinstance(each, Inst) else each for each in value.operands
    ]
    steps.append(Inst(value.op, value.type, operands))
    return steps[-1]


def _specialize(module: Module, call: Inst, copies: dict[tuple[object, ...], Function]) -> Function:
    callee, arguments = call.ref(0), [call.ref(at) for at in range(1, len(call.operands))]
    assert isinstance(callee, Function)
    fixed = [at for at, argument in enumerate(arguments) if _is_global(argument)]
    if not fixed or not callee.blocks:
        return callee
    key: list[object] = [callee, *fixed]
    indices: list[Inst] = []
    for at in fixed:
        _describe(arguments[at], key, indices)
    kept = [at for at in range(len(arguments)) if at not in fixed]
    passed = [arguments[at] for at in kept] + indices
    copy = copies.get(tuple(key))
    if copy is None:
        if len(copies) == _MAX_COPIES:
            raise past_limit("the number of functions, copied for each resource that they take,", _MAX_COPIES)
        name = "_".join([callee.name.partition("(")[0], *[root_of(arguments[at]).name for at in fixed]])
        copy = copies[tuple(key)] = module.add_function(name, callee.type, [each.result_type for each in passed])
        twins: dict[Inst, Inst] = {}
        for position, at in enumerate(kept):
            twins[callee.parameters[at]] = copy.parameters[position]
            copy.parameters[position].name = callee.parameters[at].name
        steps: list[Inst] = []
        left = copy.parameters[len(kept) :]
        for at in fixed:
            twins[callee.parameters[at]] = _follow(arguments[at], left, steps)
        _copy_body(callee, copy, twins)
        copy.blocks[0].body[:0] = steps
    call.operands = [copy, *passed]
    return copy


def _copy_body(source: Function, copy: Function, twins: dict[Inst, Inst]) -> None:
    made: list[Inst] = []

    def twin(inst: Inst) -> Inst:
        made.append(Inst(inst.op, inst.type, inst.operands, inst.name))
        made[-1].location, made[-1].annotations = inst.location, inst.annotations and inst.annotations.copy()
        twins[inst] = made[-1]
        return made[-1]

    copy.variables = [twin(variable) for variable in source.variables]
    for block in source.blocks:
        other: Block = copy.add_block(block.name)
        twins[block] = other
        other.phis, other.body = [twin(phi) for phi in block.phis], [twin(inst) for inst in block.body]
        other.merge, other.terminator = block.merge and twin(block.merge), twin(block.terminator)
    for inst in made:
        inst.operands = [twins.get(each, each) if isinstance(each, Inst) else each for each in inst.operands]
