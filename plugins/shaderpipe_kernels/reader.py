"""The reader for `.shade.ts`."""

from __future__ import annotations

from shaderpipe.errors import InputError, unknown_name
from shaderpipe.hooks import Job, Pass
from shaderpipe.ir import Module
from shaderpipe_kernels.language.declarations import read_program, refusing_deep_nesting
from shaderpipe_kernels.language.effects import CONSOLE
from shaderpipe_kernels.language.tree import Function
from shaderpipe_kernels.lowering.dispatches import DispatchShader
from shaderpipe_kernels.lowering.entries import lower_entries
from shaderpipe_kernels.plan import LoopStep, Step, plan, require_host_form
from shaderpipe_kernels.proof.verdicts import ATTACHMENT, Ruling, Unit


def analyse(job: Job) -> Unit:
    """Check the source, run the proof's passes on it, and warn of each refusal."""
    config, registry = job.config, job.config.registry
    try:
        unit = job.attachments[ATTACHMENT] = Unit(read_program(job.source.text()))
        for name in config.options("kernels").passes:
            step = registry.get(Pass, name)
            registry.call(step, step.run, job, config.options(name))
    except InputError as error:
        error.file = error.file or job.source.name
        raise
    for ruling in unit.rulings:
        for subject, refusal in ruling.refusals():
            rule = f" ({refusal.rule})" if refusal.rule else ""
            message = f"`{ruling.function.name}` runs on the CPU{rule}: {refusal.cause}."
            job.warn(message, line=subject.at.line, column=subject.at.column, hint=refusal.remedy)
    return unit


def entries(job: Job) -> list[str]:
    unit = analyse(job)
    names = [entry.name for entry in unit.program.entries()] or list(_kernel_shaders(unit))
    return names if len(names) > 1 else []


def device_shaders(unit: Unit) -> dict[str, LoopStep | None]:
    """By what `-E` takes: each entry, and the step of each dispatch of the kernel functions that run on the GPU."""
    found: dict[str, LoopStep | None] = {entry.name: None for entry in unit.program.entries()}
    with refusing_deep_nesting():
        for name, (ruling, step) in _kernel_shaders(unit).items():
            if ruling.runs_on == "gpu" and isinstance(step, LoopStep):
                found[name] = step
    return found


def read(job: Job) -> Module:
    unit = analyse(job)
    shaders: dict[str, Function | tuple[Ruling, Step]] = {entry.name: entry for entry in unit.program.entries()}
    stages = list(shaders)
    with refusing_deep_nesting():
        shaders |= _kernel_shaders(unit)
        if not shaders:
            hint = "Put @compute, @vertex or @fragment in front of `export function`."
            raise InputError("the file has no entry and no kernel function", hint=hint)
        name, choices = job.source.entry or next(iter(shaders)), stages or list(shaders)
        if name not in shaders:
            raise unknown_name("entry", name, shaders)
        if job.source.entry is None and len(choices) > 1:
            held = (
                "SPIR-V holds every entry, but other targets and the reflection show" if stages else "the output holds"
            )
            job.warn(f"{held} only `{name}`", hint=f"Choose one of {', '.join(choices)} with -E.")
        chosen = shaders[name]
        if isinstance(chosen, Function):
            return _lower_entries(job, unit, [chosen] if job.source.entry else unit.program.entries())
        ruling, step = chosen
        require_host_form(ruling.function)
        shader = DispatchShader(unit.program, step, ruling.function.returns, on_gpu=True)
        return shader.dispatch(step) if isinstance(step, LoopStep) else shader.once()


def _lower_entries(job: Job, unit: Unit, functions: list[Function]) -> Module:
    for function in functions:
        if at := function.effects.uses.get(CONSOLE):
            job.warn(f"`console` prints nothing in `{function.name}`", line=at.line, column=at.column)
    return lower_entries(unit.program, functions)


def _kernel_shaders(unit: Unit) -> dict[str, tuple[Ruling, Step]]:
    """Each dispatch of each kernel function; for a refused function, all of it as one invocation."""
    found: dict[str, tuple[Ruling, Step]] = {}
    for ruling in unit.rulings:
        name, on_gpu = ruling.function.name, ruling.runs_on == "gpu"
        steps = plan(ruling if on_gpu else Ruling(ruling.function, []), unit.program.variables)
        loops = [step for step in steps if isinstance(step, LoopStep) == on_gpu]
        found |= {f"{name}.{at}" if at > 1 else name: (ruling, step) for at, step in enumerate(loops, 1)}
    return found
