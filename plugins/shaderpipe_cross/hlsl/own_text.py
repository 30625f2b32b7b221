"""HLSL that spirv-cross cannot print, and so is written by us: declarations, the entry point, and small functions.

Its output is never edited. Ours goes before and after it, and reaches into it by `--remap`, with which spirv-cross
leaves a variable undeclared and prints a given text wherever it is used.
"""

import contextlib
import string
from collections.abc import Iterator, Sequence
from typing import Final

from shaderpipe.hooks import Job
from shaderpipe.ir import Function, Inst, Module, Op, constant_bits
from shaderpipe.ir.emitter import Emitter, finish, start_function
from shaderpipe.ir.spv import ExecutionModel, Scope, StorageClass
from shaderpipe.ir.types import is_signed, length_of, scalar_of, width_of
from shaderpipe_cross.variables import add_variable

# The names of our functions' parameters and result. `hlsl-names` keeps the source's names off them.
PARAMETERS: Final = tuple(f"sp{letter}" for letter in string.ascii_uppercase[:12])
RESULT: Final = "spResult"
_FLOATS: Final = {16: "half", 32: "float", 64: "double"}
_LISTS_EVERY_VARIABLE: Final = 0x10400


def type_name(type: Inst) -> str:
    """Of a scalar or a vector."""
    scalar, width = scalar_of(type), width_of(type)
    if scalar.op == Op.TypeInt:
        name = ("int" if is_signed(scalar) else "uint") + ("" if width == 32 else f"{width}_t")
    else:
        name = _FLOATS[width] if scalar.op == Op.TypeFloat else "bool"
    return name + (str(length_of(type)) if type.op == Op.TypeVector else "")


class Arguments:
    """The values that a function of ours takes, gathered as its text is put together."""

    def __init__(self) -> None:
        self.values: list[Inst] = []

    def add(self, value: Inst) -> str:
        self.values.append(value)
        return PARAMETERS[len(self.values) - 1]

    def constant(self, value: Inst) -> str:
        """An integer, or a vector of them, in place if it is a constant."""
        parts = [value.ref(at) for at in range(len(value.operands))] if value.op == Op.ConstantComposite else [value]
        known = [constant_bits(part) for part in parts]
        if None in known or width_of(value.result_type) != 32:
            return self.add(value)
        sign = 1 << 31 if is_signed(value.result_type) else 0
        text = ", ".join(str(((bits or 0) ^ sign) - sign) for bits in known)
        return text if len(parts) == 1 else f"{type_name(value.result_type)}({text})"

    def element(self, name: str, indices: Sequence[Inst], nonuniform: bool) -> str:
        """One resource of an array of them."""
        texts = [self.constant(index) for index in indices]
        return name + "".join(f"[NonUniformResourceIndex({text})]" if nonuniform else f"[{text}]" for text in texts)


class OwnText:
    def __init__(self, module: Module) -> None:
        self.module = module
        # There spirv-cross would make a vertex's member of any output.
        self.is_mesh = any(
            entry.model in (ExecutionModel.MeshEXT, ExecutionModel.TaskEXT) for entry in module.entry_points
        )
        self.before: list[str] = []
        # The entry point, if it is ours.
        self.after = ""
        # What stands in the text for each variable that spirv-cross must not declare.
        self.remapped: dict[Inst, str] = {}
        # Variables that spirv-cross must declare, though only our text may use them.
        self.named: dict[Inst, None] = {}
        # The samplers that our text compares with.
        self.comparing: set[Inst | None] = set()
        self._constants: dict[str, Inst] = {}
        self._functions: dict[object, Function] = {}

    def variable(self, type: Inst, text: str) -> Inst:
        variable = add_variable(self.module, StorageClass.Private, type, "")
        self.remapped[variable] = text
        return variable

    def constant(self, type: Inst, text: str) -> Inst:
        """A `variable` that all uses of one text share."""
        if text not in self._constants:
            self._constants[text] = self.variable(type, text)
        return self._constants[text]

    def name_of(self, variable: Inst) -> str:
        self.named[variable] = None
        return variable.name

    def value(self, code: Emitter, name: str, type: Inst, expression: str, arguments: Sequence[Inst]) -> Inst:
        """Call a function that returns `expression`, which depends on nothing but its parameters."""
        key = (expression, type, *[each.type for each in arguments])
        if key not in self._functions:
            inside = self._start(key, name, type, arguments)
            finish(inside.block, inside.load(self.variable(type, expression)))
        return code.call(self._functions[key], list(arguments))

    def effect(
        self, code: Emitter, name: str, type: Inst | None, statements: Sequence[str], arguments: Sequence[Inst]
    ) -> Inst:
        """Call a function that must stay where it is called. Its first statement assigns; it returns `RESULT`."""
        key = (*statements, type, *[each.type for each in arguments])
        if key not in self._functions:
            inside = self._start(key, name, type, arguments)
            left, right = ";\n    ".join(statements).split(" = ", 1)
            inside.store(self.variable(code.uint, left), inside.load(self.variable(code.uint, right)))
            finish(inside.block, None if type is None else inside.load(self.variable(type, RESULT)))
        return code.call(self._functions[key], list(arguments))

    def in_place(self, code: Emitter, name: str, type: Inst, expression: str, arguments: Sequence[Inst]) -> Inst:
        """`value`, for an expression that reads memory or other lanes."""
        key = (expression, type, *[each.type for each in arguments])
        if key not in self._functions:
            inside = self._start(key, name, type, arguments)
            # It prints as nothing, and stops spirv-cross from moving the call to where its result is used.
            inside.emit(Op.MemoryBarrier, None, [code.u32(Scope.Subgroup), code.u32(0)])
            finish(inside.block, inside.load(self.variable(type, expression)))
        return code.call(self._functions[key], list(arguments))

    def _start(self, key: object, name: str, type: Inst | None, arguments: Sequence[Inst]) -> Emitter:
        alike = sum(function.name.rstrip(string.digits) == f"sp{name}" for function in self._functions.values())
        inside = start_function(self.module, f"sp{name}{alike or ''}", type, [each.result_type for each in arguments])
        for parameter, spelled in zip(inside.function.parameters, PARAMETERS, strict=False):
            parameter.name = spelled
        self._functions[key] = inside.function
        return inside

    @contextlib.contextmanager
    def remapping(self) -> Iterator[list[str]]:
        """While this lasts, the module is as spirv-cross needs it for the arguments that are given."""
        module, entry, arguments = self.module, self.module.entry_points[0], []
        listed, version, model = entry.interface, module.version, entry.model
        if self.after and model == ExecutionModel.Geometry:
            # All that was particular to the stage is in our text, and not every release knows it.
            entry.model = ExecutionModel.Vertex
        entry.interface = list(dict.fromkeys([*listed, *self.remapped]))
        if not module.source_bound:
            entry.interface += self.named
            module.version = max(version, _LISTS_EVERY_VARIABLE)
        # Only inputs and outputs can be remapped, and a barrier ends the use of what was loaded from an output alone.
        storage = StorageClass.Input if self.is_mesh else StorageClass.Output
        for number, (variable, text) in enumerate(self.remapped.items()):
            variable.name, variable.operands[0] = f"spRemapped{number}", storage
            arguments += ["--remap", variable.name, text, "0"]
        try:
            yield arguments
        finally:
            entry.interface, module.version, entry.model = listed, version, model
            for variable in self.remapped:
                variable.operands[0] = StorageClass.Private


def own_text(job: Job) -> OwnText:
    found: OwnText | None = job.attachments.get("hlsl-output")
    if found is None or found.module is not job.module:
        found = job.attachments["hlsl-output"] = OwnText(job.module)
    return found
