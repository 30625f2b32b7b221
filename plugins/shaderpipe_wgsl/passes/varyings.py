"""The `wgsl-varyings` pass.

    float2 uv : TEXCOORD0;  float fog : FOG;   (one register)    ->    @location(1) TEXCOORD_FOG: vec4f
    float3x3 basis : BASIS;                                      ->    three locations

WGSL has no components, and no arrays, matrices or blocks of inputs and outputs, and two stages link only if they
agree on each location's type and interpolation. Direct3D lets a pixel shader declare part of a register, so by default
each of its registers becomes four floats, or four words if it is flat. A variable that is indexed by a value moves to
private memory, and is copied.
"""

from __future__ import annotations

import re
from typing import Final

from shaderpipe.analysis.uses import Uses
from shaderpipe.interface.linking import interface_of
from shaderpipe.interface.model import Interface
from shaderpipe.ir import Block, Function, Inst, Module, Op, constant_bits
from shaderpipe.ir.emitter import Emitter
from shaderpipe.ir.spv import BuiltIn, Decoration, StorageClass
from shaderpipe.ir.types import length_of, part_type, scalar_of
from shaderpipe.job import Job
from shaderpipe.reflection import Varying
from shaderpipe_wgsl.options import WgslOptions
from shaderpipe_wgsl.passes.places import Place, UnfitError
from shaderpipe_wgsl.passes.redirect import CHAINS, redirect, try_chains
from shaderpipe_wgsl.sizes import count_of

_MODES: Final[dict[str, int]] = {
    "flat": Decoration.Flat,
    "noperspective": Decoration.NoPerspective,
    "centroid": Decoration.Centroid,
    "sample": Decoration.Sample,
}
_PREFIX: Final = re.compile(r"^(in|out)(_|\.var\.)")


class _Whole(Place):
    """A built-in, or a part of it."""

    def __init__(self, type: Inst, variable: Inst, path: list[Inst]) -> None:
        super().__init__(type)
        self.variable = variable
        self.path = path

    def step(self, code: Emitter, index: Inst) -> Place:
        return _Whole(self.type.ref(0), self.variable, [*self.path, index])

    def load(self, code: Emitter) -> Inst:
        return code.load(code.chain(self.type, self.variable, self.path))

    def store(self, code: Emitter, value: Inst) -> None:
        code.store(code.chain(self.type, self.variable, self.path), value)


class _Parts(Place):
    def __init__(self, type: Inst, parts: list[Place]) -> None:
        super().__init__(type)
        self.parts = parts

    def step(self, code: Emitter, index: Inst) -> Place:
        known = constant_bits(index) if len(self.parts) > 1 else 0
        if known is None:
            raise UnfitError
        return self.parts[min(known, len(self.parts) - 1)]


class _Register:
    """A location. Its variable is made once all that share it are known."""

    def __init__(self) -> None:
        self.slices: list[_Slice] = []
        self.names: list[str] = []
        self.modes: list[int] = []
        self.widens = False
        self.variable = Inst(Op.Nop, None, [])


class _Slice(Place):
    """Components of a register."""

    def __init__(self, type: Inst, register: _Register, first: int, is_all: bool) -> None:
        super().__init__(type)
        self.register = register
        self.first = first
        # Whether it is all of a variable's part, so that it may fill a register that it has to itself.
        self.is_all = is_all

    def step(self, code: Emitter, index: Inst) -> Place:
        known = constant_bits(index)
        if known is None:
            raise UnfitError
        return _Slice(self.type.ref(0), self.register, self.first + known, False)

    def load(self, code: Emitter) -> Inst:
        whole, count = code.load(self.register.variable), length_of(self.type)
        return code.convert(self.type, code.gather([code.component(whole, self.first + at) for at in range(count)]))

    def store(self, code: Emitter, value: Inst) -> None:
        variable, count = self.register.variable, length_of(self.type)
        held = variable.result_type.ref(1)
        scalar, rest = scalar_of(held), length_of(held) - count
        value = code.convert(code.vector(scalar, count), value)
        if not rest:
            code.store(variable, value)
        elif self.is_all and count > 1 and len(self.register.slices) == 1 and not self.first:
            code.store(variable, code.construct(held, [value, *[code.splat(scalar, 0)] * rest]))
        else:
            for at in range(count):
                code.store(code.chain(scalar, variable, [code.u32(self.first + at)]), code.component(value, at))


def run(job: Job, _: None) -> None:
    module, interface = job.module, interface_of(job.module)
    if interface is None or interface.entry is None or interface.stage not in ("vertex", "pixel"):
        return
    entry = interface.entry
    splitter = _Splitter(module, interface, job.config.built_in_options("wgsl"))
    masks = [
        each
        for each in module.globals
        if each.op == Op.Variable and each.decoration(Decoration.BuiltIn) == BuiltIn.SampleMask
    ]
    places = splitter.split(entry.interface + [each for each in masks if each not in entry.interface])
    entry.interface = [each for each in entry.interface if each not in places] + splitter.made
    uses = Uses(module)
    copied: dict[Inst, Place] = {}
    for variable in list(places):
        pointers = uses.pointers_into(variable)
        if len(variable.operands) > 1 or not _is_direct(module, uses, pointers, places[variable]):
            copied[variable] = places.pop(variable)
    redirect(module, places)
    for variable, place in copied.items():
        _copy(module, entry.function, uses.pointers_into(variable), place)
    module.globals = [inst for inst in module.globals if inst not in places]
    for port in interface.inputs + interface.outputs:
        if port.variable in places or port.variable in copied:
            port.variable = port.twin = None


def _is_direct(module: Module, uses: Uses, pointers: list[Inst], start: Place) -> bool:
    try:
        try_chains(module, pointers[0], pointers[1:], start)
    except UnfitError:
        return False
    users = [user for pointer in pointers for user in uses.users(pointer)]
    return all([user.op == Op.Load or user.op == Op.Store or CHAINS.has(user.op) for user in users])


def _copy(module: Module, function: Function, pointers: list[Inst], place: Place) -> None:
    variable = pointers[0]
    is_input = variable.literal(0) == StorageClass.Input
    for pointer in pointers:
        pointer.type = module.pointer_type(StorageClass.Private, pointer.result_type.ref(1))
    variable.operands[0], variable.annotations = StorageClass.Private, None
    module.globals.remove(variable)  # to follow its new type
    module.globals.append(variable)
    if is_input:
        code = Emitter(module, function, Block())
        code.store(variable, place.load(code))
        function.blocks[0].body[:0] = code.block.body
    for block in [] if is_input else function.blocks:
        if block.terminator.op == Op.Return:
            code = Emitter(module, function, block)
            place.store(code, code.load(variable))


class _Splitter:
    def __init__(self, module: Module, interface: Interface, options: WgslOptions) -> None:
        self.module = module
        self.stage = interface.stage
        self.options = options
        self.varyings = {port.twin or port.variable: port.varying for port in interface.inputs + interface.outputs}
        self.stated = {with_index(semantic): mode for semantic, mode in options.interpolation.items()}
        # By storage class, location and blend source.
        self.registers: dict[tuple[int, int, int], _Register] = {}
        self.made: list[Inst] = []
        self._next = 0

    def split(self, variables: list[Inst]) -> dict[Inst, Place]:
        places: dict[Inst, Place] = {}
        for variable in variables:
            if variable.literal(0) != StorageClass.Input and variable.literal(0) != StorageClass.Output:
                continue
            type, builtin = variable.result_type.ref(1), variable.decoration(Decoration.BuiltIn)
            if builtin == BuiltIn.SampleMask:
                places[variable] = _Parts(type, [self._builtin(variable, variable.name, type.ref(0), builtin)])
            elif builtin is None:
                self._next = variable.decoration(Decoration.Location) or 0
                name = _PREFIX.sub("", variable.name)
                places[variable] = self._place(variable, type, name, self._modes(variable))
        for key, register in self.registers.items():
            self._declare(register, key[0], key[1], key[2])
        return places

    def _builtin(self, owner: Inst, name: str, type: Inst, builtin: int) -> Place:
        self.made.append(self.module.add_variable(owner.literal(0), type, name))
        self.made[-1].decorate(Decoration.BuiltIn, builtin)
        return _Whole(type, self.made[-1], [])

    def _modes(self, variable: Inst) -> list[int]:
        varying = self.varyings.get(variable, Varying("", "", 0))
        semantic = f"{varying.semantic}{varying.semantic_index}" if varying.semantic else _PREFIX.sub("", variable.name)
        words = self.stated.get(with_index(semantic), varying.interpolation).split("-")
        if words != [""] and variable.decoration(Decoration.PerVertexKHR) is None:
            return [mode for word, mode in _MODES.items() if word in words]
        return [mode for mode in [*_MODES.values(), Decoration.PerVertexKHR] if variable.decoration(mode) is not None]

    def _place(self, variable: Inst, type: Inst, name: str, modes: list[int]) -> Place:
        if type.op == Op.TypeStruct:
            return _Parts(type, [self._member(variable, type, at, modes) for at in range(len(type.operands))])
        if type.op == Op.TypeArray or type.op == Op.TypeMatrix:
            return _Parts(
                type, [self._place(variable, type.ref(0), f"{name}_{at}", modes) for at in range(count_of(type))]
            )
        source = variable.decoration(Decoration.Index)
        key = variable.literal(0), self._next, -1 if source is None else source
        register = self.registers.setdefault(key, _Register())
        self._next += 1
        register.slices.append(_Slice(type, register, variable.decoration(Decoration.Component) or 0, True))
        register.names.append(name)
        register.modes += modes
        is_direct3d = variable in self.varyings and bool(self.varyings[variable].semantic)
        register.widens = (is_direct3d or ".var." in variable.name) and self.options.varyings == "vec4"
        return register.slices[-1]

    def _member(self, variable: Inst, struct: Inst, index: int, modes: list[int]) -> Place:
        type, name = part_type(struct, index), struct.member_name(index)
        builtin, location = struct.decoration(Decoration.BuiltIn, index), struct.decoration(Decoration.Location, index)
        if builtin is not None:
            place = self._builtin(variable, name, type, builtin)
            if struct.decoration(Decoration.Invariant, index) is not None:
                self.made[-1].decorate(Decoration.Invariant)
            return place
        if location is not None:
            self._next = location
        own = [mode for mode in _MODES.values() if struct.decoration(mode, index) is not None]
        return self._place(variable, type, name, modes + own)

    def _declare(self, register: _Register, storage: int, location: int, source: int) -> None:
        module, slices = self.module, register.slices
        between_stages = (self.stage == "vertex") == (storage == StorageClass.Output)
        scalars = [scalar_of(each.type) for each in slices]
        scalar, count = scalars[0], max([each.first + length_of(each.type) for each in slices])
        is_flat = Decoration.Flat in register.modes or any([each.op != Op.TypeFloat for each in scalars])
        if register.widens and (between_stages or storage == StorageClass.Output):
            count = 4
        if any([each is not scalar for each in scalars]) or (register.widens and between_stages):
            scalar = module.int_type() if is_flat else module.float_type()
        variable = module.add_variable(storage, module.vector_type(scalar, count), "_".join(register.names))
        variable.decorate(Decoration.Location, location)
        if source >= 0:
            variable.decorate(Decoration.Index, source)
        for mode in dict.fromkeys(register.modes + [Decoration.Flat] * is_flat) if between_stages else {}:
            variable.decorate(mode)
        register.variable = variable
        self.made.append(variable)


def with_index(semantic: str) -> str:
    return semantic.upper() if semantic[-1:].isdigit() else f"{semantic.upper()}0"
