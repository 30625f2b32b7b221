"""Polynomials over unbounded integers.

Addition, subtraction, multiplication and conversion between i32 and u32 all respect arithmetic modulo 2**32. So an
index is its polynomial's value modulo 2**32, and is that very value if the value lies inside an array.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

# The numbers of its factors, in order.
Monomial = tuple[int, ...]


@dataclass(frozen=True)
class Polynomial:
    # Each monomial once, in order, with a coefficient that is not 0.
    terms: tuple[tuple[Monomial, int], ...] = ()

    @staticmethod
    def of(terms: Iterable[tuple[Monomial, int]]) -> Polynomial:
        sums: dict[Monomial, int] = {}
        for monomial, coefficient in terms:
            sums[monomial] = sums.get(monomial, 0) + coefficient
        return Polynomial(tuple(sorted(term for term in sums.items() if term[1])))

    def __add__(self, other: Polynomial) -> Polynomial:
        return Polynomial.of(self.terms + other.terms)

    def __neg__(self) -> Polynomial:
        return self * number(-1)

    def __sub__(self, other: Polynomial) -> Polynomial:
        return self + -other

    def __mul__(self, other: Polynomial) -> Polynomial:
        return Polynomial.of((tuple(sorted(m + n)), a * b) for m, a in self.terms for n, b in other.terms)

    @property
    def literal(self) -> int | None:
        return None if self.symbols else sum(coefficient for _, coefficient in self.terms)

    @property
    def constant(self) -> int:
        return sum(coefficient for monomial, coefficient in self.terms if not monomial)

    @property
    def symbols(self) -> set[int]:
        return {symbol for monomial, _ in self.terms for symbol in monomial}

    @property
    def size(self) -> int:
        return sum(1 + len(monomial) + coefficient.bit_length() // 32 for monomial, coefficient in self.terms)

    @property
    def sign(self) -> int:
        """Its sign once every symbol is large, or 0 if the coefficients do not settle that."""
        signs = {1 if coefficient > 0 else -1 for monomial, coefficient in self.terms if monomial or not self.symbols}
        return signs.pop() if len(signs) == 1 else 0

    def split(self, symbol: int) -> tuple[Polynomial, Polynomial]:
        """`a` and `b`, free of `symbol` if this is linear in it, for which this is `a * symbol + b`."""
        factor = ((m[: m.index(symbol)] + m[m.index(symbol) + 1 :], c) for m, c in self.terms if symbol in m)
        return Polynomial.of(factor), Polynomial(tuple(term for term in self.terms if symbol not in term[0]))

    def at(self, value_of: Callable[[int], Any]) -> Any:
        return sum(coefficient * math.prod(map(value_of, monomial)) for monomial, coefficient in self.terms)


def number(value: int) -> Polynomial:
    return Polynomial.of([((), value)])


def symbol(serial: int) -> Polynomial:
    return Polynomial((((serial,), 1),))


def upper_bound(polynomials: list[Polynomial]) -> Polynomial:
    """Each of its coefficients is the greatest that any of them has."""
    found: dict[Monomial, list[int]] = {}
    for polynomial in polynomials:
        for monomial, coefficient in polynomial.terms:
            found.setdefault(monomial, []).append(coefficient)
    lacking = {monomial for monomial, coefficients in found.items() if len(coefficients) < len(polynomials)}
    return Polynomial.of((monomial, max(each + [0] * (monomial in lacking))) for monomial, each in found.items())


ZERO, ONE = number(0), number(1)
