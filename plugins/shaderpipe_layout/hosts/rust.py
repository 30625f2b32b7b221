"""Rust structs, laid out by the rules of #[repr(C)]."""

from __future__ import annotations

import re

from tree_sitter import Node

from shaderpipe.errors import InputError
from shaderpipe_layout.hosts.rust_constants import Argument, Constants, Integer, Site, integer
from shaderpipe_layout.hosts.rust_modules import (
    NAMES,
    Crate,
    Item,
    Module,
    child,
    parts,
    path_of,
    require_parsed,
    text,
    with_attributes,
)
from shaderpipe_layout.hosts.rust_types import KNOWN_TYPES, MARKER, Sized
from shaderpipe_layout.model import (
    MAX_DEPTH,
    Layout,
    Member,
    Place,
    Scalar,
    Struct,
    dense_array,
    no_such_struct,
    round_up,
    scalar_named,
)

# Each instance of a generic may name several more.
_MAX_INSTANCES = 10_000
_NO_LAYOUT = ("lifetime", "lifetime_parameter", "attribute_item")
_UNKNOWN = "Known are fixed-width numbers, arrays, this crate's #[repr(C)] types, and glam's when imported from glam."


def read_rust(path: str, name: str, target: str | None) -> Layout:
    crate = Crate(set(KNOWN_TYPES))
    root = crate.load(path)
    item = crate.resolve(root, tuple(name.split("::")))
    structs = crate.structs(root)
    if not isinstance(item, Item):
        named = [key for key in structs if key.endswith(f"::{name}")]
        if len(named) > 1:
            raise Place(path).error(f"`{name}` is ambiguous", f"Write one of: {', '.join(named)}.")
        if not named:
            require_parsed(root, root.body)
            raise no_such_struct(name, structs, path)
        item = structs[named[0]]
    struct = _Types(crate, target).item(item, [], Site(root, {}), 0).type
    if not isinstance(struct, Struct):
        raise no_such_struct(name, structs, path)
    return Layout(struct, "rust", tuple(module.file for module in crate.files.values()))


def _representation(item: Item) -> dict[str, list[int]]:
    """Each word of the item's repr attributes, with its arguments."""
    place = item.module.place(item.node)
    words: dict[str, list[int]] = {}
    for attribute in item.attributes:
        if attribute.startswith("cfg_attr(") and re.search(r"\brepr\(", attribute):
            raise place.error(f"the repr of `{item.name}` depends on `cfg`", "Write #[repr(...)] with no condition.")
        if attribute.startswith("repr("):
            for word, argument in re.findall(r"(\w+)(?:\(([^)]*)\))?", attribute[5:-1]):
                value = integer(argument or "1")
                if not value or value & (value - 1):
                    raise place.error(f"{word}({argument}) needs a power of two")
                words.setdefault(word, []).append(value)
    return words


class _Types:
    def __init__(self, crate: Crate, target: str | None) -> None:
        self.crate = crate
        # 32-bit x86 aligns 8-byte numbers to 4, except on Windows.
        self._narrow = bool(re.match(r"i[3-6]86-(?!.*(windows|uefi))", target or ""))
        self._constants = Constants(crate, target, lambda *where: self._type(*where).type.size)
        self._items: dict[tuple[int, tuple[Argument, ...]], Sized] = {}

    def item(self, item: Item, given: list[Node], user: Site, depth: int) -> Sized:
        """`given` are its generic arguments, as written at `user`."""
        node = item.node
        require_parsed(item.module, node)
        site = self._instance(item, given, user, depth)
        key = node.id, tuple(site.arguments.values())
        if key not in self._items:
            if len(self._items) > _MAX_INSTANCES:
                raise item.module.place(node).error(f"the struct involves more than {_MAX_INSTANCES:,} types")
            if node.type == "type_item":
                self._items[key] = self._type(child(node, "type"), site, depth + 1)
            else:
                self._items[key] = self._enum(item) if node.type == "enum_item" else self._struct(item, site, depth)
        return self._items[key]

    def _instance(self, item: Item, given: list[Node], user: Site, depth: int) -> Site:
        site, place = Site(item.module, {}), item.module.place(item.node)
        listed = item.node.child_by_field_name("type_parameters")
        parameters = [node for node in (parts(listed) if listed else []) if node.type not in _NO_LAYOUT]
        given = [node for node in given if node.type not in _NO_LAYOUT]
        if len(given) > len(parameters):
            raise user.module.place(given[0]).error(f"`{item.name}` has too many generic arguments")
        for at, parameter in enumerate(parameters):
            name = text(parameter.child_by_field_name("name"))
            default = parameter.child_by_field_name("default_type") or parameter.child_by_field_name("value")
            written, where = (given[at], user) if at < len(given) else (default, site)
            if written is None:
                hint = f"Name an alias that gives it one, such as `type Shared = {item.name}<...>;`."
                raise place.error(f"`{item.name}` is generic, and `{name}` has no argument", hint)
            if parameter.type == "const_parameter":
                type = self._constants.integer_type(child(parameter, "type"), item.module)
                site.arguments[name] = Integer(self._constants.evaluate(written, where, type, depth + 1), type)
            else:
                site.arguments[name] = self._argument(written, where, depth + 1)
        return site

    def _argument(self, node: Node, site: Site, depth: int) -> Sized | InputError:
        """One with no known layout may only mark a PhantomData, so it is refused where it is used."""
        if isinstance(passed := site.arguments.get(text(node)), InputError):
            return passed
        try:
            return self._type(node, site, depth)
        except InputError as error:
            if depth > MAX_DEPTH // 2:
                raise
            return error

    def _enum(self, item: Item) -> Sized:
        words = _representation(item)
        place = item.module.place(item.node)
        if any(variant.child_by_field_name("body") for variant in parts(parts(item.node)[-1])):
            raise place.error(f"the enum `{item.name}` has fields, so it has no counterpart in a shader")
        if len(words) == 1 and re.fullmatch(r"[iu](8|16|32|64)", word := next(iter(words))):
            return self._outside(Sized(scalar_named(word), scalar_named(word).size))
        if words.keys() == {"C"}:
            return Sized(Scalar("enum", 4), 4)
        raise place.error(f"the enum `{item.name}` has no fixed size", "Add #[repr(u32)].")

    def _struct(self, item: Item, site: Site, depth: int) -> Sized:
        module, words = item.module, _representation(item)
        place = module.place(item.node)
        if not words.keys() & {"C", "transparent"}:
            raise place.error(f"`{item.name}` has no #[repr(C)], so Rust may reorder its fields", "Add #[repr(C)].")
        body = item.node.child_by_field_name("body")
        fields = [node for node in (parts(body) if body else []) if node.type != "visibility_modifier"]
        members: list[Member] = []
        end = 0
        for index, (field, attributes) in enumerate(with_attributes(fields)):
            named = field.type == "field_declaration"
            name = text(field.child_by_field_name("name")) if named else str(index)
            if any(re.match(r"cfg\(|cfg_attr\(.*\bcfg\(", attribute) for attribute in attributes):
                raise module.place(field).error(f"`{name}` depends on `cfg`, so the struct has no one layout")
            written = parts(field)[-1] if named else field
            type, align = self._type(written, site, depth + 1)
            if type is MARKER.type:
                continue
            align = min([align, *words.get("packed", ())])
            offset = 0 if item.node.type == "union_item" else round_up(end, align)
            members.append(Member(name, offset, type, " ".join(text(written).split()), module.place(field), align))
            end = max(end, members[-1].end)
        align = max([1, *(member.align for member in members), *words.get("align", ())])
        return Sized(Struct(item.name, tuple(members), round_up(end, align), place, align), align)

    def _outside(self, known: Sized) -> Sized:
        return known._replace(align=4) if self._narrow and known.align == 8 else known

    def _type(self, node: Node, site: Site, depth: int) -> Sized:
        module = site.module
        if depth > MAX_DEPTH:
            raise module.place(node).error(f"`{text(node)[:40]}` contains itself, or is nested too deeply")
        if node.type == "array_type" and (length := node.child_by_field_name("length")):
            element, align = self._type(parts(node)[0], site, depth + 1)
            count = self._constants.evaluate(length, site, "usize", depth + 1)
            if count < 0:
                raise module.place(length).error(f"the length `{text(length)[:80]}` is negative")
            return Sized(dense_array(element, count), align)
        argument = site.arguments.get(text(node))
        if isinstance(argument, InputError):
            raise argument
        if isinstance(argument, Sized):
            return argument
        name, given = (parts(node)[0], parts(parts(node)[-1])) if node.type == "generic_type" else (node, [])
        if name.type in NAMES:
            found = self.crate.resolve(module, path_of(name))
            if isinstance(found, Item):
                if found.node.type != "const_item":
                    return self.item(found, given, site, depth)
            elif not isinstance(found, Module) and found in KNOWN_TYPES:
                return self._outside(KNOWN_TYPES[found])
        raise module.place(node).error(f"the layout of the type `{text(node)[:80]}` is unknown", _UNKNOWN)
