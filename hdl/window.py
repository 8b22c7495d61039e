"""Neighbourhoods of a pixel: `Column` down the frame, in line buffers, and `row` along the line.

Both mirror at the borders (... 1 0 | 0 1 2 ...), as often as a small frame needs, and neither knows the
frame's size. At a distance of one, that is the same as repeating the border pixel.
"""

from operator import or_

from amaranth.hdl import Cat, Mux, Signal

from amacrine.hdl.lines import LineBuffer
from amacrine.hdl.pipeline import Pipeline, Timed
from amacrine.hdl.trees import tree

# The multiplexers that a pixel may cross in one cycle along a row.
_MUXES_A_CYCLE = 2


class Column:
    """The values of the last `lines` lines in the current column; at least 2 × `radius` are kept.

    taps[k]: the value k lines up. The frame seems to go on for `radius` mirrored lines above and below.
    inside: high on the lines where taps[radius] lies in the frame.

    Above the frame, each of its first lines is also written to the place of its mirror image. Below it,
    lines come back from the buffer in reverse. A further buffer holds the next of those, which keeps the
    wide choice among the taps out of the loop through the RAM.
    """

    def __init__(
        self, pipe: Pipeline, name: str, value: Timed, inside: Timed, radius: int, lines: int = 0
    ) -> None:
        m, span = pipe.m, value.span
        start = max(value.cycle, inside.cycle)
        lines = max(lines, 2 * radius)

        address = pipe.position(f"{name}_x", start + 1)

        reflection = LineBuffer(pipe, f"{name}_mirror", address, start + 1, span, 1)
        newest = pipe.register(name, Mux, inside, value, *reflection.taps, span=span)
        older = LineBuffer(pipe, f"{name}_lines", address, newest.cycle - 2, span, lines)
        self.taps = [newest, *older.taps]

        # history[k]: whether the line k lines up was inside the frame.
        history = Signal(radius + 1, name=f"{name}_history")
        cycle = newest.cycle - 2
        with m.If(pipe.at(pipe.valid, cycle) & pipe.at(pipe.first, cycle)):
            m.d.sync += history.eq(Cat(pipe.at(inside, cycle), history))
        past = Timed(history, cycle + 1)
        every = (0, (1 << radius) - 1)
        # One-hot: the lines since the frame's top line, and since its bottom one. Any line may be the bottom.
        top = pipe.register(f"{name}_top", lambda h: h & ~h[1:], past, span=every)
        bottom = pipe.register(f"{name}_bottom", lambda h: h & ~Cat(0, h), past, span=every)
        self.inside = pipe.register(f"{name}_inside", lambda h: h[radius], past)

        shifted = [tap.value for tap in self.taps[:lines]]
        for n in range(radius):
            shifted[2 * n + 1] = Mux(top.value[n], newest.value, shifted[2 * n + 1])
        older.write(Cat(shifted), newest.cycle)

        choices = [
            Timed(Mux(bottom.value[n], self.taps[2 * n].value, 0), newest.cycle) for n in range(radius)
        ]
        chosen = tree(pipe, f"{name}_next", or_, choices, 4, span)
        reflection.write(chosen.value, chosen.cycle)

    def pair(self, centre: int, distance: int) -> tuple[Timed, Timed]:
        """The values that far above and below the one in taps[centre]."""
        return self.taps[centre + distance], self.taps[centre - distance]


def row(pipe: Pipeline, name: str, value: Timed, radius: int) -> list[tuple[Timed, Timed]]:
    """For each distance from 0 to `radius`, the values that far to the left and to the right.

    Two waves leave each pixel, one each way, a step at a time; at a line's end one turns into the other.
    Farther pairs come later, and no cycle is lost between lines.
    """
    pairs = [(value, value)]
    for distance in range(1, radius + 1):
        left, right = pairs[-1]
        stage = pipe.wire if distance % _MUXES_A_CYCLE else pipe.register
        pairs.append(
            (
                pipe.register(
                    f"{name}_left{distance}", Mux, pipe.first, right, left.neighbour(-1), span=value.span
                ),
                stage(f"{name}_right{distance}", Mux, pipe.last, left, right.neighbour(1), span=value.span),
            )
        )
    return pairs


def square(pipe: Pipeline, name: str, column: Column, radius: int) -> dict[tuple[int, int], Timed]:
    """The values around the column's centre, by the rows down and the columns right from it."""
    return {
        (y, sign * x): value
        for y in range(-radius, radius + 1)
        for x, pair in enumerate(row(pipe, f"{name}_row{radius + y}", column.taps[radius - y], radius))
        for sign, value in zip((-1, 1), pair, strict=True)
    }
