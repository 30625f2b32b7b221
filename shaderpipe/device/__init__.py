"""Running SPIR-V on a device, and the contract of the executors that do it.

    work = Work((Stage(spirv),), {(0, 384): Buffer(bytes(64))}, groups=(4, 1, 1))
    outcome = run(work, executor="vulkan")
    outcome.resources[0, 384].data, outcome.adapter.name

Formats have Vulkan's names, in lower case and without the prefix: "r32g32b32a32_sfloat", "r32_uint", "d32_sfloat".
Texels are packed tightly: x fastest, then y, then z or the layer. A plugin's `Executor.create()` returns a `Device`.
"""

import os
from collections.abc import Iterable

from shaderpipe.device.work import (
    Adapter,
    Attribute,
    Buffer,
    Comparison,
    CrashedError,
    Device,
    DeviceError,
    Draw,
    Image,
    Instance,
    Outcome,
    RefusedError,
    Resource,
    Sampler,
    Scene,
    Slot,
    Stage,
    TimeLimitError,
    UnavailableError,
    Work,
    is_writable,
    texel_size,
)

__all__ = [
    "Adapter", "Attribute", "Buffer", "Comparison", "CrashedError", "Device", "DeviceError", "Draw", "Image",
    "Instance", "Outcome", "RefusedError", "Resource", "Sampler", "Scene", "Slot", "Stage", "TimeLimitError",
    "UnavailableError", "Work", "is_writable", "run", "texel_size",
]  # fmt: skip


def run(
    work: Work, executor: str = "auto", *, time_limit: float = 10.0, plugins: Iterable[str | os.PathLike[str]] = ()
) -> Outcome:
    """Run `work` and wait for it. Every failure is a `DeviceError`, and so has the status of "not checked".

    Drivers abort and shaders hang, so each executor has a process, which is started on first use, kept for later
    runs, and replaced when it dies or passes `time_limit`. "auto" tries wgpu and, if that refuses or dies, vulkan.
    `plugins` are files that define further executors.
    """
    from shaderpipe.device.worker import shared_worker  # plugin files import this package at every start

    return shared_worker(tuple(map(os.path.abspath, plugins))).run(work, executor, time_limit)
