"""The counter behind every end of line and end of frame."""

from typing import Any

from amaranth.hdl import Module, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out


class Countdown(wiring.Component):
    """Counts `length` steps, over and over.

    length: from 1 to `longest`; read only on `restart`.
    restart: begin again. It overrides `step`.
    step: one more is done.
    last: a register; high while the next step ends the count.
    left: the steps to go, the next one included.
    held: the length in use.
    """

    def __init__(self, longest: int) -> None:
        count = range(longest + 1)
        super().__init__(
            {
                "length": In(count),
                "restart": In(1),
                "step": In(1),
                "last": Out(1),
                "left": Out(count),
                "held": Out(count, init=longest),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        left = self.left

        def load(length: Value) -> None:
            m.d.sync += [left.eq(length), self.last.eq(length == 1)]

        with m.If(self.restart):
            m.d.sync += self.held.eq(self.length)
            load(self.length)
        with m.Elif(self.step):
            with m.If(self.last):
                load(self.held)
            with m.Else():
                m.d.sync += [left.eq(left - 1), self.last.eq(left == 2)]
        return m
