"""A plugin of passes with a planted fault. Each does its real pass's work, and then spoils one place.

As a script it measures how many such faults validation catches, with no help, and blames on the right pass:

    python tests/support/validation_faults.py FOLDER [COUNT]

FOLDER holds NAME.dxil, with NAME.in.bin and NAME.expected.bin for u0. Only faults that change that result count.
"""

import itertools
import random
import sys
import tempfile
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from shaderpipe.config import Config
from shaderpipe.engine import OutOfFuelError, Program
from shaderpipe.errors import InputError
from shaderpipe.extensions import load
from shaderpipe.hooks import Pass, Source, hookimpl
from shaderpipe.ir import Inst, Op, constant_bits
from shaderpipe.ir.spv import StorageClass
from shaderpipe.pipeline import Pipeline
from shaderpipe.spirv.reader import read_spirv
from shaderpipe_flow import plugin as flow
from shaderpipe_validate.command import validate_target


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


def changes_result(spirv, path):
    data = bytearray(path.with_suffix(".in.bin").read_bytes())
    try:
        Program(read_spirv(spirv), checks=True).dispatch({(0, 384): data}, fuel=100_000)
    except OutOfFuelError:
        return True
    return data != path.with_suffix(".expected.bin").read_bytes()


def mutants(fault, paths, failures):
    """At most one of each program."""
    rng = random.Random(fault)
    for path in rng.sample(paths, len(paths)):
        source, config = Source.from_file(str(path)), config_with(fault, rng.randrange(1000), failures=failures)
        try:
            spirv = Pipeline(config).run(source).spirv
        except InputError:
            continue
        if changes_result(spirv, path) and not changes_result(Pipeline(Config.load()).run(source).spirv, path):
            yield fault, source, config, spirv


def measure(folder, count, failures):
    paths, tally = sorted(Path(folder).glob("*.dxil")), Counter()
    in_turn = itertools.chain.from_iterable(itertools.zip_longest(*(mutants(each, paths, failures) for each in FAULTS)))
    for fault, source, config, _ in itertools.islice(filter(None, in_turn), count):
        report = validate_target(source, config)
        outcome = "missed" if report.result != "failed" else "blamed" if report.blame == fault else "misblamed"
        tally[fault, outcome] += 1
        if outcome != "blamed":
            print(fault, config.options(fault).site, report.text(), flush=True)
    for (fault, outcome), number in sorted(tally.items()):
        print(f"{fault:20}{outcome:12}{number}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        measure(sys.argv[1], int(sys.argv[2]) if len(sys.argv) > 2 else 200, scratch)
