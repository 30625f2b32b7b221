"""The compiled form of each step of one kernel function, made when first needed and then kept."""

from __future__ import annotations

from typing import NamedTuple

from shaderpipe import engine
from shaderpipe.hooks import BOUND, Job, Source
from shaderpipe.ir import Module
from shaderpipe.pipeline import Pipeline
from shaderpipe_kernels.host.gpu import Gpu, GpuPipeline
from shaderpipe_kernels.language.declarations import refusing_deep_nesting
from shaderpipe_kernels.language.tree import Program
from shaderpipe_kernels.language.types import Type
from shaderpipe_kernels.lowering.dispatches import SINGLY, Batch, DispatchShader
from shaderpipe_kernels.lowering.steps import StepShader, leaf_words
from shaderpipe_kernels.plan import LoopStep, Step, bindings_of, plan, waits_between_loops
from shaderpipe_kernels.proof.verdicts import Ruling


class CpuStep(NamedTuple):
    program: engine.Program
    logs: list[list[str | Type]]


class Shaders:
    def __init__(self, pipeline: Pipeline, source: Source, program: Program, ruling: Ruling) -> None:
        self.pipeline, self.source, self.program, self.ruling = pipeline, source, program, ruling
        self.function = ruling.function
        self.bindings = bindings_of(self.function)
        self.steps = plan(ruling, program.variables)
        self.written = {name for step in self.steps for name in step.effects.writes}
        self.waits_between_loops = waits_between_loops(self.steps)
        self._cpu: dict[Step, CpuStep] = {}
        self._gpu: dict[tuple[Gpu, Step, bool, Batch], GpuPipeline] = {}

    def for_cpu(self, step: Step) -> CpuStep:
        if step not in self._cpu:
            shader = StepShader(self.program, step, self.function.returns, on_gpu=False)
            with refusing_deep_nesting():
                self._cpu[step] = CpuStep(engine.Program(shader.once()), shader.logs)
        return self._cpu[step]

    def for_gpu(self, gpu: Gpu, step: Step, folding: bool = False, batch: Batch = SINGLY) -> GpuPipeline:
        """`folding` asks for the upper levels of the loop's reductions."""
        key = (gpu, step, folding, batch)
        if key not in self._gpu:
            job = self._translate(step, folding, batch, self.needs_canary(gpu, step))
            assert job.module.reflection is not None
            self._gpu[key] = gpu.compile(job.spirv, job.module.reflection)
        return self._gpu[key]

    def needs_canary(self, gpu: Gpu, step: Step) -> bool:
        return gpu.may_cut_loops and isinstance(step, LoopStep) and "loop" in step.effects.uses

    def _translate(self, step: Step, folding: bool, batch: Batch, with_canary: bool) -> Job:
        job = Job(self.source, self.pipeline.config)
        with refusing_deep_nesting():
            job.module = self._module(step, folding, batch, with_canary)
        job.facts.add(BOUND)  # the host call chooses its own bindings
        self.pipeline.run_passes(job, self.pipeline.passes)
        return job

    def _module(self, step: Step, folding: bool, batch: Batch, with_canary: bool) -> Module:
        shader = DispatchShader(self.program, Step([]) if folding else step, self.function.returns, on_gpu=True)
        if not isinstance(step, LoopStep):
            return shader.once()
        return shader.fold(leaf_words(step.folded)) if folding else shader.dispatch(step, batch, with_canary)
