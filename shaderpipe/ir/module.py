"""The module, with its shared types and constants."""

from __future__ import annotations

import struct
from typing import Final

from shaderpipe.ir.core import Function, Inst, Operand, key_of
from shaderpipe.ir.locations import SourceFile
from shaderpipe.ir.spv import AddressingModel, MemoryModel, Op, StorageClass
from shaderpipe.reflection import Reflection

_FLOAT_FORMATS: Final = {16: "<e", 32: "<f", 64: "<d"}


class EntryPoint:
    def __init__(self, model: int, function: Function, name: str) -> None:
        self.model = model
        self.function = function
        self.name = name
        # Variables to declare even if the code never touches them; `emit` adds those that it does.
        self.interface: list[Inst] = []


class Description:
    """What a module expects of its host. `shaderpipe.interface.model.Interface` is the real one."""

    def reflect(self, module: Module) -> Reflection:
        raise NotImplementedError


class Statement(Description):
    """A reflection that was assigned, and is not yet tied to the module's variables."""

    def __init__(self, reflection: Reflection) -> None:
        self.reflection = reflection

    def reflect(self, module: Module) -> Reflection:
        return self.reflection


class Module:
    """A shader. `emit` works out most capabilities, and leaves out the globals that nothing uses."""

    def __init__(self) -> None:
        # The lowest SPIR-V version that the module can be written in, as the header's word.
        self.version = 0x10000
        # Only those that the grammar cannot infer need to be listed.
        self.capabilities: list[int] = []
        self.extensions: list[str] = []
        self.imports: list[Inst] = []
        self.addressing_model: int = AddressingModel.Logical
        self.memory_model: int = MemoryModel.GLSL450
        self.entry_points: list[EntryPoint] = []
        # OpString, OpSource, OpModuleProcessed and the like.
        self.debug: list[Inst] = []
        # The files that locations name, the main one first.
        self.sources: dict[str, SourceFile] = {}
        # Types, constants and variables, each after those that it names.
        self.globals: list[Inst] = []
        self.functions: list[Function] = []
        # Read it with `shaderpipe.interface.linking.interface_of`.
        self.description: Description | None = None
        # What the passes so far have left true. The runner keeps it, for dumps.
        self.facts: set[str] = set()
        # Above 0 for a module read from SPIR-V, which keeps its version, ids, capabilities and unused globals.
        self.source_bound = 0
        # The operands that each instruction outside the grammar was read with. They must not change.
        self.opaque: dict[Inst, list[Operand]] = {}
        self._shared: dict[tuple[object, ...], Inst] = {}
        self._scalars: dict[Inst, dict[int, Inst]] = {}
        self._pointers: dict[Inst, Inst] = {}
        # So few that a search is quicker than a hash.
        self._vectors: list[Inst] = []
        self._uint: Inst | None = None

    @property
    def reflection(self) -> Reflection | None:
        """Derived from the module as it now is. None if it has no entry point."""
        return None if self.description is None else self.description.reflect(self)

    @reflection.setter
    def reflection(self, reflection: Reflection | None) -> None:
        self.description = None if reflection is None else Statement(reflection)

    def shared(self) -> list[Inst]:
        """The globals that `intern` can give."""
        return list(self._shared.values())

    def require(self, capability: int) -> None:
        if capability not in self.capabilities:
            self.capabilities.append(capability)

    def require_extension(self, name: str) -> None:
        if name not in self.extensions:
            self.extensions.append(name)

    def import_set(self, name: str) -> Inst:
        for existing in self.imports:
            if existing.operands[0] == name:
                return existing
        self.imports.append(Inst(Op.ExtInstImport, None, [name]))
        return self.imports[-1]

    def add_global(self, op: int, type: Inst | None, operands: list[Operand], name: str = "") -> Inst:
        """A new global that nothing else shares, and so may be named or decorated."""
        inst = Inst(op, type, operands, name)
        self.globals.append(inst)
        return inst

    def intern(self, op: int, type: Inst | None, operands: list[Operand]) -> Inst:
        """The one type or constant with these operands. It is shared, so it must not be decorated."""
        key = key_of(op, type, operands)
        inst = self._shared.get(key)
        if inst is None:
            inst = self._shared[key] = self.add_global(op, type, operands)
        return inst

    def share(self, inst: Inst) -> None:
        """Let `intern` find a global that a reader added itself."""
        self._shared.setdefault(key_of(inst.op, inst.type, inst.operands), inst)

    def void_type(self) -> Inst:
        return self.intern(Op.TypeVoid, None, [])

    def bool_type(self) -> Inst:
        return self.intern(Op.TypeBool, None, [])

    def int_type(self, width: int = 32, signed: bool = False) -> Inst:
        return self.intern(Op.TypeInt, None, [width, int(signed)])

    def float_type(self, width: int = 32) -> Inst:
        return self.intern(Op.TypeFloat, None, [width])

    def vector_type(self, element: Inst, count: int) -> Inst:
        """A vector, or `element` itself for a count of 1."""
        if count == 1:
            return element
        for known in self._vectors:
            if known.operands[0] is element and known.literal(1) == count:
                return known
        self._vectors.append(self.intern(Op.TypeVector, None, [element, count]))
        return self._vectors[-1]

    def array_type(self, element: Inst, length: int) -> Inst:
        """An array with no layout. One with an ArrayStride comes from `add_global`."""
        return self.intern(Op.TypeArray, None, [element, self.u32(length)])

    def pointer_type(self, storage_class: int, pointee: Inst) -> Inst:
        latest = self._pointers.get(pointee)
        if latest is None or latest.literal(0) != storage_class:
            latest = self._pointers[pointee] = self.intern(Op.TypePointer, None, [storage_class, pointee])
        return latest

    def constant(self, type: Inst, bits: int) -> Inst:
        """The boolean, integer or float constant with these bits. Negative numbers wrap."""
        known = self._scalars.get(type)
        if known is None:
            known = self._scalars[type] = {}
        inst = known.get(bits)
        if inst is None:
            if type.op == Op.TypeBool:
                inst = self.intern(Op.ConstantTrue if bits else Op.ConstantFalse, type, [])
            else:
                inst = self.intern(Op.Constant, type, _constant_words(type, bits))
            known[bits] = inst
        return inst

    def u32(self, value: int) -> Inst:
        if self._uint is None:
            self._uint = self.int_type()
        return self.constant(self._uint, value)

    def boolean(self, value: bool) -> Inst:
        return self.constant(self.bool_type(), int(value))

    def float_constant(self, type: Inst, value: float) -> Inst:
        packed = struct.pack(_FLOAT_FORMATS[type.literal(0)], value)
        return self.constant(type, int.from_bytes(packed, "little"))

    def composite(self, type: Inst, parts: list[Inst]) -> Inst:
        return self.intern(Op.ConstantComposite, type, [part for part in parts])

    def null(self, type: Inst) -> Inst:
        return self.intern(Op.ConstantNull, type, [])

    def undef(self, type: Inst) -> Inst:
        return self.intern(Op.Undef, type, [])

    def add_variable(self, storage_class: int, pointee: Inst, name: str = "", initial: Inst | None = None) -> Inst:
        operands: list[Operand] = [storage_class] if initial is None else [storage_class, initial]
        return self.add_global(Op.Variable, self.pointer_type(storage_class, pointee), operands, name)

    def add_local(self, function: Function, pointee: Inst, name: str = "") -> Inst:
        variable = Inst(Op.Variable, self.pointer_type(StorageClass.Function, pointee), [StorageClass.Function], name)
        function.variables.append(variable)
        return variable

    def add_function(self, name: str, returns: Inst | None = None, parameters: list[Inst] | None = None) -> Function:
        """A function with no blocks yet, which returns void unless told otherwise."""
        result = returns or self.void_type()
        types = parameters or []
        function = Function(result, [0, self.intern(Op.TypeFunction, None, [result, *types])], name)
        function.parameters = [Inst(Op.FunctionParameter, type, []) for type in types]
        self.functions.append(function)
        return function

    def add_entry_point(self, model: int, function: Function, name: str) -> EntryPoint:
        self.entry_points.append(EntryPoint(model, function, name))
        return self.entry_points[-1]


def _constant_words(type: Inst, bits: int) -> list[Operand]:
    width = type.literal(0)
    bits &= (1 << width) - 1
    if width == 64:
        return [bits & 0xFFFFFFFF, bits >> 32]
    if type.op == Op.TypeInt and type.literal(1) and bits >> (width - 1):
        bits |= 0xFFFFFFFF >> width << width  # a narrow signed literal is sign-extended to its word
    return [bits]


def constant_bits(value: Inst) -> int | None:
    """The bits of a boolean, integer or float constant, unsigned; None for any other value."""
    if value.op == Op.Constant:
        if len(value.operands) == 2:
            return value.literal(0) | value.literal(1) << 32
        return value.literal(0) & (1 << value.result_type.literal(0)) - 1
    if value.op == Op.ConstantTrue:
        return 1
    return 0 if value.op == Op.ConstantFalse else None
