"""What the functions of one shader share while they are printed: names, types, constants and helpers."""

from __future__ import annotations

import re
from typing import Final

from shaderpipe.interface.model import Interface
from shaderpipe.ir import Inst, Module, Op, constant_bits
from shaderpipe.ir.grammar import OpSet
from shaderpipe.ir.types import length_of
from shaderpipe_wgsl.features import Features
from shaderpipe_wgsl.options import WgslOptions
from shaderpipe_wgsl.printer.expressions import Expr, call, converted, finite_float, integer, type_name, vector
from shaderpipe_wgsl.printer.helpers import TEMPLATES
from shaderpipe_wgsl.printer.names import Names
from shaderpipe_wgsl.printer.types import Types
from shaderpipe_wgsl.survey import Survey

LITERALS: Final = OpSet(
    [Op.Constant, Op.ConstantTrue, Op.ConstantFalse, Op.ConstantComposite, Op.ConstantNull, Op.Undef]
)
_PLACEHOLDER: Final = re.compile(r"\b(NAME|T|WORDS|ZERO|INDEX|SHARED_\w+)\b")


class Shader:
    def __init__(self, module: Module, interface: Interface, options: WgslOptions, survey: Survey) -> None:
        self.module = module
        self.stage = interface.stage
        self.survey = survey
        is_exact = any([feature.startswith("robust") for feature in interface.stated.features])
        self.bounds: str = options.bounds or ("all" if is_exact else "writes")
        self.typed_buffers = {
            each
            for binding in interface.bindings
            if binding.resource.kind == "typed-buffer"
            for each in binding.variables
        }
        self.names = Names()
        self.features = Features(options)
        self.types = Types(module, self.names, self.features, survey.atomics)
        # How each variable, override and function of the module is written.
        self.globals: dict[Inst, Expr] = {}
        # The buffers that are declared as their block's one member.
        self.bare: set[Inst] = set()
        # The outputs that WebGPU has no use for.
        self.dropped: set[Inst] = set()
        # The loads that must give a value that is provably uniform.
        self.shared_loads: set[Inst] = set()
        # The private variables that hold built-in inputs for helpers, by the built-in.
        self.builtins: dict[str, str] = {}
        # If one is needed, the private variable that the entry point sets to a zero that only the device can know.
        self.opaque_zero = ""
        # The rules of WGSL's uniformity analysis that are turned off.
        self.diagnostics: set[str] = set()
        self.privates: list[str] = []
        self.helpers: list[str] = []
        # What helpers take of workgroup memory.
        self.helper_bytes = 0
        # Each with its hint.
        self.warnings: dict[str, str] = {}
        self._helper_names: dict[tuple[str, str], str] = {}
        self._literals: dict[tuple[Inst, str], Expr] = {}

    def builtin(self, name: str) -> Expr:
        """A built-in input of the type u32, for any function."""
        if name not in self.builtins:
            self.builtins[name] = self.names.at_module(name.partition("_")[2], "")
            self.privates.append(f"var<private> {self.builtins[name]}: u32;")
        return Expr(self.builtins[name], "u")

    def _zero(self) -> str:
        if not self.opaque_zero:
            self.opaque_zero = self.names.at_module("opaque_zero", "")
            self.privates.append(f"var<private> {self.opaque_zero}: u32;")
        return self.opaque_zero

    def helper(self, name: str, type: str = "", template: str = "") -> str:
        known = self._helper_names.get((name, type))
        if known is None:
            known = self._helper_names[name, type] = self.names.at_module(f"{name}_{type}" if type else name, "")
            words = {"NAME": known, "T": type, "WORDS": "u32" if type == "f32" else f"{type[:-1]}u"}
            pieces = _PLACEHOLDER.split((template or TEMPLATES[name]).lstrip())
            for at in range(1, len(pieces), 2):
                word = pieces[at]
                if word == "INDEX":
                    words[word] = self.builtin("local_invocation_index").text
                elif word == "ZERO":
                    words[word] = self._zero()
                elif word not in words:
                    words[word] = self.names.at_module(word.lower(), "")
                    self.helper_bytes += 16
                pieces[at] = words[word]
            self.helpers.append("".join(pieces))
        return known

    def literal(self, constant: Inst, kind: str = "") -> Expr:
        """`kind` chooses between u and i."""
        known = self._literals.get((constant, kind))
        if known is None:
            known = self._literals[constant, kind] = self._spell(
                constant, kind or self.types.kind(constant.result_type)
            )
        return known

    def _spell(self, constant: Inst, kind: str) -> Expr:
        type = constant.result_type
        self.types.kind(type)
        if constant.op == Op.ConstantComposite:
            parts = [self.literal(constant.ref(at), kind) for at in range(len(constant.operands))]
            return vector(parts) if kind else call(self.types.text(type), parts)
        if type.op == Op.TypeVector or not kind:
            return call(type_name(kind, length_of(type)) if kind else self.types.text(type), [], kind, length_of(type))
        bits = constant_bits(constant) or 0
        if kind == "b":
            return Expr("true" if bits else "false", kind)
        if kind == "u" or kind == "i":
            return integer(bits, kind)
        if is_finite(constant):
            return finite_float(bits, kind)
        if kind == "h":
            bits = (bits & 0x8000) << 16 | 0x7F800000 | (bits & 0x3FF) << 13
        return converted(call(self.helper("float_from_bits"), [integer(bits, "u")], "f"), kind)


def is_finite(constant: Inst) -> bool:
    """Whether a constant has no infinity and no NaN in it."""
    if constant.op == Op.ConstantComposite:
        return all([is_finite(constant.ref(at)) for at in range(len(constant.operands))])
    if constant.op != Op.Constant or constant.result_type.op != Op.TypeFloat:
        return True
    exponent = 0x7C00 if constant.result_type.literal(0) == 16 else 0x7F800000
    return constant.literal(0) & exponent != exponent
