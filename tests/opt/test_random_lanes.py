"""Random vector code, split into scalars and then disturbed, gives the same result with and without the passes."""

import random
import struct

import pytest

from shaderpipe.config import Config
from shaderpipe.engine import Program
from shaderpipe.ir import Op
from shaderpipe.job import Source
from shaderpipe.pipeline import Pipeline
from support.device import U
from support.dxil_text import program
from support.tools import assert_valid

PLAIN = ["phi-to-variable", "lower-switch", "structurize", "absorb-interposers", "emit"]


class Lanes:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.noise = self.random.choice([0.02, 0.1, 0.3, 1])
        self.lines, self.count, self.block = [], 0, "entry"
        self.vectors = [["%a", "%b", "%c", "%d"]]

    def name(self):
        self.count += 1
        return f"v{self.count}"

    def is_disturbed(self, chance):
        return self.random.random() < chance * self.noise

    def value(self, text):
        name = "%" + self.name()
        self.lines.append(f"{name} = {text}")
        return name

    def operand(self):
        source = self.random.choice(self.vectors[-3:])
        if self.is_disturbed(0.1):
            return [self.random.choice(self.random.choice(self.vectors)) for _ in range(4)]
        constants = [str(self.random.randrange(1, 99)) for _ in range(4)]
        others = [self.random.sample(source, 4), self.random.choices(source, k=4), [source[1]] * 4, constants]
        return self.random.choice(others) if self.random.random() < 0.3 else source

    def operation(self):
        left, right, other = self.vectors[-1], self.operand(), self.operand()
        kind = self.random.choice(["add", "sub", "mul", "xor", "select"])
        order = self.random.sample(range(4), self.random.randint(2, 4)) if self.is_disturbed(0.3) else range(4)
        result = list(self.vectors[-1])
        for lane in order:
            first, second = left[lane], right[lane]
            if self.is_disturbed(0.1):
                first, second = second, self.random.choice([first, *result])
            if kind == "select":
                test = self.value(f"icmp ult i32 {first}, {second}")
                result[lane] = self.value(f"select i1 {test}, i32 {other[lane]}, i32 {second}")
            else:
                result[lane] = self.value(f"{kind} i32 {first}, {second}")
        self.vectors.append(result)

    def enter(self, block, branch):
        self.lines += [f"br {branch}", f"{block}:"]
        self.block = block

    def condition(self, depth):
        outer, before, skipped, then, join = len(self.vectors), self.block, self.operand(), self.name(), self.name()
        test = self.value(f"icmp ult i32 {self.vectors[-1][0]}, {self.operand()[1]}")
        self.enter(then, f"i1 {test}, label %{then}, label %{join}")
        self.statements(depth)
        taken, end = self.operand(), self.block
        self.enter(join, f"label %{join}")
        pairs = zip(taken, skipped, strict=True)
        self.vectors[outer:] = [[self.value(f"phi i32 [{a}, %{end}], [{b}, %{before}]") for a, b in pairs]]

    def loop(self, depth):
        first, before, header, after = [*self.operand(), "0"], self.block, self.name(), self.name()
        self.enter(header, f"label %{header}")
        start, phis = len(self.lines), ["%" + self.name() for _ in first]
        self.vectors.append(phis[:4])
        self.statements(depth)
        again = [*self.operand(), self.value(f"add i32 {phis[4]}, 1")]
        rows = zip(phis, first, again, strict=True)
        self.lines[start:start] = [f"{phi} = phi i32 [{a}, %{before}], [{b}, %{self.block}]" for phi, a, b in rows]
        self.enter(after, f"i1 {self.value(f'icmp ult i32 {again[4]}, 3')}, label %{header}, label %{after}")

    def statements(self, depth):
        for _ in range(self.random.randint(2, 6)):
            if depth and self.random.random() < 0.3:
                self.random.choice([self.condition, self.loop])(depth - 1)
            else:
                self.operation()

    def text(self):
        self.statements(2)
        total = "0"
        for value in [*self.vectors[-1], *self.random.choice(self.vectors)]:
            total = self.value(f"add i32 {self.value(f'mul i32 {total}, 16777619')}, {value}")
        return program("\n".join([*self.lines, f"%r = add i32 {total}, 0"]))


def results(job, seed):
    compiled, numbers = Program(job.module), random.Random(seed)
    buffers = [bytearray(struct.pack("<4I", *(numbers.getrandbits(32) for _ in range(4)))) for _ in range(4)]
    for buffer in buffers:
        compiled.dispatch({(0, U): buffer}, groups=(1, 1, 1))
    return buffers


def has_vector_arithmetic(job):
    code = [inst for function in job.module.functions for block in function.blocks for inst in block.body]
    return any(inst.op in (Op.IAdd, Op.ISub, Op.IMul) and inst.type.op == Op.TypeVector for inst in code)


@pytest.mark.parametrize("seeds", [range(60), pytest.param(range(60, 3000), marks=pytest.mark.slow)])
def test_random_programs(seeds):
    plain, optimising = Pipeline(Config.load(passes=PLAIN)), Pipeline(Config.load(settings={"pipeline.verify": True}))
    changed = 0
    for seed in seeds:
        source = Source(Lanes(seed).text())
        job = optimising.run(source)
        assert results(job, seed) == results(plain.run(source), seed), seed
        changed += has_vector_arithmetic(job)
        if seed % 10 == 0:
            assert_valid(job.spirv)
    assert changed > len(seeds) // 4
