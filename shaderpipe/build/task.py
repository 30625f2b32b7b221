"""One input's translation, as a value that can be sent to a worker. It writes nothing."""

import time
from collections.abc import Generator, Mapping
from typing import Any, NamedTuple

from shaderpipe.config import Config
from shaderpipe.errors import UsageError, reportable
from shaderpipe.extensions import Target
from shaderpipe.job import Job, Search, Source
from shaderpipe.pipeline import Pipeline, collector_paused
from shaderpipe.translation import content_of


class Product(NamedTuple):
    # The library's entry point that this came from; empty for a single shader.
    entry: str
    # An index into the task's targets.
    target: int
    data: bytes
    # Those of the outcome's messages that came only from writing this. The cache does not keep them.
    warnings: tuple[str, ...] = ()
    # If the task says what is `done`, what writing this added to the reflection.
    reflected: str = ""


class Outcome(NamedTuple):
    products: tuple[Product, ...] = ()
    # The files that were read, other than the source and the configuration.
    dependencies: tuple[str, ...] = ()
    messages: tuple[str, ...] = ()
    # There may be products too: of a library's other shaders, or of the other targets.
    errors: tuple[str, ...] = ()
    seconds: float = 0.0
    search: Search = Search()
    verdicts: tuple[str, ...] = ()
    cacheable: bool = True
    # If the task asks, each target's `Linkage` as JSON; "" for one that failed.
    linkages: tuple[str, ...] = ()


class Task(NamedTuple):
    source: Source
    config: Config
    targets: tuple[str, ...]
    output_name: str
    debug: bool = False
    is_linked: bool = False
    # If set, the task is one run of the reader's compiler, whose output is the only product.
    compiler_flags: tuple[str, ...] | None = None
    # Whether that run stops after the preprocessor. The product is then a digest, or empty.
    preprocesses: bool = False
    # The flags and the output of each such run that has been made.
    compiled: tuple[tuple[tuple[str, ...], bytes], ...] = ()
    # What those runs read and said, which another plugin may look for in the job.
    before: Outcome = Outcome()
    # The targets not to write, by index: each one's `Product.reflected` by entry point.
    done: Mapping[int, Mapping[str, str]] | None = None
    # Whether the tasks around this one are for other entry points of the same library.
    shares_library: bool = False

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
            tuple(translation.linkages),
        )


class Request(NamedTuple):
    task: Task
    # Of the results that it is likely to leave for other requests.
    keys: tuple[str, ...] = ()


# A unit's work. It is sent each request's outcome, and ends with the unit's status and outcome.
Steps = Generator[Request, Outcome, tuple[str, Outcome]]


class _Translation:
    def __init__(self, task: Task) -> None:
        self.task = task
        self.products: list[Product] = []
        self.dependencies: list[str] = []
        self.search = Search()
        self.messages: list[str] = []
        # The warnings from before any target was written, which a target's own passes may repeat.
        self.common: set[str] = set()
        self.errors: list[str] = []
        self.verdicts: list[str] = []
        self.cacheable = True
        self.linkages = [""] * len(task.targets) if task.is_linked else []
        # By the index of each of the task's targets, what it holds.
        self.contents: list[Target] = []

    def run(self) -> None:
        job = Job(self.task.source, self.task.config)
        job.dependencies, job.warnings = list(self.task.before.dependencies), list(self.task.before.messages)
        try:
            pipeline = _pipeline(self.task.config)
            job.config = pipeline.config
            if self.task.compiler_flags is not None:
                self._compile(pipeline, job, self.task.compiler_flags)
            self.contents = [content_of(job.config, pipeline.registry.get(Target, name)) for name in self.task.targets]
        except Exception as error:
            self._fail(error, "")
        job.output_name, job.compiled = self.task.output_name, dict(self.task.compiled)
        done = self.task.done or {}
        # The reflection comes last: only then does it know where each other target put things.
        order = sorted(range(len(self.contents)), key=lambda index: self.contents[index].name == "reflection")
        translated = [index for index in order if self.contents[index].uses_module]
        if any(index not in done for index in translated):
            self._translate_entries(pipeline, job, translated)
        for index in order:
            if index not in translated and index not in done:
                self._write(pipeline, job, index, "")
        self._note(job)
        entries = {entry: rank for rank, entry in enumerate(dict.fromkeys(one.entry for one in self.products))}
        self.products.sort(key=lambda product: (entries[product.entry], product.target))

    def _compile(self, pipeline: Pipeline, job: Job, flags: tuple[str, ...]) -> None:
        reader = pipeline.reader(job.source)
        assert reader.compiler is not None
        code = reader.compiler.preprocess if self.task.preprocesses else reader.compiler.run
        self.products.append(Product("", 0, pipeline.registry.call(reader, code, job, *flags) if code else b""))

    def _translate_entries(self, pipeline: Pipeline, job: Job, targets: list[int]) -> None:
        if self.task.shares_library:
            self._translate_from_library(pipeline, job, targets)
            return
        try:
            entries = [] if job.source.entry else pipeline.entries(job)
        except Exception as error:
            self._fail(error, "")
            return
        if not entries:
            self._translate(pipeline, job, targets, "")
        for entry in entries:
            one = Job(job.source._replace(entry=entry), pipeline.config)
            one.attachments, one.output_name = dict(job.attachments), f"{job.output_name}_{entry}"
            one.compiled = job.compiled
            self._translate(pipeline, one, targets, entry)
            self._note(one)

    def _translate_from_library(self, pipeline: Pipeline, job: Job, targets: list[int]) -> None:
        """The library is parsed for the first of its entry points that this worker gets, and kept for the next."""
        source = job.source._replace(entry=None)
        identity = source, self.task.compiled, pipeline
        try:
            kept_for, attachments = _libraries.pop()
        except IndexError:
            kept_for, attachments = None, {}
        if kept_for != identity:
            whole = Job(source, job.config)
            # A copy: whichever job runs the compiler is the only one that learns of its includes and warnings.
            whole.compiled = dict(job.compiled)
            try:
                is_library = bool(pipeline.entries(whole)) and not (whole.dependencies or whole.warnings)
            except Exception:  # reading this entry point will report it
                is_library = False
            attachments = whole.attachments if is_library else {}
        job.attachments = dict(attachments)
        self._translate(pipeline, job, targets, "")
        _libraries.append((identity, attachments))

    def _translate(self, pipeline: Pipeline, job: Job, targets: list[int], entry: str) -> None:
        job.prints_ir = "ir" in self.task.targets
        try:
            pipeline.run_job(job)
        except Exception as error:
            self._fail(error, entry)
            return
        self.common.update(job.warnings)
        for index in targets:
            if self.task.done and index in self.task.done:
                from shaderpipe.build.reflecting import add_again

                add_again(job.module, self.task.done[index].get(entry, ""))
            else:
                self._write(pipeline, job, index, entry)
        from shaderpipe.interface.branching import dismantle

        dismantle(job.module)

    def _write(self, pipeline: Pipeline, job: Job, index: int, entry: str) -> None:
        name, said = self.task.targets[index], len(job.warnings)
        content, additions = self.contents[index], None
        try:
            # The emitter's own output has nothing to add.
            is_plain = content.name == "spirv" and not pipeline.passes_of(content)
            if self.task.done is not None and content.uses_module and not is_plain:
                from shaderpipe.build.reflecting import Additions

                additions = Additions(job.module)
            data = pipeline.write(job, pipeline.registry.get(Target, name))
            if self.task.is_linked and entry:
                raise UsageError("a whole library cannot be a stage in [[link]]", hint="List its entries.")
            # A reflection beside the code is no stage of its own.
            if self.task.is_linked and (content.name != "reflection" or len(self.contents) == 1):
                import json

                linkage = pipeline.registry.call(content, content.linkage or "shaderpipe.linkage:linkage_of", job)
                self.linkages[index] = json.dumps(linkage)
            reflected = additions.as_text() if additions else ""
            own = tuple([line for line in job.warnings[said:] if line not in self.common])
            self.products.append(Product(entry, index, data, own, reflected))
        except Exception as error:
            self._fail(error, entry, name if len(self.task.targets) > 1 else "")

    def _note(self, job: Job) -> None:
        self.dependencies += job.dependencies
        self.search = self.search.joined(job.search)
        self.messages += job.warnings + job.notes
        self.verdicts += [verdict for verdict, _ in job.verdicts]
        self.cacheable &= job.cacheable

    def _fail(self, error: Exception, entry: str, target: str = "") -> None:
        known = reportable(error)
        known.file = known.file or self.task.source.name
        text = str(known) + (f"\n  In the entry point {entry!r}." if entry else "")
        if target and text not in self.errors:  # as dxc's error is, if the reader has met it too
            text += f"\n  In the target {target!r}."
        if self.task.debug:
            import traceback

            text = "".join(traceback.format_exception(error)) + text
        self.errors.append(text)


# A thread takes one out while it uses it.
_libraries: list[tuple[object, dict[str, Any]]] = []
_pipelines: dict[tuple[str, tuple[str, ...]], Pipeline] = {}


def _pipeline(config: Config) -> Pipeline:
    """A worker receives a fresh copy of the configuration with each batch, but checks it only once."""
    key = config.identity, config.plugins
    if key not in _pipelines or _pipelines[key].registry is not config.registry:
        _pipelines[key] = Pipeline(config)
    return _pipelines[key]
