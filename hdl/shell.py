"""The shell that makes any datapath a core: AXI4-Stream video in and out, and AXI4-Lite registers."""

from collections.abc import Mapping, Sequence
from typing import Any

from amaranth.hdl import ClockDomain, Module
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from amacrine.hdl.block_engine import BlockEngine
from amacrine.hdl.blocks import BlockPipeline
from amacrine.hdl.engine import LineEngine
from amacrine.hdl.fixed_point import shape
from amacrine.hdl.framer import Framer, video_beat
from amacrine.hdl.pipeline import Pipeline
from amacrine.hdl.port import Port, axi_lite
from amacrine.hdl.skid import Skid
from amacrine.models.registers import Register, address_bits


class Shell(wiring.Component):
    """skid → framer → engine → skid, beside the register port.

    aclk, aresetn: the clock, and a synchronous reset that is active low.
    s_axis_*: pixels. Bits of `tdata` above the pixel's are ignored.
    m_axis_*: results, sign-extended to whole bytes.
    s_axil_*: the registers, whose reset values give the largest frame. `words` are the first weights.
    frame_error: high from the first badly framed input until a reset.

    Counted from a frame's first pixel, its first result leaves after `engine.latency_lines` lines and
    `latency_cycles` cycles.
    """

    def __init__(self, pipe: Pipeline, registers: Mapping[str, Register], words: Sequence[int]) -> None:
        self._size = width, height = registers["frame_width"].high, registers["frame_height"].high
        blocks = pipe if isinstance(pipe, BlockPipeline) else None
        self.engine = BlockEngine(blocks, width) if blocks else LineEngine(pipe, height)
        self.latency_cycles = 2 * Skid.latency + Framer.latency + self.engine.latency_cycles
        self._blocks, self._port = blocks, Port(registers, blocks.bus if blocks else None, words)
        self._lite = axi_lite(address_bits(registers))

        members = {"aclk": In(1), "aresetn": In(1)}
        for side, forward, back, q in (("s", In, Out, pipe.pixel_format), ("m", Out, In, pipe.result_format)):
            members[f"{side}_axis_tdata"] = forward(q.padded_bits)
            members[f"{side}_axis_tready"] = back(1)
            members |= {f"{side}_axis_{name}": forward(1) for name in ("tvalid", "tlast", "tuser")}
        members |= {f"s_axil_{name}": member for name, member in self._lite.items()}
        super().__init__(members | {"frame_error": Out(1)})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.domains.sync = sync = ClockDomain(local=True)
        m.d.comb += [sync.clk.eq(self.aclk), sync.rst.eq(~self.aresetn)]

        pixel = shape(self.engine.pipe.pixel_format)
        m.submodules.entry = entry = Skid(video_beat(pixel))
        m.submodules.framer = framer = Framer(pixel, *self._size)
        m.submodules.engine = engine = self.engine
        m.submodules.exit = exit_ = Skid(engine.beat)
        m.submodules.port = port = self._port
        wiring.connect(m, entry.o, framer.i)
        wiring.connect(m, framer.o, engine.i)
        wiring.connect(m, engine.o, exit_.i)

        for name, member in self._lite.items():
            outer, inner = getattr(self, f"s_axil_{name}"), getattr(port, name)
            m.d.comb += inner.eq(outer) if member.flow == In else outer.eq(inner)
        for name, setting in engine.pipe.settings.items():
            with m.If(framer.sampling):
                m.d.sync += setting.eq(port.values[name])
        if self._blocks:
            m.d.comb += self._blocks.between.eq(framer.between)
        m.d.comb += [
            entry.i.valid.eq(self.s_axis_tvalid),
            entry.i.p.data.eq(self.s_axis_tdata),
            entry.i.p.last.eq(self.s_axis_tlast),
            entry.i.p.user.eq(self.s_axis_tuser),
            self.s_axis_tready.eq(entry.i.ready),
            framer.frame_width.eq(port.values["frame_width"]),
            framer.frame_height.eq(port.values["frame_height"]),
            framer.hold.eq(port.hold),
            framer.room.eq(engine.room),
            framer.drained.eq(engine.drained),
            engine.width.eq(framer.line_width),
            engine.line_done.eq(framer.line_done),
            engine.frame_done.eq(framer.frame_done),
            port.between.eq(framer.between),
            port.frame_error.eq(framer.error),
            self.frame_error.eq(framer.error),
            self.m_axis_tvalid.eq(exit_.o.valid),
            self.m_axis_tdata.eq(exit_.o.p.data),
            self.m_axis_tlast.eq(exit_.o.p.last),
            self.m_axis_tuser.eq(exit_.o.p.user),
            exit_.o.ready.eq(self.m_axis_tready),
        ]
        return m
