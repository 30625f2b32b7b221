"""Several shaders on one pipeline layout, whose descriptors and push constants are bound once."""

from contextlib import closing

from shaderpipe.device import Stage, Work
from shaderpipe_validate.executors.interface import checked_shaders
from shaderpipe_validate.executors.vulkan.api import ffi, vk
from shaderpipe_validate.executors.vulkan.bindings import Bindings
from shaderpipe_validate.executors.vulkan.context import Context, Run
from shaderpipe_validate.executors.vulkan.device import _stage
from shaderpipe_validate.executors.vulkan.memory import Memory
from shaderpipe_validate.executors.vulkan.rays import _place, ray_pipeline


def dispatch_in_turn(modules, resources, push_constants):
    def launch(memory, bindings, stages):
        run, point = memory.run, vk.VK_PIPELINE_BIND_POINT_COMPUTE
        infos = [run.new("ComputePipelineCreateInfo", stage=stage, layout=bindings.layout) for stage in stages]
        pipelines = [run.pipeline(run.call.CreateComputePipelines, info) for info in infos]

        def record(commands):
            bindings.bind(commands, point)
            for pipeline in pipelines:
                run.call.CmdBindPipeline(commands, point, pipeline)
                run.call.CmdDispatch(commands, 1, 1, 1)
                run.barrier(commands)

        return record

    return _run(modules, Work((), resources, push_constants=push_constants), launch)


def launch_with_record(module, resources, make_record):
    """One ray-generation shader. `make_record(address_of)` gives its arguments; `address_of` uploads bytes."""

    def launch(memory, bindings, stages):
        run, point = memory.run, vk.VK_PIPELINE_BIND_POINT_RAY_TRACING_KHR
        pipeline, tables = ray_pipeline(memory, ["raygen"], stages, bindings.layout)
        handle = ffi.new("char[]", tables[0].stride)
        run.call.GetRayTracingShaderGroupHandlesKHR(run.device, pipeline, 0, 1, len(handle), handle)
        arguments = make_record(lambda data: _place(memory, data, vk.VK_BUFFER_USAGE_STORAGE_BUFFER_BIT))
        entry = (ffi.buffer(handle)[:] + arguments).ljust(256, b"\0")
        tables[0][0] = _place(memory, entry, vk.VK_BUFFER_USAGE_SHADER_BINDING_TABLE_BIT_KHR), len(entry), len(entry)

        def record(commands):
            run.call.CmdBindPipeline(commands, point, pipeline)
            bindings.bind(commands, point)
            run.call.CmdTraceRaysKHR(commands, *tables, 1, 1, 1)

        return record

    return _run([module], Work((), resources), launch)


def _run(modules, work, launch):
    context = Context()
    with closing(context.scope), closing(Run(context)) as run:
        memory = Memory(run)
        bindings = Bindings(memory, work, vk.VK_SHADER_STAGE_ALL)
        shaders = [checked_shaders(work._replace(stages=(Stage(module),)))[0] for module in modules]
        record = launch(memory, bindings, [_stage(run, shader) for shader in shaders])
        memory.seal()
        run.submit(run.record(memory.upload, record, memory.download))
        return bindings.written()
