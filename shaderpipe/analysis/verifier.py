"""Checks the IR's rules (see `core`), and the types that passes rely on. The rest is spirv-val's to judge."""

from __future__ import annotations

from typing import Final

from shaderpipe.analysis.constructs import Constructs
from shaderpipe.errors import InputError
from shaderpipe.extensions import NO_PHIS, NO_SWITCHES, STRUCTURED
from shaderpipe.ir.core import Block, Function, Inst
from shaderpipe.ir.grammar import TERMINATORS, is_known, op_class, op_has_type, op_name, operand_kinds
from shaderpipe.ir.module import Module
from shaderpipe.ir.spv import Op, StorageClass
from structurizer.graph import Dominators

_NAMES_BLOCKS: Final = frozenset([Op.Branch, Op.BranchConditional, Op.Switch, Op.Phi, Op.LoopMerge, Op.SelectionMerge])

_LOOKS_AHEAD: Final = frozenset([Op.TypeForwardPointer, Op.ExtInstWithForwardRefsKHR])


class _InvalidError(Exception):
    def __init__(self, inst: Inst, problem: str) -> None:
        super().__init__(problem)
        self.inst = inst
        self.problem = problem


def verify(module: Module, facts: set[str]) -> list[str]:
    """The first problem found, with its instruction; empty if there is none."""
    try:
        _Verifier(module, facts).run()
    except _InvalidError as error:
        inst = error.inst
        label = f" {inst.name!r}" if inst.name else f" %{inst.id}" if inst.id > 0 else ""
        return [f"{op_name(inst.op)}{label} {error.problem}"]
    return []


def refuse_invalid(module: Module) -> None:
    """For a module that a user supplied."""
    for problem in verify(module, set()):
        raise InputError(f"the module is invalid: {problem}", hint="Only its control flow can be repaired.")


def _require(holds: bool, inst: Inst, otherwise: str) -> None:
    if not holds:
        raise _InvalidError(inst, otherwise)


def _type_op(value: Inst) -> int:
    return -1 if value.type is None else value.type.op


class _Verifier:
    def __init__(self, module: Module, facts: set[str]) -> None:
        self.module = module
        self.facts = facts
        self.globals: set[Inst] = set(module.imports + module.debug)
        self.globals.update(module.functions)

    def run(self) -> None:
        module = self.module
        for inst in module.globals:
            self._check_form(inst)
            for operand in [inst.type, *inst.operands]:
                if isinstance(operand, Inst) and (inst.op not in _LOOKS_AHEAD or operand is inst.type):
                    _require(operand in self.globals, inst, "uses something that is not declared before it")
            self.globals.add(inst.ref(0) if inst.op == Op.TypeForwardPointer else inst)
        for inst in module.debug + module.globals:
            self._check_notes(inst)
            _require(all(not isinstance(o, Inst) or o in self.globals for o in inst.operands), inst, "uses a local")
        for entry in module.entry_points:
            _require(entry.function in self.globals and len(entry.function.blocks) > 0, entry.function, "has no body")
            for inst in entry.interface:
                _require(inst in self.globals and _type_op(inst) != -1, inst, "is in an interface but is no global")
                _require(inst.op in (Op.Variable, Op.UntypedVariableKHR), inst, "is in an interface")
        for function in module.functions:
            self._check_function(function)

    def _check_notes(self, inst: Inst) -> None:
        for note in inst.annotations or []:
            _require(all(not isinstance(o, Inst) or o in self.globals for o in note.operands), inst, "is misdecorated")

    def _check_form(self, inst: Inst) -> None:
        if not is_known(inst.op) or inst in self.module.opaque:
            return
        _require(op_has_type(inst.op) == (inst.type is not None), inst, "has a type that it should not, or lacks one")
        if inst.type is not None:
            is_type = op_name(inst.type.op).startswith("OpType") or not is_known(inst.type.op)
            _require(is_type and inst.type in self.globals, inst, "has a result type that is no type")
        kinds = operand_kinds(inst)
        for operand in inst.operands:
            kind = kinds.next()
            if isinstance(operand, int):
                fits = 0 <= operand <= 0xFFFFFFFF and not kind.startswith("Id") and kind != "LiteralString"
                _require(fits, inst, f"has {operand} for its {kind}")
                kinds.saw(kind, operand)
            else:
                _require(
                    kind.startswith("Id" if isinstance(operand, Inst) else "LiteralString"), inst, f"lacks a {kind}"
                )
                _require(inst.op in _NAMES_BLOCKS or not isinstance(operand, Block), inst, "uses a block as a value")
        _require(kinds.complete(), inst, "has too few operands")
        self._check_types(inst)

    def _check_types(self, inst: Inst) -> None:
        op = inst.op
        if op == Op.TypeInt or op == Op.TypeFloat:
            _require(inst.literal(0) in (8, 16, 32, 64), inst, "has an unsupported width")
        elif op == Op.Constant:
            _require(_type_op(inst) in (Op.TypeInt, Op.TypeFloat), inst, "is not a number")
            _require(len(inst.operands) == (inst.result_type.literal(0) + 31) // 32, inst, "is the wrong size")
        elif op == Op.ConstantTrue or op == Op.ConstantFalse:
            _require(_type_op(inst) == Op.TypeBool, inst, "is not boolean")
        elif op == Op.Variable:
            pointer = inst.result_type
            _require(pointer.op == Op.TypePointer and pointer.operands[0] == inst.operands[0], inst, "is mistyped")
        elif op == Op.ExtInst:
            _require(inst.ref(0).op == Op.ExtInstImport, inst, "names no instruction set")
        elif op == Op.FunctionCall:
            _require(isinstance(inst.ref(0), Function), inst, "calls no function")
        elif (op == Op.Load or op == Op.Store) and _type_op(inst.ref(0)) != Op.TypeUntypedPointerKHR:
            value = inst if op == Op.Load else inst.ref(1)
            pointer = inst.ref(0)
            _require(_type_op(pointer) == Op.TypePointer, inst, "goes through no pointer")
            _require(pointer.result_type.ref(1) is value.type, inst, "does not match its pointer's type")
        elif op == Op.BranchConditional:
            _require(_type_op(inst.ref(0)) == Op.TypeBool, inst, "has a condition that is not boolean")
        elif op == Op.Switch:
            _require(_type_op(inst.ref(0)) == Op.TypeInt, inst, "has a selector that is no integer")

    def _check_function(self, function: Function) -> None:
        self._check_form(function)
        _require(function.ref(1).op == Op.TypeFunction, function, "has no function type")
        function.number_blocks()
        # Each value's block and its place there. Parameters and variables come before everything.
        home: dict[Inst, tuple[int, int]] = {}
        for inst in [function, *function.parameters, *function.variables, *function.blocks]:
            self._check_notes(inst)
        for inst in function.parameters + function.variables:
            self._check_form(inst)
            _require(inst.op != Op.Variable or inst.literal(0) == StorageClass.Function, inst, "is not local")
            _require(all(not isinstance(o, Inst) or o in self.globals for o in inst.operands), inst, "uses a local")
            home[inst] = (0, -1)
        for block in function.blocks:
            _require(block.terminator.op in TERMINATORS, block.terminator, "is no terminator")
            for place, inst in enumerate(block.instructions()):
                self._check_form(inst)
                self._check_notes(inst)
                self._check_labels(function, inst)
                _require(inst not in home, inst, "is in two places")
                home[inst] = (block.index, place)
            for inst in block.body:
                misplaced = inst.op in TERMINATORS or inst.op in _NAMES_BLOCKS or inst.op == Op.Variable
                _require(not misplaced and op_class(inst.op) != "Type-Declaration", inst, "is in a block's body")
        if function.blocks:
            self._check_flow(function, home)

    def _check_labels(self, function: Function, inst: Inst) -> None:
        op = inst.op
        if op not in _NAMES_BLOCKS:
            return
        for index, operand in enumerate(inst.operands):
            if isinstance(operand, Inst):
                is_value = index % 2 == 0 if op == Op.Phi else index == 0 and op in (Op.BranchConditional, Op.Switch)
                local = isinstance(operand, Block) and function.blocks[operand.index : operand.index + 1] == [operand]
                _require(not isinstance(operand, Block) if is_value else local, inst, "names no block of its function")

    def _check_flow(self, function: Function, home: dict[Inst, tuple[int, int]]) -> None:
        successors = function.successor_lists()
        dominators = Dominators(successors, 0)
        _require(all(0 not in targets for targets in successors), function, "has a branch to its first block")
        _require(not function.blocks[0].phis, function, "has a PHI in its first block")
        sources: list[set[int]] = [set() for _ in successors]
        for index, targets in enumerate(successors):
            for target in targets:
                sources[target].add(index)
        for block in function.blocks:
            reachable = dominators.rank[block.index] >= 0
            for phi in block.phis:
                _require(NO_PHIS not in self.facts, phi, "is left, though no PHIs should be")
                listed = {phi.label(at).index for at in range(1, len(phi.operands), 2)}
                _require(listed.issuperset(dominators.predecessors[block.index]), phi, "lacks a predecessor")
                _require(listed.issubset(sources[block.index]), phi, "names a block that is not a predecessor")
                self._check_phi(phi, home, dominators)
            if block.terminator.op == Op.Switch:
                values = [value for value, _ in block.cases()]
                _require(len(set(values)) == len(values), block.terminator, "has a case twice")
                _require(NO_SWITCHES not in self.facts, block.terminator, "is left, though no switches should be")
            for place, inst in enumerate(block.instructions()):
                if inst.op != Op.Phi and inst not in self.module.opaque:
                    for operand in inst.operands:
                        if isinstance(operand, Inst) and not isinstance(operand, Block):
                            self._check_use(inst, operand, (block.index if reachable else -1, place), home, dominators)
        if STRUCTURED in self.facts:
            problem = Constructs(function).problem
            _require(not problem, function, f"is not well structured: {problem}")

    def _check_phi(self, phi: Inst, home: dict[Inst, tuple[int, int]], dominators: Dominators) -> None:
        sources = [phi.label(at) for at in range(1, len(phi.operands), 2)]
        for at, source in enumerate(sources):
            _require(phi.ref(2 * at).type is phi.type, phi, "has a value of another type")
            reachable = dominators.rank[source.index] >= 0
            self._check_use(phi, phi.ref(2 * at), (source.index if reachable else -1, 1 << 30), home, dominators)

    def _check_use(
        self, user: Inst, value: Inst, use: tuple[int, int], home: dict[Inst, tuple[int, int]], dominators: Dominators
    ) -> None:
        """The block of `use` is -1 if it is unreachable."""
        if value in self.globals:
            return
        _require(value in home, user, f"uses an {op_name(value.op)} that is not in its function")
        block, place = home[value]
        if use[0] >= 0:
            before = place < use[1] if block == use[0] else dominators.dominates(block, use[0])
            _require(before, user, f"uses an {op_name(value.op)} that does not dominate it")
