"""Small functions of a few bits, as plain gates.

Synthesis gives every comparison a carry chain, which at these widths takes about twice the LUTs.
"""

from collections.abc import Callable, Sequence

from amaranth.hdl import Cat, Const, Mux, Value


def exceeds(a: Value, b: Value) -> Value:
    """a > b, for unsigned values of one width."""
    assert len(a) == len(b)
    if len(a) <= 2:
        return a > b
    half = (len(a) + 2) // 4 * 2
    return Mux(a[half:] == b[half:], exceeds(a[:half], b[:half]), exceeds(a[half:], b[half:]))


def larger(a: Value, b: Value) -> Value:
    return Mux(exceeds(b, a), b, a)


def smaller(a: Value, b: Value) -> Value:
    return Mux(exceeds(a, b), b, a)


def folded(logic: Callable[[Value, Value], Value], *values: Value) -> Value:
    """`logic` over the values in their order, in as few levels as can be."""
    half = len(values) // 2
    return logic(folded(logic, *values[:half]), folded(logic, *values[half:])) if half else values[0]


def tabulated(table: Sequence[int], index: Value) -> Value:
    """table[index] as plain logic, for an index of a few bits. The last entry serves for all beyond it."""
    size = 1 << len(index)
    entries = [table[min(each, len(table) - 1)] for each in range(size)]
    planes = (
        Const(sum((entry >> bit & 1) << place for place, entry in enumerate(entries)), size)
        for bit in range(max(*entries, 1).bit_length())
    )
    return Cat(plane.bit_select(index, 1) for plane in planes)


def bit_length(value: Value) -> Value:
    """As Python's, for an unsigned value."""
    leading = value & ~Cat(*(value[bit:].any() for bit in range(1, len(value))), 0)
    masks = (
        sum(1 << bit for bit in range(len(value)) if bit + 1 >> place & 1)
        for place in range(len(value).bit_length())
    )
    return Cat((leading & mask).any() for mask in masks)
