"""`vulkan = "1.0"` and `device`: what a plain device does not have is rewritten, or refused by name.

OpVariable StorageBuffer, Block    ->    OpVariable Uniform, BufferBlock
"""

# mypyc: interpreted

from shaderpipe.errors import InputError
from shaderpipe.interface.decoding import peel_arrays
from shaderpipe.ir import Module, located
from shaderpipe.ir.copying import Copy
from shaderpipe.ir.grammar import op_class, op_name
from shaderpipe.ir.grammar_tables import ENUMERANTS
from shaderpipe.ir.spv import Decoration, ExecutionMode, Op, StorageClass
from shaderpipe.job import Job
from shaderpipe.reflection import Reflection
from shaderpipe.spirv.writer import Writer

_SPIRV_1_0, _SPIRV_1_3 = 0x10000, 0x10300
_RAISE_IT = "Raise [pass.emit] vulkan."
# Their Vulkan extensions depend on 1.1.
_LATER_EXTENSIONS = ("SPV_KHR_ray_query", "SPV_KHR_maximal_reconvergence", "SPV_KHR_quad_control")
_FLOAT_CONTROLS = "SPV_KHR_float_controls"


def for_vulkan_1_0(source: Module) -> Module:
    """A copy, since the targets go on from the module itself."""
    if source.version > (_SPIRV_1_0 if source.source_bound else _SPIRV_1_3):
        version = f"SPIR-V 1.{source.version >> 8 & 0xFF}"
        if source.source_bound:
            hint = f"Compile it for Vulkan 1.0. Or: {_RAISE_IT}"
            raise InputError(f"the input is {version}, which Vulkan 1.0 does not take", hint=hint)
        raise InputError(f"mesh shading and ray tracing need {version}, which Vulkan 1.0 does not take", hint=_RAISE_IT)
    if source.source_bound:
        return source
    for inst in (inst for function in source.functions for block in function.blocks for inst in block.body):
        if op_class(inst.op) == "Non-Uniform":
            error = InputError(f"wave operations ({op_name(inst.op)}) need Vulkan 1.1", hint=_RAISE_IT)
            raise located(inst.location, error)
    module = Copy(source).module
    module.version = _SPIRV_1_0
    for inst in module.globals:
        if inst.op in (Op.TypePointer, Op.Variable) and inst.literal(0) == StorageClass.StorageBuffer:
            inst.operands[0] = StorageClass.Uniform
            if inst.op == Op.Variable:
                block = peel_arrays(inst.result_type.ref(1))[0]
                block.undecorate(Decoration.Block)
                block.redecorate(Decoration.BufferBlock)
    return module


def check_vulkan_1_0(writer: Writer) -> None:
    rows = [ENUMERANTS["Capability"][each] for each in writer.capabilities if each in ENUMERANTS["Capability"]]
    later = [name for name, _, needs in rows if needs is not None and needs[2] > _SPIRV_1_0 and not needs[1]]
    later += [name for name in writer.extensions if name in _LATER_EXTENSIONS]
    if later:
        raise InputError(f"the shader needs {', '.join(later)}, which Vulkan 1.0 does not have", hint=_RAISE_IT)


def drop_float_modes(job: Job, device: tuple[str, ...]) -> None:
    """`precise` is then what DXC makes of it. Exact numerics keep their modes, and so are refused."""
    if _FLOAT_CONTROLS in device or job.module.source_bound or job.config.built_in_options("dxil").numerics == "exact":
        return
    for function in job.module.functions:
        if function.mode(ExecutionMode.SignedZeroInfNanPreserve) is not None:
            function.annotations = [
                note
                for note in function.annotations or ()
                if (note.op, *note.operands[:1]) != (Op.ExecutionMode, ExecutionMode.SignedZeroInfNanPreserve)
            ]
            hint = f"If the device has it, add {_FLOAT_CONTROLS} to [pass.emit] device."
            job.warn("precise keeps the order of operations, but may lose NaN, infinities and -0", hint=hint)


def check_device(reflection: Reflection, device: tuple[str, ...]) -> None:
    lacking = [name for name in (*reflection.features, *reflection.extensions) if name not in device]
    if lacking:
        hint = "Enable that when you create the device, and add it to [pass.emit] device."
        raise InputError(f"the shader needs {', '.join(lacking)}, which the device is not stated to have", hint=hint)
