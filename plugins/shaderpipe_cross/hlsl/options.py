"""The table [hlsl]. `arguments` go to spirv-cross after our own."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class HlslOptions:
    shader_model: Literal["5.0", "5.1", "6.0", "6.1", "6.2", "6.3", "6.4", "6.5", "6.6", "6.7", "6.8"] = "6.2"
    # "source" gives each resource the register that it had; "binding" numbers it by its Vulkan set and binding.
    registers: Literal["source", "binding"] = "source"
    # "source" keeps structured buffers and their counters; "raw" writes byte addresses, and rows of uint4.
    buffers: Literal["source", "raw"] = "source"
    arguments: tuple[str, ...] = ()


def model_hint(model: str, first: str) -> str:
    """For what came with the model `first`; "" if `model` has it."""
    return f'Set hlsl.shader-model = "{first}".' if model < first else ""
