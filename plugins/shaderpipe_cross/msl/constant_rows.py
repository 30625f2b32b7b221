"""The `msl-constant-rows` pass.

    cbuffer { int steps[1][3]; }  steps[0][i]    ->    cbuffer { uint4 data[3]; }  int(data[i].x)

spirv-cross widens an array's elements to their stride, but not within an array of one: there it packs them.
"""

from shaderpipe.errors import InputError
from shaderpipe.hooks import Job
from shaderpipe.interface.decoding import element_type, peel_arrays, resource_variables
from shaderpipe.ir import Inst, Op, located
from shaderpipe.ir.types import length_of, width_of
from shaderpipe_cross.rows import as_rows, nested_types


def run(job: Job, _: None) -> None:
    as_rows(job.module, _is_misplaced)
    for variable in resource_variables(job.module):
        block = element_type(variable)
        if block.op == Op.TypeStruct and job.module.source_bound and _is_misplaced(block):
            message = f"spirv-cross would misplace the elements of an array of one array in {variable.name!r}"
            raise located(variable.location, InputError(message, hint="Leave out the dimension of length 1."))


def _is_misplaced(block: Inst) -> bool:
    for type in nested_types(block):
        element, lengths, stride = peel_arrays(type)
        if lengths[1:] and lengths[0] == 1 and stride != _size(element):
            return True
    return False


def _size(element: Inst) -> int:
    """In MSL, where a vector of three takes four. 0 for a struct, whose size is spirv-cross's to choose."""
    if element.op == Op.TypeMatrix:
        return element.literal(1) * _size(element.ref(0))
    return width_of(element) // 8 * (length_of(element) + (length_of(element) == 3))
