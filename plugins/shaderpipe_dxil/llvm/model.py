"""The one model of an LLVM 3.7 module, whether it was read from bitcode or from text.

Get one through `shaderpipe_dxil.program.loading`:

    recognise(source) -> bool          a container, bare bitcode or LLVM text?
    load_program(source) -> Program    raises InputError
    Program.module                     the Module
    Program.reflection() -> Module     where resource names and `dx.typeAnnotations` are: the STAT part's types,
                                       globals and metadata (decoded on first use), or else `module` itself
    Program.part("SFI0")               a container part's bytes, or None
    Program.resource_name(cls, id)     a resource's name from wherever it survives, or ""
                                       (cls: 0 SRV, 1 UAV, 2 cbuffer, 3 sampler)

What the readers promise:
- Types are interned: compare with `is`. Scalars are the constants below; the rest belong to one module.
  No type holds itself, and types and constants nest at most `limits.NESTING` deep.
- Every instruction is well typed and has the operands listed at its opcode. A call matches its callee's type.
- Every block ends in its only terminator, PHIs come first and have one entry for each incoming edge, nothing
  branches to the entry block, and in reachable blocks each definition dominates its uses.
- There are no `llvm.dbg.*` calls or declarations, and a debug node is an empty Node. Lines are in `Module.places`.

What they do not: that a `dx.op.*` function has DXIL's signature, that metadata has DXIL's shape (the accessors
of Node raise InputError) or no cycles, that equal constants are one object, or that every block is reachable.
"""

# ruff: noqa: SIM905
from typing import Final

from shaderpipe.errors import InputError
from shaderpipe.ir.locations import Location

# Type.kind
VOID_KIND: Final = 0
INTEGER: Final = 1
FLOATING: Final = 2
POINTER: Final = 3
ARRAY: Final = 4
VECTOR: Final = 5
STRUCT: Final = 6
FUNCTION: Final = 7
LABEL_KIND: Final = 8
METADATA_KIND: Final = 9


class Type:
    def __init__(self, kind: int, width: int = 0) -> None:
        self.kind = kind
        self.width = width  # bits of an integer (1 to 64) or a float (16, 32, 64)
        self.count = 0  # length of an array or a vector
        self.address_space = 0  # of a pointer
        # A pointer's target, an array's or a vector's element, a function's result; otherwise the type itself.
        self.element: Type = self
        self.members: list[Type] = []  # a struct's members, a function's parameters
        self.name = ""  # of a named struct, without the %
        self.packed = False
        self.opaque = False
        self.depth = 0
        self.weight = 1  # how many types it takes to spell this one out

    def __str__(self) -> str:
        kind = self.kind
        if kind == INTEGER:
            return f"i{self.width}"
        if kind == FLOATING:
            return "half" if self.width == 16 else "float" if self.width == 32 else "double"
        if kind == POINTER:
            return f"{self.element} addrspace({self.address_space})*" if self.address_space else f"{self.element}*"
        if kind == ARRAY:
            return f"[{self.count} x {self.element}]"
        if kind == VECTOR:
            return f"<{self.count} x {self.element}>"
        if kind == STRUCT:
            return "%" + self.name if self.name else "{ " + self._member_list() + " }"
        if kind == FUNCTION:
            return f"{self.element} ({self._member_list()})"
        return "void" if kind == VOID_KIND else "label" if kind == LABEL_KIND else "metadata"

    def _member_list(self) -> str:
        text = ""
        for member in self.members:
            if len(text) > 200:  # shared types can spell out to an exponential length
                return text + ", ..."
            text += f", {member}" if text else str(member)
        return text


VOID: Final[Type] = Type(VOID_KIND)
LABEL: Final[Type] = Type(LABEL_KIND)
METADATA: Final[Type] = Type(METADATA_KIND)
INTEGERS: Final = [Type(INTEGER, bits) for bits in range(65)]  # by width
I1: Final[Type] = INTEGERS[1]
I8: Final[Type] = INTEGERS[8]
I16: Final[Type] = INTEGERS[16]
I32: Final[Type] = INTEGERS[32]
I64: Final[Type] = INTEGERS[64]
HALF: Final[Type] = Type(FLOATING, 16)
FLOAT: Final[Type] = Type(FLOATING, 32)
DOUBLE: Final[Type] = Type(FLOATING, 64)

# Instruction.opcode. In brackets: `operands`.
RET: Final = 0  # [] or [value]
BR: Final = 1  # [] with targets [next], or [condition] with targets [true, false]
SWITCH: Final = 2  # [selector] with targets [default, case...]; `indices` has each case's unsigned value
UNREACHABLE: Final = 3
ADD: Final = 4  # ADD to XOR: [left, right]
FADD: Final = 5
SUB: Final = 6
FSUB: Final = 7
MUL: Final = 8
FMUL: Final = 9
UDIV: Final = 10
SDIV: Final = 11
FDIV: Final = 12
UREM: Final = 13
SREM: Final = 14
FREM: Final = 15
SHL: Final = 16
LSHR: Final = 17
ASHR: Final = 18
AND: Final = 19
OR: Final = 20
XOR: Final = 21
TRUNC: Final = 22  # TRUNC to ADDRSPACECAST: [value]
ZEXT: Final = 23
SEXT: Final = 24
FPTOUI: Final = 25
FPTOSI: Final = 26
UITOFP: Final = 27
SITOFP: Final = 28
FPTRUNC: Final = 29
FPEXT: Final = 30
PTRTOINT: Final = 31
INTTOPTR: Final = 32
BITCAST: Final = 33
ADDRSPACECAST: Final = 34
ICMP: Final = 35  # [left, right]; `predicate` is a key of PREDICATES
FCMP: Final = 36
SELECT: Final = 37  # [condition, if true, if false]
PHI: Final = 38  # [value...], each from the block at the same place in `targets`
CALL: Final = 39  # [argument...]; see `callee`
ALLOCA: Final = 40  # [count]; the type is a pointer to what is allocated
LOAD: Final = 41  # [pointer]
STORE: Final = 42  # [pointer, value]
GETELEMENTPTR: Final = 43  # [pointer, index...]; an index into a struct is an Integer in range
EXTRACTVALUE: Final = 44  # [aggregate] with `indices`
INSERTVALUE: Final = 45  # [aggregate, value] with `indices`
EXTRACTELEMENT: Final = 46  # [vector, index]
INSERTELEMENT: Final = 47  # [vector, value, index]
SHUFFLEVECTOR: Final = 48  # [first, second, mask]
ATOMICRMW: Final = 49  # [pointer, value]; `predicate` indexes ATOMIC_OPERATIONS
CMPXCHG: Final = 50  # [pointer, expected, new]; the type is { old value, i1 }
FENCE: Final = 51

OPCODE_NAMES: Final = (
    "ret br switch unreachable add fadd sub fsub mul fmul udiv sdiv fdiv urem srem frem shl lshr ashr and or xor "
    "trunc zext sext fptoui fptosi uitofp sitofp fptrunc fpext ptrtoint inttoptr bitcast addrspacecast icmp fcmp "
    "select phi call alloca load store getelementptr extractvalue insertvalue extractelement insertelement "
    "shufflevector atomicrmw cmpxchg fence"
).split()
FLOAT_PREDICATES: Final = "false oeq ogt oge olt ole one ord uno ueq ugt uge ult ule une true".split()  # from 0
INTEGER_PREDICATES: Final = "eq ne ugt uge ult ule sgt sge slt sle".split()  # from 32
PREDICATES: Final = dict(list(enumerate(FLOAT_PREDICATES)) + list(enumerate(INTEGER_PREDICATES, 32)))
ATOMIC_OPERATIONS: Final = "xchg add sub and nand or xor max min umax umin".split()

# Instruction.fast_math, on FADD to FREM and FCMP. An operation without UNSAFE_ALGEBRA is `precise`.
UNSAFE_ALGEBRA: Final = 1
NO_NANS: Final = 2
NO_INFINITIES: Final = 4
NO_SIGNED_ZEROS: Final = 8
ALLOW_RECIPROCAL: Final = 16
FAST: Final = 31


class Value:
    def __init__(self, type: Type) -> None:
        self.type = type
        self.name = ""  # without the sigil; empty where LLVM would print a number
        self.slot = -1  # free for whoever consumes the model: the readers leave it at -1


class Constant(Value):
    pass


class Composite(Constant):
    """A constant made of others."""

    def __init__(self, type: Type) -> None:
        super().__init__(type)
        self.depth = 1
        self.weight = 1  # how many constants it takes to spell this one out


class Integer(Constant):
    """Also a zero of integer type, and true and false."""

    def __init__(self, type: Type, value: int) -> None:
        super().__init__(type)
        self.value = value  # unsigned, within the type's width

    @property
    def signed(self) -> int:
        width = self.type.width
        return self.value - (1 << width) if self.value >> (width - 1) else self.value


class Float(Constant):
    """Also a zero of float type."""

    def __init__(self, type: Type, bits: int) -> None:
        super().__init__(type)
        self.bits = bits  # IEEE 754, in the type's own width


class Undef(Constant):
    pass


class Zero(Constant):
    """A null pointer, or an array, vector or struct of zeros."""


class Aggregate(Composite):
    def __init__(self, type: Type, elements: list[Value]) -> None:
        super().__init__(type)
        self.elements = elements  # all Constants


class Expression(Composite):
    """A constant expression: GETELEMENTPTR, a cast, a binary operation, ICMP, FCMP or SELECT, of Constants."""

    def __init__(self, type: Type, opcode: int, operands: list[Value], predicate: int = 0) -> None:
        super().__init__(type)
        self.opcode = opcode
        self.operands = operands
        self.predicate = predicate


class Global(Constant):
    """A global variable. Its type is a pointer, with the address space; `type.element` is what it holds."""

    def __init__(self, type: Type) -> None:
        super().__init__(type)
        self.is_constant = False
        self.initializer: Value | None = None


class Argument(Value):
    pass


class Node:
    """A metadata tuple. The accessors raise InputError where an operand is missing or of another kind."""

    def __init__(self) -> None:
        self.operands: list[Node | Value | str | None] = []

    def at(self, index: int) -> "Node | Value | str | None":
        """The operand, or None past the end."""
        return self.operands[index] if index < len(self.operands) else None

    def integer(self, index: int) -> int:
        """Unsigned: `i32 -1` is 0xFFFFFFFF."""
        operand = self.at(index)
        if isinstance(operand, Integer):
            return operand.value
        raise _malformed(index, "an integer")

    def string(self, index: int) -> str:
        operand = self.at(index)
        if isinstance(operand, str):
            return operand
        raise _malformed(index, "a string")

    def value(self, index: int) -> Value:
        operand = self.at(index)
        if isinstance(operand, Value):
            return operand
        raise _malformed(index, "a constant")

    def node(self, index: int) -> "Node":
        """A null or missing operand reads as an empty node, which is what DXIL means by it."""
        operand = self.at(index)
        if operand is None:
            return Node()
        if isinstance(operand, Node):
            return operand
        raise _malformed(index, "a node")

    def nodes(self) -> "list[Node]":
        return [self.node(index) for index in range(len(self.operands))]


def _malformed(index: int, wanted: str) -> InputError:
    return InputError(f"malformed DXIL metadata: operand {index} is not {wanted}", hint="Compile the shader again.")


# Shared by every instruction that has none: never append to them.
NO_TARGETS: Final[list["Block"]] = []
NO_INDICES: Final[list[int]] = []


class Instruction(Value):
    """An instruction is its own result; its type is VOID where it has none."""

    def __init__(self, type: Type, opcode: int, operands: list[Value]) -> None:
        super().__init__(type)
        self.opcode = opcode
        self.operands = operands
        self.targets: list[Block] = NO_TARGETS
        self.indices: list[int] = NO_INDICES
        self.predicate = 0
        self.fast_math = 0
        self.callee: Function | None = None
        # Only DXIL's own kinds are kept: "dx.precise", "dx.nonuniform", "dx.controlflow.hints", ... and "llvm.loop".
        self.attachments: dict[str, Node] | None = None
        self.block = 0  # the index of the block that holds it
        self.line = 0  # in the text that it was read from; 0 for bitcode
        self.location: Location | None = None  # in the HLSL, once `Program.locate` has run

    def attachment(self, kind: str) -> Node | None:
        attachments = self.attachments
        return None if attachments is None else attachments.get(kind)


class Block:
    def __init__(self, index: int) -> None:
        self.index = index  # its place in Function.blocks
        self.name = ""
        self.instructions: list[Instruction] = []  # the last is the terminator, and its `targets` the successors


class Function(Constant):
    """Its type is a pointer to `signature`. A declaration has no blocks."""

    def __init__(self, type: Type) -> None:
        super().__init__(type)
        self.signature = type.element  # `element` is the result and `members` are the parameters
        self.arguments: list[Argument] = []  # of a definition
        self.blocks: list[Block] = []  # the first is the entry
        self.attributes: dict[str, str] = {}  # of a definition: those that are strings, such as "fp32-denorm-mode"


class DebugNode:
    """A location, file, subprogram, lexical block or global. `file`, `scope` and `inlined_at` are numbers of others."""

    def __init__(self, kind: int) -> None:
        self.kind = kind
        self.name = ""
        self.line = self.column = self.file = self.scope = self.inlined_at = 0


class Module:
    def __init__(self) -> None:
        self.globals: list[Global] = []
        self.functions: list[Function] = []
        self.structs: dict[str, Type] = {}  # the named ones
        self.metadata: dict[str, Node] = {}  # `!dx.entryPoints = !{!1}` is a Node that holds the node !1
        self.debug_nodes: dict[int, DebugNode] = {}
        self.places: dict[Instruction, DebugNode] = {}
        # Where the HLSL declares each resource, by class and id, once `Program.locate` has run.
        self.declared_at: dict[tuple[int, int], Location] = {}

    def release(self) -> None:
        """Empty the functions. Their loops are cycles of references, which would wait for the collector."""
        for function in self.functions:
            for block in function.blocks:
                for instruction in block.instructions:
                    if instruction.opcode != PHI:
                        break
                    instruction.operands.clear()
                block.instructions.clear()
