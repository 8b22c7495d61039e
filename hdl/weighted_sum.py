"""Sums with constant weights, from shifts and one adder a cycle. They need no multiplier from any vendor."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from amaranth.hdl import Cat, Const, Value

from amacrine.hdl.pipeline import Pipeline, Timed


@dataclass(frozen=True)
class _Term:
    """sign × value × 2**shift."""

    value: Timed
    shift: int
    sign: int


def signed_digits(weight: int) -> Iterator[tuple[int, int]]:
    """(shift, ±1) for each digit of the canonical signed-digit form, which has the fewest."""
    shift = 0
    while weight:
        if weight & 1:
            digit = 2 - (weight & 3)
            yield shift, digit
            weight -= digit
        weight >>= 1
        shift += 1


def weighted_sum(pipe: Pipeline, name: str, products: Iterable[tuple[Timed, int]]) -> Timed:
    """Σ value × weight, exactly. At least one weight must not be zero.

    Terms are added as they become ready, each to the one nearest in size, which keeps the adders narrow.
    """
    waiting = [_Term(value, *digit) for value, weight in products for digit in signed_digits(weight)]
    while len(waiting) > 1:
        now = sorted(term.value.cycle for term in waiting)[1]
        ready = sorted((term for term in waiting if term.value.cycle <= now), key=lambda term: term.shift)
        waiting = [term for term in waiting if term.value.cycle > now]
        if len(ready) % 2:
            waiting.append(ready.pop())
        waiting += [_add(pipe, name, low, high) for low, high in zip(ready[::2], ready[1::2], strict=True)]

    (total,) = waiting
    scale = total.sign << total.shift
    low, high = sorted(end * scale for end in total.value.span)
    if total.sign < 0:
        return pipe.register(name, lambda x: -x.shift_left(total.shift), total.value, span=(low, high))
    return pipe.wire(name, lambda x: x.shift_left(total.shift), total.value, span=(low, high))


def _add(pipe: Pipeline, name: str, low: _Term, high: _Term) -> _Term:
    gap, sign = high.shift - low.shift, low.sign * high.sign
    least, most = sorted(end * sign << gap for end in high.value.span)
    span = (low.value.span[0] + least, low.value.span[1] + most)

    def logic(a: Value, b: Value) -> Value:
        # The bits of a below b pass by the adder.
        upper = a.shift_right(gap) + b if sign > 0 else a.shift_right(gap) - b
        extension = a[-1] if a.shape().signed else Const(0, 1)
        joined = Cat(a[:gap], extension.replicate(max(gap - len(a), 0)), upper)
        return joined.as_signed() if upper.shape().signed else joined

    return _Term(pipe.register(f"{name}_part", logic, low.value, high.value, span=span), low.shift, low.sign)
