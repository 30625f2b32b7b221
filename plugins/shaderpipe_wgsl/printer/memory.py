"""Loads, stores, atomics and barriers.

Past the end of a buffer, Direct3D drops a write, where WebGPU may write another element. So writes are guarded,
and reads of typed buffers, which no device treats as such any more.
"""

from __future__ import annotations

from typing import Final

from shaderpipe.ir import Inst, Op, constant_bits, op_name
from shaderpipe.ir.spv import Decoration, MemorySemantics, Scope, StorageClass
from shaderpipe.ir.types import length_of, part_type
from shaderpipe_wgsl.features import lacks
from shaderpipe_wgsl.printer import scopes
from shaderpipe_wgsl.printer.code import Code
from shaderpipe_wgsl.printer.expressions import ATOM, Expr, binary, call, converted, integer, like
from shaderpipe_wgsl.printer.scopes import If, Item, Line, Nest, Set
from shaderpipe_wgsl.survey import cell_of, root_of

# The function, and the kind that it needs.
_ATOMICS: Final[dict[int, tuple[str, str]]] = {
    Op.AtomicExchange: ("atomicExchange", ""),
    Op.AtomicIAdd: ("atomicAdd", ""),
    Op.AtomicISub: ("atomicSub", ""),
    Op.AtomicIIncrement: ("atomicAdd", ""),
    Op.AtomicIDecrement: ("atomicSub", ""),
    Op.AtomicAnd: ("atomicAnd", ""),
    Op.AtomicOr: ("atomicOr", ""),
    Op.AtomicXor: ("atomicXor", ""),
    Op.AtomicUMin: ("atomicMin", "u"),
    Op.AtomicUMax: ("atomicMax", "u"),
    Op.AtomicSMin: ("atomicMin", "i"),
    Op.AtomicSMax: ("atomicMax", "i"),
    Op.AtomicStore: ("atomicStore", ""),
}
_FIXED: Final = (StorageClass.Input, StorageClass.Uniform)


def address(code: Code, pointer: Inst) -> Expr:
    text = code.reference(pointer).text
    return Expr(text[1:] if text[0] == "*" else f"&{text}")


def _inside(code: Code, pointer: Inst, writes: bool) -> Expr | None:
    """The test that it points into its run-time array, if that needs one."""
    if pointer.result_type.literal(0) != StorageClass.StorageBuffer:
        return None
    if code.shader.bounds == "none":
        return None
    if code.shader.bounds == "writes" and not writes and root_of(pointer) not in code.shader.typed_buffers:
        return None
    while pointer.op != Op.Variable and pointer in code.plan.free:
        type = pointer.ref(0).result_type.ref(1)
        for at in range(1, len(pointer.operands)):
            index = pointer.ref(at)
            # A binding has room for one element at least.
            if type.op == Op.TypeRuntimeArray and constant_bits(index) != 0:
                code.settle(pointer)
                length = Expr(f"arrayLength(&{code.reference(pointer, at - 1).text})", "u")
                return binary("<", code.get(index, "u"), length)
            type = part_type(type, constant_bits(index) or 0)
        pointer = pointer.ref(0)
    return None


def _guarded(code: Code, test: Expr | None, items: list[Item]) -> None:
    last = code.scope.items[-1] if code.scope.items else None
    if test is None:
        code.scope.items += items
    elif isinstance(last, If) and last.is_guard and last.condition.text == test.text:
        last.then.items += items
    else:
        guard = If(test, _scope(items), scopes.Scope(None))
        guard.is_guard = True
        code.add(guard)


def _scope(items: list[Item]) -> scopes.Scope:
    scope = scopes.Scope(None)
    scope.items = items
    return scope


def load(code: Code, inst: Inst) -> Expr:
    pointer = inst.ref(0)
    storage, is_shared = pointer.result_type.literal(0), inst in code.shader.shared_loads
    test = _inside(code, pointer, False)
    value = code.reference(pointer)
    name = value.text.rstrip("]").rpartition(".")[2] if value.text[-1] != "]" else ""
    if name.isidentifier() and name not in ("x", "y", "z", "w", "value") and name != value.text:
        code.hints[inst] = name
    if storage not in _FIXED:
        code.reads = True
    if is_shared and storage == StorageClass.Workgroup and not _is_component(pointer):
        return call("workgroupUniformLoad", [Expr(f"&{value.text}")], value.kind, value.count)
    if test is not None:
        value = _or_zero(code, inst, value, test)
    return share(code, inst, value) if is_shared else value


def _is_component(pointer: Inst) -> bool:
    """WGSL has no pointers to those."""
    if pointer.op == Op.Variable:
        return False
    type = pointer.ref(0).result_type.ref(1)
    for at in range(1, len(pointer.operands) - 1):
        type = part_type(type, constant_bits(pointer.ref(at)) or 0)
    return type.op == Op.TypeVector


def _or_zero(code: Code, inst: Inst, value: Expr, test: Expr) -> Expr:
    zero = code.shader.literal(code.shader.module.null(inst.result_type), value.kind)
    if value.kind:
        return like("select", [zero, value, test])
    result = code.temporary(zero, True)
    code.add(If(test, _scope([Set(result.text, value)]), scopes.Scope(None)))
    return result


def share(code: Code, inst: Inst, value: Expr) -> Expr:
    """The first invocation's value, which WGSL knows to be uniform."""
    type = inst.result_type
    code.before_write()
    helper = code.shader.helper("workgroup_uniform", code.types.text(type))
    kind = code.types.kind(type)
    return call(helper, [converted(value, kind) if kind else value], kind, length_of(type))


def store(code: Code, pointer: Inst, source: Inst) -> None:
    if root_of(pointer) in code.shader.dropped:
        if code.get(source).text != "1.0":
            code.shader.warnings["WebGPU's points are one pixel wide, so their size is dropped"] = "Draw quads."
        return
    if pointer.op == Op.Variable and pointer.literal(0) == StorageClass.Function:
        value = code.declared(source)
        code.before_write()
        code.set(pointer, value)
        return
    test = _inside(code, pointer, True)
    place = code.reference(pointer)
    value = code.get(source, place.kind)
    code.before_write()
    _guarded(code, test, [Set(place.text, value)])


def array_length(code: Code, inst: Inst) -> Expr:
    block = inst.ref(0)
    array = code.reference(block)
    if block not in code.shader.bare:
        array = code.part(array, block.result_type.ref(1), inst.literal(1))
    return Expr(f"arrayLength(&{array.within(ATOM)})", "u")


def atomic(code: Code, inst: Inst) -> Expr | None:
    """None if nothing uses its result."""
    op, pointer = inst.op, inst.ref(0)
    if pointer.op == Op.ImageTexelPointer or root_of(pointer).op != Op.Variable:
        raise lacks("atomics on textures", "Keep the values in a buffer.")
    kind, test = code.shader.survey.atomics[cell_of(pointer)], _inside(code, pointer, op != Op.AtomicLoad)
    if op == Op.AtomicLoad:
        value = call("atomicLoad", [address(code, pointer)], kind)
        value = value if test is None else _or_zero(code, inst, value, test)
        return share(code, inst, value) if inst in code.shader.shared_loads else value
    if op != Op.AtomicCompareExchange and op not in _ATOMICS:
        raise lacks(op_name(op)[2:], "Use atomics on 32-bit integers.")
    if op == Op.AtomicCompareExchange or _ATOMICS[op][1] not in ("", kind):
        return _by_exchanges(code, inst, kind, test)
    operand = code.get(inst.ref(3), kind) if len(inst.operands) > 3 else integer(1, kind)
    value = call(_ATOMICS[op][0], [address(code, pointer), operand], kind)
    code.before_write()
    if not code.plan.is_used(inst):
        _guarded(code, test, [Line(f"{value.text};")])
        return None
    if test is None:
        return value
    result = code.temporary(integer(0, kind), True)
    _guarded(code, test, [Set(result.text, value)])
    return result


def _by_exchanges(code: Code, inst: Inst, kind: str, test: Expr | None) -> Expr:
    """WGSL's compare-exchange may fail for no reason, and its atomics have one sign."""
    code.settle(inst.ref(0))
    place, compares = address(code, inst.ref(0)), inst.op == Op.AtomicCompareExchange
    value = code.named(inst.ref(4 if compares else 3), kind if compares else _ATOMICS[inst.op][1])
    expected = code.named(inst.ref(5), kind) if compares else None
    code.before_write()
    old, result = code.temporary(integer(0, kind), True), code.shader.names.in_function("attempt")
    done = Expr(f"{result}.exchanged", "b")
    if expected is None:
        value = converted(like(_ATOMICS[inst.op][0][6:].lower(), [converted(old, value.kind), value]), kind)
    else:
        done = binary("||", done, binary("!=", old, expected))
    body: list[Item] = [
        Line(f"let {result} = {call('atomicCompareExchangeWeak', [place, expected or old, value]).text};"),
        Line(f"{old.text} = {result}.old_value;"),
        Line(f"if {done.text} {{ break; }}"),
    ]
    _guarded(code, test, [Nest("loop", _scope(body))])
    return old


def barrier(code: Code, inst: Inst) -> None:
    shader, synchronizes = code.shader, inst.op == Op.ControlBarrier
    if shader.stage != "compute":
        raise lacks("memory barriers outside compute shaders", "Order the accesses with another pass.")
    if synchronizes and constant_bits(inst.ref(0)) != Scope.Workgroup:
        raise lacks("barriers for less than a workgroup", "Use a workgroup's barrier.")
    semantics = constant_bits(inst.ref(len(inst.operands) - 1)) or 0
    written = [each for each in shader.survey.written if each.op == Op.Variable]
    buffers = [each for each in written if each.literal(0) == StorageClass.StorageBuffer]
    images = [each for each in written if each in shader.survey.read]
    calls = ["storageBarrier();"] if semantics & MemorySemantics.UniformMemory and buffers else []
    if semantics & MemorySemantics.ImageMemory and images:
        calls.append("textureBarrier();")
    is_global = constant_bits(inst.ref(len(inst.operands) - 2)) == Scope.Device and len(shader.survey.atomics) > 0
    if calls and is_global and any([each.decoration(Decoration.Coherent) is not None for each in buffers + images]):
        message = "WGSL's barriers order memory within a workgroup only, and this one is for the whole device"
        shader.warnings[message] = "If groups read each other's writes, do so in a later dispatch."
    if semantics & MemorySemantics.WorkgroupMemory or (synchronizes and not calls):
        calls.append("workgroupBarrier();")
    code.before_write()
    for text in calls:
        last = code.scope.items[-1] if code.scope.items else None
        if not (isinstance(last, Line) and last.text == text):
            code.line(text)
