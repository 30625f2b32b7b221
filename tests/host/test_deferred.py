"""A deferred dataclass cannot be told from an ordinary one, whichever question comes first."""

import copy
import dataclasses

import pytest

from shaderpipe.config import Config
from shaderpipe.deferred import Deferred, field
from shaderpipe.hooks import Pass, Section
from shaderpipe.options import field_types


def ordinary():
    @dataclasses.dataclass(frozen=True)
    class Table:
        size: int
        name: str = "a"
        more: tuple[int, ...] = dataclasses.field(default_factory=lambda: (1,), hash=False)

        def __post_init__(self):
            if self.size < 0:
                raise ValueError("negative")

    return Table


def deferred():
    class Table(Deferred):
        size: int
        name: str = "a"
        more: tuple[int, ...] = field(default_factory=lambda: (1,))

        def __post_init__(self):
            if self.size < 0:
                raise ValueError("negative")

    return Table


def extended(kind):
    @dataclasses.dataclass(frozen=True)
    class Wider(kind):
        extra: int = 7

    return dataclasses.asdict(Wider(size=2))


def matched(kind):
    match kind(size=2):
        case kind(size, name):
            return size, name


QUESTIONS = {
    "is one": dataclasses.is_dataclass,
    "fields": lambda kind: [(each.name, each.type, each.default) for each in dataclasses.fields(kind)],
    "values": lambda kind: list(vars(kind(name="b", size=2)).items()),
    "positional": lambda kind: vars(kind(2, "b")),
    "asdict": lambda kind: dataclasses.asdict(kind(size=2)),
    "replace": lambda kind: vars(dataclasses.replace(kind(size=2), name="b")),
    "copy": lambda kind: vars(copy.deepcopy(kind(size=2))),
    "equal": lambda kind: (kind(size=2) == kind(size=2), kind(size=2) == kind(size=3)),
    "unequal": lambda kind: (kind(size=2) != kind(size=2), kind(size=2) != kind(size=3)),
    "hash": lambda kind: hash(kind(size=2)),
    "repr": lambda kind: repr(kind(size=2)).rpartition(".")[2],
    "assign": lambda kind: setattr(kind(size=2), "size", 3),
    "delete": lambda kind: delattr(kind(size=2), "size"),
    "refused": lambda kind: kind(size=-1),
    "missing": lambda kind: kind(),
    "unknown": lambda kind: kind(size=2, colour=1),
    "extended": extended,
    "subclass": lambda kind: dataclasses.asdict(type("Plain", (kind,), {})(size=2)),
    "match": matched,
}


def answer(question, kind):
    try:
        return question(kind)
    except (AttributeError, TypeError, ValueError) as error:
        return type(error)


@pytest.mark.parametrize("first", QUESTIONS)
def test_the_answers_are_a_dataclasss(first):
    kind = deferred()
    for name in [first, *QUESTIONS]:
        assert answer(QUESTIONS[name], kind) == answer(QUESTIONS[name], ordinary()), name


def test_instances_share_no_default():
    class Table(Deferred):
        names: dict[str, int] = field(default_factory=dict)

    assert Table().names is not Table().names


def test_every_table_takes_all_of_its_fields_and_can_be_a_key():
    config = Config.load()
    names = [*config.registry.all(Pass), *config.registry.all(Section)]
    tables = {config.options(name): name for name in names}
    del tables[None]
    assert {"base-uniform", "bindings", "glsl"} <= set(tables.values())
    for options, name in tables.items():
        assert list(field_types(type(options))) == [each.name for each in dataclasses.fields(options)], name
