"""The register stage at each of a core's stream ports."""

from typing import Any

from amaranth.hdl import Module, Mux, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out


class Skid(wiring.Component):
    """Passes a beat a clock with no path through it: `i.ready` and `o` are registers, low in reset.

    i: beats.
    o: the same beats.
    """

    latency = 1

    def __init__(self, payload: Any) -> None:
        super().__init__({"i": In(stream.Signature(payload)), "o": Out(stream.Signature(payload))})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        i, o = self.i, self.o
        # The beat that was taken in the cycle in which `o` stalled.
        spare = Signal.like(i.payload, reset_less=True)
        spare_valid = Signal()
        offered = spare_valid | (i.valid & i.ready)

        with m.If(i.ready):
            m.d.sync += spare.eq(i.payload)
        with m.If(o.ready | ~o.valid):
            m.d.sync += [o.valid.eq(offered), spare_valid.eq(0), i.ready.eq(1)]
            with m.If(offered):
                m.d.sync += o.payload.eq(Mux(spare_valid, spare, i.payload))
        with m.Else():
            m.d.sync += [spare_valid.eq(offered), i.ready.eq(~offered)]
        return m
