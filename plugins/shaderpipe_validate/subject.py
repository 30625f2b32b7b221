"""A shader under test: all that its checks on different executors share."""

from __future__ import annotations

import functools

from shaderpipe.config import Config
from shaderpipe.engine import UnsupportedError
from shaderpipe.errors import NotCheckedError
from shaderpipe.extensions import load
from shaderpipe.job import Source
from shaderpipe.pipeline import Pipeline
from shaderpipe_validate.bench import Bench
from shaderpipe_validate.inputs import Inputs
from shaderpipe_validate.needs import Needs
from shaderpipe_validate.options import ValidateOptions
from shaderpipe_validate.references import OnCpu
from shaderpipe_validate.routes import ROUTES
from shaderpipe_validate.routes.route import Route, Written
from shaderpipe_validate.routes.spirv import SpirvRoute


class Subject:
    def __init__(self, source: Source, config: Config, written: Written) -> None:
        """`config`'s passes must not include `validate`."""
        self.source, self.config, self.written = source, config, written
        self.foreign = written.reflection is None
        self.options: ValidateOptions = config.options("validate")
        self.needs = Needs(Pipeline(self.config).read(source).module, source.entry)
        self.bench = Bench(self.needs, config)
        try:
            self.route: Route = load(ROUTES[written.target])(written, self.bench)
        except ModuleNotFoundError as error:
            raise NotCheckedError(f"{written.target} cannot be run: {error}") from error
        self.inputs = Inputs(self.needs, self.options, self.route.formats)
        self.case = functools.cache(self.inputs.case)
        self.cpu: OnCpu | None = None
        # Why the CPU engine is not the reference.
        self.no_cpu = "the CPU engine does not draw"
        if self.needs.stage == "compute":
            try:
                self.cpu = OnCpu(self.needs.module, self.needs.entry.name, self.options)
            except UnsupportedError as error:
                self.no_cpu = error.message

    @functools.cached_property
    def rough_cpu(self) -> OnCpu:
        """No reference, but it finds the races of a shader that samples."""
        return OnCpu(self.needs.module, self.needs.entry.name, self.options, rough_sampling=True)

    @functools.cached_property
    def translation_on_cpu(self) -> OnCpu | None:
        if not isinstance(self.route, SpirvRoute) or self.route.harness.own.slots.keys() - self.needs.slots.keys():
            return None
        try:
            return OnCpu(self.route.harness.own.module, self.route.harness.own.entry.name, self.options)
        except UnsupportedError:
            return None
