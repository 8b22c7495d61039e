"""Neighbourhoods of a pixel: `Column` down the frame, in line buffers, and `row` along the line.

Both mirror at the borders (... 1 0 | 0 1 2 ...), as often as a small frame needs, and neither knows the
frame's size. At a distance of one, that is the same as repeating the border pixel.
"""

from amaranth.hdl import Cat, Mux, Signal, Value
from amaranth.lib.memory import Memory

from amacrine.hdl.pipeline import Pipeline, Timed

# Block RAMs are 36, 18, 9, 16, 8 or 4 bits wide, and all of these divide it.
_BANK_BITS = 144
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

        x = Signal(range(max(pipe.max_width, 2)), name=f"{name}_x", reset_less=True)
        with m.If(pipe.at(pipe.valid, start)):
            m.d.sync += x.eq(Mux(pipe.at(pipe.first, start), 0, x + 1))
        address = Timed(x, start + 1)

        reflection = _LineBuffer(pipe, f"{name}_mirror", address, start + 1, value, 1)
        newest = pipe.register(name, Mux, inside, value, *reflection.taps, span=span)
        older = _LineBuffer(pipe, f"{name}_lines", address, newest.cycle - 2, value, lines)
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
        while True:
            groups = [choices[first : first + 4] for first in range(0, len(choices), 4)]
            choices = [pipe.register(f"{name}_next", _either, *group, span=span) for group in groups]
            if len(choices) == 1:
                break
        reflection.write(choices[0].value, choices[0].cycle)

    def pair(self, centre: int, distance: int) -> tuple[Timed, Timed]:
        """The values that far above and below the one in taps[centre]."""
        return self.taps[centre + distance], self.taps[centre - distance]


def _either(first: Value, *others: Value) -> Value:
    return first | _either(*others) if others else first


class _LineBuffer:
    """`count` values like `value` for each column, read at `cycle`; `taps` has them two cycles later."""

    def __init__(
        self, pipe: Pipeline, name: str, address: Timed, cycle: int, value: Timed, count: int
    ) -> None:
        self._pipe, self._address, self._read_cycle = pipe, address, cycle
        bits = len(value.value)
        self._ports, words = [], []
        for bank, first in enumerate(range(0, bits * count, _BANK_BITS)):
            memory = Memory(
                shape=min(_BANK_BITS, bits * count - first), depth=max(pipe.max_width, 2), init=[]
            )
            pipe.m.submodules[f"{name}_{bank}"] = memory
            read = memory.read_port()
            pipe.m.d.comb += read.addr.eq(pipe.at(address, cycle))
            words.append(read.data)
            self._ports.append(memory.write_port())
        # Straight into registers: a block RAM's output leaves time for no logic.
        self.taps = [
            pipe.register(
                f"{name}_tap{k + 1}",
                lambda x: x,
                Timed(Cat(words).word_select(k, bits), cycle + 1),
                span=value.span,
            )
            for k in range(count)
        ]

    def write(self, word: Value, cycle: int) -> None:
        pipe = self._pipe
        for bank, port in enumerate(self._ports):
            pipe.m.d.comb += [
                port.addr.eq(pipe.at(self._address, cycle)),
                port.data.eq(word[bank * _BANK_BITS :]),
                port.en.eq(pipe.at(pipe.valid, cycle)),
            ]
        # The next line must not read a column before this one has written it.
        pipe.line_period = max(pipe.line_period, cycle - self._read_cycle + 1)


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
