"""LLVM's bitstream: nested blocks of records, each a code and a list of integers, packed by abbreviations."""

from __future__ import annotations

from typing import TYPE_CHECKING, Final

from shaderpipe.errors import past_limit
from shaderpipe.ir.native import mypyc_attr
from shaderpipe_dxil.llvm import limits
from shaderpipe_dxil.llvm.context import invalid

if TYPE_CHECKING:
    from mypy_extensions import i64

MAGIC: Final = b"BC\xc0\xde"

# What `Bitstream.next` gives in place of a record's code.
END: Final = -1
BLOCK: Final = -2

# How many short blocks of a kind to keep decoded, and the bytes in one.
REMEMBERED_BLOCKS: Final = 64
_SHORT_BLOCK: Final = 2048
_SHORT_TEXT: Final = 256

_BLOCK_INFO: Final = 0
_SET_BLOCK: Final = 1
_LITERAL: Final = 0
_FIXED: Final = 1
_VARIABLE: Final = 2
_ARRAY: Final = 3
_CHAR6: Final = 4
_BLOB: Final = 5
_CHARACTERS: Final = b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._"


@mypyc_attr(acyclic=True)
class Field:
    """One field of an abbreviation. Its value is `literal`, or else its `width` bits if those are below `unusual`."""

    def __init__(self, encoding: i64, width: i64, literal: int) -> None:
        one: i64 = 1
        self.encoding = encoding
        self.width = width
        self.mask: i64 = (one << width) - 1
        self.literal = literal
        self.unusual: i64 = 0 if encoding == _CHAR6 else one << (width - 1 if encoding == _VARIABLE else width)
        # After an array comes its element. The last field repeats.
        self.following: Field | None = None


@mypyc_attr(acyclic=True)
class Abbreviation:
    def __init__(self, code: Field, count: i64) -> None:
        self.code = code
        self.count = count  # of the fields before any array, with the code


_UNABBREVIATED: Final = Field(_VARIABLE, 6, 0)
# Nearly every shader has one of a few such blocks.
_KNOWN_BLOCK_INFO: Final[dict[bytes, dict[int, list[Abbreviation]]]] = {}


class Bitstream:
    """After `next` gives BLOCK, call `enter` or `skip`. After END the stream is back in the enclosing block.

    A record's operands are decoded as they are asked for, so that no list is made. `next` passes over the rest.
    """

    def __init__(self, data: bytes) -> None:
        self.block: i64 = 0  # the kind of the last BLOCK
        self.longest: i64 = limits.RECORD_OPERANDS  # a reader lowers it where records must be shorter
        self._data = data
        self._size: i64 = len(data) & ~3
        self._offset: i64 = len(MAGIC)
        self._window: i64 = 0  # bits that have been fetched but not read, the next one lowest
        self._available: i64 = 0
        self._width: i64 = 2
        self._inner_width: i64 = 0
        self._inner_end: i64 = 0
        self._abbreviations: list[Abbreviation] = []
        self._outer: list[tuple[int, list[Abbreviation]]] = []
        self._shared: dict[int, list[Abbreviation]] = {}
        self._budget: i64 = limits.TOTAL_OPERANDS
        self._field = _UNABBREVIATED  # of the next operand
        self._left: i64 = 0  # operands before the record's end, or before its array
        self._characters = bytearray(_SHORT_TEXT)

    def position(self) -> int:
        return self._offset - self._available // 8

    def _fetch(self) -> None:
        offset: i64 = self._offset
        if offset >= self._size:
            raise invalid("the bitcode is cut short")
        data = self._data
        word: i64 = data[offset + 3]
        word = word << 8 | data[offset + 2]
        word = word << 8 | data[offset + 1]
        word = word << 8 | data[offset]
        self._window |= word << self._available
        self._available += 32
        self._offset = offset + 4

    def _fixed(self, width: i64) -> i64:
        if self._available < width:
            self._fetch()
        window: i64 = self._window
        rest: i64 = window >> width
        self._window = rest
        self._available -= width
        return window ^ (rest << width)

    def _variable(self, width: i64) -> int:
        chunk: i64 = self._fixed(width)
        if chunk >> (width - 1):
            return self._continued(width, chunk)
        return chunk

    def _continued(self, width: i64, chunk: i64) -> int:
        """A variable-width number whose first chunk is not its last."""
        step: i64 = width - 1
        more: i64 = 1
        more <<= step
        low: i64 = chunk ^ more
        shift: i64 = step
        while shift + step <= 62:
            chunk = self._fixed(width)
            low |= (chunk & (more - 1)) << shift
            if chunk < more:
                return low
            shift += step
        return self._wide(width, low, shift)

    def _wide(self, width: int, value: int, shift: int) -> int:
        """The rest of a variable-width number that outgrows a machine word."""
        more = 1 << (width - 1)
        while shift < 64:
            chunk: int = self._fixed(width)
            value |= (chunk & (more - 1)) << shift
            if chunk < more and not value >> 64:
                return value
            shift += width - 1
        raise invalid("a number in the bitcode has more than 64 bits")

    def _small(self, width: i64) -> i64:
        chunk = self._fixed(width)
        if not chunk >> (width - 1):
            return chunk
        value = self._continued(width, chunk)
        if value > 0x7FFF_FFFF:
            raise invalid("a code or length in the bitcode is out of range")
        return value

    def _start_array(self, element: Field) -> None:
        length = self._small(6)
        if length > self.longest:
            raise past_limit("the length of a bitcode record", self.longest)
        self._spend(length)
        self._field = element
        self._left = length

    def _align(self) -> None:
        self._window = 0
        self._available = 0

    def _spend(self, operands: i64) -> None:
        self._budget -= operands + 1
        if self._budget < 0:
            raise past_limit("the number of values in the bitcode's records", limits.TOTAL_OPERANDS)

    def more(self) -> bool:
        """Whether the record has another operand."""
        if not self._left and self._field.encoding == _ARRAY:
            self._start_array(self._field.following or _UNABBREVIATED)
        return self._left > 0

    def operand(self) -> int:
        if not self._left and not self.more():
            raise invalid("a record is too short")
        self._left -= 1
        field = self._field
        if field.following is not None:
            self._field = field.following
        width = field.width
        if self._available < width:
            self._fetch()
        bits = self._window & field.mask
        self._window >>= width
        self._available -= width
        # Compiled, a conditional expression would box `bits`.
        if not width:
            return field.literal
        if bits < field.unusual:
            return bits
        if field.encoding == _CHAR6:
            return _CHARACTERS[bits]
        return self._continued(width, bits)

    def optional(self) -> int:
        """The next operand, or 0."""
        return self.operand() if self.more() else 0

    def rest(self) -> list[int]:
        operands: list[int] = []
        while self.more():
            operands.append(self.operand())
        return operands

    def pass_rest(self) -> i64:
        """Returns how many operands there were."""
        count: i64 = 0
        while self.more():
            self.operand()
            count += 1
        return count

    def text(self) -> str:
        """The rest of the record, as UTF-8."""
        characters = self._characters
        count = combined = 0
        while self.more():
            if count >= _SHORT_TEXT and count == len(characters):
                characters.extend(bytes(count))
            character = self.operand()
            combined |= character
            characters[count] = character & 0xFF
            count += 1
        if combined > 0xFF:
            raise invalid("a name in the bitcode is not made of bytes")
        data = b"".join([characters[:count]])  # compiled, `bytes()` of a bytearray is a slow call
        return data.decode("ascii") if combined < 0x80 else data.decode("utf-8", "replace")

    def next(self) -> i64:
        """The code of the next record, END or BLOCK."""
        if self.more():
            self.pass_rest()
        while True:
            entry = self._fixed(self._width)
            if entry >= 3:
                return self._record(entry)
            if entry == 0:
                self._leave()
                return END
            if entry == 2:
                self._define(self._abbreviations)
                continue
            self._spend(8)
            self.block = self._small(8)
            self._inner_width = self._small(4)
            self._align()
            words = self._fixed(32)
            self._inner_end = self._offset + 4 * words
            if self._inner_end > self._size:
                raise invalid("a block runs past the end of the bitcode")
            if self.block != _BLOCK_INFO:
                return BLOCK
            self._read_block_info()

    def record(self) -> i64:
        """The code of the next record, or END; inner blocks are skipped."""
        code = self.next()
        while code == BLOCK:
            self.skip()
            code = self.next()
        return code

    def _record(self, entry: i64) -> i64:
        if entry == 3:
            code = self._small(6)
            self._start_array(_UNABBREVIATED)
            return code
        if entry - 4 >= len(self._abbreviations):
            raise invalid("a bitcode record uses an abbreviation that is not defined")
        abbreviation = self._abbreviations[entry - 4]
        self._spend(abbreviation.count - 1)
        self._field = abbreviation.code
        self._left = abbreviation.count
        found = self.operand()
        if found > 0x7FFF_FFFF:
            raise invalid("a code in the bitcode is out of range")
        return found

    def enter(self) -> None:
        if not 2 <= self._inner_width <= 32:
            raise invalid("a bitcode block has an impossible code width")
        self._outer.append((self._width, self._abbreviations))
        self._width = self._inner_width
        shared = self._shared.get(self.block)
        self._abbreviations = [] if shared is None else shared.copy()

    def short_block(self) -> bytes:
        """What decides the records of the last BLOCK; nothing if it is long, or starts with abbreviations."""
        if self._inner_end - self._offset > _SHORT_BLOCK or self._inner_width > 32 or self.block in self._shared:
            return b""
        return self._data[self._offset : self._inner_end] + bytes([self._inner_width])

    def ended_as_declared(self) -> bool:
        return self._offset == self._inner_end

    def skip(self) -> None:
        self._offset = self._inner_end

    def _leave(self) -> None:
        if not self._outer:
            raise invalid("the bitcode holds no module")
        width, self._abbreviations = self._outer.pop()
        self._width = width
        self._align()

    def _define(self, table: list[Abbreviation]) -> None:
        count = self._small(5)
        if count > limits.ABBREVIATIONS or len(table) >= limits.ABBREVIATIONS:
            raise past_limit("the number of abbreviations, or of fields in one,", limits.ABBREVIATIONS)
        self._spend(16 * count + 16)
        if not count:
            raise invalid("an abbreviation in the bitcode is malformed")
        field = self._read_field()
        abbreviation = Abbreviation(field, count)
        for index in range(count):
            if field.encoding == _ARRAY:
                if index == 0 or index != count - 2:
                    raise invalid("an abbreviation in the bitcode is malformed")
                abbreviation.count = index
            if index < count - 1:
                following = field.following = self._read_field()
                field = following
        table.append(abbreviation)

    def _read_field(self) -> Field:
        if self._fixed(1):
            return Field(_LITERAL, 0, self._variable(8))
        encoding = self._fixed(3)
        if encoding in (_ARRAY, _CHAR6):
            return Field(encoding, 6, 0)
        if encoding == _BLOB:
            raise invalid("the bitcode is from a later LLVM than DXIL's 3.7")
        width = self._small(5)
        if encoding not in (_FIXED, _VARIABLE) or width > 32 or (encoding == _VARIABLE and width == 1):
            raise invalid("an abbreviation in the bitcode is malformed")
        return Field(encoding if width else _LITERAL, width, 0)

    def _read_block_info(self) -> None:
        """Abbreviations that every block of some kind starts with."""
        content = b"" if self._shared else self.short_block()
        known = _KNOWN_BLOCK_INFO.get(content)
        if known is not None:
            self._shared = {kind: table.copy() for kind, table in known.items()}
            self.skip()
            return
        self._parse_block_info()
        if content and self.ended_as_declared() and len(_KNOWN_BLOCK_INFO) < REMEMBERED_BLOCKS:
            _KNOWN_BLOCK_INFO[content] = {kind: table.copy() for kind, table in self._shared.items()}

    def _parse_block_info(self) -> None:
        self.enter()
        table: list[Abbreviation] | None = None
        while True:
            self.pass_rest()
            entry = self._fixed(self._width)
            if entry == 0:
                self._leave()
                return
            if entry == 2 and table is not None:
                self._define(table)
            elif entry < 3:
                raise invalid("the bitcode's table of abbreviations is malformed")
            elif self._record(entry) == _SET_BLOCK and self.more():
                self._spend(16)
                table = self._shared.setdefault(self.operand(), [])
