"""The wgpu device. Dispatches queue up until something is read back, so a failed check can still cancel them."""

from __future__ import annotations

import contextlib
import functools
import os
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from shaderpipe.extras import install_hint
from shaderpipe.reflection import Reflection
from shaderpipe_kernels.host.errors import NoGpuError

_PREFERENCE = ("DiscreteGPU", "IntegratedGPU", "Unknown", "CPU")
_STORAGE = "STORAGE|COPY_SRC|COPY_DST"


class GpuPipeline(NamedTuple):
    pipeline: Any
    layout: Any
    bindings: tuple[int, ...]
    group_size: int


def get_gpu() -> Gpu:
    found = _open(os.environ.get("SHADERPIPE_ADAPTER", ""))
    if isinstance(found, str):
        raise NoGpuError(found, hint="Install your GPU's driver, or lavapipe; `shaderpipe doctor` lists the adapters.")
    return found


@functools.cache
def _open(wanted: str) -> Gpu | str:
    """The best adapter with `wanted` in its name, or why there is none."""
    try:
        import wgpu
        from wgpu.backends.wgpu_native.extras import set_instance_extras
    except ImportError:
        return f"wgpu is not installed ({install_hint('kernels')})"
    # OpenGL runs too little to be worth its start. If the program already uses wgpu, its choice stands.
    with contextlib.suppress(RuntimeError):
        set_instance_extras(backends=["Primary"])
    adapters = [each for each in wgpu.gpu.enumerate_adapters_sync() if wanted.lower() in each.info["device"].lower()]
    if not adapters:
        return "wgpu finds no adapter" + (f" named {wanted!r}" if wanted else "")
    best = min(adapters, key=lambda each: (*_PREFERENCE, each.info["adapter_type"]).index(each.info["adapter_type"]))
    try:
        return Gpu(best, wgpu)
    except (RuntimeError, wgpu.GPUError) as error:
        return f"wgpu cannot open {best.info['device']}: {error}"


class Gpu:
    def __init__(self, adapter: Any, wgpu: Any) -> None:
        self.name: str = adapter.info["device"]
        self.device = adapter.request_device_sync(required_features=sorted({"timestamp-query"} & adapter.features))
        # Older versions of this driver end an invocation's loops after 65,535 iterations in all.
        self.may_cut_loops = "llvmpipe" in self.name
        self.limits: dict[str, int] = self.device.limits
        self.errors: tuple[type[Exception], ...] = (wgpu.GPUError, wgpu.GPUPipelineError)
        # What each compute pass begins with; a benchmark puts its timestamp writes here.
        self.pass_options: dict[str, Any] = {}
        self._queued: list[tuple[GpuPipeline, Any, tuple[int, int]]] = []
        self._fence = self.allocate(4)

    def compile(self, spirv: bytes, reflection: Reflection) -> GpuPipeline:
        entries = []
        for resource in reflection.resources:
            storage = "storage" if resource.writable else "read-only-storage"
            type = "uniform" if resource.kind == "constant-buffer" else storage
            entries.append({"binding": resource.binding, "visibility": "COMPUTE", "buffer": {"type": type}})
        try:
            layout = self.device.create_bind_group_layout(entries=entries)
            pipeline = self.device.create_compute_pipeline(
                layout=self.device.create_pipeline_layout(bind_group_layouts=[layout]),
                compute={"module": self.device.create_shader_module(code=spirv), "entry_point": reflection.entry},
            )
        except self.errors as error:
            raise NoGpuError(f"wgpu refuses its shader: {' '.join(str(error).split())[:400]}") from error
        bindings = tuple(resource.binding for resource in reflection.resources)
        return GpuPipeline(pipeline, layout, bindings, reflection.group_size[0])

    def allocate(self, size: int, usage: str = _STORAGE) -> Any:
        return self.device.create_buffer(size=size, usage=usage)

    def upload(self, data: NDArray[Any], least: int = 0, usage: str = _STORAGE) -> Any:
        buffer = self.allocate(max(data.nbytes, least), usage)
        if data.nbytes:
            self.device.queue.write_buffer(buffer, 0, data)
        return buffer

    def uniform(self, words: NDArray[np.uint32]) -> Any:
        return self.upload(words, usage="UNIFORM|COPY_DST")

    def clone(self, buffer: Any) -> Any:
        copy, encoder = self.allocate(buffer.size), self.device.create_command_encoder()
        encoder.copy_buffer_to_buffer(buffer, 0, copy, 0, buffer.size)
        self.device.queue.submit([encoder.finish()])
        return copy

    def grid(self, count: int, per_group: int) -> tuple[int, int]:
        """Columns and rows of workgroups for `count` iterations. No iteration's number reaches 2**32."""
        groups, most = -(-count // per_group), self.limits["max-compute-workgroups-per-dimension"]
        rows = -(-groups // most)
        columns = -(-groups // rows)
        if columns * rows * per_group > 2**32:
            columns = 1 << (most.bit_length() - 1)
        return columns, -(-groups // columns)

    def dispatch(self, pipeline: GpuPipeline, buffers: dict[int, Any], grid: tuple[int, int]) -> None:
        entries = [{"binding": binding, "resource": {"buffer": buffers[binding]}} for binding in pipeline.bindings]
        self._queued.append((pipeline, self.device.create_bind_group(layout=pipeline.layout, entries=entries), grid))

    def cancel(self) -> None:
        self._queued.clear()

    def _submit(self) -> None:
        queued, self._queued = self._queued, []
        if queued:
            encoder = self.device.create_command_encoder()
            compute = encoder.begin_compute_pass(**self.pass_options)
            for pipeline, group, grid in queued:
                compute.set_pipeline(pipeline.pipeline)
                compute.set_bind_group(0, group)
                compute.dispatch_workgroups(*grid)
            compute.end()
            self.device.queue.submit([encoder.finish()])

    def download(self, buffer: Any, size: int) -> NDArray[np.uint8]:
        self._submit()
        return (
            np.frombuffer(self.device.queue.read_buffer(buffer, 0, size), np.uint8) if size else np.zeros(0, np.uint8)
        )

    def wait(self) -> None:
        if self._queued:
            self.download(self._fence, 4)
