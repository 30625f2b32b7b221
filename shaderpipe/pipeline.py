"""The runner: checks the order of the passes, then reads, runs, times and verifies them."""

from __future__ import annotations

import contextlib
import gc
import time
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

from shaderpipe.config import Config
from shaderpipe.errors import InputError, InternalError, ShaderpipeError, UsageError
from shaderpipe.extensions import BOUND, EMITTED, Pass, Reader, Target
from shaderpipe.job import Job, Source

__all__ = ["BIND", "READ", "Pipeline"]

# The name of the step before the first pass.
READ = "read"
# The pass that comes first unless the list has one that provides `BOUND`.
BIND = "bind"

Result = TypeVar("Result")
Observer = Callable[[str, Job], None]


@contextlib.contextmanager
def collector_paused() -> Iterator[None]:
    """A translation allocates many objects that stay alive to its end, so collecting during it only costs time."""
    was_enabled = gc.isenabled()
    if was_enabled:  # or this could undo another thread's enabling, for good
        gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


class Pipeline:
    """The passes of one configuration, in an order that has been checked. It serves any number of inputs."""

    def __init__(self, config: Config, source: Source | None = None) -> None:
        """With a `source` that is a dump, the passes may need what was true when it was made."""
        self.config = config
        self.registry = config.registry
        self._readers = sorted(self.registry.all(Reader).values(), key=lambda reader: -reader.priority)
        self.passes = [self.registry.get(Pass, name) for name in config.passes]
        if not any(BOUND in step.provides for step in self.passes):
            self.passes.insert(0, self.registry.built_in(Pass, BIND))
        self.facts = self._check_order(self.passes, set() if source is None else self._given(source))
        for name in config.options("pipeline").targets:
            self.passes_of(self.registry.get(Target, name))

    def _given(self, source: Source) -> set[str]:
        for reader in self.registry.all(Reader).values():
            if reader.facts and self.registry.call(reader, reader.recognise, source):
                return set(self.registry.call(reader, reader.facts, source))
        return set()

    def _after(self, step: Pass, facts: set[str]) -> set[str]:
        after = facts.difference(step.breaks)
        after.update(step.provides)
        if step.also_provides:
            after.update(self.registry.call(step, step.also_provides, self.config.options(step.name)))
        return after

    def _check_order(self, passes: list[Pass], facts: set[str]) -> set[str]:
        for step in passes:
            self._require(f"the pass {step.name!r}", step.needs, facts)
            if step.changes_ir and EMITTED in facts:
                message = f"the pass {step.name!r} changes the IR after it has been emitted"
                raise UsageError(message, hint="Move it before 'emit'.")
            facts = self._after(step, facts)
        return facts

    def passes_of(self, target: Target) -> list[Pass]:
        """The passes that run on the target's own copy of the module."""
        listed = self.config.options("pipeline").targets.get(target.name)
        find = self.registry.built_in if listed is None and self.registry.is_built_in(target) else self.registry.get
        own = [find(Pass, name) for name in (target.passes if listed is None else listed)]
        if own and EMITTED in target.needs and not any(EMITTED in step.provides for step in own):
            own += [step for step in self.passes if EMITTED in step.provides][:1]
        return own

    def _require(self, subject: str, needs: tuple[str, ...], facts: set[str]) -> None:
        for fact in needs:
            if fact not in facts:
                providers = [repr(name) for name, step in self.registry.all(Pass).items() if fact in step.provides]
                raise UsageError(
                    f"{subject} needs {fact!r}, which the passes before it do not leave true",
                    hint=f"List {' or '.join(providers)} before it." if providers else "No pass provides it.",
                )

    def check_target(self, target: Target) -> None:
        own = self.passes_of(target)
        facts = self._check_order(own, self.facts - {EMITTED}) if own else self.facts
        self._require(f"the target {target.name!r}", target.needs, facts)

    def reader(self, source: Source) -> Reader:
        for reader in self._readers:
            if self.registry.call(reader, reader.recognise, source):
                return reader
        raise InputError(
            "the file is in no format that shaderpipe reads" if source.data else "the file is empty",
            file=source.name,
            hint=f"It reads: {'; '.join(reader.summary for reader in self._readers)}.",
        )

    @collector_paused()
    def read(self, source: Source) -> Job:
        """A job whose module is the input as read and bound, before any other pass."""
        job = Job(source, self.config)
        self._read(job)
        self.run_passes(job, [step for step in self.passes if BOUND in step.provides])
        return job

    def _read(self, job: Job) -> None:
        from shaderpipe.ir import Module  # not needed by a build that finds everything in the cache

        reader = self.reader(job.source)
        job.module = self._expect(Module, self._step(job, READ, reader, reader.read), reader, job)
        job.facts |= job.module.facts
        self._verify(job, READ)

    def entries(self, job: Job) -> list[str]:
        """The shaders of a library; none for a single shader. The reader may keep its work in `job.attachments`."""
        reader = self.reader(job.source)
        return [] if reader.entries is None else list(self._step(job, "entries", reader, reader.entries))

    def run(self, source: Source, after: Observer | None = None) -> Job:
        """Read the input and run every pass. `after(name, job)` is called after reading and after each pass."""
        return self.run_job(Job(source, self.config), after)

    @collector_paused()
    def run_job(self, job: Job, after: Observer | None = None) -> Job:
        """`run`, for a caller that needs the job even if it fails."""
        with self._finding_line(job):
            self._read(job)
            if after:
                after(READ, job)
            self.run_passes(job, self.passes, after)
        return job

    def run_passes(self, job: Job, passes: list[Pass], after: Observer | None = None) -> None:
        from shaderpipe.interface.linking import interface_of

        for step in passes:
            interface_of(job.module)  # ties a reflection that was assigned to the variables, before any moves
            self._step(job, step.name, step, step.run, self.config.options(step.name))
            job.facts = job.module.facts = self._after(step, job.facts)
            if step.changes_ir:
                self._verify(job, step.name)
            if after:
                after(step.name, job)

    @collector_paused()
    def write(self, job: Job, target: Target, after: Observer | None = None) -> bytes:
        """Run the target's own passes, if it has any, and write it. `job`'s reflection then has its slots."""
        own = self.passes_of(target)
        with self._finding_line(job, target):
            return self._write_branch(job, target, own, after) if own else self._write(job, target)

    def _write_branch(self, job: Job, target: Target, own: list[Pass], after: Observer | None) -> bytes:
        import copy

        from shaderpipe.interface.branching import branch, dismantle, gather

        branched = copy.copy(job)  # with the same lists of warnings, dependencies and timings
        branched.module, branched.facts = branch(job.module), job.facts - {EMITTED}
        branched.attachments = dict(job.attachments)
        self.run_passes(branched, own, after)
        data = self._write(branched, target)
        job.search = branched.search
        gather(job.module, branched.module, target.name)
        # Another plugin's code might have kept it.
        if after is None and all(map(self.registry.is_built_in, [target, *own])):
            dismantle(branched.module)
        return data

    def _write(self, job: Job, target: Target) -> bytes:
        return self._expect(bytes, self._step(job, target.name, target, target.write), target, job)

    @contextlib.contextmanager
    def _finding_line(self, job: Job, target: Target | None = None) -> Iterator[None]:
        """Do the work again with source locations, if a refusal needs one that the reader left out."""
        try:
            yield
        except InputError as error:
            if error.wants_line and job.skipped_lines:
                again = Job(job.source, job.config)
                again.wants_lines, again.output_name = True, job.output_name
                try:
                    self.run_job(again)
                    if target is not None:
                        self.write(again, target)
                except ShaderpipeError as placed:
                    if placed.message == error.message:
                        raise placed from None
            raise

    def _expect(self, kind: type[Result], result: object, item: Reader | Target, job: Job) -> Result:
        if not isinstance(result, kind):
            subject = f"plugin {self.registry.owner(item)!r}: the {type(item).__name__.lower()} {item.name!r}"
            raise InternalError(
                f"{subject} returned {type(result).__name__}, not {kind.__name__}", file=job.source.name
            )
        return result

    def _step(self, job: Job, name: str, item: Any, code: Any, *arguments: Any) -> Any:
        start = time.perf_counter()
        try:
            return self.registry.call(item, code, job, *arguments)
        except ShaderpipeError as error:
            error.file = error.file or job.source.name
            raise
        finally:
            job.timings.append((name, time.perf_counter() - start))

    def _verify(self, job: Job, name: str) -> None:
        if self.config.options("pipeline").verify:
            from shaderpipe.analysis.verifier import verify

            problems = verify(job.module, job.facts)
            if problems:
                message = f"the IR is invalid after {name!r}: {problems[0]}"
                raise InternalError(message, file=job.source.name, hint=f"See it with --dump-after {name}.")
