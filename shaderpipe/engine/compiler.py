"""A function, and all that it calls, as Python source.

The source defines `enter(ids, *arguments)`, which makes an invocation's own variables and calls the function.
It expects each resource and groupshared variable under its name.
"""

from __future__ import annotations

from shaderpipe.engine.flow import Flow, indented
from shaderpipe.engine.instructions import Instructions
from shaderpipe.engine.runtime import UnsupportedError
from shaderpipe.engine.values import Mode, Values, as_tuple
from shaderpipe.engine.variables import Variables
from shaderpipe.ir import Block, Function, Inst, Op


class Compiler:
    def __init__(self, entry: Function, mode: Mode) -> None:
        self.values = Values(mode)
        self.variables = variables = Variables(self.values)
        self.blocks: list[Block] = []
        # The functions that reach a barrier. They are generators.
        self._waiting: set[Inst] = set()
        lines = [line for function in _callees_first(entry) for line in self._function(function)]
        self.waits = entry in self._waiting
        own = {variable: variables.global_pointer(variable) for variable in variables.own}
        setup = [line for variable, pointer in own.items() for line in variables.create(variable, pointer)]
        roots = as_tuple([pointer.root for pointer in own.values()])
        parameters = ", ".join(f"a{at}" for at in range(len(entry.parameters)))
        lines += [f"def enter(ids, {parameters}):", *indented(setup)]
        lines.append(f" return f{self.values.number(entry)}({roots}, {parameters})")
        lines += [line for root in variables.shared.values() for line in variables.accesses.open_views(root)]
        self.source = "\n".join(lines)

    def _function(self, function: Function) -> list[str]:
        if not function.blocks:
            raise UnsupportedError(f"the function {function.name!r} has no body")
        code = Instructions(function, self.variables, self._waiting, self.blocks)
        body = Flow(function, code).lines()
        if code.waits:
            self._waiting.add(function)
        parameters = ", ".join(map(self.values.text, function.parameters))
        return [f"def f{self.values.number(function)}(own, {parameters}):", *indented(code.prologue() + body)]


def _callees_first(entry: Function) -> list[Function]:
    order: dict[Function, None] = {}
    path = [entry]
    while path:
        calls = (inst.ref(0) for block in path[-1].blocks for inst in block.body if inst.op == Op.FunctionCall)
        callee = next((found for found in calls if isinstance(found, Function) and found not in order), None)
        if callee is None:
            order[path.pop()] = None
        elif callee in path:
            raise UnsupportedError(f"the function {callee.name!r} calls itself")
        else:
            path.append(callee)
    return list(order)
