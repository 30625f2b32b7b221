"""The entry point that is being lowered: its settings, its built-ins, and what it asks of the device."""

from __future__ import annotations

from shaderpipe.ir.core import Inst
from shaderpipe.ir.module import EntryPoint
from shaderpipe.ir.spv import BuiltIn, Decoration, Op, StorageClass
from shaderpipe.ir.types import scalar_of
from shaderpipe_dxil.lower.survey import Survey
from shaderpipe_dxil.lower.values import Values
from shaderpipe_dxil.program.metadata import NATIVE_16_BIT, Shader
from shaderpipe_dxil.program.refusals import malformed


class Entry(Values):
    # Set by the reader, before the stage declares anything.
    entry: EntryPoint

    def __init__(self, shader: Shader, survey: Survey, sample_count: int) -> None:
        super().__init__(survey, bool(shader.flags & NATIVE_16_BIT))
        self.shader = shader
        # The pipeline's, or 0 if the configuration does not give it.
        self.sample_count = sample_count
        self.exact_numerics = False
        self.variable_offsets = False
        # The widths of the floats that must keep NaN, infinity and the sign of zero.
        self.precise_widths: set[int] = set()
        # Whether DXC may have compiled the shader with lifetime markers.
        self.had_lifetime_markers = False
        # Each message, with its hint.
        self.warnings: dict[str, str] = {}
        # Execution modes of the entry point, each with its operands.
        self.modes: dict[int, list[int]] = {}
        self.group_size: list[int] = []
        # Vulkan features that the capabilities alone do not tell.
        self.features: list[str] = []
        self.builtins: dict[tuple[int, int], Inst] = {}

    def builtin(self, builtin: int, type: Inst, storage: int = StorageClass.Input) -> Inst:
        """The variable of a built-in, made on first use."""
        variable = self.builtins.get((builtin, storage))
        if variable is None:
            variable = self.builtins[builtin, storage] = self.module.add_variable(storage, type)
            variable.decorate(Decoration.BuiltIn, builtin)
            integer = scalar_of(type).op == Op.TypeInt
            if self.shader.stage == "pixel" and storage == StorageClass.Input and integer:
                variable.decorate(Decoration.Flat)
        if variable.result_type.ref(1) is not type:
            raise malformed("a system value is declared twice, with different types")
        return variable

    def read_builtin(self, builtin: int, type: Inst) -> Inst:
        return self.load_fixed(self.builtin(builtin, type))

    def is_helper(self) -> Inst:
        """Whether this lane only serves derivatives. A discard can make it so."""
        if self.shader.stage != "pixel":
            return self.module.boolean(False)
        if self.survey.uses("Discard"):
            return self.emit(Op.IsHelperInvocationEXT, self.bool, [])
        return self.read_builtin(BuiltIn.HelperInvocation, self.bool)
