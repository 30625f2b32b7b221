"""What both readers share while they build one module: interned types, checked constants, and the budget."""

from shaderpipe.errors import InputError, past_limit
from shaderpipe_dxil.llvm import limits
from shaderpipe_dxil.llvm.model import (
    ARRAY,
    FLOATING,
    FUNCTION,
    INTEGER,
    INTEGERS,
    METADATA,
    POINTER,
    STRUCT,
    VECTOR,
    VOID,
    Aggregate,
    Composite,
    Constant,
    Expression,
    Float,
    Function,
    Instruction,
    Integer,
    Module,
    Type,
    Undef,
    Value,
    Zero,
)


def invalid(problem: str) -> InputError:
    return InputError(f"invalid DXIL: {problem}", hint="The file is damaged. Compile the shader again.")


def not_dxil(what: str) -> InputError:
    return InputError(f"{what} is LLVM but not DXIL", hint="Compile the shader with dxc, for shader model 6.")


def check_triple(triple: str) -> None:
    if not triple.startswith("dxil"):
        raise not_dxil(f"a module for the target {triple[:80]!r}")


def is_data(type: Type) -> bool:
    """Whether a value can have this type."""
    return INTEGER <= type.kind <= STRUCT


def is_debug_intrinsic(function: Function) -> bool:
    return function.name.startswith("llvm.dbg.") and function.signature.element is VOID


def integer_type(width: int) -> Type:
    if not 1 <= width <= 64:
        raise not_dxil(f"the type i{width}")
    return INTEGERS[width]


def zero(type: Type) -> Value:
    if type.kind == INTEGER:
        return Integer(type, 0)
    return Float(type, 0) if type.kind == FLOATING else Zero(_data(type))


def undef(type: Type) -> Value:
    return Undef(_data(type))


def aggregate(type: Type, elements: list[Value]) -> Value:
    is_struct = type.kind == STRUCT
    if not ARRAY <= type.kind <= STRUCT or len(elements) != (len(type.members) if is_struct else type.count):
        raise invalid(f"a constant with {len(elements)} elements has the type {type}")
    for index, element in enumerate(elements):
        if element.type is not (type.members[index] if is_struct else type.element):
            raise invalid(f"a constant of type {type} has an element of type {element.type}")
    return _measured(Aggregate(type, elements), elements)


def expression(instruction: Instruction) -> Value:
    """The constant expression that does what a checked instruction does."""
    operands = instruction.operands
    return _measured(Expression(instruction.type, instruction.opcode, operands, instruction.predicate), operands)


def _measured(constant: Composite, parts: list[Value]) -> Value:
    for part in parts:
        if isinstance(part, Composite):
            constant.depth = max(constant.depth, part.depth + 1)
            constant.weight += part.weight
        elif isinstance(part, Constant):
            constant.weight += 1
        else:
            raise invalid("a constant holds a value that is not constant")
    _check_size("a constant", constant.depth, constant.weight)
    return constant


def _check_size(what: str, depth: int, weight: int) -> None:
    if depth > limits.NESTING:
        raise past_limit(f"the nesting of {what}", limits.NESTING)
    if weight > limits.WEIGHT:
        raise past_limit(f"the size of {what}", limits.WEIGHT)


def _take_members(type: Type, members: list[Type]) -> None:
    type.members = members
    for member in members:
        type.depth = max(type.depth, member.depth + 1)
        type.weight += member.weight
    _check_size("a type", type.depth, type.weight)


def _data(type: Type) -> Type:
    if not is_data(type):
        raise invalid(f"no value can have the type {type}")
    return type


class Context:
    def __init__(self) -> None:
        self.module = Module()
        self._sequences: dict[tuple[int, int, Type], Type] = {}
        # Those in address space 0, by their targets. They are most of the types, and need no tuple for a key.
        self._pointers: dict[Type, Type] = {}
        # Structs by whether they are packed, and functions by their result.
        self._lists: dict[tuple[object, tuple[Type, ...]], Type] = {}
        self._takes_metadata = False
        self._objects = 0

    def spend(self, objects: int) -> None:
        self._objects += objects
        if self._objects > limits.OBJECTS:
            raise past_limit("the number of instructions, constants, types and metadata", limits.OBJECTS)

    def pointer(self, target: Type, address_space: int) -> Type:
        if address_space >> 24:
            raise invalid(f"there is no address space {address_space}")
        if target.kind != FUNCTION:
            _data(target)
        if address_space:
            return self._sequence(POINTER, address_space, target)
        type = self._pointers.get(target)
        if type is None:
            type = self._pointers[target] = self._around(POINTER, target)
        return type

    def array(self, element: Type, count: int) -> Type:
        if count > limits.ARRAY_LENGTH:
            raise past_limit("the length of an array", limits.ARRAY_LENGTH)
        return self._sequence(ARRAY, count, _data(element))

    def vector(self, element: Type, count: int) -> Type:
        if count > limits.VECTOR_LENGTH:
            raise past_limit("the length of a vector", limits.VECTOR_LENGTH)
        if count == 0 or not INTEGER <= element.kind <= FLOATING:
            raise invalid(f"there is no vector of {count} {element}")
        return self._sequence(VECTOR, count, element)

    def _sequence(self, kind: int, number: int, element: Type) -> Type:
        key = (kind, number, element)
        type = self._sequences.get(key)
        if type is None:
            type = self._sequences[key] = self._around(kind, element)
            if kind == POINTER:
                type.address_space = number
            else:
                type.count = number
        return type

    def struct(self, members: list[Type], packed: bool) -> Type:
        key = (packed, tuple(members))
        type = self._lists.get(key)
        if type is None:
            type = self._lists[key] = self.named_struct("", members, packed)
        return type

    def named_struct(self, name: str, members: list[Type], packed: bool) -> Type:
        type = self._new(STRUCT)
        _take_members(type, members)
        for member in members:
            _data(member)
        type.name = name
        type.packed = packed
        if name:
            self.module.structs[name] = type
        return type

    def function(self, result: Type, parameters: list[Type]) -> Type:
        key = (result, tuple(parameters))
        type = self._lists.get(key)
        if type is None:
            type = self._lists[key] = self._around(FUNCTION, result if result is VOID else _data(result))
            _take_members(type, parameters)
            for parameter in parameters:
                if parameter is METADATA:
                    self._takes_metadata = True
                else:
                    _data(parameter)
        return type

    def _new(self, kind: int) -> Type:
        self.spend(2)  # with its entry in the table, a type takes the memory of two instructions
        return Type(kind)

    def _around(self, kind: int, element: Type) -> Type:
        type = self._new(kind)
        type.element, type.depth, type.weight = element, element.depth + 1, element.weight + 1
        _check_size("a type", type.depth, type.weight)
        return type

    def finish(self) -> Module:
        module = self.module
        module.functions = [function for function in module.functions if not is_debug_intrinsic(function)]
        for function in module.functions if self._takes_metadata else []:
            if METADATA in function.signature.members:
                raise not_dxil(f"the function {function.name!r}, which takes metadata,")
        return module
