"""SPIR-V structs, by their Offset, ArrayStride and MatrixStride decorations."""

from __future__ import annotations

from collections.abc import Callable

from shaderpipe.interface.decoding import peel_arrays
from shaderpipe.ir import Inst, Module, constant_bits
from shaderpipe.ir.spv import Decoration, Op, StorageClass
from shaderpipe_layout.model import (
    MAX_DEPTH,
    Array,
    Layout,
    Member,
    Place,
    Scalar,
    Struct,
    Type,
    no_such_struct,
    round_up,
    signature,
    spell,
    too_deep,
    vector,
)

_ARRAYS = (Op.TypeArray, Op.TypeRuntimeArray)


def struct_names(module: Module, uniform: bool) -> list[str]:
    return list(_structs(module, uniform)[0])


def _structs(module: Module, uniform: bool) -> tuple[dict[str, list[Inst]], dict[str, list[Inst]]]:
    """By their own names, and by those of the variables that hold them."""
    wanted = _in_constant_buffers(module) if uniform else set(module.globals)
    types: dict[str, list[Inst]] = {}
    variables: dict[str, list[Inst]] = {}
    for inst in module.globals:
        if _has_layout(inst) and inst in wanted:
            types.setdefault(_without_prefixes(inst.name) or f"%{inst.id}", []).append(inst)
        elif inst.op == Op.Variable and inst.name and inst.result_type.op == Op.TypePointer:
            held = _without_arrays(inst.result_type.ref(1))
            if _has_layout(held) and held in wanted:
                variables.setdefault(inst.name, []).append(_buffer_element(held))
    return types, variables


def _in_constant_buffers(module: Module) -> set[Inst]:
    found: set[Inst] = set()
    for inst in reversed(module.globals):
        is_root = inst.op == Op.TypePointer and inst.literal(0) in (StorageClass.Uniform, StorageClass.PushConstant)
        if inst in found or (is_root and _without_arrays(inst.ref(1)).decoration(Decoration.Block) is not None):
            found.update(part for part in inst.operands if isinstance(part, Inst))
    return found


def read_module(
    module: Module, file: str, name: str, locate: Callable[[str, str], Place] | None = None, *, uniform: bool = False
) -> Layout:
    """`name` is a struct's, or that of a variable that holds one. A struct with no name goes by "%ID"."""
    types, variables = _structs(module, uniform)
    candidates = types.get(_without_prefixes(name)) or variables.get(name)
    if not candidates:
        raise no_such_struct(name, [*types, *variables], file)
    converter = _Converter(module, Place(file), locate or (lambda struct, member: Place(file)))
    first, *others = (converter.struct(candidate, 0) for candidate in candidates)
    if any(signature(other) != signature(first) for other in others):
        hint = f"Name the buffer's variable instead: {', '.join(sorted(variables))}."
        raise Place(file).error(f"`{name}` has more than one layout, as in a uniform and a storage buffer", hint)
    return Layout(first, "spirv", (file,))


def _without_prefixes(name: str) -> str:
    """DXC calls a buffer's type "type.NAME" or "type.ConstantBuffer.NAME"."""
    return name.removeprefix("type.").removeprefix("ConstantBuffer.").removeprefix("PushConstant.")


def _has_layout(type: Inst) -> bool:
    return type.op == Op.TypeStruct and type.decoration(Decoration.Offset, 0) is not None


def _without_arrays(type: Inst) -> Inst:
    return peel_arrays(type)[0]


def _buffer_element(block: Inst) -> Inst:
    """A structured buffer stands for its element, as it does in DXIL."""
    if "StructuredBuffer" in block.name and _has_layout(element := _without_arrays(block.ref(0))):
        return element
    return block


def _base_alignment(type: Type) -> int:
    if isinstance(type, Struct):
        return type.align
    if isinstance(type, Scalar):
        return type.size
    return _base_alignment(type.element) * ((2 if type.count == 2 else 4) if type.role == "vector" else 1)


class _Converter:
    def __init__(self, module: Module, place: Place, locate: Callable[[str, str], Place]) -> None:
        self.locate = locate
        self.place = place
        self._structs: dict[Inst, Struct] = {}
        self._strides = {
            inst.ref(0): inst.decoration(Decoration.ArrayStride) for inst in module.globals if inst.op in _ARRAYS
        }

    def struct(self, type: Inst, depth: int) -> Struct:
        if type not in self._structs:
            names = {n.literal(0): str(n.operands[1]) for n in type.annotations or () if n.op == Op.MemberName}
            name = _without_prefixes(type.name) or f"struct_{type.id}"
            members = []
            for index in range(len(type.operands)):
                member = self._type(type.ref(index), type, index, depth + 1)
                offset = self._required(type, "Offset", index)
                # DXC leaves a base class unnamed here, and names it for its type in DXIL.
                unnamed = type.ref(index).name if names and index == 0 else ""
                place = self.locate(name, names.get(index, ""))
                members.append(Member(names.get(index) or unnamed, offset, member, spell(member), place))
            end = max((member.end for member in members), default=0)
            align = max((_base_alignment(member.type) for member in members), default=1)
            struct = Struct(name, tuple(members), end, self.locate(name, ""), align)
            # SPIR-V states a struct's size only as the stride of an array of it.
            if stride := self._strides.get(type):
                struct.size = max(stride, end)
            elif not struct.unbounded:
                struct.other_sizes = tuple(round_up(end, multiple) for multiple in (align, 4, 8, 16))
            self._structs[type] = struct
        return self._structs[type]

    def _required(self, type: Inst, decoration: str, member: int = -1) -> int:
        value = type.decoration(getattr(Decoration, decoration), member)
        if value is None:
            raise self.place.error(f"the type `{type.name or f'%{type.id}'}` lacks a decoration: {decoration}")
        return value

    def _type(self, type: Inst, owner: Inst, index: int, depth: int) -> Type:
        if depth > MAX_DEPTH:
            raise too_deep(self.place)
        if type.op == Op.TypeStruct:
            return self.struct(type, depth)
        if type.op in _ARRAYS:
            count = constant_bits(type.ref(1)) if type.op == Op.TypeArray else 0
            if count is None:
                hint = "Freeze it first, with spirv-opt --freeze-spec-const --fold-spec-const-op-composite."
                raise self.place.error("an array's length is a specialization constant", hint)
            stride = self._required(type, "ArrayStride")
            return Array(self._type(type.ref(0), owner, index, depth + 1), count, stride, count * stride)
        if type.op == Op.TypeMatrix and type.ref(0).op == Op.TypeVector:
            stride = self._required(owner, "MatrixStride", index)
            scalar, rows, columns = self._scalar(type.ref(0).ref(0)), type.ref(0).literal(1), type.literal(1)
            if owner.decoration(Decoration.RowMajor, index) is not None:
                return Array(vector(scalar, columns), rows, stride, rows * stride, "rows")
            return Array(vector(scalar, rows), columns, stride, columns * stride, "columns")
        if type.op == Op.TypeVector:
            return vector(self._scalar(type.ref(0)), type.literal(1))
        return self._scalar(type)

    def _scalar(self, type: Inst) -> Scalar:
        if type.op == Op.TypePointer:
            return Scalar("u", 8)  # a buffer device address
        if type.op == Op.TypeInt and type.literal(0) in (8, 16, 32, 64):
            return Scalar("i" if type.literal(1) else "u", type.literal(0) // 8)
        if type.op == Op.TypeFloat and type.operands in ([16], [32], [64]):
            return Scalar("f", type.literal(0) // 8)
        raise self.place.error(f"a member's type (opcode {type.op}) has no counterpart on the host")
