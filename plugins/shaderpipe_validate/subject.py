"""A shader under test: all that its checks on different executors share."""

from __future__ import annotations

import functools
import pkgutil

from shaderpipe.config import Config
from shaderpipe.engine import UnsupportedError
from shaderpipe.errors import NotCheckedError
from shaderpipe.hooks import Job, Source
from shaderpipe.pipeline import Pipeline
from shaderpipe.spirv.writer import MAGIC
from shaderpipe_dxil import program
from shaderpipe_validate.bench import Bench
from shaderpipe_validate.inputs import Inputs
from shaderpipe_validate.judges.device import InputOnDevice
from shaderpipe_validate.judges.dxil import Interpreter
from shaderpipe_validate.judges.engine import Engine
from shaderpipe_validate.judges.judge import Judge
from shaderpipe_validate.needs import Needs
from shaderpipe_validate.options import ValidateOptions
from shaderpipe_validate.routes import ROUTES
from shaderpipe_validate.routes.route import Route, Written
from shaderpipe_validate.routes.spirv import illegality

# The keys of [bindings] with which a translation is meant to differ from its input's own bytes.
_REWIRING = {"flip_y", "subtract_base", "dual_source", "vertex_locations", "varying_locations"}


class Subject:
    def __init__(self, source: Source, config: Config, written: Written) -> None:
        """`config`'s passes must not include `validate`."""
        self.source, self.config, self.written = source, config, written
        self.foreign = written.reflection is None
        self.options: ValidateOptions = config.options("validate")
        pipeline = Pipeline(config, source)
        self._is_hlsl = pipeline.reader(source).name == "hlsl"
        # What the reference runs. HLSL means what DXC makes of it.
        self._input = source
        if self._is_hlsl:
            compile = program.compile_hlsl if config.options("dxc").route == "dxil" else program.compile_to_spirv
            self._input = source._replace(data=compile(Job(source, config)))
        self._is_dxil = program.recognise(self._input)
        self.needs = Needs(pipeline.read(self._input if self._is_dxil else source).module, source.entry)
        self.bench = Bench(self.needs, config, source)
        if written.target not in ("spirv", "hlsl") and self.needs.stage not in ("compute", "vertex", "pixel"):
            raise NotCheckedError(f"a {self.needs.stage} shader is run only as SPIR-V or HLSL")
        self.route: Route = pkgutil.resolve_name(ROUTES[written.target])(written, self.bench)
        self.inputs = Inputs(self.needs, config, self.route.formats, self.foreign)
        self.case = functools.cache(self.inputs.case)
        self.judge = self._first_judge()

    def _first_judge(self) -> Judge:
        if self._is_dxil:
            return Interpreter(self._input, self.source if self._is_hlsl else None, self.bench, self.route)
        if self.needs.stage != "compute":
            return self.judge_on_device("the CPU engine does not draw")
        try:
            return Engine(self.needs.module, self.needs.entry.name, self.options)
        except UnsupportedError as error:
            return self.judge_on_device(error.message)

    def judge_on_device(self, why: str) -> Judge:
        is_rewired = not _REWIRING.isdisjoint(self.config.values.get("bindings", {})) and self.needs.stage != "compute"
        if (
            is_rewired
            or not self._input.data.startswith(MAGIC.to_bytes(4, "little"))
            or illegality(self._input.data) != ""
        ):
            raise NotCheckedError(
                f"there is no reference that shares no code with the translation: {why}",
                hint="Give DXIL or HLSL, or legal SPIR-V with no [bindings] for its inputs and outputs.",
            )
        return InputOnDevice(self._input.data, self.bench)
