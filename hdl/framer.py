"""Turns whatever arrives on the input into frames of exactly the set size."""

from typing import Any

from amaranth.hdl import Module, Mux, Shape, Signal
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from amacrine.hdl.countdown import Countdown


def video_beat(pixel: Shape) -> data.StructLayout:
    """AXI4-Stream video: `user` marks a frame's first pixel, and `last` a line's last."""
    return data.StructLayout({"data": pixel, "last": 1, "user": 1})


class Framer(wiring.Component):
    """Pads short lines and frames with zeros, cuts long ones, and drops pixels before a frame's start.

    i: video, perhaps badly framed.
    frame_width, frame_height: the frame's size, read at its start.
    hold: start no frame.
    room: the buffer behind `o` can take a few more pixels.
    drained: the datapath has had the frame's last blank line, and the next frame may begin.
    o: the frame's pixels.
    between: no frame is in progress.
    sampling: the next frame's settings are being read; the last such cycle counts.
    line_width: the width of the frame in progress.
    line_done: high with a line's last pixel on `o`.
    frame_done: high from after the last `line_done` until `drained`.
    fault: high for a cycle after each sign of bad framing.
    """

    latency = 1

    def __init__(self, pixel: Shape, max_width: int, max_height: int) -> None:
        self._max_width, self._max_height = max_width, max_height
        super().__init__(
            {
                "i": In(stream.Signature(video_beat(pixel))),
                "frame_width": In(range(max_width + 1), init=max_width),
                "frame_height": In(range(max_height + 1), init=max_height),
                "hold": In(1),
                "room": In(1),
                "drained": In(1),
                "o": Out(stream.Signature(pixel, always_ready=True)),
                "line_width": Out(range(max_width + 1)),
                "between": Out(1),
                "sampling": Out(1),
                "line_done": Out(1),
                "frame_done": Out(1),
                "fault": Out(1),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.column = column = Countdown(self._max_width)
        m.submodules.line = line = Countdown(self._max_height)
        i = self.i
        starts = i.valid & i.p.user

        # One-hot: before a frame's first pixel; within a line; past a long line's end; making up a short
        # line; making up a short frame; after a frame's last pixel.
        seek, copy, skip, pad_line, pad_frame, wait = states = [
            Signal(name=name, init=name == "seek")
            for name in ("seek", "copy", "skip", "pad_line", "pad_frame", "wait")
        ]
        # Pixels before the very first frame are no fault: the core may have joined a running stream.
        synchronised = Signal()

        def go(target: Signal) -> None:
            m.d.sync += [state.eq(state is target) for state in states]

        # A register, which also gives a setting that was written under `hold` the time to be read.
        free = Signal()
        m.d.sync += free.eq(~self.hold)
        take = self.room & i.valid & Mux(i.p.user, seek & free, copy)
        emit = take | (self.room & (pad_line | pad_frame))
        restart = self.drained | (seek & ~(starts & free))
        m.d.comb += [
            i.ready.eq(Mux(i.p.user, seek & free & self.room, seek | skip | (copy & self.room))),
            column.length.eq(self.frame_width),
            column.restart.eq(restart),
            column.step.eq(emit),
            line.length.eq(self.frame_height),
            line.restart.eq(restart),
            line.step.eq(emit & column.last),
            self.between.eq(seek),
            self.sampling.eq(restart),
            self.line_width.eq(column.held),
            self.frame_done.eq(wait & ~self.line_done),
        ]
        m.d.sync += [
            self.o.valid.eq(emit),
            self.o.payload.eq(Mux(seek | copy, i.p.data, 0)),
            self.line_done.eq(emit & column.last),
        ]

        cut_short = starts & (copy | skip)
        left_over = seek & synchronised & i.valid & ~i.p.user
        m.d.sync += self.fault.eq(cut_short | left_over | (take & (i.p.last != column.last)))

        with m.If(emit & column.last & line.last):
            go(wait)
        with m.Elif(cut_short):
            go(pad_frame)
        with m.Elif(take):
            with m.If(i.p.last == column.last):
                go(copy)
            with m.Elif(column.last):
                go(skip)
            with m.Else():
                go(pad_line)
        with m.Elif((pad_line & self.room & column.last) | (skip & i.valid & i.p.last)):
            go(copy)
        with m.Elif(self.drained):
            go(seek)
            m.d.sync += synchronised.eq(1)
        return m
