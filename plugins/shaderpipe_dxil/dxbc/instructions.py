"""What translates each instruction that is no flow control."""

from __future__ import annotations

from collections.abc import Callable
from typing import Final

from shaderpipe_dxil.dxbc import arithmetic, memory, textures
from shaderpipe_dxil.dxbc.declarations import stream_of
from shaderpipe_dxil.dxbc.graph import EQUAL
from shaderpipe_dxil.dxbc.opcodes import NAMES
from shaderpipe_dxil.dxbc.registers import Registers
from shaderpipe_dxil.dxbc.tokens import Statement
from shaderpipe_dxil.llvm import model as llvm
from shaderpipe_dxil.program.refusals import unsupported

Handler = Callable[[Registers, Statement], None]

_SIGNALS: Final = {"emit": "EmitStream", "cut": "CutStream", "emitthencut": "EmitThenCutStream"}


def _discard(registers: Registers, statement: Statement) -> None:
    builder, condition = registers.builder, registers.read(statement.sources[0], 0, "i")
    if not statement.tests_nonzero:
        condition = builder.compare(EQUAL, condition, builder.zero)
    builder.effect(llvm.CALL, "v:b", [condition], "Discard")


def _signal(registers: Registers, statement: Statement) -> None:
    name, stream = _SIGNALS[statement.name.removesuffix("_stream")], stream_of(statement)
    if name != "CutStream":
        registers.store_outputs(stream)
    registers.builder.effect(llvm.CALL, "v:c", [registers.builder.constant(stream)], name)


def _nothing(registers: Registers, statement: Statement) -> None:
    pass


def _abort(registers: Registers, statement: Statement) -> None:
    raise unsupported("abort", "Only Direct3D's reference device can end a draw: take the call out.")


def _table() -> dict[str, Handler]:
    rows: list[tuple[Handler, list[str]]] = [
        (arithmetic.componentwise, list(arithmetic.SIGNATURES)),
        (arithmetic.dot, ["dp2", "dp3", "dp4"]),
        (textures.sample, list(textures.SAMPLES)),
        (textures.gather, ["gather4", "gather4_c", "gather4_po", "gather4_po_c"]),
        (textures.level_of_detail, ["lod"]),
        (textures.load, ["ld", "ld_ms", "ld_uav_typed"]),
        (textures.store, ["store_uav_typed"]),
        (textures.dimensions, ["resinfo"]),
        (textures.sample_count, ["sampleinfo"]),
        (textures.sample_position, ["samplepos"]),
        (textures.evaluate, list(textures.EVALUATIONS)),
        (memory.load, ["ld_raw", "ld_structured"]),
        (memory.store, ["store_raw", "store_structured"]),
        (memory.atomic, [name for name in NAMES if "atomic_" in name and not name.endswith(("alloc", "consume"))]),
        (memory.count, ["imm_atomic_alloc", "imm_atomic_consume"]),
        (memory.length, ["bufinfo"]),
        (memory.barrier, ["sync"]),
        (_discard, ["discard"]),
        (_signal, [name + suffix for name in _SIGNALS for suffix in ("", "_stream")]),
        (_nothing, ["nop", "debug_break"]),
        (_abort, ["abort"]),
    ]
    return {name: handler for handler, names in rows for name in names}


HANDLERS: Final = _table()
