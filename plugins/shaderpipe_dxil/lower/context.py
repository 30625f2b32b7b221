"""All that an operation's handler can reach: the values, the entry point, and what has been declared."""

from __future__ import annotations

from shaderpipe.ir.core import Function, Inst
from shaderpipe_dxil.llvm import model as llvm
from shaderpipe_dxil.lower.descriptors import Descriptors
from shaderpipe_dxil.lower.entry import Entry
from shaderpipe_dxil.lower.pointer import Pointer
from shaderpipe_dxil.lower.signature import Signature
from shaderpipe_dxil.lower.survey import Survey
from shaderpipe_dxil.program.metadata import Shader


class StageState:
    """What a stage keeps for the handlers of its operations. `stages.base.Stage` is the real one."""

    def output_vertex(self) -> Inst | None:
        """The vertex that StoreOutput writes, where the outputs are arrays of vertices."""
        return None


class Context(Entry):
    # Set by the reader, before the stage declares anything.
    descriptors: Descriptors
    stage: StageState
    __deletable__ = ("descriptors", "stage")

    def __init__(self, shader: Shader, survey: Survey, sample_count: int) -> None:
        super().__init__(shader, survey, sample_count)
        self.pointers: dict[llvm.Value, Pointer] = {}
        self.functions: dict[llvm.Function, Function] = {}
        # Functions and tables that the lowering adds, by name.
        self.helpers: dict[str, Function] = {}
        self.tables: dict[str, Inst] = {}
        self.inputs: Signature | None = None
        self.outputs: Signature | None = None

    def release(self) -> None:
        """Drop the parts that point back here, so that the model is freed without the collector."""
        del self.descriptors, self.stage
        self.inputs = self.outputs = None
