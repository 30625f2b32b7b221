"""`[loop]`, `[unroll]`, `[branch]` and `[flatten]` reach the output, on the construct that they were written on."""

import re

import pytest

import shaderpipe
from support.device import U, as_uints, run_compute, words
from support.tools import FIXTURES, assemble, assert_valid, disassemble

HINTED = FIXTURES / "lowering" / "hints.main.dxil"
LOOP = """
define void @main() {
  br label %loop
loop:
  %i = phi i32 [ 0, %0 ], [ %next, %loop ]
  %next = add i32 %i, 1
  %more = icmp ult i32 %next, 9
  br i1 %more, label %loop, label %done, !llvm.loop !4
done:
  ret void
}
!dx.shaderModel = !{!0}
!dx.entryPoints = !{!1}
!0 = !{!"cs", i32 6, i32 0}
!1 = !{void ()* @main, !"main", null, null, !2}
!2 = !{i32 4, !3}
!3 = !{i32 1, i32 1, i32 1}
!4 = distinct !{!4, !5}
!5 = !{ROW}
"""


def controls(spirv, kind):
    return re.findall(rf"Op{kind}Merge(?: %\w+)+ (.*)", disassemble(spirv))


@pytest.mark.parametrize("mode", ["native", "if-ladder"])
@pytest.mark.parametrize("algorithm", ["ladder", "intervals", "dispatch"])
def test_every_structurizer_keeps_the_hints(algorithm, mode):
    settings = {"structurize.algorithm": algorithm, "lower-switch.mode": mode, "pipeline.verify": True}
    spirv = shaderpipe.compile(HINTED, settings=settings).data
    assert_valid(spirv)
    assert controls(spirv, "Loop") == (["DontUnroll"] if algorithm == "dispatch" else ["None", "DontUnroll"])
    selections = controls(spirv, "Selection")
    assert (selections.count("Flatten"), selections.count("DontFlatten")) == (1, 2 if mode == "native" else 4)
    assert as_uints(run_compute(spirv, {U: words(2, 4, 0, 0, 1, 5, 9, 7)})[U])[:4] == [2, 4, 12, 2]


@pytest.mark.parametrize("passes", [[], ["phi-to-variable", "lower-switch"]])
def test_hints_survive_a_dump(passes):
    resumed = shaderpipe.compile(shaderpipe.compile(HINTED, target="ir", passes=passes).data).data
    direct = shaderpipe.compile(HINTED).data
    assert all(controls(resumed, kind) == controls(direct, kind) for kind in ("Loop", "Selection"))


@pytest.mark.parametrize(
    ("row", "control"),
    [
        ('!"llvm.loop.unroll.full"', "Unroll"),
        ('!"llvm.loop.unroll.count", i32 4', "Unroll"),
        ('!"llvm.loop.unroll.count", i32 1', "DontUnroll"),
        ('!"llvm.loop.unroll.runtime.disable"', "None"),
    ],
)
def test_an_unroll_that_dxc_left_undone(row, control):
    assert controls(shaderpipe.compile(LOOP.replace("ROW", row).encode()).data, "Loop") == [control]


def test_spirv_that_is_structured_afresh_keeps_its_hints():
    source = """OpCapability Shader
        OpMemoryModel Logical GLSL450
        OpEntryPoint GLCompute %main "main"
        OpExecutionMode %main LocalSize 1 1 1
        %void = OpTypeVoid %signature = OpTypeFunction %void %bool = OpTypeBool %c = OpUndef %bool
        %main = OpFunction %void None %signature
        %entry = OpLabel OpBranchConditional %c %loop %done
        %loop = OpLabel OpLoopMerge %after %loop DependencyLength 4 OpBranchConditional %c %loop %after
        %after = OpLabel OpSelectionMerge %done Flatten OpBranchConditional %c %work %done
        %work = OpLabel OpReturn
        %done = OpLabel OpReturn OpFunctionEnd"""
    spirv = shaderpipe.compile(assemble(source)).data
    assert_valid(spirv)
    assert controls(spirv, "Loop") == ["DependencyLength 4"]
    assert controls(spirv, "Selection").count("Flatten") == 1


@pytest.mark.parametrize("hint", ["hint", "hint loop", "hint loop Flatten", "hint branch Flatten 2"])
def test_a_bad_hint_in_ir_text_is_refused_with_its_line(hint):
    text = shaderpipe.compile(HINTED, target="ir", passes=[]).data.decode()
    with pytest.raises(shaderpipe.InputError) as caught:
        shaderpipe.compile(text.replace("hint loop DontUnroll", hint).encode())
    assert text.split("\n")[caught.value.line - 1].strip() == "hint loop DontUnroll"
