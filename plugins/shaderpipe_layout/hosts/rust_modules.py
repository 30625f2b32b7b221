"""Rust's modules and imports: finds the item that a path names, in this file or in another of its crate."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from typing import NamedTuple

import tree_sitter_rust
from tree_sitter import Language, Node, Parser

from shaderpipe.files import decode_text, read_bytes
from shaderpipe_layout.model import MAX_DEPTH, Place, place_in, too_deep

Path = tuple[str, ...]
_ITEMS = {"struct_item", "union_item", "enum_item", "type_item", "const_item", "mod_item"}
NAMES = {"identifier", "scoped_identifier", "type_identifier", "scoped_type_identifier", "primitive_type"}
_COMMENTS = {"line_comment", "block_comment"}
_ROOT_FILES = ("lib.rs", "main.rs")


def text(node: Node | None) -> str:
    return (node.text or b"").decode(errors="replace").removeprefix("r#") if node else ""


def parts(node: Node) -> list[Node]:
    return [child for child in node.named_children if child.type not in _COMMENTS]


def child(node: Node, name: str) -> Node:
    """One that the grammar requires."""
    found = node.child_by_field_name(name)
    assert found is not None
    return found


def path_of(node: Node | None) -> Path:
    words = re.sub(r"//[^\n]*|/\*.*?\*/", "", text(node), flags=re.DOTALL).split("::")
    return tuple(word.strip().removeprefix("r#") for word in words if word.strip())


def with_attributes(nodes: list[Node]) -> Iterator[tuple[Node, list[str]]]:
    """Each node, with the attributes before it, less their brackets, strings and spaces."""
    attributes = []
    for node in nodes:
        if node.type == "attribute_item":
            attributes.append(re.sub(r'"(\\.|[^"\\])*"|//.*|/\*.*?\*/|\s', "", text(node))[2:-1])
        else:
            yield node, attributes
            attributes = []


class Item(NamedTuple):
    node: Node
    attributes: list[str]
    module: Module

    @property
    def name(self) -> str:
        return text(self.node.child_by_field_name("name"))


class Module:
    def __init__(self, body: Node, file: str, lines: list[str], folder: str, parent: Module | None) -> None:
        self.body = body
        self.file = file
        self.lines = lines
        # Where the files of its submodules are.
        self.folder = folder
        self.parent = parent
        self.items: dict[str, list[Item]] = {}
        self.imports: dict[str, list[Path]] = {}
        self.globs: list[Path] = []
        for node, attributes in with_attributes(parts(body)):
            if node.type in _ITEMS:
                item = Item(node, attributes, self)
                self.items.setdefault(item.name, []).append(item)
            elif node.type == "use_declaration":
                self._use(parts(node)[-1])

    def place(self, node: Node) -> Place:
        return place_in(self.file, self.lines, node.start_point[0] + 1)

    def _use(self, tree: Node) -> None:
        pending: list[tuple[Node, Path]] = [(tree, ())]
        while pending:
            node, prefix = pending.pop()
            if node.type == "use_list":
                pending += [(child, prefix) for child in parts(node)]
            elif node.type == "scoped_use_list":
                pending.append((parts(node)[-1], prefix + path_of(node.child_by_field_name("path"))))
            elif node.type == "use_wildcard":
                self.globs.append(prefix + path_of(node)[:-1])
            elif path := prefix + path_of(node.child_by_field_name("path") if node.type == "use_as_clause" else node):
                path = path[:-1] if path[-1] == "self" and prefix else path
                self.imports.setdefault(text(node.child_by_field_name("alias")) or path[-1], []).append(path)


def require_parsed(module: Module, node: Node) -> None:
    if node.has_error:
        while not node.is_error and (inner := next((child for child in node.children if child.has_error), None)):
            node = inner
        raise module.place(node).error("this is not Rust that can be parsed", "See what rustc says of it.")


class Crate:
    """Resolves a path to an item of the crate, or else to the path that it has outside the crate."""

    def __init__(self, known_outside: set[Path]) -> None:
        # What a glob import from outside the crate may supply.
        self.known_outside = known_outside
        self.files: dict[str, Module] = {}
        self._inline: dict[int, Module] = {}
        self._parser = Parser(Language(tree_sitter_rust.language()))
        self._searching: list[tuple[Module, str]] = []

    def load(self, file: str, parent: Module | None = None) -> Module:
        key = os.path.abspath(file)
        if key not in self.files:
            source = decode_text(read_bytes(file))
            folder, base = os.path.split(file)
            if base not in (*_ROOT_FILES, "mod.rs") and (parent or self._parent_file(file)):
                folder = os.path.splitext(file)[0]
            body = self._parser.parse(source.encode()).root_node
            self.files[key] = Module(body, file, source.split("\n"), folder, parent)
        return self.files[key]

    def resolve(self, module: Module, path: Path) -> Item | Module | Path:
        found: Item | Module | Path = module
        for at, name in enumerate(path):
            if not isinstance(found, Module):
                return path if isinstance(found, Item) else found + path[at:]
            step = self._lookup(found, name)
            if step is None:
                return path
            found = self._enter(step) if isinstance(step, Item) and step.node.type == "mod_item" else step
        return found

    def _lookup(self, module: Module, name: str) -> Item | Module | Path | None:
        if name in ("self", "super", "crate"):
            return self._relative(module, name)
        if (module, name) in self._searching:
            return None
        if len(self._searching) > MAX_DEPTH:
            raise too_deep(Place(module.file))
        self._searching.append((module, name))
        try:
            items, imports = module.items.get(name, []), set(module.imports.get(name, []))
            if len(items) + len(imports) > 1:
                place = module.place(items[-1].node) if items else Place(module.file)
                raise place.error(f"`{name}` is declared more than once", "A layout cannot depend on `cfg`.")
            if items or imports:
                return items[0] if items else self.resolve(module, imports.pop())
            return next(filter(None, (self._from_glob(module, glob, name) for glob in module.globs)), None)
        finally:
            self._searching.pop()

    def _from_glob(self, module: Module, glob: Path, name: str) -> Item | Module | Path | None:
        if glob[:1] == (name,):
            return None
        source = self.resolve(module, glob)
        if isinstance(source, Module):
            return self._lookup(source, name)
        return (*source, name) if not isinstance(source, Item) and (*source, name) in self.known_outside else None

    def _relative(self, module: Module, word: str) -> Module | None:
        if word == "self":
            return module
        for _ in range(MAX_DEPTH):
            if module.parent is None and (file := self._parent_file(module.file)):
                module.parent = self.load(file)
            if word == "super" or module.parent is None:
                return module.parent if word == "super" else module
            module = module.parent
        raise too_deep(Place(module.file))

    @staticmethod
    def _parent_file(file: str) -> str:
        folder, base = os.path.split(os.path.abspath(file))
        if base in _ROOT_FILES:
            return ""
        folder = os.path.dirname(folder) if base == "mod.rs" else folder
        candidates = [*(os.path.join(folder, name) for name in (*_ROOT_FILES, "mod.rs")), f"{folder}.rs"]
        return next(filter(os.path.isfile, candidates), "")

    def _enter(self, item: Item) -> Module:
        outer, body = item.module, item.node.child_by_field_name("body")
        folder = os.path.join(outer.folder, item.name)
        if body:
            if body.id not in self._inline:
                self._inline[body.id] = Module(body, outer.file, outer.lines, folder, outer)
            return self._inline[body.id]
        file = next(filter(os.path.isfile, [f"{folder}.rs", os.path.join(folder, "mod.rs")]), "")
        if not file or any("path=" in attribute for attribute in item.attributes):
            message = f"cannot find the file of the module `{item.name}`"
            raise outer.place(item.node).error(message, "#[path] is not followed.")
        return self.load(file, outer)

    def structs(self, root: Module) -> dict[str, Item]:
        """The structs of one file, by their paths in it."""
        found = {}
        pending = [(root, "")]
        while pending:
            module, prefix = pending.pop()
            for name, (item, *_) in module.items.items():
                if item.node.type == "struct_item":
                    found[prefix + name] = item
                elif item.node.type == "mod_item" and item.node.child_by_field_name("body"):
                    pending.append((self._enter(item), f"{prefix}{name}::"))
        return found
