"""Feeds a datapath whole lines, so that nothing in it ever has to stall."""

from typing import Any

from amaranth.hdl import Cat, Module, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from amacrine.hdl.countdown import Countdown
from amacrine.hdl.fixed_point import shape
from amacrine.hdl.pipeline import Pipeline, scan_stream


class Scanner(wiring.Component):
    """Starts a line once all of it is buffered and its results have room; ends a frame with blank lines.

    i: buffered pixels.
    width: the pixels in a line.
    line_done: a further line is in the buffer.
    frame_done: no more will come.
    room: the output's buffer can take a line on top of all that is under way.
    o: lines without gaps, starting at least `line_period` cycles apart.
    drained: the frame's last blank line has begun.
    """

    # From `line_done` to that line's first pixel on `o`.
    latency = 4

    def __init__(self, pipe: Pipeline, most_lines: int) -> None:
        self._max_width, self._most_lines = pipe.max_width, most_lines
        # At least one, as a frame's start is told by the blank line before it.
        self.blank_lines = max(pipe.lag, 1)
        # At least the time that a start takes to show in `allowed`.
        self.line_period = max(pipe.line_period, 4)
        super().__init__(
            {
                "i": In(stream.Signature(shape(pipe.pixel_format))),
                "width": In(range(pipe.max_width + 1)),
                "line_done": In(1),
                "frame_done": In(1),
                "room": In(1),
                "o": Out(scan_stream(pipe.pixel_format, pipe.max_width)),
                "drained": Out(1),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.column = column = Countdown(self._max_width)
        m.submodules.blank = blank = Countdown(self.blank_lines)
        buffered = Signal(range(self._most_lines + 1))
        allowed, next_inside, active, inside, reading = (
            Signal(name=name) for name in ("allowed", "next_inside", "active", "inside", "reading")
        )
        recent = Signal(self.line_period - 2)
        first = recent[0]
        start = allowed & (~active | column.last)

        m.d.comb += [
            column.length.eq(self.width),
            column.restart.eq(start),
            column.step.eq(active),
            blank.length.eq(self.blank_lines),
            blank.restart.eq(inside),
            blank.step.eq(first),
            self.i.ready.eq(reading),
        ]
        m.d.sync += [
            recent.eq(Cat(start, recent)),
            buffered.eq(buffered + self.line_done - (first & inside)),
            next_inside.eq(buffered.any()),
            allowed.eq((buffered.any() | self.frame_done) & self.room & ~start & ~recent.any()),
            self.drained.eq(start & ~next_inside & blank.last),
            self.o.valid.eq(active),
            self.o.p.pixel.eq(self.i.payload),
            self.o.p.remaining.eq(column.left),
            self.o.p.first.eq(first),
            self.o.p.last.eq(column.last),
            self.o.p.inside.eq(inside),
        ]
        with m.If(start):
            m.d.sync += [active.eq(1), inside.eq(next_inside), reading.eq(next_inside)]
        with m.Elif(column.last):
            m.d.sync += [active.eq(0), reading.eq(0)]
        return m
