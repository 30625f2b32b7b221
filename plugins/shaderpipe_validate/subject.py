"""A shader under test: all that its checks on different executors share."""

from __future__ import annotations

import functools

from shaderpipe.config import Config
from shaderpipe.engine import UnsupportedError
from shaderpipe.job import Source
from shaderpipe.pipeline import Pipeline
from shaderpipe_validate.inputs import Inputs
from shaderpipe_validate.interface import Interface
from shaderpipe_validate.options import ValidateOptions
from shaderpipe_validate.references import OnCpu
from shaderpipe_validate.translation import Translation


class Subject:
    def __init__(self, source: Source, config: Config, spirv: bytes, foreign: bool) -> None:
        """Unless `spirv` is `foreign`, `config`'s passes made it. They must not include `validate`."""
        self.source, self.config, self.foreign = source, config, foreign
        self.options: ValidateOptions = config.options("validate")
        self.interface = Interface(Pipeline(self.config).read(source).module, source.entry)
        self.inputs = Inputs(self.interface, self.options)
        self.case = functools.cache(self.inputs.case)
        self.translation = Translation(spirv, self.interface)
        self.cpu: OnCpu | None = None
        # Why the CPU engine is not the reference.
        self.no_cpu = "the CPU engine does not draw"
        if self.interface.stage == "compute":
            try:
                self.cpu = OnCpu(self.interface.module, self.interface.entry.name, self.options)
            except UnsupportedError as error:
                self.no_cpu = error.message

    @functools.cached_property
    def rough_cpu(self) -> OnCpu:
        """No reference, but it finds the races of a shader that samples."""
        return OnCpu(self.interface.module, self.interface.entry.name, self.options, rough_sampling=True)

    @functools.cached_property
    def translation_on_cpu(self) -> OnCpu | None:
        try:
            return OnCpu(self.translation.module, self.translation.interface.entry.name, self.options)
        except UnsupportedError:
            return None
