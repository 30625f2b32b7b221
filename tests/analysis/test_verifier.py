"""Each of the verifier's rules, with a module that a faulty pass might leave."""

import pytest

from shaderpipe.analysis.verifier import verify
from shaderpipe.ir import Block, Inst, Op
from shaderpipe.ir.spv import Decoration, StorageClass
from shaderpipe.text.parser import parse_module

TEXT = """shaderpipe-ir 1
%std = OpExtInstImport "GLSL.std.450"
OpEntryPoint GLCompute %main "main" %shared
%void = OpTypeVoid
%signature = OpTypeFunction %void
%bool = OpTypeBool
%u32 = OpTypeInt 32 0
%one = OpConstant %u32 1
%true = OpConstantTrue %bool
%private = OpTypePointer Private %u32
%pointer = OpTypePointer Function %u32
%shared = OpVariable %private Private
%helper = OpFunction %void None %signature
%start = OpLabel
  %foreign = OpIAdd %u32 %one %one
  OpReturn
OpFunctionEnd
%main = OpFunction %void None %signature
%entry = OpLabel
  %local = OpVariable %pointer Function
  %load = OpLoad %u32 %local
  %least = OpExtInst %u32 %std UMin %load %one
  %call = OpFunctionCall %void %helper
  OpBranchConditional %true %then %join
%then = OpLabel
  %sum = OpIAdd %u32 %load %one
  OpSwitch %sum %join 1 %join 2 %join
%join = OpLabel
  %phi = OpPhi %u32 %one %entry %sum %then
  %last = OpIAdd %u32 %phi %one
  OpReturn
OpFunctionEnd
"""


class Parts:
    """The module, and each of its results by name."""

    def __init__(self):
        names = [line.split()[0][1:] for line in TEXT.split("\n") if " = " in line]
        self.module = parse_module(TEXT + "".join(f'OpName %{name} "{name}"\n' for name in names))
        found = self.module.imports + self.module.globals
        for function in self.module.functions:
            found += [function, *function.variables, *function.blocks]
            found += [inst for block in function.blocks for inst in block.instructions()]
        vars(self).update({inst.name: inst for inst in found if inst.name})
        self.facts = set()


def put(inst, index, operand):
    inst.operands[index] = operand


def retype(inst, type):
    inst.type = type


def after_it(m):
    m.module.globals.remove(m.u32)
    m.module.globals.append(m.u32)
    m.module.globals.remove(m.one)


RULES = [
    ("OpTypePointer 'private' uses something that is not declared before it", after_it),
    ("OpSource uses a local", lambda m: m.module.debug.append(Inst(Op.Source, None, [0, 0, m.sum]))),
    ("OpFunction 'main' has no body", lambda m: m.main.blocks.clear()),
    ("OpVariable 'local' is in an interface but is no global", lambda m: m.interface.append(m.local)),
    ("OpConstant 'one' is in an interface", lambda m: m.interface.append(m.one)),
    ("OpIAdd 'sum' is misdecorated", lambda m: m.sum.annotate(Op.DecorateId, [Decoration.UniformId, m.load])),
    ("OpIAdd 'last' has a type that it should not, or lacks one", lambda m: retype(m.last, None)),
    ("OpIAdd 'last' has a result type that is no type", lambda m: retype(m.last, m.one)),
    ("OpIAdd 'sum' has 7 for its IdRef", lambda m: put(m.sum, 0, 7)),
    ("OpTypeInt 'u32' lacks a LiteralInteger", lambda m: put(m.u32, 1, "signed")),
    ("OpIAdd 'sum' uses a block as a value", lambda m: put(m.sum, 0, m.entry)),
    ("OpIAdd 'sum' has too few operands", lambda m: m.sum.operands.pop()),
    ("OpTypeInt 'u32' has an unsupported width", lambda m: put(m.u32, 0, 24)),
    ("OpConstant 'one' is not a number", lambda m: retype(m.one, m.bool)),
    ("OpConstant 'one' is the wrong size", lambda m: m.one.operands.append(0)),
    ("OpConstantTrue 'true' is not boolean", lambda m: retype(m.true, m.u32)),
    ("OpVariable 'shared' is mistyped", lambda m: retype(m.shared, m.pointer)),
    ("OpExtInst 'least' names no instruction set", lambda m: put(m.least, 0, m.one)),
    ("OpFunctionCall 'call' calls no function", lambda m: put(m.call, 0, m.one)),
    ("OpLoad 'load' goes through no pointer", lambda m: put(m.load, 0, m.one)),
    ("OpLoad 'load' does not match its pointer's type", lambda m: retype(m.load, m.bool)),
    ("OpBranchConditional has a condition that is not boolean", lambda m: put(m.entry.terminator, 0, m.one)),
    ("OpSwitch has a selector that is no integer", lambda m: put(m.then.terminator, 0, m.true)),
    ("OpFunction 'main' has no function type", lambda m: put(m.main, 1, m.void)),
    (
        "OpVariable is not local",
        lambda m: m.main.variables.append(Inst(Op.Variable, m.private, [StorageClass.Private])),
    ),
    ("OpVariable 'local' uses a local", lambda m: m.local.operands.append(m.sum)),
    ("OpNop is no terminator", lambda m: setattr(m.join, "terminator", Inst(Op.Nop, None, []))),
    ("OpIAdd 'sum' is in two places", lambda m: m.join.body.append(m.sum)),
    ("OpReturn is in a block's body", lambda m: m.join.body.append(Inst(Op.Return, None, []))),
    ("OpSwitch names no block of its function", lambda m: put(m.then.terminator, 1, Block())),
    ("OpFunction 'main' has a branch to its first block", lambda m: m.join.branch(m.entry)),
    ("OpFunction 'helper' has a PHI in its first block", lambda m: m.start.phis.append(Inst(Op.Phi, m.u32, []))),
    ("OpPhi 'phi' is left, though no PHIs should be", lambda m: m.facts.add("no-phis")),
    ("OpPhi 'phi' lacks a predecessor", lambda m: put(m.phi, 3, m.entry)),
    ("OpPhi 'phi' names a block that is not a predecessor", lambda m: m.phi.operands.extend([m.one, m.join])),
    ("OpSwitch has a case twice", lambda m: put(m.then.terminator, 4, 1)),
    ("OpSwitch is left, though no switches should be", lambda m: m.facts.add("no-switches")),
    (
        "OpFunction 'main' is not well structured: block entry chooses between two ways with no selection merge",
        lambda m: m.facts.add("structured"),
    ),
    ("OpPhi 'phi' has a value of another type", lambda m: put(m.phi, 0, m.true)),
    ("OpIAdd 'sum' uses an OpIAdd that is not in its function", lambda m: put(m.sum, 0, m.foreign)),
    ("OpIAdd 'last' uses an OpIAdd that does not dominate it", lambda m: put(m.last, 0, m.sum)),
    ("OpPhi 'phi' uses an OpIAdd that does not dominate it", lambda m: put(m.phi, 0, m.sum)),
    ("OpExtInst 'least' uses an OpExtInst that does not dominate it", lambda m: put(m.least, 2, m.least)),
]


@pytest.mark.parametrize(("problem", "damage"), RULES, ids=[problem for problem, _ in RULES])
def test_a_broken_rule_is_named(problem, damage):
    parts = Parts()
    parts.interface = parts.module.entry_points[0].interface
    assert verify(parts.module, parts.facts) == []
    damage(parts)
    assert verify(parts.module, parts.facts) == [problem]
