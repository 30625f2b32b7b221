"""Where each variable lives in generated code, and the lines that make it."""

from __future__ import annotations

from shaderpipe.engine.layout import ARRAYS, Layout
from shaderpipe.engine.pointers import Accesses, Pointer
from shaderpipe.engine.runtime import UnsupportedError
from shaderpipe.engine.values import Values
from shaderpipe.ir import Inst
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


class Variables:
    def __init__(self, values: Values) -> None:
        self.values = values
        self.accesses = Accesses(values)
        # The globals of which each invocation has its own.
        self.own: list[Inst] = []
        # Resources and groupshared variables, with their names.
        self.shared: dict[Inst, str] = {}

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
