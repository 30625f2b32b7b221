"""Random control-flow graphs, and a compute shader that walks a graph and logs where it has been.

Each lane reads its way from a script, so a test chooses the paths. Every block has PHIs that swap, reads a value
of its dominator with no PHI, and logs a hash of all that. A block in `waves` also logs which lanes are active.
"""

import itertools
import random

import networkx

from shaderpipe.ir import Builder, Inst, Module, Op
from shaderpipe.ir.spv import BuiltIn, Decoration, ExecutionMode, ExecutionModel, Scope, StorageClass
from shaderpipe.text.printer import print_module
from support.device import U, as_uints, run_compute, words

# Every device runs at least this many lanes in one wave.
LANES = 4
STEPS = 256
MASK = 0xFFFFFFFF


def random_graph(seed, size, backward=0.2):
    """Successor lists in which node 0 is an entry with no edge to it, and the last node returns."""
    rng = random.Random(f"{seed}/{size}")

    def target(node):
        if node and rng.random() < backward:
            return rng.randint(max(1, node - 6), node)
        return min(size - 1, node + 1 + int(rng.expovariate(0.4)))

    graph = []
    for node in range(size - 1):
        extra = [target(node) for _ in range(rng.choices([0, 1, 3], [4, 5, 1])[0])]
        graph.append([min(size - 1, node + rng.choice([1, 1, 1, 2, 4])), *extra])
        rng.shuffle(graph[-1])
    return [*graph, []]


def as_digraph(graph):
    digraph = networkx.DiGraph()
    digraph.add_nodes_from(range(len(graph)))
    digraph.add_edges_from((node, target) for node, targets in enumerate(graph) for target in targets)
    return digraph


def random_paths(graph, seed, count=LANES):
    """Walks from the entry to an exit, which wander for a while and then take the shortest way."""
    rng = random.Random(seed)
    exits = [node for node, targets in enumerate(graph) if not targets]
    distance = networkx.multi_source_dijkstra_path_length(as_digraph(graph).reverse(), exits)
    paths = [[0] for _ in range(count)]
    for path in paths:
        while choices := [target for target in graph[path[-1]] if target in distance]:
            path.append(rng.choice(choices) if len(path) < STEPS // 2 else min(choices, key=distance.get))
    return paths


class Walker:
    """`graph` may repeat a target, as a switch with shared labels does. `ghosts` maps a node to DXC's false edge."""

    def __init__(self, graph, waves=(), ghosts=None, switches=()):
        self.graph, self.waves, self.ghosts, self.switches = graph, waves, ghosts or {}, switches
        self.edges = [[*targets, self.ghosts[n]] if n in self.ghosts else targets for n, targets in enumerate(graph)]
        self.idom = {0: 0} | networkx.immediate_dominators(as_digraph(self.edges), 0)

    def module(self):
        module = Module()
        self.uint = module.int_type()
        function = module.add_function("main")
        module.add_entry_point(ExecutionModel.GLCompute, function, "main")
        function.add_mode(ExecutionMode.LocalSize, LANES, 1, 1)
        array = module.add_global(Op.TypeRuntimeArray, None, [self.uint])
        array.decorate(Decoration.ArrayStride, 4)
        struct = module.add_global(Op.TypeStruct, None, [array])
        struct.decorate(Decoration.Block)
        struct.decorate_member(0, Decoration.Offset, 0)
        self.log = module.add_variable(StorageClass.StorageBuffer, struct, "log")
        self.log.decorate(Decoration.DescriptorSet, 0)
        self.log.decorate(Decoration.Binding, U)
        thread = module.add_variable(StorageClass.Input, module.vector_type(self.uint, 3))
        thread.decorate(Decoration.BuiltIn, BuiltIn.GlobalInvocationId)
        self.blocks = [function.add_block(f"n{node}") for node in range(len(self.graph))]
        code = Builder(module, function, self.blocks[0])
        start = self._op(code, Op.IMul, code.extract(self.uint, code.load(thread), 0), 2 * STEPS)
        entering = [[Inst(Op.Phi, self.uint, []) for _ in range(4)] for _ in self.graph]
        entering[0] = [start, module.u32(0), module.u32(1), module.u32(2)]
        self.hashes = [Inst(Op.IAdd, self.uint, []) for _ in self.graph]
        for node, block in enumerate(self.blocks):
            block.phis = entering[node] if node else []
            leaving = self._fill(Builder(module, function, block), node, *entering[node])
            for target in dict.fromkeys(self.edges[node]):
                for phi, value in zip(entering[target], leaving, strict=True):
                    phi.operands += [value, block]
        return module

    def _op(self, code, op, left, right, type=None):
        return code.emit(op, type or self.uint, [left, code.module.u32(right) if isinstance(right, int) else right])

    def _fill(self, code, node, at, hashed, x, y):
        module = code.module
        slot = code.access(self.uint, self.log, [module.u32(0), at])
        choice = code.load(slot)
        mixed = self._op(code, Op.IAdd, self._op(code, Op.IMul, self._op(code, Op.BitwiseXor, hashed, node), 33), x)
        self.hashes[node].operands = [mixed, self.hashes[self.idom[node]] if node in self.idom and node else y]
        code.block.body.append(self.hashes[node])
        code.store(slot, self.hashes[node])
        if node in self.waves:
            vector = module.vector_type(self.uint, 4)
            ballot = code.emit(Op.GroupNonUniformBallot, vector, [module.u32(Scope.Subgroup), module.boolean(True)])
            beside = code.access(self.uint, self.log, [module.u32(0), self._op(code, Op.IAdd, at, 1)])
            code.store(beside, code.extract(self.uint, ballot, 0))
        following = self._op(code, Op.IAdd, at, 2)
        targets = [self.blocks[target] for target in self.edges[node]]
        if node in self.ghosts:
            code.block.branch_if(module.boolean(True), *targets)
        elif len(targets) > 2 or node in self.switches:
            code.block.switch(choice, targets[0], list(enumerate(targets))[1:])
        elif len(targets) == 2:
            code.block.branch_if(self._op(code, Op.IEqual, choice, 0, module.bool_type()), *targets)
        elif targets:
            code.block.branch(targets[0])
        else:
            code.block.terminator = Inst(Op.Return, None, [])
        return following, self.hashes[node], y, x

    def source(self):
        return print_module(self.module()).encode()

    def check(self, spirv, paths, executor="vulkan"):
        """Run the paths, check every step's hash, and give each lane's (node, active lanes) at the wave nodes."""
        script = []
        for lane, path in enumerate(paths):
            for node, target in itertools.pairwise(path):
                ways = [index for index, way in enumerate(self.graph[node]) if way == target]
                script += [ways[lane % len(ways)], 0]
            script += [0] * (2 * STEPS * (lane + 1) - len(script))
        log = as_uints(run_compute(spirv, {U: words(*script)}, len(paths) // LANES, executor=executor)[U])
        seen = []
        for lane, path in enumerate(paths):
            row = log[2 * STEPS * lane : 2 * STEPS * (lane + 1)]
            assert row[::2] == self._expected(path) + [0] * (STEPS - len(path)), f"lane {lane} left its path"
            active = zip(path, row[1::2], strict=False)
            seen.append([(n, "".join(str(i) for i in range(LANES) if mask >> i & 1)) for n, mask in active if mask])
        return seen

    def _expected(self, path):
        hashed, x, y, latest, log = 0, 1, 2, {}, []
        for node in path:
            hashed = latest[node] = ((hashed ^ node) * 33 + x + (latest[self.idom[node]] if node else y)) & MASK
            x, y = y, x
            log.append(hashed)
        return log
