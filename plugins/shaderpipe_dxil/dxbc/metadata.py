"""DXIL's metadata for a shader: its entry point, signatures, resources and type annotations."""

from __future__ import annotations

from typing import Final

from shaderpipe_dxil.dxbc import definitions, limits, tokens
from shaderpipe_dxil.dxbc.declarations import Resource
from shaderpipe_dxil.dxbc.definitions import Member, Struct
from shaderpipe_dxil.dxbc.graph import ONES
from shaderpipe_dxil.dxbc.shader import Shader
from shaderpipe_dxil.dxbc.signatures import Element, Signature
from shaderpipe_dxil.llvm import model as llvm
from shaderpipe_dxil.llvm.context import Context
from shaderpipe_dxil.program import resources as kinds
from shaderpipe_dxil.program.metadata import EARLY_DEPTH_STENCIL, FLAGS_TAG, GROUP_SIZE_TAG

Item = llvm.Node | llvm.Value | str | int | None

_PROFILES: Final = ["ps", "vs", "gs", "hs", "ds", "cs"]
_FLAT: Final = 1
_LINEAR: Final = 2
_NO_PERSPECTIVE: Final = 4
_FLOAT_64: Final = 0x4280_0000


def _node(items: list[Item]) -> llvm.Node:
    node = llvm.Node()
    node.operands = [llvm.Integer(llvm.I32, item & ONES) if isinstance(item, int) else item for item in items]
    return node


def describe(context: Context, shader: Shader, functions: list[llvm.Function]) -> None:
    """`functions` are the entry point and, in a hull shader, the patch-constant function."""
    types = _Types(context)
    classes: list[list[Item]] = [[], [], [], []]
    for resource in shader.declared.resources.values():
        classes[resource.register_class].append(_resource(resource, types))
    resources = _node([_node(records) if records else None for records in classes])
    signatures = _node([_signature(shader, each) for each in (shader.inputs, shader.outputs, shader.patch)])
    entry = _node([functions[0], functions[0].name, signatures, resources, _properties(shader, functions)])
    metadata = context.module.metadata
    metadata["dx.shaderModel"] = _node([_node([_PROFILES[shader.stage], 6, 0])])
    metadata["dx.resources"] = _node([resources])
    metadata["dx.entryPoints"] = _node([entry])
    if types.annotations:
        metadata["dx.typeAnnotations"] = _node([_node([0, *types.annotations])])


def _properties(shader: Shader, functions: list[llvm.Function]) -> llvm.Node:
    declared, stage = shader.declared, shader.stage
    items: list[Item] = [FLAGS_TAG, EARLY_DEPTH_STENCIL if shader.tests_early else 0]
    domain = declared.number("dcl_tessellator_domain")
    state: list[Item]
    if stage == tokens.COMPUTE:
        items += [GROUP_SIZE_TAG, _node([size for size in declared.group_size])]
    elif stage == tokens.GEOMETRY:
        state = [declared.number("dcl_inputprimitive"), declared.number("dcl_maxout"), declared.streams or 1]
        items += [1, _node([*state, declared.number("dcl_outputtopology"), declared.number("dcl_gsinstances", 1)])]
    elif stage == tokens.DOMAIN:
        items += [2, _node([domain, shader.input_points])]
    elif stage == tokens.HULL:
        state = [functions[1], shader.input_points, shader.output_points, domain]
        state += [declared.number("dcl_tessellator_partitioning"), declared.number("dcl_tessellator_output_primitive")]
        items += [3, _node([*state, llvm.Float(llvm.FLOAT, declared.number("dcl_hs_max_tessfactor", _FLOAT_64))])]
    return _node(items)


def _signature(shader: Shader, signature: Signature) -> llvm.Node:
    records: list[Item] = []
    for element in signature.elements:
        register = element.registers[0]
        is_pixel_input = shader.stage == tokens.PIXEL and signature is shader.inputs
        if is_pixel_input and element.system_value == "SampleIndex" and register not in shader.declared.interpolations:
            continue  # in DXIL, to list it is to run for each sample
        items: list[Item] = [element.id, element.semantic, element.component_type, element.kind]
        items += [_node([index for index in element.indices]), _interpolation(shader, signature, element)]
        items += [len(element.registers), element.columns, register if register < limits.SIGNATURE_ROWS else -1]
        records.append(_node([*items, element.first_column, _node([0, element.stream]) if element.stream else None]))
    return _node(records)


def _interpolation(shader: Shader, signature: Signature, element: Element) -> int:
    """Only a pixel shader declares it, and only for what it reads. The rest get what DXC gives by default."""
    first_stage = shader.stage == tokens.VERTEX and signature is shader.inputs
    if first_stage or signature is shader.patch or (shader.stage == tokens.PIXEL and signature is shader.outputs):
        return 0
    usual = _FLAT if element.letter != "f" else _NO_PERSPECTIVE if element.system_value == "Position" else _LINEAR
    return shader.declared.interpolations.get(element.registers[0], 0) or usual


def _resource(resource: Resource, types: _Types) -> llvm.Node:
    symbol = llvm.Undef(types.context.pointer(types.of_resource(resource), 0))
    items: list[Item] = [resource.id, symbol, resource.name, resource.space, resource.first, resource.count]
    token, tags = resource.token, None
    if resource.register_class == kinds.CBV:
        return _node([*items, resource.size, None])
    if resource.register_class == kinds.SAMPLER_CLASS:
        return _node([*items, token >> 11 & 15, None])
    if resource.shape != kinds.RAW_BUFFER:
        tags = _node([1, resource.size] if resource.shape == kinds.STRUCTURED_BUFFER else [0, resource.component_type])
    if resource.register_class == kinds.SRV:
        return _node([*items, resource.shape, token >> 16 & 127, tags])
    coherent, ordered, counted = token >> 16 & 1, token >> 17 & 1, token >> 23 & 1
    return _node([*items, resource.shape, coherent, counted, ordered, tags])


class _Types:
    def __init__(self, context: Context) -> None:
        self.context = context
        # Pairs of a value of a struct's type, and its annotation.
        self.annotations: list[Item] = []
        self._structs: dict[Struct, llvm.Type] = {}

    def _named(self, name: str, members: list[llvm.Type]) -> llvm.Type:
        taken = self.context.module.structs
        return self.context.named_struct(f"{name}.{len(taken)}" if name in taken else name, members, False)

    def of_resource(self, resource: Resource) -> llvm.Type:
        content = resource.content
        if content is None:
            scalar = llvm.FLOAT if resource.component_type and resource.letter == "f" else llvm.I32
            is_vector = resource.component_type != 0 and resource.components > 1
            return self.context.struct(
                [self.context.vector(scalar, resource.components) if is_vector else scalar], False
            )
        if content.in_rows:
            return self._struct(content, content.name)
        element = content.members[0].struct
        return self._struct(content, f"class.StructuredBuffer<{'' if element is None else element.name}>")

    def _struct(self, struct: Struct, name: str) -> llvm.Type:
        type = self._structs.get(struct)
        if type is None:
            type = self._structs[struct] = self._named(name, [self._member(member) for member in struct.members])
            self.annotations += [llvm.Undef(type), _node([struct.size, *[_field(member) for member in struct.members]])]
        return type

    def _member(self, member: Member) -> llvm.Type:
        context, kind = self.context, member.component_type
        type = llvm.FLOAT if kind == definitions.FLOAT else llvm.DOUBLE if kind == definitions.DOUBLE else llvm.I32
        if member.struct is not None:
            type = self._struct(member.struct, f"struct.{member.struct.name}")
        elif member.form == definitions.VECTOR:
            type = context.vector(type, member.columns)
        elif member.form != definitions.SCALAR:
            name = f"class.matrix.{type}.{member.rows}.{member.columns}"
            rows = context.array(context.vector(type, member.columns), member.rows)
            type = context.module.structs.get(name) or context.named_struct(name, [rows], False)
        return context.array(type, member.elements) if member.elements else type


def _field(member: Member) -> llvm.Node:
    items: list[Item] = [6, member.name, 3, member.offset]
    if member.form in (definitions.ROW_MAJOR, definitions.COLUMN_MAJOR):
        items += [2, _node([member.rows, member.columns, 1 if member.form == definitions.ROW_MAJOR else 2])]
    return _node(items if member.struct is not None else [*items, 7, member.component_type])
