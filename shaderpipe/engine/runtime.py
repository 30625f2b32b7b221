"""What generated code calls: arithmetic with IEEE's results where Python would raise."""

import math
import struct
from collections.abc import Callable, Sequence
from typing import Any

from shaderpipe.errors import NotCheckedError

inf, nan = math.inf, math.nan
Vector = Sequence[float]

_DOUBLE, _QUAD = struct.Struct("<d"), struct.Struct("<Q")
_FLOATS = {16: struct.Struct("<e"), 32: struct.Struct("<f"), 64: _DOUBLE}
_MANTISSA_BITS = {16: 10, 32: 23, 64: 52}


class UnsupportedError(NotCheckedError):
    """The module uses something that the engine cannot run."""


class OutOfFuelError(NotCheckedError):
    """Loops went round more often than the fuel allows."""


def out_of_fuel() -> None:
    raise OutOfFuelError("a loop did not end")


def to_float(bits: int, width: int) -> float:
    value: float = _FLOATS[width].unpack(bits.to_bytes(width // 8, "little"))[0]
    if value == value or width == 64:
        return value
    # Widening would quieten a NaN, and shaders do carry integers in floats.
    mantissa = _MANTISSA_BITS[width]
    wide = bits >> width - 1 << 63 | 0x7FF << 52 | (bits & (1 << mantissa) - 1) << 52 - mantissa
    return float(_DOUBLE.unpack(_QUAD.pack(wide))[0])


def to_bits(value: float, width: int) -> int:
    if value != value and width != 64:
        wide: int = _QUAD.unpack(_DOUBLE.pack(value))[0]
        mantissa = _MANTISSA_BITS[width]
        payload = (wide & (1 << 52) - 1) >> 52 - mantissa or 1 << mantissa - 1
        return wide >> 63 << width - 1 | (1 << width - 1) - (1 << mantissa) | payload
    try:
        return int.from_bytes(_FLOATS[width].pack(value), "little")
    except OverflowError:
        return to_bits(math.copysign(inf, value), width)


def round_half(value: float) -> float:
    return to_float(to_bits(value, 16), 16)


def divide(a: float, b: float) -> float:
    if b:
        return a / b
    return nan if a == 0 or a != a else math.copysign(inf, a) * math.copysign(1, b)


def quotient(a: int, b: int) -> int:
    return a // b if (a < 0) == (b < 0) else -(-a // b)


def to_int(value: float, low: int, high: int, note: Callable[[str], None]) -> int:
    if low - 1 < value < high + 1:
        return int(value)
    note("a float that does not fit its integer")
    return 0 if value != value else low if value < 0 else high


def _total(function: Callable[..., float], overflow: Callable[..., float] = lambda *_: inf) -> Callable[..., float]:
    def total(*arguments: float) -> float:
        try:
            return function(*arguments)
        except ValueError:
            return nan
        except OverflowError:
            return overflow(*arguments)

    return total


def _whole(function: Callable[[float], int]) -> Callable[[float], float]:
    return lambda x: math.copysign(function(x), x) if math.isfinite(x) else x


def _logarithm(function: Callable[[float], float]) -> Callable[[float], float]:
    return lambda x: function(x) if x > 0 else -inf if x == 0 else nan


sin, cos, tan, asin, acos = map(_total, (math.sin, math.cos, math.tan, math.asin, math.acos))
cosh, acosh, exp, exp2, sqrt = map(_total, (math.cosh, math.acosh, math.exp, math.exp2, math.sqrt))
fmod = _total(math.fmod)
sinh = _total(math.sinh, lambda x: math.copysign(inf, x))
ldexp = _total(math.ldexp, lambda x, _: math.copysign(inf, x))
atanh = _total(lambda x: math.copysign(inf, x) if abs(x) == 1 else math.atanh(x))
power = _total(lambda x, y: inf if x == 0 and y < 0 else math.pow(x, y))
atan, atan2, tanh, asinh, isinf = math.atan, math.atan2, math.tanh, math.asinh, math.isinf
floor, ceil, trunc, nearest = _whole(math.floor), _whole(math.ceil), _whole(math.trunc), _whole(round)
log, log2 = _logarithm(math.log), _logarithm(math.log2)


def fmin(a: float, b: float) -> float:
    return b if b < a or a != a else a


def fmax(a: float, b: float) -> float:
    return b if b > a or a != a else a


def smoothstep(low: float, high: float, x: float) -> float:
    t = fmin(fmax(divide(x - low, high - low), 0.0), 1.0)
    return t * t * (3 - 2 * t)


def signed(value: int, width: int) -> int:
    return value - (1 << width) if width and value >> width - 1 else value


def insert_bits(base: int, insert: int, offset: int, count: int) -> int:
    mask = (1 << min(count, 64)) - 1 << min(offset, 64)
    return base & ~mask | insert << min(offset, 64) & mask


def extract_bits(base: int, offset: int, count: int, extend: bool) -> int:
    count = min(count, 64)
    field = base >> offset & (1 << count) - 1
    return signed(field, count) if extend else field


def dot(a: Vector, b: Vector) -> float:
    return sum(x * y for x, y in zip(a, b, strict=True))


def length(a: Vector) -> float:
    return sqrt(dot(a, a))


def scale(a: Vector, factor: float) -> Vector:
    return tuple(x * factor for x in a)


def subtract(a: Vector, b: Vector) -> Vector:
    return tuple(x - y for x, y in zip(a, b, strict=True))


def cross(a: Vector, b: Vector) -> Vector:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


def refract(incident: Vector, normal: Vector, eta: float) -> Vector:
    cosine = dot(normal, incident)
    k = 1 - eta * eta * (1 - cosine * cosine)
    return (0.0,) * len(normal) if k < 0 else subtract(scale(incident, eta), scale(normal, eta * cosine + sqrt(k)))


def transpose(matrix: Sequence[Vector]) -> Sequence[Vector]:
    return tuple(zip(*matrix, strict=True))


def transform(matrix: Sequence[Vector], vector: Vector) -> Vector:
    return tuple(dot(row, vector) for row in transpose(matrix))


def determinant(matrix: Sequence[Vector]) -> float:
    if len(matrix) == 1:
        return matrix[0][0]
    minors = ([column[1:] for column in (*matrix[:at], *matrix[at + 1 :])] for at in range(len(matrix)))
    return sum((-1.0) ** at * matrix[at][0] * determinant(minor) for at, minor in enumerate(minors))


def join_bits(parts: Sequence[int], width: int) -> int:
    return sum((part & (1 << width) - 1) << at * width for at, part in enumerate(parts))


def split_bits(bits: int, width: int, count: int) -> tuple[int, ...]:
    return tuple(bits >> at * width & (1 << width) - 1 for at in range(count))


def pack_normalized(vector: Vector, width: int, is_signed: bool) -> int:
    top = (1 << width - is_signed) - 1
    return join_bits([round(fmin(fmax(x, -float(is_signed)), 1.0) * top) for x in vector], width)


def unpack_normalized(bits: int, width: int, is_signed: bool) -> Vector:
    top = (1 << width - is_signed) - 1
    return tuple(max((signed(x, width) if is_signed else x) / top, -1.0) for x in split_bits(bits, width, 32 // width))


def replaced(composite: tuple[Any, ...], path: tuple[int, ...], value: Any) -> Any:
    """`composite` with the part at `path` replaced."""
    at = path[0]
    if at >= len(composite):
        return composite
    part = value if len(path) == 1 else replaced(composite[at], path[1:], value)
    return (*composite[:at], part, *composite[at + 1 :])
