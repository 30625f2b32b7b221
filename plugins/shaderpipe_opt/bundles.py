"""Decides which packs are worth a vector instruction, by counting what each would add and save."""

from __future__ import annotations

from shaderpipe.ir.core import Function, Inst
from shaderpipe.ir.spv import Op
from shaderpipe_opt.packs import Homes, Pack, Packs, first_value, is_constant


class Column:
    """Scalars that are wanted as one vector. If all are lanes of one `source`, `lanes` says which."""

    def __init__(self, values: list[Inst], home: Homes) -> None:
        self.values = values
        source = home.get(values[0])
        for value in values:
            if source is not None and (len(source.members) == 1 or home.get(value) is not source):
                source = None
        self.source = source

    def lanes(self, source: Pack) -> list[int]:
        members = source.members
        return [members.index(value) if members else value.literal(1) for value in self.values]

    def is_whole(self, source: Pack) -> bool:
        if source.members or source.vector is None:
            return source.members == self.values
        for lane, value in enumerate(self.values):
            if value.literal(1) != lane:
                return False
        return len(self.values) == source.vector.result_type.literal(1)


class Bundle:
    """A pack with its operands. Bundles that use one another are kept or dropped together."""

    def __init__(self, pack: Pack, home: Homes) -> None:
        self.pack = pack
        first = pack.members[0]
        places = range(first_value(first), len(first.operands), 2 if first.op == Op.Phi else 1)
        self.columns = [Column([member.ref(at) for member in pack.members], home) for at in places]
        # What a product's lanes are all multiplied by.
        self.factor: Inst | None = None
        for column in self.columns if first.op == Op.FMul else []:
            if column.values.count(column.values[0]) == len(column.values):
                self.factor = column.values[0]
                self.columns.remove(column)
                break
        self._follow_lanes()
        self._leader: Bundle | None = None
        # In instructions. Only a leader's counts.
        self.gain = len(pack.members) - 1

    def _follow_lanes(self) -> None:
        """Put the members in the order of their operands' lanes, which saves a shuffle."""
        for column in self.columns:
            if column.source is not None and column.values[0] is not column.values[1]:
                lanes = column.lanes(column.source)
                if lanes != sorted(lanes):
                    order = [at for _, at in sorted([(lane, at) for at, lane in enumerate(lanes)])]
                    self.pack.members = [self.pack.members[at] for at in order]
                    for each in self.columns:
                        each.values = [each.values[at] for at in order]
                return

    def leader(self) -> Bundle:
        top = self
        while top._leader is not None:
            if top._leader._leader is not None:
                top._leader = top._leader._leader
            top = top._leader
        return top

    def join(self, other: Bundle) -> None:
        first, second = self.leader(), other.leader()
        if first is not second:
            second._leader = first
            first.gain += second.gain


def wanted_column(inst: Inst, home: Homes) -> Column | None:
    """The parts of an instruction that makes a vector from the lanes of one source."""
    if inst.op != Op.CompositeConstruct or inst.result_type.op != Op.TypeVector or inst.annotations is not None:
        return None
    column = Column([inst.ref(at) for at in range(len(inst.operands))], home)
    return None if column.source is None else column


def worthwhile(function: Function, packs: Packs) -> list[Bundle]:
    """The members of the other packs lose their homes."""
    bundles = {pack: Bundle(pack, packs.home) for pack in packs.found}
    scalars = _scalar_uses(function, packs.home, bundles)
    for pack, bundle in bundles.items():
        for member in pack.members:
            if scalars.has(member):
                bundle.leader().gain -= 1
        for column in bundle.columns:
            source = column.source
            if source is None:
                if not all([is_constant(value) for value in column.values]):
                    bundle.leader().gain -= 1
                continue
            if not column.is_whole(source):
                bundle.leader().gain -= 1
            if source.members:
                bundles[source].join(bundle)
                continue
            for extract in column.values:
                if not scalars.has(extract):
                    scalars.add(extract)  # it is saved only once
                    bundle.leader().gain += 1
    kept: list[Bundle] = []
    for pack, bundle in bundles.items():
        if bundle.leader().gain > 0:
            kept.append(bundle)
        else:
            for member in pack.members:
                packs.home.set(member, None)
    return kept


class _Values:
    """A set of the blocks' instructions."""

    def __init__(self, home: Homes) -> None:
        self._home = home
        self._holds = [False] * len(home.code)

    def add(self, value: Inst) -> None:
        at = self._home.index(value)
        if at >= 0:
            self._holds[at] = True

    def add_operands(self, user: Inst) -> None:
        for operand in user.operands:
            if isinstance(operand, Inst):
                self.add(operand)

    def has(self, value: Inst) -> bool:
        return self._holds[self._home.index(value)]


def _scalar_uses(function: Function, home: Homes, bundles: dict[Pack, Bundle]) -> _Values:
    """The values that would still be needed as scalars if every pack were kept."""
    scalars = _Values(home)
    for inst in home.code:
        column = wanted_column(inst, home)
        if column is None or column.source is None:
            if not home.is_packed(inst):
                scalars.add_operands(inst)
        elif column.source.members and column.is_whole(column.source):
            bundles[column.source].gain += 1
    for block in function.blocks:
        scalars.add_operands(block.terminator)
    for bundle in bundles.values():
        if bundle.factor is not None:
            scalars.add(bundle.factor)
        for each in bundle.columns:
            if each.source is None:
                for value in each.values:
                    scalars.add(value)
    return scalars
