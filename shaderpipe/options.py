"""Checking TOML values against an options dataclass.

A field may be a bool, int, float, str, `FilePath`, `Literal[...]`, `X | None`, `tuple[X, ...]`,
`dict[str, X]`, another such dataclass, or `object` for a value that is not checked.
In TOML a field's underscores are hyphens; both are accepted.
A dataclass refuses a value by raising ValueError from `__post_init__`.
"""

import functools
import os
import types
import typing
from typing import Any, Literal, NewType

from shaderpipe.deferred import is_deferred, required_fields
from shaderpipe.errors import UsageError, unknown_name

# A path, which is taken from the folder of the file that names it.
FilePath = NewType("FilePath", str)

_TYPE_NAMES = {bool: "true or false", int: "an integer", float: "a number", str: "a string", FilePath: "a path"}


class Origin:
    """Where values come from: a name for messages, and the folder that relative paths start at."""

    def __init__(self, name: str = "", folder: str = "") -> None:
        self.name = name
        self.folder = folder


class Untyped(str):
    """Text from the command line, whose type is decided by the field that it is for."""

    __slots__ = ()


def resolve_path(path: str, folder: str) -> str:
    """A path from a user's file, which may have been written with backslashes."""
    return os.path.normpath(os.path.join(folder, os.path.expanduser(path.replace("\\", "/"))))


def check_path(path: str, key: str, origin: Origin) -> str:
    """In double quotes, TOML reads the Windows path out\\temp as one name with a tab in it."""
    if any(letter < " " for letter in path):
        hint = "Put a path with backslashes in single quotes."
        raise UsageError(f"{key} has a control character in the path {path!r}", file=origin.name, hint=hint)
    _expect(bool(path), "a path", path, key, origin)
    return path


def is_dataclass(kind: Any) -> bool:
    return is_deferred(kind) or hasattr(kind, "__dataclass_fields__")


@functools.cache
def field_types(options: Any) -> dict[str, Any]:
    if is_deferred(options):
        found = dict(options.__annotations__)
    else:
        import dataclasses

        found = {field.name: field.type for field in dataclasses.fields(options)}
    if any(isinstance(kind, str) for kind in found.values()):
        hints = typing.get_type_hints(options)
        return {name: hints[name] for name in found}
    return found


def _required(options: Any) -> list[str]:
    if is_deferred(options):
        return required_fields(options)
    from dataclasses import MISSING, fields

    return [field.name for field in fields(options) if field.default is field.default_factory is MISSING]


def check(kind: Any, value: Any, key: str, origin: Origin) -> Any:
    """`value` as plain data of the type `kind`. A dataclass gives a dict of only the fields that were set."""
    if kind is object:
        return value
    shape, arguments = typing.get_origin(kind), typing.get_args(kind)
    if shape in (types.UnionType, typing.Union):
        return check(next(option for option in arguments if option is not type(None)), value, key, origin)
    if shape is Literal:
        choices = {str(choice): choice for choice in arguments}
        if str(value) not in choices:
            raise unknown_name(f"value for {key}:", str(value), choices, origin.name)
        return choices[str(value)]
    if isinstance(value, Untyped):
        value = _typed(value, kind, shape)
    if shape is tuple:
        _expect(isinstance(value, list | tuple), "a list", value, key, origin)
        return tuple(check(arguments[0], item, key, origin) for item in value)
    if shape is dict:
        _expect(isinstance(value, dict), "a table", value, key, origin)
        return {name: check(arguments[1], item, f"{key}.{name}", origin) for name, item in value.items()}
    if is_dataclass(kind):
        _expect(isinstance(value, dict), "a table", value, key, origin)
        return _check_fields(field_types(kind), value, key, origin)
    if kind is FilePath:
        _expect(isinstance(value, str | os.PathLike), _TYPE_NAMES[kind], value, key, origin)
        return resolve_path(check_path(os.fspath(value), key, origin), origin.folder)
    _expect(type(value) is kind or (kind is float and type(value) is int), _TYPE_NAMES[kind], value, key, origin)
    return kind(value)


def _check_fields(fields: dict[str, Any], table: dict[str, Any], key: str, origin: Origin) -> dict[str, Any]:
    checked = {}
    for name, value in table.items():
        field = name.replace("-", "_")
        if field not in fields:
            raise unknown_name(f"key in [{key}]:", name, (known.replace("_", "-") for known in fields), origin.name)
        checked[field] = check(fields[field], value, f"{key}.{name}", origin)
    return checked


def _typed(text: str, kind: Any, shape: Any) -> Any:
    import tomli

    try:
        value = tomli.loads(f"value = {text}")["value"]
    except tomli.TOMLDecodeError:
        value = str(text)
    if shape is tuple and not isinstance(value, list):
        return [Untyped(item.strip()) for item in text.split(",") if item.strip()]
    return str(text) if kind in (str, FilePath) and not isinstance(value, str) else value


def _expect(holds: bool, wanted: str, value: Any, key: str, origin: Origin) -> None:
    if not holds:
        raise UsageError(f"{key} must be {wanted}, not {value!r}", file=origin.name)


def merge(base: dict[str, Any], over: dict[str, Any]) -> dict[str, Any]:
    """Tables merge key by key; any other value replaces the one before."""
    merged = dict(base)
    for key, value in over.items():
        both_tables = isinstance(value, dict) and isinstance(merged.get(key), dict)
        merged[key] = merge(merged[key], value) if both_tables else value
    return merged


def instantiate(kind: Any, value: Any, key: str) -> Any:
    """Make the dataclasses in data that `check` gave."""
    shape, arguments = typing.get_origin(kind), typing.get_args(kind)
    if shape in (types.UnionType, typing.Union):
        return instantiate(next(option for option in arguments if option is not type(None)), value, key)
    if shape is tuple:
        return tuple(instantiate(arguments[0], item, key) for item in value)
    if shape is dict:
        return {name: instantiate(arguments[1], item, f"{key}.{name}") for name, item in value.items()}
    if not (isinstance(kind, type) and is_dataclass(kind)):
        return value
    fields = field_types(kind)
    for name in _required(kind):
        if name not in value:
            raise UsageError(f"[{key}] needs the key {name.replace('_', '-')!r}")
    try:
        return kind(**{name: instantiate(fields[name], item, f"{key}.{name}") for name, item in value.items()})
    except ValueError as error:
        raise UsageError(f"[{key}]: {error}") from error
