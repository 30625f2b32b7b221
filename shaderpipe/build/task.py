"""One input's translation, as a value that can be sent to a worker. It writes nothing."""

from __future__ import annotations

import time
from typing import TYPE_CHECKING, NamedTuple

from shaderpipe.config import Config
from shaderpipe.errors import reportable
from shaderpipe.extensions import Target
from shaderpipe.job import Job, Search, Source
from shaderpipe.pipeline import Pipeline, collector_paused

if TYPE_CHECKING:
    from shaderpipe.ir import Module


class Product(NamedTuple):
    # The library's entry point that this came from; empty for a single shader.
    entry: str
    # An index into the task's targets.
    target: int
    data: bytes


class Outcome(NamedTuple):
    products: tuple[Product, ...] = ()
    # The files that were read, other than the source and the configuration.
    dependencies: tuple[str, ...] = ()
    messages: tuple[str, ...] = ()
    # A library can have both products and errors.
    errors: tuple[str, ...] = ()
    seconds: float = 0.0
    search: Search = Search()
    verdicts: tuple[str, ...] = ()
    cacheable: bool = True


class Task(NamedTuple):
    source: Source
    config: Config
    targets: tuple[str, ...]
    output_name: str
    debug: bool = False

    def run(self) -> Outcome:
        start = time.perf_counter()
        # One collection after the whole task finds only garbage; one after each step would walk the live IR.
        with collector_paused():
            translation = _Translation(self)
            translation.run()
        return Outcome(
            tuple(translation.products),
            tuple(dict.fromkeys(translation.dependencies)),
            tuple(dict.fromkeys(translation.messages)),
            tuple(dict.fromkeys(translation.errors)),
            time.perf_counter() - start,
            translation.search,
            tuple(translation.verdicts),
            translation.cacheable,
        )


class _Translation:
    def __init__(self, task: Task) -> None:
        self.task = task
        self.products: list[Product] = []
        self.dependencies: list[str] = []
        self.search = Search()
        self.messages: list[str] = []
        self.errors: list[str] = []
        self.verdicts: list[str] = []
        self.cacheable = True

    def run(self) -> None:
        source = self.task.source
        job = Job(source, self.task.config)
        try:
            pipeline = _pipeline(self.task.config)
            job.config = pipeline.config
            entries = [] if source.entry else pipeline.entries(job)
        except Exception as error:
            self._fail(error, "")
        else:
            if not entries:
                self._translate(pipeline, job, "")
                return
            for entry in entries:
                one = Job(source._replace(entry=entry), pipeline.config)
                one.attachments = dict(job.attachments)
                self._translate(pipeline, one, entry)
        self.dependencies += job.dependencies
        self.search = self.search.joined(job.search)

    def _translate(self, pipeline: Pipeline, job: Job, entry: str) -> None:
        job.output_name = f"{self.task.output_name}_{entry}" if entry else self.task.output_name
        try:
            pipeline.run_job(job)
            written = [pipeline.write(job, pipeline.registry.get(Target, name)) for name in self.task.targets]
            self.products += [Product(entry, index, data) for index, data in enumerate(written)]
            _break_cycles(job.module)
        except Exception as error:
            self._fail(error, entry)
        self.dependencies += job.dependencies
        self.search = self.search.joined(job.search)
        self.messages += job.warnings + job.notes
        self.verdicts += [verdict for verdict, _ in job.verdicts]
        self.cacheable &= job.cacheable

    def _fail(self, error: Exception, entry: str) -> None:
        known = reportable(error)
        known.file = known.file or self.task.source.name
        text = str(known) + (f"\n  In the entry point {entry!r}." if entry else "")
        if self.task.debug:
            import traceback

            text = "".join(traceback.format_exception(error)) + text
        self.errors.append(text)


def _break_cycles(module: Module) -> None:
    """Freeing the IR by its reference counts costs far less than having the collector find it."""
    for function in module.functions:
        for block in function.blocks:
            for phi in block.phis:
                phi.operands.clear()
            block.terminator.operands.clear()
            block.merge = None


_pipelines: dict[tuple[str, tuple[str, ...]], Pipeline] = {}


def _pipeline(config: Config) -> Pipeline:
    """A worker receives a fresh copy of the configuration with each batch, but checks it only once."""
    key = config.identity, config.plugins
    if key not in _pipelines or _pipelines[key].registry is not config.registry:
        _pipelines[key] = Pipeline(config)
    return _pipelines[key]
