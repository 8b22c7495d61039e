"""The shell's stages with assertions added: each hands on every beat that it takes, once and in order.

The FIFOs are Amaranth's, which proves their order itself. Here it is proved that they never overflow.
"""

from contextlib import contextmanager
from unittest.mock import patch

from amaranth.hdl import Assert, Signal, Value
from amaranth.lib.fifo import SyncFIFOBuffered

from amacrine.hdl import core, engine
from amacrine.hdl.framer import Framer
from amacrine.hdl.scanner import Scanner
from amacrine.hdl.skid import Skid


def _passes_on(m, i, valid, payload):
    """What `i` gives in one cycle, and nothing else, is put out in the next."""
    taken, word = Signal(), Signal.like(payload)
    m.d.sync += [taken.eq(i[0]), word.eq(i[1]), Assert(valid == taken), Assert(~valid | (payload == word))]
    return m


class _Skid(Skid):
    def elaborate(self, platform):
        m, i, o = super().elaborate(platform), self.i, self.o
        # A queue of what it should be holding.
        count, first, second = Signal(2), *(Signal.like(Value.cast(i.payload)) for _ in range(2))
        taken, given = i.valid & i.ready, o.valid & o.ready
        m.d.sync += count.eq(count + taken - given)
        with m.If(given):
            m.d.sync += first.eq(second)
        with m.If(taken & (count == given)):
            m.d.sync += first.eq(i.payload)
        with m.Elif(taken):
            m.d.sync += second.eq(i.payload)
        m.d.sync += [
            Assert(count <= 2),
            Assert(o.valid == (count > 0)),
            Assert(~o.valid | (Value.cast(o.payload) == first)),
        ]
        return m


class _Framer(Framer):
    def elaborate(self, platform):
        i = self.i.valid & self.i.ready, self.i.p.data
        return _passes_on(super().elaborate(platform), i, self.o.valid, self.o.payload)


class _Scanner(Scanner):
    def elaborate(self, platform):
        i, o = (self.i.valid & self.i.ready, self.i.payload), self.o
        return _passes_on(super().elaborate(platform), i, o.valid & o.p.inside, o.p.pixel)


class _Fifo(SyncFIFOBuffered):
    def elaborate(self, platform):
        m = super().elaborate(platform)
        m.d.sync += Assert(~self.w_en | self.w_rdy)
        return m


@contextmanager
def monitored():
    with (
        patch.multiple(core, Skid=_Skid, Framer=_Framer),
        patch.multiple(engine, Scanner=_Scanner, SyncFIFOBuffered=_Fifo),
    ):
        yield
