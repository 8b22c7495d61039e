"""Whole lines in block RAM: kept for the lines below, or turned back to front."""

from amaranth.hdl import Cat, Mux, Signal, Value
from amaranth.lib.memory import Memory

from amacrine.hdl.pipeline import Pipeline, Span, Timed, holding
from amacrine.hdl.verilog import READ_FIRST

# Block RAMs are 36, 18, 9, 16, 8 or 4 bits wide, and all of these divide it.
_BANK_BITS = 144


class LineBuffer:
    """`count` values within `span` for each column, read at `cycle`; `taps` has them two cycles later."""

    def __init__(self, pipe: Pipeline, name: str, address: Timed, cycle: int, span: Span, count: int) -> None:
        self._pipe, self._address, self._read_cycle = pipe, address, cycle
        bits = holding(span).width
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
                span=span,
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


def lines_up(pipe: Pipeline, name: str, value: Timed, count: int) -> Timed:
    """The value `count` lines up, with no rule for the frame's borders."""
    value = pipe.later(value, max(value.cycle, 4))
    address = pipe.position(f"{name}_x", value.cycle - 2)
    buffer = LineBuffer(pipe, name, address, address.cycle, value.span, count)
    buffer.write(Cat(pipe.at(each, value.cycle) for each in [value, *buffer.taps[:-1]]), value.cycle)
    return buffer.taps[-1]


def turned(pipe: Pipeline, name: str, value: Timed, inside: Timed) -> tuple[Timed, Timed]:
    """The line above, back to front, and whether that line was inside the frame.

    One line of RAM is enough: each pixel takes the place of the one that leaves, so lines go in upward and
    downward by turns.
    """
    m, cycle = pipe.m, max(value.cycle - 1, inside.cycle)
    memory = Memory(shape=value.value.shape(), depth=max(pipe.max_width, 2), init=[])
    m.submodules[name + READ_FIRST] = memory
    read, write = memory.read_port(), memory.write_port()

    x = Signal.like(read.addr, name=f"{name}_x", reset_less=True)
    downward, this_inside, above_inside = (
        Signal(name=f"{name}_{each}") for each in ("down", "this", "above")
    )
    with m.If(pipe.at(pipe.valid, cycle)):
        with m.If(pipe.at(pipe.first, cycle)):
            turn = this_inside & ~downward
            m.d.sync += [x.eq(Mux(turn, x, 0)), downward.eq(turn)]
            m.d.sync += [this_inside.eq(pipe.at(inside, cycle)), above_inside.eq(this_inside)]
        with m.Else():
            m.d.sync += x.eq(x + Mux(downward, -1, 1))
    m.d.comb += [read.addr.eq(x), write.addr.eq(x)]
    m.d.comb += [write.data.eq(pipe.at(value, cycle + 1)), write.en.eq(pipe.at(pipe.valid, cycle + 1))]
    result = pipe.register(name, lambda x: x, Timed(read.data, cycle + 2), span=value.span)
    return result, pipe.register(f"{name}_inside", lambda x: x, Timed(above_inside, cycle + 1))
