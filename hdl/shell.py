"""The AXI4-Stream video shell that makes any datapath a core."""

from typing import Any

from amaranth.hdl import ClockDomain, Module, Signal
from amaranth.lib import wiring
from amaranth.lib.fifo import SyncFIFOBuffered
from amaranth.lib.wiring import In, Out
from amaranth.utils import ceil_log2

from amacrine.hdl.fixed_point import shape
from amacrine.hdl.framer import Framer, video_beat
from amacrine.hdl.pipeline import Pipeline
from amacrine.hdl.scanner import Scanner
from amacrine.hdl.skid import Skid

# Beats that may still arrive after a buffer's level has been compared.
_SLACK = 8
# From a write to a SyncFIFOBuffered until that word can be read.
_FIFO_LATENCY = 2


class Shell(wiring.Component):
    """skid → framer → line FIFO → scanner → datapath → line FIFO → skid.

    aclk, aresetn: the clock, and a synchronous reset that is active low.
    s_axis_*: pixels. Bits of `tdata` above the pixel's are ignored.
    m_axis_*: results, sign-extended to whole bytes.
    frame_error: high from the first badly framed input until a reset.

    The registers `frame_width` and `frame_height` hold the size, and reset to the largest. Counted from a
    frame's first pixel, its first result leaves after `latency_lines` lines and `latency_cycles` cycles.
    """

    def __init__(self, pipe: Pipeline, max_height: int) -> None:
        self.pipe, self.max_height = pipe, max_height
        members = {"aclk": In(1), "aresetn": In(1)}
        for side, forward, back, q in (("s", In, Out, pipe.pixel_format), ("m", Out, In, pipe.result_format)):
            members[f"{side}_axis_tdata"] = forward(q.padded_bits)
            members[f"{side}_axis_tready"] = back(1)
            members |= {f"{side}_axis_{name}": forward(1) for name in ("tvalid", "tlast", "tuser")}
        super().__init__(members | {"frame_error": Out(1)})

        self._lines = _fifo(pipe.pixel_format.bits, pipe.max_width + 2 * _SLACK)
        self.scanner = Scanner(pipe, min(max_height, self._lines.depth))
        self.latency_lines = pipe.lag + 1
        # Less one: `line_done` comes with the line's last pixel.
        self.latency_cycles = (
            2 * Skid.latency + Framer.latency - 1 + Scanner.latency + pipe.latency + _FIFO_LATENCY
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.domains.sync = sync = ClockDomain(local=True)
        m.d.comb += [sync.clk.eq(self.aclk), sync.rst.eq(~self.aresetn)]

        pipe = self.pipe
        pixel, beat = shape(pipe.pixel_format), video_beat(shape(pipe.result_format))
        under_way = pipe.max_width + pipe.latency + _SLACK
        m.submodules.entry = entry = Skid(video_beat(pixel))
        m.submodules.framer = framer = Framer(pixel, pipe.max_width, self.max_height)
        m.submodules.lines = lines = self._lines
        m.submodules.scanner = scanner = self.scanner
        m.submodules.datapath = pipe
        # A second latency's worth keeps a slow sink fed while the next line crosses the datapath.
        m.submodules.results = results = _fifo(beat.size, under_way + pipe.latency)
        m.submodules.exit = exit_ = Skid(beat)

        # Registers, not constants: a simulation writes them to send smaller frames.
        m.d.sync += [size.eq(size) for size in (framer.frame_width, framer.frame_height)]

        m.d.comb += [
            entry.i.valid.eq(self.s_axis_tvalid),
            entry.i.p.data.eq(self.s_axis_tdata),
            entry.i.p.last.eq(self.s_axis_tlast),
            entry.i.p.user.eq(self.s_axis_tuser),
            self.s_axis_tready.eq(entry.i.ready),
        ]
        wiring.connect(m, entry.o, framer.i)
        m.d.sync += framer.room.eq(lines.level < lines.depth - _SLACK)
        m.d.comb += [
            framer.drained.eq(scanner.drained),
            self.frame_error.eq(framer.error),
            lines.w_en.eq(framer.o.valid),
            lines.w_data.eq(framer.o.payload),
            scanner.i.valid.eq(lines.r_rdy),
            scanner.i.payload.eq(lines.r_data),
            lines.r_en.eq(scanner.i.ready),
            scanner.width.eq(framer.line_width),
            scanner.line_done.eq(framer.line_done),
            scanner.frame_done.eq(framer.frame_done),
        ]
        m.d.sync += scanner.room.eq(results.level <= results.depth - under_way)
        wiring.connect(m, scanner.o, pipe.i)

        result, was_inside = Signal(beat), Signal()
        with m.If(pipe.o.valid):
            m.d.sync += was_inside.eq(pipe.o.p.inside)
        m.d.comb += [
            result.data.eq(pipe.o.p.pixel),
            result.last.eq(pipe.o.p.last),
            result.user.eq(~was_inside),
            results.w_data.eq(result),
            results.w_en.eq(pipe.o.valid & pipe.o.p.inside),
            exit_.i.valid.eq(results.r_rdy),
            exit_.i.payload.eq(results.r_data),
            results.r_en.eq(exit_.i.ready),
            self.m_axis_tvalid.eq(exit_.o.valid),
            self.m_axis_tdata.eq(exit_.o.p.data),
            self.m_axis_tlast.eq(exit_.o.p.last),
            self.m_axis_tuser.eq(exit_.o.p.user),
            exit_.o.ready.eq(self.m_axis_tready),
        ]
        return m


def _fifo(bits: int, least_depth: int) -> SyncFIFOBuffered:
    """With a power of two in its RAM, so that addresses wrap by themselves."""
    return SyncFIFOBuffered(width=bits, depth=(1 << ceil_log2(least_depth)) + 1)
