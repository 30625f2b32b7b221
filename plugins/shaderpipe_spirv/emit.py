"""The `emit` pass. It needs structured functions, and leaves the bytes in `job.spirv`."""

from __future__ import annotations

from typing import Final

from shaderpipe.interface.linking import interface_of
from shaderpipe.ir.grammar_tables import ENUMERANTS
from shaderpipe.ir.module import Module
from shaderpipe.ir.spv import ExecutionMode
from shaderpipe.job import Job
from shaderpipe.spirv.debug import DebugInfo, has_locations
from shaderpipe.spirv.features import vulkan_features
from shaderpipe.spirv.writer import Writer
from shaderpipe_spirv.options import EmitOptions
from shaderpipe_spirv.plain_variables import strip_layouts

_SPIRV_VERSIONS: Final = {"1.0": 0x10000, "1.1": 0x10300, "1.2": 0x10500, "1.3": 0x10600, "1.4": 0x10600}


def _debug_info(job: Job, module: Module, options: EmitOptions) -> DebugInfo | None:
    if options.debug == "none":
        return None
    if has_locations(module):
        return DebugInfo(module, options.debug == "full", _SPIRV_VERSIONS[options.vulkan])
    # SPIR-V input keeps whatever it came with.
    if not module.source_bound:
        hint = "Give the HLSL itself, or DXIL that was compiled with -Zi -Qembed_debug."
        job.warn(f"emit.debug is {options.debug!r}, but the input has no source locations", hint=hint)
    return None


def _write(job: Job, module: Module, options: EmitOptions) -> Writer:
    debug = _debug_info(job, module, options)
    writer = Writer(module, _SPIRV_VERSIONS[options.vulkan], options.names)
    if writer.version >= 0x10500:
        strip_layouts(module)
    job.spirv = writer.write(None if debug is None else debug.roots)
    if debug is not None:
        debug.remove()
    return writer


def run(job: Job, options: EmitOptions) -> None:
    module = job.module
    if options.maximal_reconvergence:
        for entry in module.entry_points:
            if entry.function.mode(ExecutionMode.MaximallyReconvergesKHR) is None:
                entry.function.add_mode(ExecutionMode.MaximallyReconvergesKHR)
        module.require_extension("SPV_KHR_maximal_reconvergence")
    if options.device is not None:
        from shaderpipe_spirv.old_devices import drop_float_modes

        drop_float_modes(job, options.device)
    if options.vulkan == "1.0":
        from shaderpipe_spirv.old_devices import check_vulkan_1_0, for_vulkan_1_0

        writer = _write(job, for_vulkan_1_0(module), options)
        check_vulkan_1_0(writer)
    else:
        writer = _write(job, module, options)
    interface = interface_of(module)
    if interface is not None:
        known = ENUMERANTS["Capability"]
        names = tuple([known[value][0] if value in known else str(value) for value in writer.capabilities])
        extensions = tuple(writer.extensions)
        interface.follow(module)
        # The features do not depend on places, so the whole reflection need not be derived.
        resources = [binding.resource for binding in interface.bindings]
        for added in interface.added.values():
            resources += added
        features = vulkan_features(interface.stated._replace(resources=tuple(resources)), names + extensions)
        interface.stated = interface.stated._replace(capabilities=names, extensions=extensions, features=features)
        if options.device is not None:
            from shaderpipe_spirv.old_devices import check_device

            check_device(interface.stated, options.device)
