"""Decorators, and what each stage may take, give and do."""

from __future__ import annotations

import math
from typing import NamedTuple

from shaderpipe_kernels.language.builtins import DERIVATIVES, VEC4
from shaderpipe_kernels.language.effects import BARRIERS
from shaderpipe_kernels.language.scope import File, not_found
from shaderpipe_kernels.language.syntax import Syntax
from shaderpipe_kernels.language.tree import Function, Position
from shaderpipe_kernels.language.types import BOOL, F32, U32, VOID, Field, Interface, Type, vector

_STAGES = ("compute", "vertex", "fragment")
_DEFAULT_GROUP = 64
_MAX_GROUP = 1024
_INTERPOLATIONS = ("perspective", "linear", "flat")


class Builtin(NamedTuple):
    type: Type
    spirv: str


_IDS = vector(U32, 3)
# By stage, whether it is an output, and name.
BUILTINS = {
    ("compute", False, "global_invocation_id"): Builtin(_IDS, "GlobalInvocationId"),
    ("compute", False, "local_invocation_id"): Builtin(_IDS, "LocalInvocationId"),
    ("compute", False, "local_invocation_index"): Builtin(U32, "LocalInvocationIndex"),
    ("compute", False, "workgroup_id"): Builtin(_IDS, "WorkgroupId"),
    ("compute", False, "num_workgroups"): Builtin(_IDS, "NumWorkgroups"),
    ("vertex", False, "vertex_index"): Builtin(U32, "VertexIndex"),
    ("vertex", False, "instance_index"): Builtin(U32, "InstanceIndex"),
    ("vertex", True, "position"): Builtin(VEC4, "Position"),
    ("fragment", False, "position"): Builtin(VEC4, "FragCoord"),
    ("fragment", False, "front_facing"): Builtin(BOOL, "FrontFacing"),
    ("fragment", False, "sample_index"): Builtin(U32, "SampleId"),
    ("fragment", True, "frag_depth"): Builtin(F32, "FragDepth"),
}
_ONLY_IN = {
    **dict.fromkeys(BARRIERS, "compute"),
    **dict.fromkeys((*DERIVATIVES, "textureSample", "discard"), "fragment"),
}


def _decorator(node: Syntax) -> tuple[Syntax, list[Syntax]]:
    inner = node.items()[0]
    return (inner["function"], inner["arguments"].items()) if inner.kind == "call_expression" else (inner, [])


def interface(file: File, decorators: list[Syntax]) -> Interface:
    found = Interface()
    for name, arguments in map(_decorator, decorators):
        if name.text not in ("builtin", "location", "interpolate"):
            raise not_found(name, f"@{name.text} is not known here", ("builtin", "location", "interpolate"))
        if len(arguments) != 1:
            raise name.error(f"@{name.text} takes one argument")
        if name.text == "builtin":
            found = found._replace(builtin=arguments[0].string())
        elif name.text == "location":
            found = found._replace(location=0 if arguments[0].text == "0" else file.count(arguments[0]))
        elif arguments[0].string() in _INTERPOLATIONS:
            found = found._replace(interpolation=arguments[0].string())
        else:
            raise arguments[0].error(f"@interpolate takes one of {', '.join(_INTERPOLATIONS)}")
    return found


def read_stage(file: File, function: Function, statement: Syntax) -> None:
    others = []
    for decorator in statement.all("decorator"):
        name, arguments = _decorator(decorator)
        if name.text in ("builtin", "location"):
            others.append(decorator)
            continue
        if name.text not in _STAGES:
            raise not_found(name, f"@{name.text} is not a stage", _STAGES)
        if function.stage or (arguments and name.text != "compute"):
            raise name.error("a function has one stage, and only @compute takes an argument")
        function.stage = name.text
        if name.text == "compute":
            sizes = arguments[0].items() if len(arguments) == 1 and arguments[0].kind == "array" else arguments
            function.group_size = (*([file.count(size) for size in sizes] or [_DEFAULT_GROUP]), 1, 1)[:3]
            if len(sizes) > 3 or math.prod(function.group_size) > _MAX_GROUP:
                raise name.error(f"a workgroup has up to three sizes, and up to {_MAX_GROUP} invocations")
    function.result_interface = interface(file, others)
    for parameter in function.parameters:
        if parameter.space == "caller":
            if function.stage not in ("", "kernel") or statement.kind != "export_statement":
                message = f"`{parameter.name}` is an unsized array, which only a kernel function can take"
                raise parameter.at.error(
                    message, "Export the function and give it no stage, or give the array a length."
                )
            if parameter.type.holds(BOOL):
                raise parameter.at.error(f"the host cannot pass {parameter.type}", "Use u32 in the place of bool.")
            function.stage = "kernel"


def inputs(function: Function) -> list[Field]:
    """A struct stands for its fields."""
    return [
        member
        for parameter in function.parameters
        for member in parameter.type.fields or [Field(parameter.name, parameter.type, parameter.interface)]
    ]


def outputs(function: Function) -> list[Field]:
    if function.returns == VOID or function.returns.fields:
        return list(function.returns.fields)
    default = Interface("position") if function.stage == "vertex" else Interface(location=0)
    given = function.result_interface
    return [Field("result", function.returns, default if given == Interface() else given)]


def check_signature(function: Function) -> None:
    if not function.stage:
        return
    for name, at in function.effects.uses.items():
        stage = _ONLY_IN.get(name, function.stage)
        if stage != function.stage and (function.stage, stage) != ("kernel", "compute"):
            raise at.error(f"`{name}` needs a @{stage} entry, but `{function.name}` reaches it")
    if function.stage == "kernel":
        if function.returns != VOID and not function.returns.lanes:
            raise function.at.error(f"a kernel function returns a scalar or a vector, not {function.returns}")
        return
    for variable in function.effects.mentions:
        if variable.space == "workgroup" and function.stage != "compute":
            raise function.at.error(f"`{variable.name}` is workgroup memory, which needs a @compute entry")
    _check_varyings(function.stage, False, inputs(function), function.at)
    _check_varyings(function.stage, True, outputs(function), function.at)
    if function.stage == "vertex" and all(member.interface.builtin != "position" for member in outputs(function)):
        raise function.at.error("a vertex entry must give a position", 'Mark a vec4 field `@builtin("position")`.')


def _check_varyings(stage: str, is_output: bool, members: list[Field], at: Position) -> None:
    role = f"an {'output' if is_output else 'input'} of a {stage} entry"
    taken = set()
    for name, type, (builtin, location, _) in members:
        if bool(builtin) == (location is not None):
            raise at.error(f"`{name}` is {role}, and needs either @builtin or @location")
        if (builtin, location) in taken:
            raise at.error(f"`{name}` has the same {'builtin' if builtin else 'location'} as another")
        taken.add((builtin, location))
        if builtin:
            known = BUILTINS.get((stage, is_output, builtin))
            if known is None:
                names = [key[2] for key in BUILTINS if key[:2] == (stage, is_output)]
                raise at.error(f'@builtin("{builtin}") cannot be {role}', f"Those are: {', '.join(names) or 'none'}.")
            if known.type != type:
                raise at.error(f'`{name}` must be a {known.type} to be @builtin("{builtin}")')
        elif stage == "compute" or not type.lanes or type.scalar == BOOL:
            raise at.error(f"`{name}` cannot be {role}", "Only vertex and fragment entries have locations, of numbers.")
