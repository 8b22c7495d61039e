"""A core's ports under the flat names that Verilog tools know."""

from typing import Any

from amaranth.hdl import ClockDomain, Module
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from amacrine.hdl.core import StreamCore


class Shell(wiring.Component):
    """aclk, aresetn: the clock, and a synchronous reset that is active low.
    s_axis_*: pixels. Bits of `tdata` above the pixel's are ignored.
    m_axis_*: results, sign-extended to whole bytes.
    s_axil_*, frame_error: as the core has them.
    """

    def __init__(self, core: StreamCore) -> None:
        self._core, pipe = core, core.engine.pipe
        # Each port's direction and width, and what it joins inside.
        self._ports: dict[str, tuple[wiring.Member, Any]] = {}
        for side, forward, back, q, inner in (
            ("s", In, Out, pipe.pixel_format, core.i),
            ("m", Out, In, pipe.result_format, core.o),
        ):
            self._ports |= {
                f"{side}_axis_tdata": (forward(q.padded_bits), inner.p.data),
                f"{side}_axis_tready": (back(1), inner.ready),
                f"{side}_axis_tvalid": (forward(1), inner.valid),
                f"{side}_axis_tlast": (forward(1), inner.p.last),
                f"{side}_axis_tuser": (forward(1), inner.p.user),
            }
        for name, member in core.axil.signature.members.items():
            self._ports[f"s_axil_{name}"] = member, getattr(core.axil, name)
        self._ports["frame_error"] = Out(1), core.frame_error
        super().__init__(
            {"aclk": In(1), "aresetn": In(1)} | {name: port[0] for name, port in self._ports.items()}
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.domains.sync = sync = ClockDomain(local=True)
        m.d.comb += [sync.clk.eq(self.aclk), sync.rst.eq(~self.aresetn)]
        m.submodules.core = self._core
        for name, (member, inner) in self._ports.items():
            outer = getattr(self, name)
            m.d.comb += inner.eq(outer) if member.flow == In else outer.eq(inner)
        return m
