"""Running one piece of work: upload, launch, download, and then the timed repeats."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from contextlib import ExitStack, closing
from typing import Any

from shaderpipe.device import Outcome, Work
from shaderpipe_validate.executors.interface import Shader, checked_shaders
from shaderpipe_validate.executors.vulkan.api import ffi, vk
from shaderpipe_validate.executors.vulkan.bindings import Bindings
from shaderpipe_validate.executors.vulkan.capabilities import check_shader, stage_bit
from shaderpipe_validate.executors.vulkan.context import Context, Run
from shaderpipe_validate.executors.vulkan.graphics import Drawing
from shaderpipe_validate.executors.vulkan.memory import Memory
from shaderpipe_validate.executors.vulkan.rays import ray_pipeline

Step = Callable[[Any], None]
# A shader and its copy with fuel, for a translation and for what it is compared with.
_KEPT_PIPELINES = 4


class VulkanDevice:
    def __init__(self) -> None:
        self._context = Context()
        self._pipelines = Pipelines()
        self._context.scope.defer(self._pipelines.close)
        self.adapter = self._context.adapter
        self.adapters = self._context.adapters

    def close(self) -> None:
        self._context.scope.close()

    def run(self, work: Work) -> Outcome:
        shaders = checked_shaders(work)
        for shader in shaders:
            check_shader(self._context, shader)
        with closing(Run(self._context)) as run:
            memory = Memory(run)
            bindings = Bindings(memory, work, sum({stage_bit(shader.stage) for shader in shaders}))
            drawing = None if work.draw is None else Drawing(memory, work.draw)
            launch = launcher(bindings, shaders, drawing, self._pipelines)
            memory.seal()
            run.submit(run.record(memory.upload, launch, memory.download))
            outcome = Outcome(bindings.written(), self.adapter, seconds=_time(run, memory.upload, launch, work.repeats))
            if drawing is None:
                return outcome
            *targets, depth, stencil = (
                read() if read else None for read in (*drawing.targets, drawing.depth, drawing.stencil)
            )
            return outcome._replace(targets=tuple(targets), depth=depth, stencil=stencil)


def _stage(run: Run, shader: Shader) -> Any:
    code = ffi.cast("uint32_t*", run.array("char", shader.spirv))
    module = run.create("ShaderModule", codeSize=len(shader.spirv), pCode=code)
    name = shader.entry.encode()
    return run.new("PipelineShaderStageCreateInfo", stage=stage_bit(shader.stage), module=module, pName=name)


def _pipeline(run: Run, bindings: Bindings, shaders: list[Shader], drawing: Drawing | None) -> Any:
    """It lasts as long as `run`."""
    stages, (layout, _) = [_stage(run, shader) for shader in shaders], bindings.layouts_in(run)
    if drawing is not None:
        return drawing.pipeline(run, stages, layout)
    info = run.new("ComputePipelineCreateInfo", stage=stages[0], layout=layout)
    return run.pipeline(run.call.CreateComputePipelines, info)


class Pipelines:
    """The last few, since a validation runs the same shaders on many inputs, and compiling is most of a run."""

    def __init__(self) -> None:
        self._kept: dict[Hashable, tuple[Run, Any]] = {}

    def get(self, bindings: Bindings, shaders: list[Shader], drawing: Drawing | None) -> Any:
        key = tuple((each.spirv, each.entry) for each in shaders), bindings.signature(), drawing and drawing.signature()
        if key not in self._kept:
            if len(self._kept) == _KEPT_PIPELINES:
                self._kept.pop(next(iter(self._kept)))[0].close()
            with ExitStack() as on_error:
                run = on_error.enter_context(closing(Run(bindings.run.context)))
                self._kept[key] = run, _pipeline(run, bindings, shaders, drawing)
                on_error.pop_all()
        self._kept[key] = self._kept.pop(key)
        return self._kept[key][1]

    def close(self) -> None:
        while self._kept:
            self._kept.popitem()[1][0].close()


def launcher(bindings: Bindings, shaders: list[Shader], drawing: Drawing | None, kept: Pipelines | None = None) -> Step:
    run, groups, kinds = bindings.run, bindings.work.groups, [shader.stage for shader in shaders]
    tables: list[Any] = []
    if drawing is None and kinds != ["compute"]:
        point, stages = vk.VK_PIPELINE_BIND_POINT_RAY_TRACING_KHR, [_stage(run, shader) for shader in shaders]
        pipeline, tables = ray_pipeline(bindings.memory, kinds, stages, bindings.layout)
    else:
        point = vk.VK_PIPELINE_BIND_POINT_GRAPHICS if drawing else vk.VK_PIPELINE_BIND_POINT_COMPUTE
        for needed, allowed in () if drawing else zip(groups, run.context.limits.maxComputeWorkGroupCount, strict=True):
            run.context.within("maxComputeWorkGroupCount", needed, allowed)
        pipeline = kept.get(bindings, shaders, drawing) if kept else _pipeline(run, bindings, shaders, drawing)

    def launch(commands: Any) -> None:
        if drawing is not None:
            # First, since a multiview pass forgets what was bound before it.
            drawing.begin(commands)
        run.call.CmdBindPipeline(commands, point, pipeline)
        bindings.bind(commands, point)
        if drawing is not None:
            drawing.finish(commands, groups if "mesh" in kinds else None)
        elif tables:
            run.call.CmdTraceRaysKHR(commands, *tables, *groups)
        else:
            run.call.CmdDispatch(commands, *groups)

    return launch


def _time(run: Run, upload: Step, launch: Step, repeats: int) -> tuple[float, ...]:
    if not repeats or not run.context.timestamp_bits:
        return ()
    seconds = stopwatch(run, upload, launch)
    return tuple(seconds() for _ in range(repeats))


def stopwatch(run: Run, upload: Step, launch: Step) -> Callable[[], float]:
    """Each call starts from the uploaded data, and gives the device time of `launch`."""
    context = run.context
    pool = run.create("QueryPool", queryType=vk.VK_QUERY_TYPE_TIMESTAMP, queryCount=2)

    def timed(commands: Any) -> None:
        run.call.CmdResetQueryPool(commands, pool, 0, 2)
        run.call.CmdWriteTimestamp(commands, vk.VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT, pool, 0)
        launch(commands)
        run.call.CmdWriteTimestamp(commands, vk.VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT, pool, 1)

    commands, ticks = run.record(upload, timed), ffi.new("uint64_t[2]")

    def seconds() -> float:
        run.submit(commands)
        flags = vk.VK_QUERY_RESULT_64_BIT | vk.VK_QUERY_RESULT_WAIT_BIT
        run.call.GetQueryPoolResults(run.device, pool, 0, 2, ffi.sizeof(ticks), ticks, 8, flags)
        return float((ticks[1] - ticks[0]) % (1 << context.timestamp_bits) * context.limits.timestampPeriod * 1e-9)

    return seconds
