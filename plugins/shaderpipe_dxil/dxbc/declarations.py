"""What the `dcl_` statements say, and the code split into a hull shader's phases."""

from __future__ import annotations

from typing import Final

from shaderpipe.errors import past_limit
from shaderpipe_dxil.dxbc import limits, tokens
from shaderpipe_dxil.dxbc.definitions import Definitions, Struct
from shaderpipe_dxil.dxbc.parts import malformed
from shaderpipe_dxil.dxbc.tokens import Code, Operand, Statement
from shaderpipe_dxil.program import resources as kinds
from shaderpipe_dxil.program.refusals import unsupported

UNBOUNDED: Final = 0xFFFF_FFFF
REGISTER_CLASSES: Final = {
    tokens.RESOURCE: kinds.SRV,
    tokens.UAV: kinds.UAV,
    tokens.CONSTANT_BUFFER: kinds.CBV,
    tokens.SAMPLER: kinds.SAMPLER_CLASS,
}
# The operand that each declares, and the shape, which is 0 where the statement gives a dimension.
_RESOURCES: Final = {
    "dcl_resource": (tokens.RESOURCE, 0),
    "dcl_resource_raw": (tokens.RESOURCE, kinds.RAW_BUFFER),
    "dcl_resource_structured": (tokens.RESOURCE, kinds.STRUCTURED_BUFFER),
    "dcl_uav_typed": (tokens.UAV, 0),
    "dcl_uav_raw": (tokens.UAV, kinds.RAW_BUFFER),
    "dcl_uav_structured": (tokens.UAV, kinds.STRUCTURED_BUFFER),
    "dcl_constantbuffer": (tokens.CONSTANT_BUFFER, kinds.CONSTANT_BUFFER),
    "dcl_sampler": (tokens.SAMPLER, kinds.SAMPLER),
}
# By dimension, from 1.
_SHAPES: Final = [
    kinds.TYPED_BUFFER, kinds.TEXTURE_1D, kinds.TEXTURE_2D, kinds.TEXTURE_2D_MS, kinds.TEXTURE_3D, kinds.TEXTURE_CUBE,
    kinds.TEXTURE_1D_ARRAY, kinds.TEXTURE_2D_ARRAY, kinds.TEXTURE_2D_MS_ARRAY, kinds.TEXTURE_CUBE_ARRAY,
]  # fmt: skip
# DXIL's component types, by return type: unorm, snorm, int, uint and float. Mixed ones and doubles are read as words.
_COMPONENT_TYPES: Final = {1: 14, 2: 13, 3: 4, 4: 5, 5: 9, 6: 5, 7: 5}
# The statements that have one number in their opcode token, and its width.
_FIELDS: Final = {
    "dcl_globalflags": 13,
    "dcl_inputprimitive": 6,
    "dcl_outputtopology": 7,
    "dcl_input_control_point_count": 6,
    "dcl_output_control_point_count": 6,
    "dcl_tessellator_domain": 2,
    "dcl_tessellator_partitioning": 3,
    "dcl_tessellator_output_primitive": 3,
}
_WORDS: Final = ("dcl_maxout", "dcl_gsinstances", "dcl_hs_max_tessfactor")
_PHASES: Final = ("hs_control_point_phase", "hs_fork_phase", "hs_join_phase")
_MAX_INSTANCES: Final = 4 * limits.SIGNATURE_ROWS


class Resource:
    def __init__(self, register_class: int, identifier: int, shape: int) -> None:
        self.register_class = register_class
        self.id = identifier
        self.shape = shape
        self.name = ""
        self.space = 0
        self.first = 0
        self.count = 1
        self.component_type = 0
        self.components = 4
        # A constant buffer's size, or a structured buffer's stride.
        self.size = 0
        self.content: Struct | None = None
        # The opcode token, which has the flags.
        self.token = 0

    @property
    def label(self) -> str:
        return self.name or f"{'tubs'[self.register_class]}{self.first}"

    @property
    def letter(self) -> str:
        """The type of a texel's components."""
        return "i" if self.component_type in (4, 5) else "f"

    def letter_at(self, offset: int) -> str:
        return "o" if self.content is None else self.content.letter_at(offset)


class Shared:
    """Groupshared memory. A raw one has the stride 0."""

    def __init__(self, stride: int, size: int) -> None:
        if stride % 4 or size % 4 or not size:
            raise malformed(f"groupshared memory of {size} bytes, with a stride of {stride}")
        if size > limits.SHARED_BYTES:
            raise past_limit("the size of a groupshared variable, in bytes,", limits.SHARED_BYTES)
        self.stride = stride
        self.size = size
        # Whether the code names each word of the struct by a constant, so that each can be an array of its own type.
        self.by_member = stride > 0


class Phase:
    """The whole of any shader but a hull shader."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.instances = 1
        self.temporaries = 0
        # The length of each x#.
        self.arrays: dict[int, int] = {}
        self.index_ranges: list[Statement] = []
        self.statements: list[Statement] = []
        # Where each subroutine starts, by the kind and the number of its label.
        self.labels: dict[tuple[int, int], int] = {}


class Declarations:
    def __init__(self, code: Code, definitions: Definitions) -> None:
        self.stage = code.stage
        self.has_ranges = code.has_ranges
        self.phases = [Phase("")]
        # By the kind of operand, and the register or the range's ID.
        self.resources: dict[tuple[int, int], Resource] = {}
        self.shared: dict[int, Shared] = {}
        self.constants: list[int] = []
        self.group_size = [0, 0, 0]
        self.streams = 0
        # The one number of such statements as dcl_maxout.
        self.numbers: dict[str, int] = {}
        # Of a pixel shader's inputs, by register.
        self.interpolations: dict[int, int] = {}
        self.tables: dict[int, list[int]] = {}
        # The length of each array of interfaces, by its first slot.
        self.interfaces: dict[int, int] = {}
        self._definitions = definitions
        self._counts = [0, 0, 0, 0]
        for statement in code.statements:
            if statement.name.startswith("dcl_"):
                self._declare(statement, self.phases[-1])
            elif statement.name.startswith("hs_"):
                if code.stage != tokens.HULL:
                    raise malformed(f"{statement.name} in a shader that is no hull shader")
                if statement.name in _PHASES:
                    self.phases.append(Phase(statement.name))
            else:
                self._add(statement, self.phases[-1])

    def number(self, name: str, default: int = 0) -> int:
        return self.numbers.get(name, default)

    def _add(self, statement: Statement, phase: Phase) -> None:
        phase.statements.append(statement)
        if statement.name == "label":
            phase.labels[statement.sources[0].kind, statement.sources[0].number()] = len(phase.statements)
        for operand in statement.destinations + statement.sources:
            if operand.kind == tokens.SHARED:
                shared = self.shared.get(operand.number())
                if shared is None:
                    raise malformed(f"g{operand.number()} is not declared")
                if shared.stride > 4 and not _has_constant_offset(statement):
                    shared.by_member = False

    def _declare(self, statement: Statement, phase: Phase) -> None:
        name = statement.name
        if name in _RESOURCES:
            self._declare_resource(statement, statement.sources[0])
        elif name in _FIELDS:
            self.numbers[name] = statement.field(11, _FIELDS[name])
        elif name in _WORDS:
            self.numbers[name] = statement.word(0)
        elif name.startswith("dcl_input_ps"):
            if statement.sources[0].kind == tokens.INPUT:
                self.interpolations[statement.sources[0].number()] = statement.field(11, 3)
        elif name == "dcl_temps":
            phase.temporaries = _registers(statement.word(0))
        elif name == "dcl_indexabletemp":
            phase.arrays[statement.word(0)] = _registers(statement.word(1))
        elif name == "dcl_indexrange":
            phase.index_ranges.append(statement)
            if len(phase.index_ranges) > 4 * _MAX_INSTANCES:
                raise malformed("there are more index ranges than registers")
        elif name.endswith("_phase_instance_count"):
            phase.instances = max(statement.word(0), 1)
            if phase.instances > _MAX_INSTANCES:
                raise malformed(f"a phase has {phase.instances} instances")
        elif name == "dcl_immediateconstantbuffer":
            if len(statement.words) > 4 * limits.CONSTANT_ROWS:
                raise past_limit("the number of rows of the immediate constant buffer", limits.CONSTANT_ROWS)
            self.constants = statement.words
        elif name == "dcl_thread_group":
            self.group_size = [statement.word(axis) for axis in range(3)]
        elif name == "dcl_tgsm_raw":
            self.shared[statement.sources[0].number()] = Shared(0, statement.word(0))
        elif name == "dcl_tgsm_structured":
            stride = statement.word(0)
            self.shared[statement.sources[0].number()] = Shared(stride, stride * statement.word(1))
        elif name == "dcl_stream":
            self.streams |= 1 << stream_of(statement)
        elif name == "dcl_function_table":
            self.tables[statement.word(0)] = statement.words[2:]
        elif name == "dcl_interface":
            self.interfaces[statement.word(0)] = statement.word(2) >> 16

    def _declare_resource(self, statement: Statement, operand: Operand) -> None:
        kind, shape = _RESOURCES[statement.name]
        if operand.kind != kind or (kind, operand.number()) in self.resources:
            raise malformed(f"{statement.name} names a register of another kind, or one that is taken")
        if len(self.resources) == limits.RESOURCES:
            raise past_limit("the number of resources", limits.RESOURCES)
        register_class = REGISTER_CLASSES[kind]
        resource = self.resources[kind, operand.number()] = Resource(
            register_class, self._counts[register_class], shape
        )
        self._counts[register_class] += 1
        resource.token, resource.first = statement.token, operand.number()
        if self.has_ranges:
            resource.first, last = operand.number(1), operand.number(2)
            resource.count = UNBOUNDED if last == UNBOUNDED else last - resource.first + 1
            resource.space = statement.word(0 if shape in (kinds.RAW_BUFFER, kinds.SAMPLER) else 1)
        if resource.count <= 0 or resource.first == UNBOUNDED or resource.space == UNBOUNDED:
            raise malformed(f"{resource.label} has an impossible range of registers")
        if shape == kinds.CONSTANT_BUFFER:
            rows = statement.word(0) if self.has_ranges else operand.number(1)
            if rows > limits.CONSTANT_ROWS:
                raise past_limit(f"the number of rows of {resource.label}", limits.CONSTANT_ROWS)
            resource.size = 16 * rows
        elif shape == kinds.STRUCTURED_BUFFER:
            resource.size = statement.word(0)
            if resource.size % 4 or not 0 < resource.size <= limits.STRIDE:
                raise malformed(f"{resource.label} has a stride of {resource.size}")
        elif not shape:
            dimension, returned = statement.field(11, 5), statement.word(0) & 15
            if not 0 < dimension <= len(_SHAPES) or returned not in _COMPONENT_TYPES:
                raise malformed(f"{resource.label} has no known dimension or type")
            resource.shape, resource.component_type = _SHAPES[dimension - 1], _COMPONENT_TYPES[returned]
        self._describe(resource)
        if shape == kinds.CONSTANT_BUFFER and not resource.size:  # it may have any size
            resource.size = 16 * limits.CONSTANT_ROWS

    def _describe(self, resource: Resource) -> None:
        binding = self._definitions.binding(resource.register_class, resource.space, resource.first)
        if binding is None:
            return
        if binding.name == "AmdDxExt":
            what = f"AMD's AGS vendor extension (the UAV u{resource.first})"
            raise unsupported(what, "Compile the shader without the vendor's intrinsics.")
        # Before shader model 5.1, each element of an array is declared by itself.
        is_element = binding.count > 1 and not self.has_ranges
        resource.name = f"{binding.name}[{resource.first - binding.first}]" if is_element else binding.name
        resource.components, content = binding.components, binding.content
        if content is None:
            return
        if resource.shape == kinds.CONSTANT_BUFFER:
            # The declaration ends at the last row that the code reads.
            resource.content = content
            resource.size = content.size if resource.size < content.size + 16 else resource.size
        elif resource.shape == kinds.TYPED_BUFFER and binding.is_texture_buffer:
            resource.shape, resource.content = kinds.TEXTURE_BUFFER, content
        elif resource.shape == kinds.STRUCTURED_BUFFER and not content.in_rows and len(content.members) == 1:
            resource.content = content


def _registers(count: int) -> int:
    if count > limits.TEMPORARIES:
        raise past_limit("the number of temporary registers", limits.TEMPORARIES)
    return count


def _has_constant_offset(statement: Statement) -> bool:
    return statement.name.endswith("_structured") and statement.sources[1].kind == tokens.IMMEDIATE


def stream_of(statement: Statement) -> int:
    if not statement.sources:
        return 0
    if statement.sources[0].kind != tokens.STREAM or statement.sources[0].number() > 3:
        raise malformed(f"{statement.name} names no stream")
    return statement.sources[0].number()
