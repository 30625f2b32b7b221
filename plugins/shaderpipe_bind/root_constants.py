"""Root constants: several constant buffers as the one block of push constants, or of a shader record.

cbuffer A { float a; };  cbuffer B { float2 b; }    ->    block { float a;  padding;  float2 b; }
"""

# mypyc: interpreted

from collections.abc import Sequence

from shaderpipe.analysis.uses import Uses
from shaderpipe.interface.decoding import Layouts
from shaderpipe.interface.model import Interface
from shaderpipe.ir import Inst, Module, constant_bits
from shaderpipe.ir.spv import Capability, Decoration, Op, StorageClass
from shaderpipe.reflection import Member
from shaderpipe_bind.push_constants import as_words, extent, has_16_bits
from shaderpipe_bind.root_parameters import Match

_CHAINS = (Op.AccessChain, Op.InBoundsAccessChain)


def merge_constants(
    module: Module, interface: Interface, storage: int, constants: list[Match], handles: Sequence[int] = ()
) -> tuple[Inst, dict[int, int]]:
    """The new variable, and the member that each of `handles`, the offset of a pair of words, became."""
    block = _Block(module, padded=storage == StorageClass.PushConstant)
    by_offset = {match.parameter["offset"]: match for match in constants}
    for match in constants:
        if by_offset[match.parameter["offset"]] is not match:
            raise match.refusal("and another buffer are both", "Give each a register of its own.")
    firsts: dict[int, int] = {}
    for offset in sorted({*by_offset, *handles}):
        block.pad_to(offset)
        firsts[offset] = len(block.type.operands)
        if offset in by_offset:
            block.take(by_offset[offset])
        else:
            block.add(module.vector_type(module.int_type(), 2), f"argument{offset}", offset, 8)
    module.globals.append(block.type)
    merged = module.add_variable(storage, block.type, "root_constants" if block.padded else "shader_record")
    uses = Uses(module)
    for offset, match in by_offset.items():
        (variable,) = match.binding.variables
        for pointer in uses.pointers_into(variable)[1:]:
            pointer.type = module.pointer_type(storage, pointer.result_type.ref(1))
        for chain in uses.users(variable):
            chain.operands[:2] = [merged, module.u32(firsts[offset] + (constant_bits(chain.ref(1)) or 0))]
        replace_variables(module, match, merged)
    if block.padded and has_16_bits(block.type):
        module.require(Capability.StoragePushConstant16)
    if block.has_composites and any(offset % 16 for offset in firsts):
        interface.require_feature("scalarBlockLayout")
    return merged, firsts


def replace_variables(module: Module, match: Match, block: Inst) -> None:
    """The resource is now a part of `block`."""
    binding = match.binding
    for variable in binding.variables:
        module.globals.remove(variable)
        for entry in module.entry_points:
            if variable in entry.interface:
                entry.interface[:] = dict.fromkeys(block if each is variable else each for each in entry.interface)
    size = min(binding.resource.size, match.parameter["size"]) if "size" in match.parameter else binding.resource.size
    binding.variables = [block]
    binding.resource = binding.resource._replace(offset=match.parameter["offset"], size=size)


class _Block:
    def __init__(self, module: Module, padded: bool) -> None:
        self.module = module
        # Text targets cannot all state offsets.
        self.padded = padded
        self.type = Inst(Op.TypeStruct, None, [], "root_constants_block" if padded else "shader_record_block")
        self.type.decorate(Decoration.Block)
        self.end = 0
        self.has_composites = False
        self._names: set[str] = set()

    def add(self, type: Inst, name: str, offset: int, size: int) -> int:
        index = len(self.type.operands)
        self.type.operands.append(type)
        self.type.decorate_member(index, Decoration.Offset, offset)
        self.type.name_member(index, f"{name}_{offset}" if name in self._names else name)
        self._names.add(name)
        self.end = offset + size
        if type.op not in (Op.TypeInt, Op.TypeFloat, Op.TypeVector):
            self.end += -self.end % 16
        return index

    def pad_to(self, offset: int) -> None:
        self.end += -self.end % 4
        while self.padded and self.end < offset:
            count = 1 if self.end % 16 else 4
            self.add(self.module.vector_type(self.module.int_type(), count), f"pad{self.end}", self.end, 4 * count)

    def take(self, match: Match) -> None:
        start = match.parameter["offset"]
        source, members = _supplied(self.module, match)
        for at, member in enumerate(members):
            if start % 8 and _has_64_bits(member):
                raise match.refusal("has 64-bit members, and starts off their alignment as", "Move that parameter up.")
            index = self.add(source.ref(at), member.name, start + member.offset, member.size)
            self.has_composites |= source.ref(at).op not in (Op.TypeInt, Op.TypeFloat)
            for note in source.annotations or ():
                if note.op == Op.MemberDecorate and note.literal(0) == at and note.literal(1) != Decoration.Offset:
                    self.type.annotate(note.op, [index, *note.operands[1:]])


def _supplied(module: Module, match: Match) -> tuple[Inst, list[Member]]:
    """The buffer's block, and its members as far as the root constants go."""
    (variable,), size = match.binding.variables, match.parameter["size"]
    uses = Uses(module)
    pointers = uses.pointers_into(variable)
    only_loaded = all(user.op == Op.Load or user in pointers for each in pointers for user in uses.users(each))
    if not only_loaded or any(user.op not in _CHAINS or len(user.operands) < 2 for user in uses.users(variable)):
        raise match.refusal("is copied or passed on whole, so it cannot be", "Read its members where they are used.")
    block = variable.result_type.ref(1)
    last = max((constant_bits(chain.ref(1)) or 0 for chain in uses.users(variable)), default=0)
    members = list(Layouts().members(block, 0)[: last + 1])
    if members[last].offset + extent(block.ref(last), members[last].matrix_stride) <= size:
        return block, members
    if members[last].offset >= size or module.source_bound:
        problem = f"has {members[last].name} at byte {members[last].offset}, which does not fit the {size} bytes of"
        raise match.refusal(problem, "Raise its num32BitConstants.")
    # The code may well read only the part of that member that is there.
    block = as_words(module, variable, pointers, size // 4)
    return block, list(Layouts().members(block, 0))


def _has_64_bits(member: Member) -> bool:
    return member.scalar.endswith("64") or any(_has_64_bits(each) for each in member.members)
