"""What HLSL written for Vulkan asks of dxc, and what of it is lost on the way through DXIL."""

# mypyc: interpreted

from collections.abc import Sequence

from shaderpipe.errors import format_warning
from shaderpipe.hooks import Job

ROUTE_HINT = 'For HLSL that is written for Vulkan, set [dxc] route = "spirv", as with --set dxc.route=spirv.'
# Mesh and ray-tracing shaders need SPIR-V 1.4.
_LATE_PROFILES = ("lib_", "ms_", "as_")
_DEBUG_FLAGS = {"lines": "-fspv-debug=line", "full": "-fspv-debug=vulkan-with-source"}


def spirv_arguments(job: Job) -> list[str]:
    """`[pass.emit]` in dxc's words, less what the user's own arguments say."""
    emit, given = job.config.options("emit"), job.config.options("dxc").arguments
    version = min(emit.vulkan, "1.3")
    if version == "1.1" and (job.source.profile or "").startswith(_LATE_PROFILES):
        # Old releases of dxc lack the first.
        version = "1.1spirv1.4" if "vulkan" in job.config.values.get("emit", {}) else "1.2"
    words = [f"-fspv-target-env=vulkan{version}"]
    if emit.debug in _DEBUG_FLAGS:
        words.append(_DEBUG_FLAGS[emit.debug])
    taken = {word.partition("=")[0] for word in given}
    return [word for word in words if word.partition("=")[0] not in taken]


def spirv_runs(job: Job) -> dict[str, tuple[str, ...]]:
    """The flags of each run that the SPIR-V route needs, by what it gives."""
    bindings, code = job.config.options("bindings"), ("-spirv", *spirv_arguments(job))
    runs = {"code": code}
    if bindings.keep_unused:
        # -fcgl stops before the optimizer drops resources, and after they have their bindings.
        runs["unused"] = (*code, "-fcgl", "-Vd")
    if bindings.model == "root-signature" and not bindings.root_signature:
        # Only DXIL holds the source's own, so they cost a second compilation, which only their model is worth.
        runs["root signatures"] = ()
    return runs


def is_for_vulkan(text: str) -> bool:
    return "vk::" in text or "SubpassInput" in text


def ignored_attribute(message: str, details: list[str]) -> str:
    """The vk:: attribute that this diagnostic says was ignored, or ""."""
    if "attribute" not in message or "ignored" not in message or message.count("'") < 2:
        return ""
    name = "vk::" + message.split("'")[1]
    return name if any(name in line.replace(" ", "") for line in details) else ""


def lost_warning(attributes: list[str], arguments: Sequence[str], place: tuple[str, int, int]) -> list[str]:
    """One for all of them, or none."""
    lost = dict.fromkeys([*attributes, *(word for word in arguments if word.startswith(("-fvk-", "-fspv-")))])
    if not lost:
        return []
    message = f'{", ".join(lost)} {"has" if len(lost) == 1 else "have"} no effect with dxc.route = "dxil"'
    return [format_warning(message, file=place[0], line=place[1], column=place[2], hint=ROUTE_HINT)]
