"""A CPU engine for the IR. It compiles a module to Python, and takes any control flow: gotos, PHIs and calls.

    program = Program(module)                                   # compile once
    program.dispatch({(0, 0): data}, groups=(4, 1, 1))          # the compute entry point, whole workgroups
    Program(module, function).call({(0, 0): data}, 7, 0.5)      # any function, once; gives its result

Resources are keyed by (set, binding), or by `PUSH_CONSTANTS`. Each is a writable contiguous buffer, which is
changed in place, an `Image`, or a list of either for an array of descriptors. Integers are unsigned Python
ints, whatever their type's sign; vectors, matrices, arrays and structs are tuples.

As in Direct3D, a read out of bounds gives 0 and a write there is dropped. With `checks=True`, `dispatch` also
finds races, records coverage and stops at `fuel`. It needs nothing outside the standard library.
"""

from shaderpipe.engine.layout import ARRAYS, SCALARS, Layout, count_of
from shaderpipe.engine.memory import Image, Race, Trace
from shaderpipe.engine.program import PUSH_CONSTANTS, Program, slot_of
from shaderpipe.engine.runtime import OutOfFuelError, UnsupportedError, to_float
from shaderpipe.engine.values import comes_from_float

__all__ = [
    "ARRAYS", "PUSH_CONSTANTS", "SCALARS", "Image", "Layout", "OutOfFuelError", "Program", "Race", "Trace",
    "UnsupportedError", "comes_from_float", "count_of", "slot_of", "to_float",
]  # fmt: skip
