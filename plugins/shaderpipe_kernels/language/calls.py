"""Checking calls: of helpers, closures, methods and type names."""

from __future__ import annotations

from shaderpipe_kernels.language import builtins, expressions, inlining
from shaderpipe_kernels.language.effects import CONSOLE
from shaderpipe_kernels.language.folding import fold
from shaderpipe_kernels.language.scope import Closure, Scope
from shaderpipe_kernels.language.syntax import Syntax, count_arguments
from shaderpipe_kernels.language.tree import Expr, Function, zero
from shaderpipe_kernels.language.types import F32, NAMED_TYPES, VOID, Type, vector

_MATH_NAMES = {"clz32": "countLeadingZeros"}


def check_call(scope: Scope, node: Syntax, wanted: Type | None) -> Expr:
    node.refuse_children("optional_chain", "template_string", "?.")
    callee = (node.get("function") or node["constructor"]).bare()
    listed = node.get("arguments")
    arguments = listed.items() if listed else []
    if listed:
        listed.refuse_children("spread_element")
    if callee.kind == "member_expression":
        return _member_call(scope, node, callee, arguments, wanted)
    name = callee.name()
    meaning = scope.find(callee)
    if isinstance(meaning, Function | Closure):
        types = inlining.parameter_types(meaning)
        count_arguments(node, name, arguments, len(types))
        values = [expressions.value(scope, *pair) for pair in zip(arguments, types, strict=True)]
        return inlining.invoke(meaning, values, node.at, wanted)
    if meaning is not None:
        raise callee.error(f"`{name}` is not a function")
    if name == "array" and not node.type_arguments():
        return expressions.array_of(scope, node, arguments, wanted)
    if name in NAMED_TYPES or name == "array" or name in scope.file.type_names:
        return _construct(scope, node, scope.file.named_type(callee, node.type_arguments()), arguments)
    if node.kind == "new_expression":
        raise node.error(f"`new {name}` has no meaning on a GPU", "Use a struct or an `array<T, N>`.")
    if name not in builtins.NAMES:
        raise scope.unknown(callee, [*builtins.NAMES, *NAMED_TYPES])
    return builtins.check(scope, node, name, arguments, wanted)


def _member_call(scope: Scope, node: Syntax, callee: Syntax, arguments: list[Syntax], wanted: Type | None) -> Expr:
    callee.refuse_children("optional_chain")
    owner, name = callee["object"], callee["property"]
    if owner.text == "console":
        shown = [
            Expr("text", VOID, each.at, value=each.string())
            if each.kind == "string"
            else expressions.value(scope, each)
            for each in arguments
        ]
        return Expr("builtin", VOID, node.at, tuple(shown), CONSOLE)
    if owner.text == "Math":
        builtin = _MATH_NAMES.get(name.text, name.text)
        if builtin not in builtins.NAMES:
            hint = "Hash the index, or pass in random numbers." if builtin == "random" else "Write it as a helper."
            raise callee.error(f"`{callee.text}` has no GPU form", hint)
        return builtins.check(scope, node, builtin, arguments, wanted)
    receiver = expressions.check(scope, owner)
    if receiver.type.kind == "array":
        return inlining.array_method(scope, node, receiver, name, arguments, wanted)
    method = scope.file.method(receiver.type, name.text)
    if method is None:
        raise name.error(f"{receiver.type} has no method `{name.text}`")
    return inlining.call_method(scope, node, method, receiver, arguments)


def _construct(scope: Scope, node: Syntax, type: Type, arguments: list[Syntax]) -> Expr:
    if not type.is_value:
        raise node.error(f"a value of the type {type} cannot be made")
    if type.kind == "struct" and (node.kind == "new_expression" or not arguments):
        return inlining.new_struct(scope, node, type, arguments)
    if not arguments:
        return zero(type, node.at)
    if type.kind in ("struct", "array"):
        count_arguments(node, str(type), arguments, len(type.parts()))
        parts = (expressions.expect(scope, *pair) for pair in zip(arguments, type.parts(), strict=True))
        return Expr("construct", type, node.at, tuple(parts))
    values = [expressions.check(scope, each, type if expressions.is_flexible(each) else None) for each in arguments]
    types = [each.type for each in values]
    if types == [type]:
        # Not the operand itself, which might be assigned to.
        return fold(Expr("convert", type, node.at, tuple(values)))
    if type.kind == "matrix":
        if types == [F32] * type.words:
            rows = type.element.count
            groups = (tuple(values[at : at + rows]) for at in range(0, len(values), rows))
            return Expr("construct", type, node.at, tuple(Expr("construct", type.element, node.at, g) for g in groups))
        if types == type.parts():
            return Expr("construct", type, node.at, tuple(values))
    elif len(types) == 1 and types[0].lanes == type.lanes:
        return fold(Expr("convert", type, node.at, tuple(values)))
    elif all(each.lanes for each in types) and sum(each.lanes for each in types) in (1, type.lanes):
        parts = (expressions.require(each, vector(type.scalar, each.type.lanes)) for each in values)
        return Expr("construct", type, node.at, tuple(parts))
    raise node.error(f"{type} cannot be made from {', '.join(map(str, types))}")
