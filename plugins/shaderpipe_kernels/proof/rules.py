"""The pass `prove-loops`: rules R1 to R6 on each loop that stands directly in a kernel function."""

from __future__ import annotations

from shaderpipe.hooks import Job
from shaderpipe_kernels.language.counting import counted
from shaderpipe_kernels.language.declarations import refusing_deep_nesting
from shaderpipe_kernels.language.effects import CONSOLE
from shaderpipe_kernels.language.tree import Break, Function, Loop, Return, Variable, access_chain, walk
from shaderpipe_kernels.language.types import BOOL, INTEGERS
from shaderpipe_kernels.proof.indices import Writes, linear, texel_width
from shaderpipe_kernels.proof.shape import check_shape
from shaderpipe_kernels.proof.tracing import Access, Effect, Trace, Tracer
from shaderpipe_kernels.proof.verdicts import ATTACHMENT, Refusal, Unit, Verdict

# Among a loop's failures of R3 and R4, the order of reporting.
_WRITE, _READ = 0, 1
Failure = tuple[int, int, Refusal]


def run(job: Job, options: None) -> None:
    unit: Unit | None = job.attachments.get(ATTACHMENT)
    with refusing_deep_nesting():
        for ruling in unit.rulings if unit else ():
            ruling.loops = [prove(ruling.function, verdict.loop) for verdict in ruling.loops]
            ruling.shape = check_shape(ruling)


def prove(function: Function, loop: Loop) -> Verdict:
    verdict, line = Verdict(function.name, loop, None), loop.at.line
    header = counted(loop)
    if isinstance(header, str):
        remedy = "Write it as `for (let i: u32 = start; i < end; i += 1)`, with any constant step."
        verdict.refuse("R1", line, f"the loop on line {line} {header}, so its iterations cannot be numbered", remedy)
        return verdict
    for node in walk(loop.body):
        if isinstance(node, Return) or (isinstance(node, Break) and node.target is loop):
            word = "return" if isinstance(node, Return) else "break"
            cause = f"the `{word}` on line {node.at.line} makes each iteration wait for those before it"
            verdict.refuse("R2", node.at.line, cause, "Skip the work with `continue`, or find the index with `min`.")
            return verdict
    trace = Tracer(function, loop, header).trace
    writes: dict[Variable, list[Access]] = {}
    for access in trace.accesses:
        if access.is_write:
            writes.setdefault(access.variable, []).append(access)
    if header.counter not in writes:
        verdict.header, verdict.trace = header, trace
    failures = [
        failure
        for group in writes.values()
        if (failure := _classify(verdict, trace, group, header.counter)) is not None
    ]
    for fetch in trace.fetches:
        cause = f"line {fetch.line} uses what an atomic on `{fetch.variable.name}` returns, which depends on the order"
        remedy = "Call the atomic as a statement, and read the array in a later loop."
        failures.append((_READ, fetch.line, Refusal("R4", fetch.line, cause, remedy)))
    if trace.effects:
        verdict.refusal = _effect_refusal(min(trace.effects, key=lambda effect: effect.line))
    elif failures:
        verdict.refusal = min(failures, key=lambda failure: failure[:2])[2]
    else:
        verdict.refusal = _lacks_gpu_form(verdict, writes)
    return verdict


def _effect_refusal(effect: Effect) -> Refusal:
    line, subject, inside = effect
    actor = f"line {line} calls `{inside}`, which" if inside else f"line {line}"
    if isinstance(subject, Variable) and subject.space != "workgroup":
        remedy = f"Have `{inside}` return the value, and store or combine it in the loop."
        return Refusal("R5", line, f"{actor} writes `{subject.name}`, a name that all iterations share", remedy)
    if subject == CONSOLE:
        cause = f"{actor} uses `console`, whose output has an order"
        return Refusal("R6", line, cause, "Store the values in an array, and print that on the host.")
    what = f"the workgroup memory `{subject.name}`" if isinstance(subject, Variable) else f"`{subject}`"
    remedy = "Split the loop in two at that point, or write a @compute entry."
    return Refusal("R6", line, f"{actor} uses {what}, but iterations form no workgroups", remedy)


def _classify(verdict: Verdict, trace: Trace, writes: list[Access], counter: Variable) -> Failure | None:
    """Find the form that all the writes to one name fit, and note it in `verdict`."""
    variable, line = writes[0].variable, writes[0].line
    name = f"`{variable.name}`"

    def failure(order: int, cause: str, remedy: str) -> Failure:
        return order, line, Refusal("R3", line, f"line {line} {cause}", remedy)

    if variable is counter:
        return failure(_WRITE, f"changes the counter {name}", f"Copy {name} to a new name, and change that.")
    ops = {write.combines for write in writes}
    op = ops.pop() if len(ops) == 1 else None
    if variable.is_memory and any(write.place is None or write.place.type not in INTEGERS for write in writes):
        op = None
    combined = op is not None and variable not in trace.observed
    if variable.is_memory and _own_elements(trace, writes, writes) is None:
        stray = _own_elements(trace, writes, [each for each in trace.accesses if each.variable is variable])
        first = linear(trace, writes[0])
        # A scatter is right whatever the stride turns out to be.
        if stray is None and not (combined and first and first.stride.literal is None and not _in_vectors(writes)):
            verdict.partitioned.append(variable)
            return None
        if stray is not None and op is None:
            cause = f"line {stray.line} reads an element of {name} that another iteration may write"
            remedy = f"Write the results to a second array, or read {name} only where this iteration writes it."
            return _READ, stray.line, Refusal("R4", stray.line, cause, remedy)
    if op is not None and combined:
        (verdict.scatters if variable.is_memory else verdict.reductions)[variable] = op
        return None
    if op is not None:
        cause = f"combines into {name}, but the loop also reads it, and so sees what earlier iterations left"
        return failure(_READ, cause, f"Use {name} only after the loop.")
    if variable.type.kind == "image":
        cause = f"stores to a texel of {name} that another iteration may also store to"
        return failure(_WRITE, cause, f"Store at `vec2u({counter.name} % width, {counter.name} / width)`.")
    if variable.is_memory:
        remedy = f"Index it as `a * {counter.name} + c`, or combine integers into it with one operation, such as `+=`."
        return failure(_WRITE, f"writes an element of {name} that another iteration may also write", remedy)
    remedy = f"Declare {name} inside the loop, or combine into all of it with one of `+ * & | ^ min max`."
    return failure(_WRITE, f"assigns {name}, which carries a value from one iteration to the next", remedy)


def _own_elements(trace: Trace, writes: list[Access], others: list[Access]) -> Access | None:
    """The first of `others` that may meet a write of another iteration."""
    if writes[0].variable.type.kind == "image":
        width = texel_width(trace, writes[0])
        return next((other for other in others if width is None or texel_width(trace, other) != width), None)
    written = Writes(trace.counter, [linear(trace, write) for write in writes])
    return next((other for other in others if not written.apart_from(linear(trace, other))), None)


def _in_vectors(writes: list[Access]) -> bool:
    """WebGPU has no atomic on a vector's component, and wgpu aborts the process on one."""
    links = (link for write in writes if write.place for link in access_chain(write.place))
    return any(link.type.kind == "vector" for link in links)


def is_foldable(variable: Variable) -> bool:
    return variable.type.lanes > 0 and variable.type.scalar != BOOL


def _lacks_gpu_form(verdict: Verdict, writes: dict[Variable, list[Access]]) -> Refusal | None:
    for variable, group in writes.items():
        line, name = group[0].line, variable.name
        if verdict.scatters.get(variable) == "*":
            cause = f"line {line} multiplies into elements of `{name}`, and no atomic multiplies"
            return Refusal(None, line, cause, "Count the factors with `+=`, and multiply in a later loop.")
        if variable in verdict.scatters and _in_vectors(group):
            cause = f"line {line} combines into a component of a vector in `{name}`, where no atomic can reach"
            return Refusal(None, line, cause, "Hold the numbers in a struct or an `array<T, N>` instead of a vector.")
        if variable in verdict.reductions and not is_foldable(variable):
            cause = f"line {line} combines into `{name}`, and the GPU does not fold a {variable.type}"
            return Refusal(None, line, cause, "Combine into numbers or vectors, and convert them after the loop.")
    return None
