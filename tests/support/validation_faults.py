"""A plugin of passes with a planted fault. Each does its real pass's work, and then spoils one place."""

from dataclasses import dataclass
from pathlib import Path

from shaderpipe.config import Config
from shaderpipe.errors import InputError
from shaderpipe.extensions import load
from shaderpipe.hooks import Pass, hookimpl
from shaderpipe.ir import Inst, Op, constant_bits
from shaderpipe.ir.spv import StorageClass
from shaderpipe_flow import plugin as flow


@dataclass(frozen=True)
class Where:
    site: int = 0


def blocks_of(module):
    return [block for function in module.functions for block in function.blocks]


def swapped_targets(module, before):
    def swap(operands):
        operands[1], operands[2] = operands[2], operands[1]

    ends = [block.terminator for block in blocks_of(module) if block.terminator.op == Op.BranchConditional]
    return [lambda end=end: swap(end.operands) for end in ends]


def dropped_flag(module, before):
    return [
        lambda block=block, inst=inst: block.body.remove(inst)
        for block in blocks_of(module)
        for inst in block.body
        if inst.op == Op.Store and inst.ref(0).added and inst.ref(0) not in before and constant_bits(inst.ref(1))
    ]


def sequential_copies(module, before):
    """A PHI is read from its variable when it is used, though the next copy may have been made by then."""

    def reload(block, user, at):
        fresh = user.operands[at] = Inst(Op.Load, user.ref(at).type, [user.ref(at).ref(0)])
        if user.op == Op.Store and user.ref(0).added:
            block.body.remove(user)
            block.body.append(user)
        block.body.insert(block.body.index(user), fresh)

    sites, blocks = [], blocks_of(module)
    for block in blocks:
        # The copies for an edge are made at the end of its source.
        near = [block, *(source for source in blocks if block in source.successors())]
        copied = {inst.ref(0) for each in near for inst in each.body if inst.op == Op.Store and inst.ref(0).added}
        for user in block.body:
            for at, value in enumerate(user.operands):
                is_phi = isinstance(value, Inst) and value.op == Op.Load and value.ref(0) in copied
                if is_phi and (value not in block.body or user.op == Op.Store):
                    sites.append((block, user, at))
    # Few of them matter, so they are all spoilt at once, as by a pass that knew no better.
    return [lambda: [reload(*site) for site in sites]]


def wrong_offset(module, before):
    def shift(block, chain):
        index = chain.operands[-1]
        moved = chain.operands[-1] = Inst(Op.IAdd, index.type, [index, module.constant(index.type, 1)])
        block.body.insert(block.body.index(chain), moved)

    return [
        lambda block=block, inst=inst: shift(block, inst)
        for block in blocks_of(module)
        for inst in block.body
        if inst.op == Op.AccessChain and inst.result_type.literal(0) == StorageClass.StorageBuffer
    ]


# Each fault, and the pass that it is planted in.
FAULTS = {
    "swapped-targets": (swapped_targets, "absorb-interposers"),
    "dropped-flag": (dropped_flag, "structurize"),
    "sequential-copies": (sequential_copies, "phi-to-variable"),
    "wrong-offset": (wrong_offset, "lower-switch"),
}


def _faulty(name):
    find, host = FAULTS[name]
    real = next(step for step in flow.shaderpipe_passes() if step.name == host)

    def run(job, options):
        before = {variable for function in job.module.functions for variable in function.variables}
        load(real.run)(job, job.config.options(host))
        sites = find(job.module, before)
        if not sites:
            raise InputError(f"no place for {name}")
        sites[options.site % len(sites)]()

    return real._replace(name=name, run=run, options=Where, also_provides=None)


@hookimpl
def shaderpipe_passes() -> list[Pass]:
    return [_faulty(name) for name in FAULTS]


def config_with(fault, site=0, **options):
    plain = Config.load()
    passes = [fault if name == FAULTS[fault][1] else name for name in plain.passes]
    settings = {"pipeline.passes": passes, f"{fault}.site": site} | {f"validate.{k}": v for k, v in options.items()}
    return Config(plain.values, (str(Path(__file__).resolve()),), ()).with_settings(settings)
