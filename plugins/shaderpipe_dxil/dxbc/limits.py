"""What one shader may hold. docs/limits.md states these. All but the first three are Direct3D's own."""

from typing import Final

WORDS: Final = 4_000_000
# Scalar operations, blocks and steps of work together, once subroutines and phase instances are spelled out.
WORK: Final = 1_000_000
RESOURCES: Final = 4096
NESTING: Final = 64
CALL_DEPTH: Final = 32
TEMPORARIES: Final = 4096
CONSTANT_ROWS: Final = 4096
SIGNATURE_ROWS: Final = 32
STRIDE: Final = 2048
SHARED_BYTES: Final = 32768
INTERFACE_SLOTS: Final = 253
