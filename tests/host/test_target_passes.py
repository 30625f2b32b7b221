"""A target's own passes, facts, and the reflection that follows the module."""

import pytest

import shaderpipe
from shaderpipe.config import Config
from shaderpipe.extensions import Target
from shaderpipe.interface.branching import branch
from shaderpipe.ir import Op
from shaderpipe.ir.spv import Decoration, StorageClass
from shaderpipe.job import Source
from shaderpipe.pipeline import Pipeline
from shaderpipe.spirv.writer import write_spirv
from shaderpipe.text.printer import print_module
from support.device import U, as_uints, run_compute, words
from support.lowering import FOLDER
from support.tools import FIXTURES, ROOT, assemble, assert_valid, disassemble

PUSHED = FOLDER / "buffers.pushed.dxil"
EXAMPLE = f"plugins = ['{ROOT / 'examples/plugin/shaderpipe_example.py'}']\n"
TIMES_EIGHT = """
OpCapability Shader
OpMemoryModel Logical GLSL450
OpEntryPoint GLCompute %main "main"
OpExecutionMode %main LocalSize 1 1 1
OpName %data "data"
OpDecorate %block Block
OpMemberDecorate %block 0 Offset 0
OpDecorate %data DescriptorSet 0
OpDecorate %data Binding 384
%void = OpTypeVoid
%signature = OpTypeFunction %void
%uint = OpTypeInt 32 0
%block = OpTypeStruct %uint
%to_block = OpTypePointer StorageBuffer %block
%to_uint = OpTypePointer StorageBuffer %uint
%data = OpVariable %to_block StorageBuffer
%zero = OpConstant %uint 0
%eight = OpConstant %uint 8
%main = OpFunction %void None %signature
%entry = OpLabel
%at = OpAccessChain %to_uint %data %zero
%x = OpLoad %uint %at
%y = OpIMul %uint %x %eight
OpStore %at %y
OpReturn
OpFunctionEnd
"""


@pytest.fixture
def example(tmp_path):
    path = tmp_path / "example.toml"
    path.write_text(EXAMPLE)
    return path


def test_a_target_works_on_its_own_copy(example):
    pipeline = Pipeline(Config.load(example))
    job = pipeline.run(Source(assemble(TIMES_EIGHT)))
    census = pipeline.write(job, pipeline.registry.get(Target, "census")).decode()
    assert "1 OpShiftLeftLogical" in census and "OpIMul" not in census
    assert "OpIMul" in print_module(job.module)
    assert job.module.reflection.resources[0].slots == {"census": {"line": 1}, "spirv": {"set": 0, "binding": 384}}


def test_the_configuration_replaces_a_target_s_passes(example):
    def compile(target, passes):
        settings = {f"pipeline.targets.{target}": passes}
        return shaderpipe.compile(assemble(TIMES_EIGHT), target=target, config=example, settings=settings).data

    assert b"1 OpIMul" in compile("census", [])
    shifted = compile("spirv", ["shift-products"])
    assert "OpIMul" not in disassemble(shifted)
    assert as_uints(run_compute(shifted, {U: words(5)})[U]) == [40]
    with pytest.raises(shaderpipe.UsageError, match="'structurize' needs 'no-phis'"):
        compile("spirv", ["structurize"])
    with pytest.raises(shaderpipe.UsageError, match="did you mean 'shift-products'"):
        compile("spirv", ["shift-product"])


@pytest.mark.parametrize("name", ["hints.main", "buffers.counters", "graphics.layered", "waves.waterfall"])
@pytest.mark.parametrize("stop", [0, 5])
def test_a_copy_is_the_same_module(name, stop):
    pipeline = Pipeline(Config.load())
    job = pipeline.read(Source.from_file(str(FOLDER / f"{name}.dxil")))
    pipeline.run_passes(job, pipeline.passes[1 : stop + 1])
    copy = branch(job.module)
    assert print_module(copy) == print_module(job.module)
    assert write_spirv(copy) == write_spirv(job.module)
    assert not set(copy.globals) & set(job.module.globals)
    assert copy.int_type() in copy.globals[: len(job.module.globals)]


def test_reflection_follows_what_a_pass_moves_adds_and_removes():
    module = Pipeline(Config.load()).read(Source.from_file(str(PUSHED))).module
    results, small = (inst for inst in module.globals if inst.op == Op.Variable and inst.decoration(Decoration.Binding))
    results.redecorate(Decoration.Binding, 7)
    module.globals.remove(small)
    sampler = module.add_variable(StorageClass.UniformConstant, module.intern(Op.TypeSampler, None, []), "added")
    sampler.decorate(Decoration.Binding, 9)
    body = module.functions[0].blocks[0].body
    body.insert(0, type(body[0])(Op.Load, sampler.type.ref(1), [sampler]))
    found = [(each.name, each.register, each.binding) for each in module.reflection.resources]
    assert found == [("results", "u0", 7), ("added", "", 9)]


def test_a_fact_may_depend_on_an_option(tmp_path):
    (tmp_path / "p.py").write_text(
        "from shaderpipe.hooks import *\n@hookimpl\n"
        "def shaderpipe_passes(): return [Pass('mine', '', lambda job, options: None, needs=(NO_SWITCHES,))]\n"
    )
    (tmp_path / "c.toml").write_text("plugins = ['p.py']")
    config = Config.load(tmp_path / "c.toml", ["phi-to-variable", "lower-switch", "mine"])
    assert "no-switches" in Pipeline(config.with_settings({"lower-switch.mode": "if-ladder"})).facts
    with pytest.raises(shaderpipe.UsageError, match="needs 'no-switches'"):
        Pipeline(config)


def test_facts_survive_a_dump_and_are_checked():
    search, rest = FIXTURES / "build/search.dxil", ["absorb-interposers", "emit"]
    dump = shaderpipe.compile(search, target="ir", passes=["phi-to-variable", "lower-switch", "structurize"]).data
    resumed = shaderpipe.compile(dump, passes=rest).data
    assert_valid(resumed)
    whole = shaderpipe.compile(search, passes=["phi-to-variable", "lower-switch", "structurize", *rest]).data
    assert len(resumed) == len(whole)
    unstructured = shaderpipe.compile(search, target="ir", passes=[]).data
    with pytest.raises(shaderpipe.UsageError, match="needs 'structured'"):
        shaderpipe.compile(unstructured, passes=rest)
    with pytest.raises(shaderpipe.InputError, match="the facts do not hold"):
        shaderpipe.compile(unstructured.replace(b'["bound"]', b'["structured"]'), passes=rest)


def test_a_dump_is_bound_once(project):
    vertex, flip = FOLDER / "graphics.vs.dxil", {"bindings.flip-y": True, "bindings.vertex-locations.VALUE": 4}
    flip["bindings.vertex-locations.TEXCOORD1"] = 5
    before = project.run("compile", vertex, "-o", "a.spv", "--dump-after", "read").stderr.encode()
    after = shaderpipe.compile(vertex, target="ir", passes=[], settings=flip).data
    direct = shaderpipe.compile(vertex, settings=flip)
    for dump in (before, after):
        resumed = shaderpipe.compile(dump, settings=flip)
        assert (len(resumed.data), resumed.reflection) == (len(direct.data), direct.reflection)
