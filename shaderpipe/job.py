"""One translation in progress: what readers, passes and targets are handed."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, NamedTuple

from shaderpipe.errors import InternalError, format_warning
from shaderpipe.files import STANDARD_STREAM, decode_text, read_bytes

if TYPE_CHECKING:
    from shaderpipe.config import Config
    from shaderpipe.ir import Module


class Source(NamedTuple):
    """An input, with the compiler arguments that go with it."""

    data: bytes
    # For messages.
    name: str = "<bytes>"
    # Where it was read from, if from a file; includes are found beside it.
    path: str | None = None
    profile: str | None = None
    entry: str | None = None
    # Each "NAME" or "NAME=VALUE".
    defines: tuple[str, ...] = ()
    include_dirs: tuple[str, ...] = ()

    @classmethod
    def from_file(cls, path: str) -> "Source":
        """Read a file, or standard input for "-"."""
        data = read_bytes(path)
        return cls(data, "<stdin>") if path == STANDARD_STREAM else cls(data, path, path)

    def text(self, limit: int | None = None) -> str:
        """The content, or its first `limit` bytes, as text with plain line ends and no byte-order mark."""
        return decode_text(self.data[:limit])


class Search(NamedTuple):
    """How a job looked for other files, where its source's text and include folders do not show it.

    The build cache watches each of the names in each of the folders, since a new file there could be found instead.
    """

    folders: tuple[str, ...] = ()
    names: tuple[str, ...] = ()
    # Whether the source's path is part of the result, as it is of debug information.
    uses_path: bool = False

    def joined(self, other: "Search") -> "Search":
        folders, names = dict.fromkeys(self.folders + other.folders), dict.fromkeys(self.names + other.names)
        return Search(tuple(folders), tuple(names), self.uses_path or other.uses_path)


class Job:
    def __init__(self, source: Source, config: "Config") -> None:
        self.source = source
        self.config = config
        # The output's file name, less its folder and suffix, for a target that says `uses_output_name`.
        self.output_name = ""
        # What the passes so far have left true.
        self.facts: set[str] = set()
        # Set by `emit`.
        self.spirv = b""
        # Files other than the source that the result depends on, such as includes.
        self.dependencies: list[str] = []
        self.search = Search()
        self.warnings: list[str] = []
        # Lines for the user that are not warnings, such as what a check found.
        self.notes: list[str] = []
        # What each validation found: "passed", "failed" or "not checked", and for "passed" its report.
        self.verdicts: list[tuple[str, str]] = []
        # Cleared where the result depends on the machine, as that of a check which found no device does.
        self.cacheable = True
        # Seconds for each step, in order.
        self.timings: list[tuple[str, float]] = []
        # What a plugin's reader keeps for its passes, under the plugin's name.
        self.attachments: dict[str, Any] = {}
        # What the reader's compiler has made of the source, by its further flags.
        self.compiled: dict[tuple[str, ...], bytes] = {}
        # Asks for source locations even where they cost a second compilation. A reader that saved that cost says so.
        self.wants_lines = config.asks_for_lines
        self.skipped_lines = False
        # Cleared where no IR text is written. That shows the locations that the input itself holds.
        self.prints_ir = True
        self._module: Module | None = None

    @property
    def module(self) -> "Module":
        if self._module is None:
            raise InternalError("the input has not been read yet")
        return self._module

    @module.setter
    def module(self, module: "Module") -> None:
        self._module = module

    @property
    def inputs(self) -> tuple[str, ...]:
        """Every file that the result depends on: the source, its includes and the configuration."""
        own = [] if self.source.path is None else [self.source.path]
        return tuple(dict.fromkeys([*own, *self.dependencies, *self.config.inputs]))

    def searched(self, folders: Iterable[str] = (), names: Iterable[str] = (), *, uses_path: bool = False) -> None:
        """Tell the build cache of further folders that were searched, names that were looked for in them, or that
        the source's path is part of the result."""
        self.search = self.search.joined(Search(tuple(folders), tuple(names), uses_path))

    def warn(self, message: str, *, line: int = 0, column: int = 0, hint: str = "") -> None:
        self.warnings.append(format_warning(message, file=self.source.name, line=line, column=column, hint=hint))
