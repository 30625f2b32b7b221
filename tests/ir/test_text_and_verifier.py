"""The IR's printer, parser and verifier."""

import pytest

import shaderpipe
from shaderpipe.analysis.verifier import verify
from shaderpipe.text.parser import parse_module
from shaderpipe.text.printer import print_module
from support.ir_mutation import SHADERS, fuzz

MODULE = """shaderpipe-ir 1
OpEntryPoint GLCompute %main "main"
%void = OpTypeVoid
%signature = OpTypeFunction %void
%bool = OpTypeBool
%u32 = OpTypeInt 32 0
%one = OpConstant %u32 1
%main = OpFunction %void None %signature
%entry = OpLabel
  %c = OpIEqual %bool %one %one
  OpBranchConditional %c %then %join
%then = OpLabel
  %two = OpIAdd %u32 %one %one
  OpBranch %join
%join = OpLabel
  %p = OpPhi %u32 %one %entry %two %then
  %q = OpIAdd %u32 %p %one
  OpReturn
OpFunctionEnd
"""


@pytest.mark.parametrize("path", SHADERS, ids=lambda path: path.stem)
@pytest.mark.parametrize("passes", [[], ["phi-to-variable"], ["phi-to-variable", "structurize", "absorb-interposers"]])
def test_text_round_trips(path, passes):
    text = shaderpipe.compile(path, target="ir", passes=passes).data.decode()
    assert print_module(parse_module(text)) == text


@pytest.mark.parametrize("path", SHADERS, ids=lambda path: path.stem)
def test_a_pipeline_can_resume_from_a_dump(path):
    dump = shaderpipe.compile(path, target="ir", passes=[]).data
    saved_on_windows = b"\xef\xbb\xbf" + dump.replace(b"\n", b"\r\n")
    direct, resumed = shaderpipe.compile(path), shaderpipe.compile(saved_on_windows)
    assert len(resumed.data) == len(direct.data)
    assert resumed.reflection == direct.reflection


@pytest.mark.parametrize(
    ("old", "new", "message", "line"),
    [
        ("%p %one", "%p %nothing", "%nothing is not defined", 17),
        ("OpIEqual", "OpIEquals", "unknown instruction 'OpIEquals'", 10),
        ("%q =", "%p =", "%p is defined twice", 17),
        ("%p %one", "%p", "too few operands", 17),
        ("GLCompute", "Compute", "Compute is no ExecutionModel", 2),
        ("  OpBranch %join\n", "", "no terminator", 14),
        ("%p %one", "%p %two", "does not dominate it", 0),
        (" %two %then", "", "lacks a predecessor", 0),
        ("%one %entry", "%c %entry", "value of another type", 0),
        ("Conditional %c", "Conditional %one", "not boolean", 0),
        ("OpBranch %join", "OpBranch %one", "names no block", 0),
        ("OpReturn", "OpBranch %entry", "branch to its first block", 0),
    ],
)
def test_bad_text_is_refused_with_its_place(old, new, message, line):
    with pytest.raises(shaderpipe.InputError, match=message) as caught:
        parse_module(MODULE.replace(old, new))
    assert caught.value.line == line


def test_a_pass_finds_the_types_that_may_be_declared_only_once():
    types = """%f32 = OpTypeFloat 32
%column = OpTypeVector %f32 2
%matrix = OpTypeMatrix %column 2
%image = OpTypeImage %f32 2D 0 0 0 1 Unknown
%sampler = OpTypeSampler
%sampled = OpTypeSampledImage %image
"""
    module = parse_module(MODULE.replace("%one = ", types + "%one = "))
    for declared in module.globals.copy():
        assert module.intern(declared.op, declared.type, declared.operands) is declared


def test_facts_are_verified():
    module = parse_module(MODULE)
    assert verify(module, set()) == []
    assert "no PHIs should be" in verify(module, {"no-phis"})[0]
    assert "no selection merge" in verify(module, {"structured"})[0]


@pytest.mark.parametrize("target", ["spirv", "ir"])
def test_damaged_input_is_translated_or_refused(target):
    translated, refused = fuzz(target, 600)
    assert translated > 20 and refused > 200
