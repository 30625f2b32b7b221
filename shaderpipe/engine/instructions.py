"""The blocks of one function as lines of code: memory, images, calls and barriers."""

from __future__ import annotations

from collections import Counter

from shaderpipe.engine.arithmetic import arguments_of, compute
from shaderpipe.engine.layout import ARRAYS, Layout, count_of
from shaderpipe.engine.operations import ATOMICS, COMPONENTWISE
from shaderpipe.engine.pointers import Pointer
from shaderpipe.engine.runtime import UnsupportedError
from shaderpipe.engine.values import as_tuple, comes_from_float
from shaderpipe.engine.variables import Variables
from shaderpipe.ir import Block, Function, Inst, Op, constant_bits
from shaderpipe.ir.grammar import op_name
from shaderpipe.ir.spv import Dim, ImageOperands, Scope
from shaderpipe.ir.types import scalar_of, width_of

_CHAINS = (Op.AccessChain, Op.InBoundsAccessChain)
_IGNORED = (Op.Nop, Op.Line, Op.NoLine, Op.MemoryBarrier, Op.Undef)
_HANDLES = (Op.TypeImage, Op.TypeSampler, Op.TypeSampledImage)
_IMAGE_OPERATIONS = (
    Op.ImageRead,
    Op.ImageFetch,
    Op.ImageWrite,
    Op.ImageQuerySize,
    Op.ImageQuerySizeLod,
    Op.ImageQueryLevels,
)
_SAMPLING = (Op.ImageSampleExplicitLod, Op.ImageSampleDrefExplicitLod, Op.ImageGather, Op.ImageDrefGather)
_PLAIN_IMAGE_OPERANDS = ImageOperands.Lod | ImageOperands.ConstOffset | ImageOperands.Offset


class Instructions:
    def __init__(self, function: Function, variables: Variables, waiting: set[Inst], counted: list[Block]) -> None:
        """`waiting` are the callees that reach a barrier. Blocks whose coverage is recorded are added to `counted`."""
        self.variables, self.values, self.accesses = variables, variables.values, variables.accesses
        self.function, self._waiting, self._counted = function, waiting, counted
        # Whether a block written so far has a barrier, or calls a function that reaches one.
        self.waits = False
        self.pointers: dict[Inst, Pointer] = {}
        # The globals of which each invocation has its own.
        self.own: list[Inst] = []
        self.uses: Counter[Inst] = Counter()
        in_memory: set[Inst] = set()
        for block in function.blocks:
            for inst in block.instructions():
                arguments = arguments_of(inst)
                self.uses.update(arguments)
                if inst.op not in (Op.Load, Op.Store, *_CHAINS):
                    in_memory.update(map(_base, arguments))
        for variable in function.variables:
            layout = Layout(variable.result_type.ref(1))
            in_register = variable not in in_memory and layout.type.op not in ARRAYS
            self.pointers[variable] = Pointer("register" if in_register else "memory", self.name(variable), layout)
        # A store to memory rounds, so these need not be rounded before it.
        registers = {variable for variable, pointer in self.pointers.items() if pointer.kind == "register"}
        stores = (inst for block in function.blocks for inst in block.body if inst.op == Op.Store)
        stored = (store.ref(1) for store in stores if _base(store.ref(0)) not in registers)
        self._only_stored = {value for value in stored if self.uses[value] == 1}

    def name(self, variable: Inst) -> str:
        return f"m{self.values.number(variable)}"

    def prologue(self) -> list[str]:
        """To be asked for after the blocks, which decide what it holds."""
        lines = ["global fuel, steps"] if self.values.mode.checks else []
        for variable in self.own:
            root = self.name(variable)
            lines += [f"{root} = own[{self.variables.own.index(variable)}]", *self.accesses.open_views(root)]
        for variable in self.function.variables:
            lines += self.variables.create(variable, self.pointers[variable])
        return lines

    def pointer(self, inst: Inst) -> Pointer:
        if inst not in self.pointers:
            layout = Layout(inst.result_type.ref(1))
            if inst.op == Op.Variable:
                self.pointers[inst] = self.variables.global_pointer(inst)
                if inst in self.variables.own:
                    self.own.append(inst)
            elif layout.type.op in _HANDLES:
                return Pointer("register", self.values.text(inst), layout)
            else:
                name = self.values.text(inst)
                return Pointer("memory", f"{name}[0]", layout, 0, ((f"{name}[1]", 1),))
        return self.pointers[inst]

    def value(self, inst: Inst) -> str:
        if inst.op == Op.Variable or inst in self.pointers:
            return self.accesses.escaped(self.pointer(inst))
        return self.values.text(inst)

    def block(self, block: Block) -> list[str]:
        lines = []
        if self.values.mode.checks:
            lines += [f"covered[{len(self._counted)}] = 1", f"steps += {len(block.body) + 1}"]
            self._counted.append(block)
        for inst in block.body:
            lines += self._instruction(inst)
        return lines

    def defines_only_for_branch(self, block: Block) -> bool:
        """Whether the block's last line can become its branch's condition, which Python runs faster."""
        condition = block.terminator.ref(0)
        return block.body[-1:] == [condition] and self.uses[condition] == 1 and condition.op in COMPONENTWISE

    def burn_fuel(self) -> list[str]:
        return ["fuel -= 1", "if fuel < 0: out_of_fuel()"] if self.values.mode.checks else []

    def leave(self, terminator: Inst) -> list[str]:
        if terminator.op == Op.ReturnValue:
            return [f"return {self.value(terminator.ref(0))}"]
        if terminator.op == Op.Unreachable:
            return ["note('code marked as unreachable')", "return"]
        if terminator.op != Op.Return:
            raise UnsupportedError(f"the CPU engine does not run {op_name(terminator.op)}")
        return ["return"]

    def _instruction(self, inst: Inst) -> list[str]:
        op, name = inst.op, f"v{self.values.number(inst)}"
        if op in _IGNORED:
            return []
        if op in _CHAINS or (op == Op.CopyObject and inst.result_type.op == Op.TypePointer):
            pointer = self.pointer(inst.ref(0))
            for index in arguments_of(inst, 1):
                pointer = self.accesses.step(pointer, index)
            self.pointers[inst] = pointer
            return []
        if op == Op.Load:
            return self.accesses.load(name, self.pointer(inst.ref(0)))
        if op == Op.Store:
            return self.accesses.store(
                self.pointer(inst.ref(0)), self.value(inst.ref(1)), comes_from_float(inst.ref(1))
            )
        if op == Op.CopyMemory:
            loaded = self.accesses.load(name, self.pointer(inst.ref(1)))
            return loaded + self.accesses.store(self.pointer(inst.ref(0)), name)
        if op == Op.Select and inst.result_type.op == Op.TypePointer:
            return [f"{name} = {self.value(inst.ref(1))} if {self.value(inst.ref(0))} else {self.value(inst.ref(2))}"]
        if op == Op.ArrayLength:
            pointer = self.pointer(inst.ref(0))
            offset, array = pointer.layout.part(inst.literal(1))
            return [f"{name} = max(len({pointer.root}.bytes) - {offset}, 0) // {array.stride()}"]
        if op == Op.FunctionCall:
            return [f"{name} = {self._call(inst)}"]
        if op == Op.ControlBarrier and constant_bits(inst.ref(0)) == Scope.Workgroup:
            self.waits = True
            return [f"yield {self.values.number(inst)}"]
        if op in ATOMICS:
            return self._atomic(name, inst)
        if op == Op.ImageTexelPointer:
            image = self.accesses.read_register(self.pointer(inst.ref(0)))
            self.pointers[inst] = Pointer(
                "memory", f"{name}[0]", Layout(inst.result_type.ref(1)), 0, ((f"{name}[1]", 1),)
            )
            return [f"{name} = {image}.memory, {image}.offset({as_tuple(self.values.components(inst.ref(1)))})"]
        if op in _IMAGE_OPERATIONS:
            return [f"{name} = {self._image(inst)}"]
        if op in (Op.SampledImage, Op.Image):
            return [f"{name} = {self.value(inst.ref(0))}"]
        if op in _SAMPLING and self.values.mode.rough_sampling:
            is_float = scalar_of(inst.result_type).op == Op.TypeFloat
            texel = f"{self.value(inst.ref(0))}.nearest({as_tuple(self.values.components(inst.ref(1)))}, {is_float})"
            return [f"{name} = {_first(texel, inst.result_type)}"]
        return compute(self.values, inst, inst not in self._only_stored)

    def _call(self, inst: Inst) -> str:
        callee, arguments = inst.ref(0), ", ".join(map(self.value, arguments_of(inst, 1)))
        waits = callee in self._waiting
        self.waits |= waits
        return f"{'yield from ' * waits}f{self.values.number(callee)}(own, {arguments})"

    def _atomic(self, name: str, inst: Inst) -> list[str]:
        pointer = self.pointer(inst.ref(0))
        if pointer.layout.type.op != Op.TypeInt:
            raise UnsupportedError("the CPU engine does not run atomic operations on floats")
        width = width_of(pointer.layout.type)
        operands = map(self.value, arguments_of(inst, 4 if inst.op == Op.AtomicCompareExchange else 3))
        change = ATOMICS[inst.op].format(W=width, **dict(zip("ab", operands, strict=False)))
        lines = [f"{name} = {pointer.root}.update({pointer.address()}, {width // 8}, lambda x: {change})"]
        exchanges = inst.op in (Op.AtomicStore, Op.AtomicExchange, Op.AtomicCompareExchange)
        return lines + ["trace.ordered = True"] * (bool(self.uses[inst]) or exchanges)

    def _image(self, inst: Inst) -> str:
        image, type = self.value(inst.ref(0)), inst.ref(0).result_type
        if type.literal(4) or type.literal(1) == Dim.Cube or width_of(type.ref(0)) != 32:
            raise UnsupportedError("the CPU engine has no multisampled, cube or 64-bit images")
        if inst.op == Op.ImageQueryLevels:
            return f"len({image}.levels)"
        if inst.op in (Op.ImageQuerySize, Op.ImageQuerySizeLod):
            level = self.value(inst.ref(1)) if inst.op == Op.ImageQuerySizeLod else "0"
            return _first(f"{image}.level({level}).size", inst.result_type)
        coordinate, level = self.values.components(inst.ref(1)), "0"
        at = 3 if inst.op == Op.ImageWrite else 2
        mask, extras = inst.literal(at) if len(inst.operands) > at else 0, arguments_of(inst, at)
        if mask & ~_PLAIN_IMAGE_OPERANDS & ImageOperands.MinLod * 2 - 1:
            raise UnsupportedError(f"the CPU engine does not run {op_name(inst.op)} with these operands")
        if mask & ImageOperands.Lod:
            level = self.value(extras.pop(0))
        if mask & (ImageOperands.ConstOffset | ImageOperands.Offset):
            for axis, offset in enumerate(self.values.components(extras[0])):
                coordinate[axis] += f" + {offset} & 4294967295"
        is_float = scalar_of(type.ref(0)).op == Op.TypeFloat
        if inst.op == Op.ImageWrite:
            return f"{image}.write({as_tuple(coordinate)}, {as_tuple(self.values.components(inst.ref(2)))}, {is_float})"
        return _first(f"{image}.level({level}).read({as_tuple(coordinate)}, {is_float})", inst.result_type)


def _first(parts: str, type: Inst) -> str:
    return f"{parts}[:{count_of(type)}]" if type.op == Op.TypeVector else f"{parts}[0]"


def _base(pointer: Inst) -> Inst:
    while pointer.op in _CHAINS:
        pointer = pointer.ref(0)
    return pointer
