"""A function, and all that it calls, as Python source.

The source defines `enter(ids, *arguments)`, which makes an invocation's own variables and calls the function.
It expects each resource and groupshared variable under its name.
"""

from __future__ import annotations

from shaderpipe.engine.flow import Flow, indented
from shaderpipe.engine.instructions import Instructions
from shaderpipe.engine.layout import ARRAYS, Layout
from shaderpipe.engine.pointers import Accesses, Pointer
from shaderpipe.engine.runtime import UnsupportedError
from shaderpipe.engine.values import Mode, Values, as_tuple
from shaderpipe.ir import Block, Function, Inst, Op
from shaderpipe.ir.spv import BuiltIn, Decoration, StorageClass

# In the order of `ids`.
_BUILT_INS = (
    BuiltIn.GlobalInvocationId,
    BuiltIn.LocalInvocationId,
    BuiltIn.WorkgroupId,
    BuiltIn.LocalInvocationIndex,
    BuiltIn.NumWorkgroups,
)
_BUFFERS = (StorageClass.StorageBuffer, StorageClass.Uniform, StorageClass.PushConstant)


class Compiler:
    def __init__(self, entry: Function, mode: Mode) -> None:
        self.values = Values(mode)
        self.accesses = Accesses(self.values)
        self.blocks: list[Block] = []
        self.own: list[Inst] = []
        # Resources and groupshared variables, with their names.
        self.shared: dict[Inst, str] = {}
        self._functions = _callees_first(entry)
        # The functions that reach a barrier. They are generators.
        self._waiting: set[Inst] = set()
        lines = [line for function in self._functions for line in self._function(function)]
        self.waits = entry in self._waiting
        setup = [line for variable in self.own for line in self.create(variable, self.global_pointer(variable))]
        own = as_tuple([self.global_pointer(variable).root for variable in self.own])
        parameters = ", ".join(f"a{at}" for at in range(len(entry.parameters)))
        lines += [f"def enter(ids, {parameters}):", *indented(setup)]
        lines.append(f" return f{self.values.number(entry)}({own}, {parameters})")
        lines += [line for root in self.shared.values() for line in self.accesses.open_views(root)]
        self.source = "\n".join(lines)

    def _function(self, function: Function) -> list[str]:
        if not function.blocks:
            raise UnsupportedError(f"the function {function.name!r} has no body")
        code = Instructions(self, function)
        flow = Flow(function, code)
        body = flow.lines()
        if any(line.startswith("yield") or "= yield from" in line for lines in flow.bodies.values() for line in lines):
            self._waiting.add(function)
        parameters = ", ".join(map(self.values.text, function.parameters))
        return [f"def f{self.values.number(function)}(own, {parameters}):", *indented(code.prologue() + body)]

    def call(self, function: Inst, arguments: list[str]) -> str:
        wait = "yield from " if function in self._waiting else ""
        return f"{wait}f{self.values.number(function)}(own, {', '.join(arguments)})"

    def block_number(self, block: Block) -> int:
        self.blocks.append(block)
        return len(self.blocks) - 1

    def global_pointer(self, variable: Inst) -> Pointer:
        storage, layout = variable.literal(0), Layout(variable.result_type.ref(1))
        root = f"m{self.values.number(variable)}"
        if storage == StorageClass.Private or variable.decoration(Decoration.BuiltIn) in _BUILT_INS:
            if variable not in self.own:
                self.own.append(variable)
            return Pointer("memory" if storage == StorageClass.Private else "register", root, layout)
        if storage not in (*_BUFFERS, StorageClass.UniformConstant, StorageClass.Workgroup):
            raise UnsupportedError("the CPU engine has only the inputs that number a compute shader's threads")
        self.shared[variable] = root
        if storage == StorageClass.UniformConstant:
            return Pointer("register", root, layout)
        return Pointer("descriptors" if storage in _BUFFERS and layout.type.op in ARRAYS else "memory", root, layout)

    def create(self, variable: Inst, pointer: Pointer) -> list[str]:
        """Lines that make a variable of one invocation or one call."""
        root, undefined = pointer.root, self.values.mode.undefined
        built_in = variable.decoration(Decoration.BuiltIn)
        if built_in is not None:
            return [f"{root} = ids[{_BUILT_INS.index(built_in)}]"]
        initial = self.values.text(variable.ref(1)) if len(variable.operands) > 1 else ""
        if pointer.kind == "register":
            return [f"{root} = {initial or self.values.filled(pointer.layout.type, undefined)}"]
        stores = self.accesses.store(pointer, initial) if initial else []
        made = f"{root} = Memory(bytearray({bytes([undefined])!r}) * {pointer.layout.size()}, trace)"
        return [made, *self.accesses.open_views(root), *stores]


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
