"""Running SPIR-V or WGSL through wgpu. naga translates both, so the driver does not see the bytes given."""

from __future__ import annotations

import os
from typing import Any, Literal

from shaderpipe.device import (
    Adapter,
    Outcome,
    RefusedError,
    UnavailableError,
    Work,
)
from shaderpipe.errors import CheckFailedError
from shaderpipe.extras import install_hint
from shaderpipe_validate.executors.interface import checked_shaders
from shaderpipe_validate.executors.wgpu.convert import (
    check_expressible,
    flip_position,
    without_float_controls,
)
from shaderpipe_validate.executors.wgpu.run import Run
from shaderpipe_validate.executors.wgpu.work import Program

try:
    import wgpu
    from wgpu.backends.wgpu_native.extras import set_instance_extras
except ImportError as error:
    raise UnavailableError("the wgpu package is not installed", hint=install_hint("validate")) from error

_KINDS: dict[str, Literal["discrete", "integrated", "virtual", "cpu", "other"]] = {
    "DiscreteGPU": "discrete",
    "IntegratedGPU": "integrated",
    "Unknown": "other",
    "CPU": "cpu",
}
_FEATURES = {
    *("timestamp-query", "float32-filterable", "indirect-first-instance", "vertex-writable-storage"),
    *("texture-adapter-specific-format-features", "texture-format16bit-norm", "texture-atomic"),
    *("shader-f16", "shader-f64", "shader-i16", "shader-int64", "shader-int64-atomic-all-ops"),
    *("clip-distances", "primitive-index", "shader-early-depth-test", "subgroup", "subgroups"),
    *("dual-source-blending", "float32-blendable"),
    *("memory-decoration-coherent", "memory-decoration-volatile"),
}


def _describe(adapter: Any) -> Adapter:
    info = adapter.info
    kind = _KINDS.get(info["adapter_type"], "other")
    return Adapter("wgpu", info["device"], kind, f"{info['description']} through {info['backend_type']}".strip())


class WgpuDevice:
    def __init__(self) -> None:
        # OpenGL runs too little to be worth its start.
        set_instance_extras(backends=["Primary"])
        found = sorted(
            wgpu.gpu.enumerate_adapters_sync(), key=lambda one: list(_KINDS.values()).index(_describe(one).kind)
        )
        self.adapters = [_describe(adapter) for adapter in found]
        wanted = os.environ.get("SHADERPIPE_ADAPTER", "")
        matching = [adapter for adapter in found if wanted.lower() in _describe(adapter).name.lower()]
        if not matching:
            hint = "Install your GPU's driver, or lavapipe (Debian: apt install mesa-vulkan-drivers)."
            raise UnavailableError("wgpu finds no adapter" + (f" named {wanted!r}" if wanted else ""), hint=hint)
        self.adapter = _describe(matching[0])
        try:
            self._device = matching[0].request_device_sync(required_features=sorted(_FEATURES & matching[0].features))
        except (RuntimeError, wgpu.GPUError) as error:
            raise UnavailableError(f"wgpu cannot open {self.adapter.name}: {_reason(error)}") from error

    def close(self) -> None:
        self._device.destroy()

    def run(self, work: Work | Program) -> Outcome:
        try:
            run = self._of_text(work) if isinstance(work, Program) else self._of_spirv(work)
            return run.outcome(self.adapter)
        except (wgpu.GPUError, wgpu.GPUPipelineError) as error:
            raise RefusedError(f"wgpu refused it: {_reason(error)}") from error

    def _of_spirv(self, work: Work) -> Run:
        shaders = checked_shaders(work)
        check_expressible(work, shaders)
        stages = {}
        for shader in map(without_float_controls, shaders):
            code = flip_position(shader) if shader.stage == "vertex" else shader.spirv
            stages[shader.stage] = {"module": self._device.create_shader_module(code=code), "entry_point": shader.entry}
        # The layout comes from the shaders, and has no room for a resource that they do not use.
        slots = sorted({used.slot for shader in shaders for used in shader.descriptors})
        return Run(self._device, work, stages, slots, None)

    def _of_text(self, program: Program) -> Run:
        stages = {}
        for stage, (text, entry) in program.stages.items():
            if isinstance(text, str):
                # naga has subgroups, but neither their directive nor their rule of uniformity.
                text = text.replace("enable subgroups;", "").replace("diagnostic(off, subgroup_uniformity);", "")
            try:
                stages[stage] = {"module": self._device.create_shader_module(code=text), "entry_point": entry or None}
            except wgpu.GPUError as error:
                raise CheckFailedError(f"naga refuses the WGSL: {_reason(error)}") from error
        slots = [(group, entry["binding"]) for group, entries in program.layouts.items() for entry in entries]
        return Run(self._device, program.work, stages, slots, program)


def _reason(error: Exception) -> str:
    lines = (line.strip() for line in str(error).splitlines())
    return " ".join(line for line in lines if line and not line.startswith(("Validation Error", "Caused by")))[:400]
