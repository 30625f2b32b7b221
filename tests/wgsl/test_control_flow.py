"""Any graph is said within Tint's limits, and takes the paths that it should."""

import random

import pytest

from shaderpipe.interface.linking import decode_interface
from shaderpipe.ir import Inst, Op
from shaderpipe.ir.spv import BuiltIn, Decoration, ExecutionMode, Scope
from shaderpipe.text.printer import print_module
from support import graphs
from support.device import U, as_uints, words
from support.webgpu import assert_tint_takes, from_glsl, on_dawn, on_wgpu, write

HEAD = "#version 460\nlayout(local_size_x = 8) in; layout(binding = 0) buffer Words { uint words[]; };\n"


def add_barriers(module, seed):
    for block in module.functions[0].blocks:
        if random.Random(f"{seed}/{block.name}").random() < 0.25:
            scopes = [module.u32(Scope.Workgroup)] * 2
            block.body.insert(len(block.body) // 2, Inst(Op.ControlBarrier, None, [*scopes, module.u32(0)]))


def walk(graph, seed, monkeypatch, settings=None, change=lambda module, seed: None):
    walker = graphs.Walker(graph)
    module = walker.module()
    change(module, seed)
    module.description = decode_interface(module)
    result = write(print_module(module).encode(), settings)
    step = graphs.LANES // result.reflection["group_size"][0]
    monkeypatch.setattr(
        graphs, "run_compute", lambda _, buffers, groups, executor: on_wgpu(result, buffers, groups * step)
    )
    walker.check(b"", graphs.random_paths(graph, seed, 16))
    return result


@pytest.mark.parametrize("algorithm", ["ladder", "intervals", "dispatch"])
def test_random_graphs(algorithm, monkeypatch):
    settings = {"structurize.algorithm": algorithm}
    seeds = range(12 if algorithm == "ladder" else 3)
    assert_tint_takes(
        {seed: walk(graphs.random_graph(seed, 6 + 2 * seed), seed, monkeypatch, settings) for seed in seeds}
    )


@pytest.mark.slow
def test_many_random_graphs(monkeypatch):
    assert_tint_takes({seed: walk(graphs.random_graph(seed, 5 + seed % 60), seed, monkeypatch) for seed in range(400)})


def by_group(module, seed):
    """Each group of one thread takes a path, so every branch is uniform in fact."""
    add_barriers(module, seed)
    module.functions[0].annotations = None
    module.functions[0].add_mode(ExecutionMode.LocalSize, 1, 1, 1)
    thread = next(each for each in module.globals if each.decoration(Decoration.BuiltIn) is not None)
    thread.redecorate(Decoration.BuiltIn, BuiltIn.WorkgroupId)


@pytest.mark.parametrize("count", [4, pytest.param(150, marks=pytest.mark.slow)])
@pytest.mark.parametrize("change", [add_barriers, by_group])
def test_barriers_in_random_graphs(change, count, monkeypatch):
    results = {
        seed: walk(graphs.random_graph(seed, 6 + seed % 17), seed, monkeypatch, None, change) for seed in range(count)
    }
    assert any(b"waiting" in result.data for result in results.values()) == (change is add_barriers)
    assert_tint_takes(results)


def nested(depth, heart):
    """A loop around ifs, which a word enters as far as its value. `heart` is in the innermost."""
    opened = "".join(f"if (word > {level}u) {{ sum = sum * 3u + {level}u;\n" for level in range(depth))
    return from_glsl(
        f"""{HEAD} shared uint tile[8];
        uint deep(uint word) {{
            uint sum = 1u;
            for (uint trip = 0u; trip < 3u; trip++) {{ {opened} {heart} {"sum += trip; }" * depth} sum ^= 9u; }}
            return sum;
        }}
        void main() {{
            tile[gl_LocalInvocationIndex] = deep(words[gl_LocalInvocationIndex]);
            barrier();
            words[gl_LocalInvocationIndex] = tile[7u - gl_LocalInvocationIndex];
        }}"""
    )


def deep(word, depth):
    total = 1
    for trip in range(3):
        entered = min(word, depth)
        for level in range(entered):
            total = total * 3 + level
        if entered == depth and word == depth + 1:
            continue
        if entered == depth and word == depth + 2:
            break
        if entered == depth and word == depth + 3:
            return (total + 5) % 2**32
        total = (total + entered * trip) ^ 9
    return total % 2**32


def test_nesting_past_tints_limit_is_cut_into_functions():
    def heart(depth):
        jumps = enumerate(["continue", "break", "return sum + 5u"], depth + 1)
        return "".join(f"if (word == {word}u) {jump};" for word, jump in jumps)

    # lavapipe goes wrong past 80 levels, even through calls.
    result, given = write(nested(70, heart(70))), [0, 1, 49, 55, 70, 71, 72, 73]
    assert b"fn deep_part" in result.data
    assert as_uints(on_wgpu(result, {0: words(*given)})[0]) == [deep(word, 70) for word in reversed(given)]
    assert_tint_takes({70: result, 400: write(nested(400, heart(400)))})


def test_a_long_expression_is_cut():
    assert_tint_takes(
        {"sum": write(from_glsl(f"{HEAD} void main() {{ words[0] = {' ^ '.join(['words[1]'] * 900)}; }}"))}
    )


def test_ir_text_needs_no_reflection():
    assert b"var<storage, read_write> log_" in write(graphs.Walker([[1], []]).source()).data


def test_a_loop_with_no_way_out_is_taken():
    assert_tint_takes({"endless": write(from_glsl(f"{HEAD} void main() {{ for (;;) words[0]++; }}"))})


def pass_on(values):
    return [(values[thread] * 3 + values[(thread + 17) % 64]) % 2**32 for thread in range(64)]


def repeated(values, count, added=lambda trip, thread: 0):
    for trip in range(count):
        values = pass_on([value + added(trip, thread) for thread, value in enumerate(values)])
    return values


def tangled(values, same):
    for i in range(5):
        case = (same + i) % 4
        if case == 0:
            values = pass_on(values)
        elif case == 1:
            values = [(value + 7 * (value & 1)) % 2**32 for value in values]
            continue
        elif case == 2:
            for j in range(3):
                values = pass_on([value + j for value in values])
                if j + same == 1 and i > 2:
                    return values
        else:
            values = [value ^ 0x55 for value in values]
        values = pass_on([v + 1 for v in values]) if same & 1 else [v + 2 for v in pass_on([v * 5 for v in values])]
        if i + same == 4:
            break
    return [(value + 1) % 2**32 for value in values]


GIVEN = [(at * 2654435761 + 2) % 2**32 for at in range(257)]
GROUPS = [GIVEN[at : at + 64] for at in range(0, 256, 64)]
# What makes its barriers uniform, its groups, and its result.
BARRIERS = {
    "plain": ("", 2, repeated(GROUPS[0], 2) + repeated(GROUPS[1], 3)),
    "shared_count": ("workgroupUniformLoad(&count)", 1, repeated(GROUPS[0], GIVEN[5] % 4 + 1)),
    "stored_count": ("workgroup_uniform_u32(", 1, GIVEN[:1] + repeated(GIVEN[1:65], 3)),
    "strided": ("waiting", 1, repeated(GROUPS[0], 3, lambda trip, thread: thread + 64 * trip)),
    "ended": ("waiting", 1, GIVEN[39::-1]),
    "tangled": ("waiting", 4, [value for same, group in enumerate(GROUPS) for value in tangled(group, same)]),
}


@pytest.mark.parametrize("name", BARRIERS)
def test_barriers_are_made_uniform_with_no_more_than_they_need(name):
    means, groups, expected = BARRIERS[name]
    result = write(f"barriers.{name}")
    assert means.encode() in result.data and (b"waiting" in result.data) == (means == "waiting")
    assert (b"UniformLoad" in result.data) == (means != "" and name != "ended")
    assert as_uints(on_wgpu(result, {U: words(*GIVEN)}, groups)[U]) == expected + GIVEN[len(expected) :]


@pytest.mark.recent
def test_barriers_on_dawn():
    jobs = [(write(f"barriers.{name}"), {U: words(*GIVEN)}, groups) for name, (_, groups, _) in BARRIERS.items()]
    for (_, _, expected), found in zip(BARRIERS.values(), on_dawn(jobs), strict=True):
        assert as_uints(found[U])[: len(expected)] == expected
