"""The table [spirv-cross]."""

from dataclasses import dataclass

from shaderpipe.external import ProgramOptions
from shaderpipe.hooks import FilePath


@dataclass(frozen=True)
class CrossOptions(ProgramOptions):
    # Called in place of the program, wherever it can be.
    library: FilePath | None = None
