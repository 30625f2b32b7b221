"""What a stage supplies. The reader calls `roots`, `prepare`, `declare` and `build` in turn, and then reflects."""

from __future__ import annotations

from typing import Final

from shaderpipe.interface import model as interface
from shaderpipe.ir.core import Function, Inst
from shaderpipe.ir.emitter import finish
from shaderpipe.ir.spv import BuiltIn, StorageClass
from shaderpipe_dxil.llvm import model as llvm
from shaderpipe_dxil.lower.context import Context, StageState
from shaderpipe_dxil.lower.functions import lower_function
from shaderpipe_dxil.lower.handles import keep_indices
from shaderpipe_dxil.lower.operation import Operation
from shaderpipe_dxil.lower.signature import Signature
from shaderpipe_dxil.lower.stages.matrices import flatten_matrices
from shaderpipe_dxil.program.refusals import malformed


class Stage(StageState):
    """The handlers of a stage's operations find it as `context.stage`."""

    def __init__(self, context: Context, model: int) -> None:
        self.context = context
        # The execution model.
        self.model = model

    def roots(self) -> list[llvm.Function]:
        """The functions that `build` lowers. Those that they call are lowered before it runs."""
        return [self.context.shader.function]

    def prepare(self) -> None:
        """Put the surveyed code into the form that the lowering takes."""
        context = self.context
        if context.survey.keeps_handles:
            keep_indices(context.survey)
        if context.shader.in_library:
            flatten_matrices(context)

    def declare(self) -> None:
        """Make the signatures, and fill in `context.modes`. The survey and the descriptors are complete."""
        context = self.context
        context.inputs = Signature(context, context.shader.elements(0), StorageClass.Input)
        context.outputs = Signature(context, context.shader.elements(1), StorageClass.Output)

    def build(self) -> Function:
        """Lower the roots, and give the entry function: one of them, or a wrapper around them."""
        return self.lower(self.context.shader.function)

    def lower(self, source: llvm.Function) -> Function:
        function = lower_function(self.context, source)
        if function.parameters or source.signature.element is not llvm.VOID:
            raise malformed("an entry point has parameters or a result")
        return function

    def start_wrapper(self) -> Function:
        """Point the context at the first block of a new function, which returns unless told otherwise."""
        context = self.context
        function = context.function = context.module.add_function("")
        context.enter(function.add_block())
        finish(context.block)
        return function

    def reflect_inputs(self) -> list[interface.Port]:
        return [] if self.context.inputs is None else self.context.inputs.reflect()

    def reflect_outputs(self) -> list[interface.Port]:
        return [] if self.context.outputs is None else self.context.outputs.reflect()


def declared(signature: Signature | None) -> Signature:
    if signature is None:
        raise malformed("the code uses a signature that this stage does not have")
    return signature


def _load_input(context: Context, call: llvm.Instruction) -> Inst:
    return declared(context.inputs).load(call, context.argument(call, 4))


def _store_output(context: Context, call: llvm.Instruction) -> None:
    declared(context.outputs).store(call, context.stage.output_vertex())


def _view(context: Context, call: llvm.Instruction) -> Inst:
    return context.read_builtin(BuiltIn.ViewIndex, context.uint)


def _primitive(context: Context, call: llvm.Instruction) -> Inst:
    return context.read_builtin(BuiltIn.PrimitiveId, context.uint)


OPERATIONS: Final[list[Operation]] = [
    Operation("LoadInput", "o:iici", _load_input, "hfwi", "vertex hull domain geometry pixel"),
    Operation("StoreOutput", "v:iico", _store_output, "hfwi", "vertex hull domain geometry pixel"),
    Operation("ViewID", "i:", _view, "", "vertex hull domain geometry pixel mesh"),
    Operation("PrimitiveID", "i:", _primitive, "", "hull domain geometry pixel"),
]
