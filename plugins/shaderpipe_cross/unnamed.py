"""Names for a target that finds resources by them, and so cannot leave it to `emit` to drop them."""

from shaderpipe.hooks import Job
from shaderpipe.interface.model import Interface
from shaderpipe.ir import Op


def prepare_names(job: Job, interface: Interface) -> None:
    """Drop the source's names if `emit.names` is off. Then name each resource that has none by its register."""
    module = job.module
    if not job.config.options("emit").names:
        for function in module.functions:
            body = [inst for block in function.blocks for inst in block.instructions()]
            for inst in [function, *function.parameters, *function.variables, *body]:
                inst.name = ""
        for inst in module.globals:
            inst.name = ""
            inst.annotations = [note for note in inst.annotations or () if note.op != Op.MemberName] or None
    for binding in interface.bindings:
        for variable in binding.variables:
            stated = binding.resource
            variable.name = variable.name or stated.register or f"set{stated.set}_binding{stated.binding}"
