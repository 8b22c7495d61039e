"""Many values into one, a few a cycle."""

from collections.abc import Callable, Sequence
from functools import partial

from amaranth.hdl import Mux, Value

from amacrine.hdl.logic import folded
from amacrine.hdl.pipeline import Pipeline, Span, Timed


def tree(
    pipe: Pipeline,
    name: str,
    logic: Callable[[Value, Value], Value],
    values: Sequence[Timed],
    fan_in: int,
    span: Span,
) -> Timed:
    """An associative `logic` over the values, with a register after each `fan_in` of them."""
    groups = [values[first : first + fan_in] for first in range(0, len(values), fan_in)]
    results = [pipe.register(name, partial(folded, logic), *group, span=span) for group in groups]
    return results[0] if len(results) == 1 else tree(pipe, name, logic, results, fan_in, span)


def select(pipe: Pipeline, name: str, index: Timed, options: Sequence[Timed]) -> Timed:
    """options[index], by two bits of the index a cycle."""
    # From the latest down, so that options which are delays of one signal share their registers.
    cycle = max(each.cycle for each in (index, *options))
    options = [pipe.later(each, cycle) for each in reversed(options)][::-1]
    for bit in range(0, (len(options) - 1).bit_length(), 2):

        def choose(index: Value, *four: Value, bit: int = bit) -> Value:
            pairs = [
                Mux(index[bit], four[min(i + 1, len(four) - 1)], four[i]) for i in range(0, len(four), 2)
            ]
            return Mux(index[bit + 1], pairs[1], pairs[0]) if len(pairs) > 1 else pairs[0]

        options = [
            pipe.register(name, choose, index, *options[first : first + 4], span=options[0].span)
            for first in range(0, len(options), 4)
        ]
    return options[0]
