"""Checking statements."""

from __future__ import annotations

from dataclasses import replace

from shaderpipe_kernels.language import expressions
from shaderpipe_kernels.language.counting import header_of, iterations
from shaderpipe_kernels.language.effects import effects_of
from shaderpipe_kernels.language.scope import Scope, as_closure
from shaderpipe_kernels.language.syntax import Syntax
from shaderpipe_kernels.language.temporaries import pin, temporary
from shaderpipe_kernels.language.tree import (
    Assign,
    Break,
    Case,
    Continue,
    Declare,
    Discard,
    Evaluate,
    Expr,
    If,
    Loop,
    Position,
    Return,
    Statement,
    Switch,
    Variable,
    access_chain,
    completes,
    constant,
    is_broken_out_of,
    use,
    walk,
    zero,
)
from shaderpipe_kernels.language.types import BOOL, I32, INTEGERS, NUMBERS, RANGES, U32, VOID, Type

_UPDATES = ("assignment_expression", "augmented_assignment_expression", "update_expression")


def block(scope: Scope, node: Syntax) -> list[Statement]:
    return _sequence(scope, node.items() if node.kind == "statement_block" else [node])


def _sequence(scope: Scope, nodes: list[Syntax]) -> list[Statement]:
    declarators = (item for node in nodes if node.kind == "lexical_declaration" for item in node.items())
    inner = scope.inner(item["name"].text for item in declarators)
    return [statement for node in nodes for statement in _statement(inner, node)]


def _statement(scope: Scope, node: Syntax) -> list[Statement]:
    match node.kind:
        case "empty_statement":
            return []
        case "statement_block":
            return block(scope, node)
        case "lexical_declaration":
            return [each for item in node.items() for each in _declare(scope, item, node.has("let"))]
        case "expression_statement":
            return expression_statement(scope, node.items()[0])
        case "if_statement":
            condition, alternative = expressions.expect(scope, node["condition"], BOOL), node.get("alternative")
            then = block(scope, node["consequence"])
            return [If(node.at, condition, then, block(scope, alternative.items()[0]) if alternative else [])]
        case "switch_statement":
            return [_switch(scope, node)]
        case "for_statement" | "while_statement":
            return [_loop(scope.inner(), node)]
        case "for_in_statement":
            return _for_of(scope.inner(), node)
        case "break_statement" if scope.breaks and not node.items():
            return [Break(node.at, scope.breaks)]
        case "continue_statement" if scope.continues and not node.items():
            return [Continue(node.at, scope.continues)]
        case "break_statement" | "continue_statement":
            raise node.error(f"`{node.text.rstrip(';')}` has no loop to act on")
        case "return_statement":
            return leave(scope, node, next(iter(node.items()), None))
        case "function_declaration":
            raise node.error(
                "a function cannot be declared here", "Move it to the top level, or use an arrow function."
            )
    raise node.refusal()


def _declare(scope: Scope, node: Syntax, writable: bool, default: Type | None = None) -> list[Statement]:
    name, given = node["name"], node.get("value")
    if given and not writable and (closure := as_closure(scope, given)):
        # It sees the names as they are now, whatever is declared after it.
        seen = replace(scope, names=type(scope.names)(dict(scope.names)))
        seen.names[name.name()] = closure = closure._replace(scope=seen)
        scope.declare(name, closure)
        return []
    value = initial_value(scope, node, writable, default)
    variable = Variable(name.name(), value.type, name.at, writable=writable, initial=value)
    scope.declare(name, variable)
    return [Declare(node.at, variable, value)]


def initial_value(scope: Scope, node: Syntax, writable: bool, default: Type | None = None) -> Expr:
    annotation, given = node.get("type"), node.get("value")
    type = scope.file.value_type(annotation) if annotation else None
    if given:
        return expressions.expect(scope, given, type) if type else expressions.value(scope, given, default)
    if type is None or not writable:
        raise node.error(f"`{node['name'].text}` needs {'a type or ' * writable}a value")
    return zero(type, node.at)


def is_update(node: Syntax) -> bool:
    return node.bare().kind in _UPDATES


def expression_statement(scope: Scope, node: Syntax) -> list[Statement]:
    node = node.bare()
    if node.kind == "sequence_expression":
        return [statement for item in node.items() for statement in expression_statement(scope, item)]
    if node.text == "discard" or node.text == "discard()":
        return [Discard(node.at)]
    if node.kind in _UPDATES:
        return _assignment(scope, node)
    value = expressions.check(scope, node)
    if value.op == "inline" and not value.value.method and not is_broken_out_of(value.value, [value]):
        return list(value.value.body)
    if not value.type.is_value and value.type != VOID:
        raise node.error(f"`{node.text}` does nothing")
    return [Evaluate(node.at, value)]


def _assignment(scope: Scope, node: Syntax) -> list[Statement]:
    written = node.get("left") or node["argument"]
    target = expressions.check(scope, written)
    _require_writable(target, written)
    before: list[Statement] = []
    if node.kind == "assignment_expression":
        return [Assign(node.at, target, expressions.expect(scope, node["right"], target.type))]
    target, op = pin(target, before), node["operator"].text[:-1]
    if node.kind == "update_expression":
        if target.type not in NUMBERS:
            raise node.error(f"`{op * 2}` applies to numbers, not to {target.type}", f"Write `{op}= 1`.")
        operand = constant(1, target.type, node.at)
    else:
        operand = expressions.check(scope, node["right"], U32 if op in expressions.SHIFTS else target.type)
    value = expressions.require(expressions.combine(op, target, operand, node.at), target.type)
    return [*before, Assign(node.at, target, value)]


def _require_writable(target: Expr, node: Syntax) -> None:
    chain = access_chain(target)
    if any(link.op == "swizzle" for link in chain):
        raise node.error("a swizzle on the left of `=` names one component", "Assign each component on its own.")
    if chain[0].op != "variable":
        raise node.error(f"`{node.text}` is read-only", "Only a `let`, or a part of one, can be assigned to.")
    variable = chain[0].value
    if not variable.writable:
        hints = {"storage": 'Declare it as `storage<T, "read_write">`.', "uniform": "Use a storage binding."}
        raise node.error(f"`{variable.name}` is read-only", hints.get(variable.space, "Declare it with `let`."))
    if not target.type.is_value:
        raise node.error(f"`{node.text}` cannot be assigned as a whole", "Store into its elements.")


def leave(scope: Scope, node: Syntax, given: Syntax | None) -> list[Statement]:
    """`return given`."""
    result = scope.result
    value = expressions.check(scope, given, result.type or result.wanted) if given else None
    result.type = result.type or (value.type if value else VOID)
    if value is None and result.type != VOID:
        raise node.error(f"this `return` needs a value of the type {result.type}")
    if value is not None:
        expressions.require(value, result.type)
        if not value.type.is_value and value.type != VOID:
            raise node.error(f"{value.type} cannot be returned")
    exit = Break(node.at, result.inline) if result.inline else Return(node.at, None)
    if value is None or value.type == VOID:
        return [Evaluate(node.at, value), exit] if value else [exit]
    if result.inline is None:
        return [Return(node.at, value)]
    result.inline.result = result.inline.result or Variable("result", value.type, node.at)
    return [Assign(node.at, use(result.inline.result, node.at), value), exit]


def _switch(scope: Scope, node: Syntax) -> Switch:
    switch = Switch(node.at, expressions.check(scope, node["value"], I32))
    if switch.selector.type not in INTEGERS:
        raise node["value"].error(f"`switch` needs an i32 or a u32, not {switch.selector.type}")
    clauses = node["body"].items()
    seen: set[int | None] = set()
    labels: list[int] = []
    for position, clause in enumerate(clauses):
        following = clauses[position + 1].kind if position + 1 < len(clauses) else ""
        label = None
        if written := clause.get("value"):
            found = expressions.expect(scope, written, switch.selector.type)
            if found.op != "constant":
                raise written.error("a case's label must be a constant")
            label = found.value
            labels.append(label)
        if label in seen:
            raise clause.error(f"there is already a {'default' if label is None else f'case {label}'}")
        seen.add(label)
        if not clause.all("body"):
            if following if label is None else following != "switch_case":
                raise clause.error("this label has no body of its own", "Give it one, if only `break`.")
            continue
        body = _sequence(replace(scope, breaks=switch), clause.all("body"))
        if completes(body) and any(later.all("body") for later in clauses[position + 1 :]):
            raise clause.error("this case runs on into the next", "End it with `break`: there is no fall-through.")
        if body and isinstance(last := body[-1], Break) and last.target is switch:
            body.pop()
        switch.cases.append(Case(tuple(labels), label is None, body))
        labels = []
    return switch


def _loop(scope: Scope, node: Syntax) -> Loop:
    loop = Loop(node.at)
    tests = [each for each in node.all("condition") if each.kind not in ("empty_statement", ";")]
    test = tests[0].items()[0] if tests and tests[0].kind == "expression_statement" else next(iter(tests), None)
    for start in node.all("initializer"):
        if start.kind == "lexical_declaration":
            for item in start.items():
                loop.start += _declare(scope, item, start.has("let"), _counter_type(scope, item, start.items(), test))
        elif start.kind.endswith(("_statement", "_declaration")):
            loop.start += _statement(scope, start)
        elif start.kind != ";":
            loop.start += expression_statement(scope, start)
    condition = expressions.expect(scope, test, BOOL) if test else None
    if condition and not (condition.op == "constant" and condition.value):
        loop.condition = condition
    if step := node.get("increment"):
        loop.step = expression_statement(scope, step)
    loop.body = block(replace(scope, breaks=loop, continues=loop), node["body"])
    _require_end(loop)
    return loop


def _counter_type(scope: Scope, declarator: Syntax, header: list[Syntax], test: Syntax | None) -> Type:
    start, name = declarator.get("value"), declarator["name"].text
    if start is None or test is None or test.bare().kind != "binary_expression" or not expressions.is_flexible(start):
        return I32
    sides = [test.bare()[side].bare() for side in ("left", "right")]
    bounds = [side for side in sides if side.text != name]
    if len(bounds) != 1 or declarator.get("type") or expressions.is_flexible(bounds[0]):
        return I32
    trial = scope.inner()
    for later in (each for each in header if each.at >= declarator.at):
        type = scope.file.type(later["type"]) if later.get("type") else I32
        if (given := later.get("value")) and not later.get("type") and not expressions.is_flexible(given):
            type = expressions.check(trial, given).type
        trial.names[later["name"].text] = Variable(later["name"].text, type, later.at)
    if expressions.check(trial, bounds[0], I32).type != U32:
        return I32
    first = expressions.check(scope, start, I32)
    return U32 if first.op == "constant" and first.value >= 0 else I32


def _require_end(loop: Loop) -> None:
    inner = {node.value for node in walk(loop.body) if isinstance(node, Expr) and node.op == "inline"}
    inner |= {node for node in walk(loop.body) if isinstance(node, Loop | Switch)}
    exits = any(
        isinstance(node, Return | Discard) or (isinstance(node, Break) and node.target not in inner)
        for node in walk(loop.body)
    )
    if loop.condition is None and not exits:
        raise loop.at.error("this loop never ends", "Give it a condition, a `break` or a `return`.")
    header = header_of(loop)
    if isinstance(header, str) or header.bound.op != "constant" or header.counter in effects_of(loop.body).writes:
        return
    type, name = header.counter.type, header.counter.name
    if header.start.op == "constant":
        endless = iterations(type, header.start.value, header.compare, header.bound.value, header.step) is None
    else:
        endless = not exits and (header.compare, header.bound.value) in (
            (">=", RANGES[type][0]),
            ("<=", RANGES[type][-1]),
        )
    if endless:
        hint = "Check the comparison and the step; a u32 is never below 0."
        raise loop.at.error(f"`{name}` never gets to its bound", hint)


def index_loop(items: Expr, at: Position, first: int = 0) -> tuple[Loop, Expr]:
    """A loop over an array's indices, with no body yet, and its counter."""
    loop = Loop(at)
    counter = temporary(constant(first, U32, at), loop.start, "index", writable=True)
    loop.condition = expressions.combine("<", counter, expressions.length(items, at), at)
    loop.step = [Assign(at, counter, expressions.combine("+", counter, constant(1, U32, at), at))]
    return loop, counter


def _for_of(scope: Scope, node: Syntax) -> list[Statement]:
    if node["operator"].text != "of":
        raise node.error("`for...in` is not part of the shader language", "Write `for...of`, or count the indices.")
    if node.has("await") or not (node.has("const") or node.has("let")):
        raise node.error("write this loop as `for (const x of xs)`")
    before: list[Statement] = []
    items = pin(expressions.check(scope, node["right"]), before)
    if items.type.kind != "array":
        raise node["right"].error(f"`for...of` needs an array, not {items.type}")
    loop, counter = index_loop(items, node.at)
    name = node["left"]
    element = temporary(expressions.index(items, counter, node.at), loop.body, name.name(), node.has("let"))
    scope.declare(name, element.value)
    loop.body += block(replace(scope, breaks=loop, continues=loop), node["body"])
    return [*before, loop]
