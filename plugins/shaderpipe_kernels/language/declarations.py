"""The top level of a file. Each declaration is checked when it is first needed, so their order is free."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator

from shaderpipe.errors import InputError
from shaderpipe_kernels.language import calls, expressions, inlining, stages, statements
from shaderpipe_kernels.language.effects import declared_in, effects_of
from shaderpipe_kernels.language.scope import Closure, Meaning, Result, Scope, as_closure, not_found
from shaderpipe_kernels.language.syntax import Syntax, parse
from shaderpipe_kernels.language.tree import Effects, Expr, Function, Position, Program, Variable, completes, use, zero
from shaderpipe_kernels.language.types import (
    BOOL,
    I32,
    IMAGE_FORMATS,
    INTEGERS,
    NAMED_TYPES,
    NUMBERS,
    SAMPLER,
    SCALARS,
    VOID,
    Field,
    Type,
    array,
    vector,
)

_STRUCTS = ("class_declaration", "interface_declaration", "type_alias_declaration")
_TEXTURES = ("texture_2d", "texture_3d", "texture_cube")
# Closures and methods are checked at every call, so a short file can stand for a huge one.
_MAX_EXPRESSIONS = 500_000
_MAX_WORDS = 1 << 28


@contextlib.contextmanager
def refusing_deep_nesting() -> Iterator[None]:
    try:
        yield
    except RecursionError:
        hint = "Split the longest expression or chain of `else if` into several statements."
        raise InputError("the code is nested too deeply", hint=hint) from None


def read_program(text: str) -> Program:
    with refusing_deep_nesting():
        return Declarations(parse(text)).check()


class Declarations:
    def __init__(self, top: Syntax) -> None:
        self.program = Program()
        self.type_names: dict[str, Syntax] = {}
        # The declaration of each, and the statement that it stands in.
        self.value_names: dict[str, tuple[Syntax, Syntax]] = {}
        self._types: dict[str, Type] = {}
        self._values: dict[str, Meaning] = {}
        self._bindings: list[str] = []
        self._active: list[Position] = []
        self._budget = _MAX_EXPRESSIONS
        items = top.items()
        opening = items[0].items() if items and items[0].kind == "expression_statement" else []
        if not opening or opening[0].kind != "string" or opening[0].string() != "use typeshade":
            raise InputError('the file must open with "use typeshade"', line=1, column=1, hint="Add that line.")
        for statement in items[1:]:
            self._collect(statement)

    def _collect(self, statement: Syntax) -> None:
        node = statement.get("declaration") or statement
        node = node.items()[0] if node.kind == "ambient_declaration" else node
        node.refuse_children("async", "type_parameters", "class_heritage", "extends_type_clause")
        if node.kind == "empty_statement":
            return
        if node.kind not in (*_STRUCTS, "function_declaration", "lexical_declaration"):
            if node.kind == "expression_statement":
                raise node.error("only declarations may stand at the top level", "Move this into a function.")
            raise node.refusal()
        if statement.get("decorator") and node.kind != "function_declaration":
            raise statement.error("only a function takes a decorator here", "Bindings are numbered in order.")
        for declared in node.items() if node.kind == "lexical_declaration" else [node]:
            name = declared["name"].name()
            if name in self.type_names or name in self.value_names or name in NAMED_TYPES:
                raise declared["name"].error(f"`{name}` is declared twice", "Give one of them another name.")
            if node.kind in _STRUCTS:
                self.type_names[name] = node
                continue
            self.value_names[name] = declared, statement
            if (statement.get("declaration") or statement).kind == "ambient_declaration":
                if node.has("let"):
                    raise node.error("a binding is declared with `declare const`", 'To write it, add "read_write".')
                self._bindings.append(name)

    def check(self) -> Program:
        for struct in self.structs():
            self.field_defaults(struct)
            for method in self._members(struct.name, "method_definition"):
                self._check_method(struct, method)
        for declared, _ in self.value_names.values():
            self.value(declared["name"])
        self.program.functions.sort(key=lambda function: function.at)
        return self.program

    def call(self, scope: Scope, node: Syntax, wanted: Type | None) -> Expr:
        return calls.check_call(scope, node, wanted)

    def spend(self, node: Syntax) -> None:
        self._budget -= 1
        if self._budget < 0:
            hint = "Closures and methods are copied to each call; make the large ones helpers."
            raise node.error(f"the file stands for more than {_MAX_EXPRESSIONS} expressions", hint)

    @contextlib.contextmanager
    def entering(self, declaration: Syntax, at: Position) -> Iterator[None]:
        if declaration.at in self._active:
            name = declaration.get("name")
            subject = f"`{name.text}`" if name else "this function"
            raise at.error(f"{subject} is defined through itself, and a GPU has no recursion", "Write a loop.")
        self._active.append(declaration.at)
        try:
            yield
        finally:
            self._active.pop()

    def type(self, node: Syntax) -> Type:
        node = node.bare()
        if node.kind == "generic_type":
            return self.named_type(node["name"], node["type_arguments"])
        if node.kind == "array_type":
            raise node.error(f"`{node.text}` is not a shader type", f"Write `array<{node.items()[0].text}>`.")
        return self.named_type(node, None)

    def value_type(self, node: Syntax) -> Type:
        type = self.type(node)
        if not type.is_value:
            raise node.bare().error(f"{type} cannot be used here", "Give the array a length." * type.is_unsized)
        return type

    def named_type(self, node: Syntax, given: Syntax | None) -> Type:
        name, arguments = node.text, given.items() if given else []
        if not arguments:
            if name in self.type_names:
                return self._declared_type(name, node.at)
            if known := {**NAMED_TYPES, "void": VOID, "boolean": BOOL, "sampler": SAMPLER}.get(name):
                return known
        elif name == "array" and len(arguments) <= 2:
            made = array(self.value_type(arguments[0]), self.count(arguments[1]) if arguments[1:] else 0)
            if made.words > _MAX_WORDS:
                raise node.error(f"{made} is too large", "Leave out the length, and pass it as storage.")
            return made
        elif name == "texture_storage_2d":
            format = arguments[0].string()
            if format not in IMAGE_FORMATS:
                raise arguments[0].error(f"`{format}` is not a known format", f"Use {', '.join(IMAGE_FORMATS)}.")
            return Type("image", vector(IMAGE_FORMATS[format].scalar, 4), name=format)
        elif len(arguments) == 1:
            inner = self.type(arguments[0])
            if name == "atomic" and inner in INTEGERS:
                return inner
            if name in ("vec2", "vec3", "vec4") and inner in SCALARS.values():
                return vector(inner, int(name[3]))
            if name in _TEXTURES and inner in NUMBERS:
                return Type("texture", vector(inner, 4), name=name.removeprefix("texture_"))
        written = name + (given.text if given else "")
        if name == "number":
            raise node.error("`number` is not a shader type", "Write f32, i32 or u32.")
        raise not_found(node, f"`{written}` is not a type that can be used here", [*NAMED_TYPES, *self.type_names])

    def count(self, node: Syntax) -> int:
        """A positive whole number, written out or named."""
        node = node.bare()
        if node.kind == "type_identifier":
            named = self.value(node)
            found = named.initial if isinstance(named, Variable) and not named.writable else None
        else:
            found = expressions.check(Scope(self), node, I32)
        if found is None or found.op != "constant" or found.value < 1 or found.value % 1:
            raise node.error(f"`{node.text}` must be a constant whole number above 0")
        return int(found.value)

    def structs(self) -> list[Type]:
        types = (self._declared_type(name, node.at) for name, node in self.type_names.items())
        return list(dict.fromkeys(type for type in types if type.kind == "struct"))

    def _declared_type(self, name: str, at: Position) -> Type:
        if name not in self._types:
            node = self.type_names[name]
            with self.entering(node, at):
                alias = node.get("value")
                self._types[name] = self.type(alias) if alias and alias.kind != "object_type" else self._struct(name)
        return self._types[name]

    def _members(self, name: str, *kinds: str) -> list[Syntax]:
        node = self.type_names[name]
        return [member for member in (node.get("body") or node["value"]).items() if not kinds or member.kind in kinds]

    def _struct(self, name: str) -> Type:
        fields: dict[str, Field] = {}
        for member in self._members(name):
            member.refuse_children("static", "?", "get", "set", "async", "*", "type_parameters")
            if member.kind == "method_definition":
                continue
            if member.kind not in ("public_field_definition", "property_signature") or not member.get("type"):
                raise member.error("a struct holds fields with types, and a class may add methods")
            own, type = member["name"].name(), self.type(member["type"])
            if own in fields:
                raise member.error(f"the field `{own}` is declared twice")
            if any(earlier.type.is_unsized for earlier in fields.values()):
                raise member.error("no field may follow an unsized array")
            if not type.is_value and type.kind != "array":
                raise member.error(f"a field cannot have the type {type}")
            fields[own] = Field(own, type, stages.interface(self, member.all("decorator")))
        if not fields:
            raise self.type_names[name].error(f"`{name}` needs at least one field")
        return Type("struct", name=name, fields=tuple(fields.values()))

    def field_defaults(self, struct: Type) -> tuple[Expr, ...]:
        members = self._members(struct.name, "public_field_definition", "property_signature")
        return tuple(
            expressions.expect(Scope(self), given, type) if (given := member.get("value")) else zero(type, member.at)
            for member, type in zip(members, struct.parts(), strict=True)
        )

    def method(self, type: Type, name: str) -> Syntax | None:
        methods = self._members(type.name, "method_definition") if type.kind == "struct" else []
        return next((method for method in methods if method["name"].text == name), None)

    def _check_method(self, struct: Type, method: Syntax) -> None:
        """A method that nothing calls should still be right."""
        closure = Closure(method, Scope(self))
        closure.scope.names["this"] = use(Variable("this", struct, method.at), method.at)
        arguments = []
        for name, type in inlining.parameters(closure):
            if type is None or not type.is_value:
                raise name.error(f"the parameter `{name.text}` needs the type of a value")
            arguments.append(zero(type, name.at))
        inlining.expand(closure, arguments, method.at, None)

    def value(self, name: Syntax) -> Meaning | None:
        if name.text not in self._values and name.text in self.value_names:
            declared, statement = self.value_names[name.text]
            with self.entering(declared, name.at):
                if declared.kind == "function_declaration":
                    meaning: Meaning = self._function(declared, statement)
                elif name.text in self._bindings:
                    meaning = self._binding(declared)
                else:
                    meaning = self._variable(declared, (statement.get("declaration") or statement).has("let"))
            self._values[name.text] = meaning
            if isinstance(meaning, Variable):
                self.program.variables.append(meaning)
        return self._values.get(name.text)

    def _wrapped(self, node: Syntax) -> tuple[str, list[Syntax]]:
        """The name and the arguments of a declaration's generic type."""
        annotation = node.get("type")
        if annotation is None or annotation.bare().kind != "generic_type":
            return "", []
        return annotation.bare()["name"].text, annotation.bare()["type_arguments"].items()

    def _binding(self, node: Syntax) -> Variable:
        name, (space, arguments) = node["name"].text, self._wrapped(node)
        modes = [argument.string() for argument in arguments[1:]]
        if space in ("uniform", "storage"):
            type = self.value_type(arguments[0]) if space == "uniform" else self.type(arguments[0])
            allowed: list[list[str]] = [[], ["read"], ["read_write"]] if space == "storage" else [[]]
            if type.holds(BOOL) or not (type.is_value or type.is_unsized):
                raise node.error(f"a buffer cannot hold {type}", "Use u32 in the place of bool." * type.holds(BOOL))
        else:
            type, space = self.type(node["type"]) if node.get("type") else VOID, "handle"
            allowed = [[], ["read"], ["write"], ["read_write"]]
            if not type.is_handle:
                raise node.error(
                    f"`{name}` is not a binding", "Write `uniform<T>`, `storage<T>`, a texture or `sampler`."
                )
        if modes not in allowed:
            hint = 'Storage is read-only, or "read_write"; a uniform has no mode.'
            raise arguments[1].error(f"`{name}` cannot have the mode {arguments[1].text}", hint)
        writable = modes != ["read"] if type.kind == "image" else modes == ["read_write"]
        return Variable(name, type, node.at, space, writable, binding=self._bindings.index(name))

    def _variable(self, node: Syntax, writable: bool) -> Meaning:
        name, given, (space, arguments) = node["name"].text, node.get("value"), self._wrapped(node)
        if space == "workgroup":
            if given or not writable:
                raise node.error("workgroup memory is a `let` with no value", "It starts as zeros.")
            return Variable(name, self.value_type(arguments[0]), node.at, "workgroup")
        if given and not writable and (closure := as_closure(Scope(self), given)):
            return closure
        value = statements.initial_value(Scope(self), node, writable)
        effects = effects_of([value])
        for other in effects.mentions | effects.measures:
            if other not in declared_in([value]) and (other.writable or other.space != "module"):
                raise node.error(f"the value of `{name}` depends on `{other.name}`, which is not a constant")
        return Variable(name, value.type, node.at, "module", writable, value)

    def _function(self, node: Syntax, statement: Syntax) -> Function:
        function = Function(node["name"].text, node.at)
        annotation = node.get("return_type")
        scope = Scope(self, Result(self.type(annotation) if annotation else None))
        written = node["parameters"].items()
        for (name, type), parameter in zip(inlining.parameters(Closure(node, scope)), written, strict=True):
            name.name()
            if type is None or not (type.is_value or type.kind == "array"):
                raise name.error(f"the parameter `{name.text}` needs the type of a value", "Name bindings directly.")
            variable = Variable(name.text, type, name.at, "local" if type.is_value else "caller")
            variable.interface = stages.interface(self, parameter.all("decorator"))
            scope.declare(name, variable)
            function.parameters.append(variable)
        stages.read_stage(self, function, statement)
        function.body = statements.block(scope, node["body"])
        function.returns = scope.result.type or VOID
        if function.returns != VOID and completes(function.body):
            raise node.error(f"`{function.name}` can end without returning a value")
        found = effects_of(function.body)
        kept = (
            {name: None for name in names if name.is_global} for names in (found.reads, found.writes, found.measures)
        )
        function.effects = Effects(next(kept), next(kept), next(kept), found.uses)
        stages.check_signature(function)
        self.program.functions.append(function)
        return function
