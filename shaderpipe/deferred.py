"""Frozen dataclasses that cost little at a start.

`dataclass` compiles six methods for each class. For the options of the default passes, that takes as long as
translating a shader, and a translation calls none of them.
"""

from _thread import RLock  # without the cost of importing threading
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, ClassVar, TypeVar, cast, dataclass_transform

__all__ = ["Deferred", "field"]

Value = TypeVar("Value")

_completing = RLock()


class _Factory:
    def __init__(self, make: Callable[[], Any]) -> None:
        self.make = make


def field(*, default_factory: Callable[[], Value]) -> Value:
    """As `dataclasses.field`, with `hash=False`: options that hold a dict can still be a cache's key."""
    return cast(Value, _Factory(default_factory))


class _Pending:
    """Holds the place of a member that `dataclass` writes, and has it written when it is asked for."""

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, instance: object, owner: type) -> Any:
        if owner is not Deferred:
            kind = _complete(owner)
            if self._name in vars(kind):
                member = vars(kind)[self._name]
                return member.__get__(instance, owner) if callable(member) else member
        return getattr(super(Deferred, owner if instance is None else instance), self._name)


@dataclass_transform(frozen_default=True, field_specifiers=(field,))
class Deferred:
    """A direct subclass is a `@dataclass(frozen=True)`, which is made one when something first could tell.

    Making an instance from keywords, and reading its fields, cannot tell.
    """

    _defaults: ClassVar[dict[str, Any]]

    def __init_subclass__(cls) -> None:
        if is_deferred(cls):
            # Once completed, the base's methods would hide those that are still pending here.
            if any(map(is_deferred, cls.__mro__[1:])):
                raise TypeError(f"{cls.__name__} cannot be deferred, since one of its bases is")
            cls._defaults = {name: vars(cls)[name] for name in cls.__annotations__ if name in vars(cls)}

    def __init__(self, *positional: Any, **named: Any) -> None:
        kind = _declared(type(self))
        values = self._defaults | named
        if positional or values.keys() != kind.__annotations__.keys():
            vars(_complete(kind))["__init__"](self, *positional, **named)
            return
        for name in kind.__annotations__:
            value = values[name]
            object.__setattr__(self, name, value.make() if isinstance(value, _Factory) else value)
        if check := getattr(self, "__post_init__", None):
            check()

    if not TYPE_CHECKING:
        __dataclass_fields__, __dataclass_params__, __match_args__ = _Pending(), _Pending(), _Pending()
        __eq__, __hash__, __repr__ = _Pending(), _Pending(), _Pending()
        __setattr__, __delattr__, __replace__ = _Pending(), _Pending(), _Pending()


def is_deferred(kind: object) -> bool:
    """Whether a class's fields are its own annotations. Unlike `is_dataclass`, asking leaves it as it is."""
    return isinstance(kind, type) and Deferred in kind.__bases__


def required_fields(kind: type[Deferred]) -> list[str]:
    return [name for name in kind.__annotations__ if name not in kind._defaults]


def _declared(kind: type) -> type[Deferred]:
    return next(filter(is_deferred, kind.__mro__))


def _complete(subclass: type) -> type:
    import dataclasses

    kind = _declared(subclass)
    with _completing:
        if "__dataclass_params__" not in vars(kind):
            for name, default in kind._defaults.items():
                if isinstance(default, _Factory):
                    setattr(kind, name, dataclasses.field(default_factory=default.make, hash=False))
            dataclasses.dataclass(frozen=True)(kind)
    return kind
