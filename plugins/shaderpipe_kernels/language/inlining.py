"""Closures, methods and the array methods, copied to where they are called."""

from __future__ import annotations

from shaderpipe_kernels.language import expressions, statements
from shaderpipe_kernels.language.scope import Closure, Result, Scope, as_closure
from shaderpipe_kernels.language.syntax import Syntax, count_arguments
from shaderpipe_kernels.language.temporaries import after, pin, temporary
from shaderpipe_kernels.language.tree import (
    Assign,
    Break,
    Declare,
    Evaluate,
    Expr,
    Function,
    If,
    Inline,
    Position,
    Statement,
    completes,
    constant,
    zero,
)
from shaderpipe_kernels.language.types import BOOL, I32, U32, VOID, Type, array

_ARRAY_METHODS = ("map", "forEach", "some", "every", "reduce")
_INSTEAD = {
    "filter": "Loop over the elements, and skip the unwanted ones with `if`.",
    "find": "Loop over the elements, and `break` at the first match.",
    "slice": "Index the array from an offset.",
    "concat": "Copy both into an `array<T, N>` with a loop.",
    "sort": "Sort on the host, or write the loop.",
    "push": "Arrays cannot grow; store at an index.",
}


def parameters(closure: Closure) -> list[tuple[Syntax, Type | None]]:
    if single := closure.syntax.get("parameter"):
        return [(single, None)]
    found = []
    for parameter in closure.syntax["parameters"].items():
        if parameter.get("value") or parameter.kind != "required_parameter":
            raise parameter.error("a parameter cannot be optional or have a default", "Pass every argument.")
        annotation = parameter.get("type")
        found.append((parameter["pattern"], closure.scope.file.type(annotation) if annotation else None))
    return found


def parameter_types(callee: Function | Closure) -> list[Type | None]:
    if isinstance(callee, Function):
        return [parameter.type for parameter in callee.parameters]
    return [type for _, type in parameters(callee)]


def invoke(callee: Function | Closure, values: list[Expr], at: Position, wanted: Type | None) -> Expr:
    if isinstance(callee, Closure):
        return expand(callee, values, at, wanted)
    if callee.stage:
        what = "a kernel function" if callee.stage == "kernel" else "an entry point"
        raise at.error(f"`{callee.name}` is {what}, which only the host may call", "Move what they share to a helper.")
    checked = (expressions.require(value, each.type) for value, each in zip(values, callee.parameters, strict=True))
    return Expr("call", callee.returns, at, tuple(checked), callee)


def expand(closure: Closure, values: list[Expr], at: Position, wanted: Type | None, method: str = "") -> Expr:
    file, syntax = closure.scope.file, closure.syntax
    annotation = syntax.get("return_type")
    inline = Inline(method=method)
    result = Result(file.type(annotation) if annotation else None, inline, wanted)
    scope = Scope(file, result, closure.scope.names.new_child())
    for (name, type), value in zip(parameters(closure), values, strict=True):
        expressions.require(value, type or value.type)
        if value.type.is_value:
            value = temporary(value, inline.body, name.name(), writable=True)
        scope.declare(name, value)
    body = syntax["body"]
    with file.entering(syntax, at):
        if body.kind == "statement_block":
            checked = statements.block(scope, body)
        elif statements.is_update(body):
            checked = statements.expression_statement(scope, body)
        else:
            checked = statements.leave(scope, body, body)
    if result.type not in (None, VOID) and completes(checked):
        raise syntax.error("this function can end without returning a value")
    if checked and isinstance(checked[-1], Break):
        checked.pop()
    if inline.result is not None:
        inline.body.append(Declare(at, inline.result, zero(inline.result.type, at)))
    inline.body += checked
    return Expr("inline", result.type or VOID, at, value=inline)


def call_method(scope: Scope, node: Syntax, method: Syntax, receiver: Expr, arguments: list[Syntax]) -> Expr:
    before: list[Statement] = []
    closure = Closure(method, Scope(scope.file))
    closure.scope.names["this"] = pin(receiver, before)
    name, types = method["name"].text, parameter_types(closure)
    count_arguments(node, name, arguments, len(types))
    values = [expressions.value(scope, *pair) for pair in zip(arguments, types, strict=True)]
    return after(before, expand(closure, values, node.at, None, name))


def new_struct(scope: Scope, node: Syntax, struct: Type, arguments: list[Syntax]) -> Expr:
    before: list[Statement] = []
    with scope.file.entering(scope.file.type_names[struct.name], node.at):
        blank = Expr("construct", struct, node.at, scope.file.field_defaults(struct))
    made = temporary(blank, before, "this", writable=True)
    if constructor := scope.file.method(struct, "constructor"):
        before.append(Evaluate(node.at, call_method(scope, node, constructor, made, arguments)))
    else:
        count_arguments(node, struct.name, arguments, 0)
    return after(before, made)


def array_method(
    scope: Scope, node: Syntax, receiver: Expr, name: Syntax, arguments: list[Syntax], wanted: Type | None
) -> Expr:
    method, at = name.text, node.at
    if method not in _ARRAY_METHODS:
        hint = _INSTEAD.get(method, f"Write a `for` loop, or use one of {', '.join(_ARRAY_METHODS)}.")
        raise name.error(f"the array method `{method}` has no GPU meaning", hint)
    count_arguments(node, method, arguments, 2 if method == "reduce" and len(arguments) > 1 else 1)
    if not receiver.type.count and (method == "map" or (method == "reduce" and len(arguments) == 1)):
        hint = "Use `forEach`, and store into another array." if method == "map" else "Give it a start value."
        raise name.error(f"`{method}` needs a sized array here", hint)
    callback = as_closure(scope, arguments[0]) or scope.find(arguments[0].bare())
    if not isinstance(callback, Closure | Function):
        raise arguments[0].error(f"`{method}` takes an arrow function or the name of a helper")
    before: list[Statement] = []
    items = pin(receiver, before)
    loop, counter = statements.index_loop(items, at, int(method == "reduce" and len(arguments) == 1))
    offered = [expressions.index(items, counter, at), Expr("convert", I32, at, (counter,)), items]
    types = parameter_types(callback)

    def call(wanted: Type | None) -> Expr:
        if len(types) > len(offered):
            raise arguments[0].error(f"`{method}` passes only {len(offered)} arguments")
        return invoke(callback, offered[: len(types)], at, wanted)

    if method == "forEach":
        loop.body = [Evaluate(at, call(None))]
        return Expr("inline", VOID, at, value=Inline([*before, loop]))
    if method == "map":
        mapped = call(wanted.element if wanted and wanted.kind == "array" else None)
        if mapped.type == VOID:
            raise arguments[0].error("the function for `map` must return a value", "Use `forEach`.")
        result = temporary(zero(array(mapped.type, items.type.count), at), before, writable=True)
        loop.body = [Assign(at, expressions.index(result, counter, at), mapped)]
    elif method == "reduce":
        start = expressions.index(items, constant(0, U32, at), at)
        if len(arguments) == 2:
            start = expressions.value(scope, arguments[1], (types and types[0]) or wanted or start.type)
        result = temporary(start, before, "total", writable=True)
        offered.insert(0, result)
        loop.body = [Assign(at, result, expressions.require(call(result.type), result.type))]
    else:
        decided = method == "some"
        result = temporary(constant(not decided, BOOL, at), before, writable=True)
        test = expressions.require(call(BOOL), BOOL)
        stop: list[Statement] = [Assign(at, result, constant(decided, BOOL, at)), Break(at, loop)]
        loop.body = [If(at, test if decided else Expr("!", BOOL, at, (test,)), stop, [])]
    return Expr("inline", result.type, at, value=Inline([*before, loop], result.value))
