"""Any graph, through every algorithm and switch mode, is valid and walks the right paths on a device."""

import pytest

import shaderpipe
from shaderpipe.spirv.writer import write_spirv
from support.graphs import Walker, random_graph, random_paths
from support.tools import assert_valid, disassemble

UNABSORBED = ["phi-to-variable", "lower-switch", "structurize", "emit"]


@pytest.mark.parametrize("mode", ["native", "if-ladder"])
@pytest.mark.parametrize("algorithm", ["ladder", "intervals", "dispatch"])
@pytest.mark.parametrize("seed", [*range(7), pytest.param(7, marks=pytest.mark.recent)])
def test_output_walks_the_same_paths(seed, algorithm, mode):
    graph = random_graph(seed, (5, 9, 14, 24)[seed % 4], backward=(0.1, 0.4)[seed // 4])
    walker = Walker(graph)
    settings = {"structurize.algorithm": algorithm, "lower-switch.mode": mode, "pipeline.verify": True}
    absorbed = shaderpipe.compile(walker.source(), settings=settings).data
    unabsorbed = shaderpipe.compile(walker.source(), settings=settings, passes=UNABSORBED).data
    assert len(absorbed) < len(unabsorbed)
    for spirv in (absorbed, unabsorbed):
        assert_valid(spirv)
        walker.check(spirv, random_paths(graph, seed, 32))
    if mode == "if-ladder":
        assert "OpSwitch" not in disassemble(absorbed)


@pytest.mark.recent
@pytest.mark.parametrize("algorithm", ["ladder", "intervals"])
@pytest.mark.parametrize("seed", range(8))
def test_output_keeps_its_meaning_through_naga(seed, algorithm):
    graph = random_graph(seed, 24, backward=0.3)
    walker = Walker(graph)
    spirv = shaderpipe.compile(walker.source(), settings={"structurize.algorithm": algorithm}).data
    walker.check(spirv, random_paths(graph, seed, 32), executor="wgpu")


@pytest.mark.parametrize("seed", range(6))
def test_unstructured_spirv_comes_back_right(seed):
    graph = random_graph(seed, 16)
    walker = Walker(graph)
    spirv = shaderpipe.compile(write_spirv(walker.module()), settings={"pipeline.verify": True}).data
    assert_valid(spirv)
    walker.check(spirv, random_paths(graph, seed, 32))


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.recent
def test_maximal_reconvergence_is_declared_and_obeyed(seed):
    graph = random_graph(seed, 20)
    source = Walker(graph, waves=range(0, 20, 3)).source()
    spirv = shaderpipe.compile(source, settings={"emit.maximal-reconvergence": True}).data
    assert b"SPV_KHR_maximal_reconvergence" in spirv
    assert_valid(spirv, newest_only=True)


def test_an_instruction_that_only_opencl_has_is_refused():
    source = Walker([[1], []]).source().replace(b"BitwiseXor", b"Ordered")
    with pytest.raises(shaderpipe.InputError, match="Kernel"):
        shaderpipe.compile(source)


@pytest.mark.slow
@pytest.mark.recent
@pytest.mark.parametrize("passes", [None, UNABSORBED], ids=["absorbed", "unabsorbed"])
@pytest.mark.parametrize("algorithm", ["ladder", "intervals", "dispatch"])
@pytest.mark.parametrize("seed", range(100))
def test_many_graphs(seed, algorithm, passes):
    graph = random_graph(seed, 8 + 8 * (seed % 10), backward=0.1 * (seed // 25))
    walker = Walker(graph)
    spirv = shaderpipe.compile(walker.source(), settings={"structurize.algorithm": algorithm}, passes=passes).data
    assert_valid(spirv)
    walker.check(spirv, random_paths(graph, seed, 32))
