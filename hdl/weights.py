"""Weights that the register port can read and write between frames."""

from collections.abc import Callable
from operator import or_

from amaranth.hdl import Mux, Signal, Value
from amaranth.lib.memory import Memory, WritePort

from amacrine.hdl.fixed_point import shape
from amacrine.hdl.pipeline import Pipeline, Timed
from amacrine.hdl.trees import tree
from amacrine.models.fixed_point import Q

# From an index or a bus address to its weight: a cycle each for the address, the RAM and its register.
READ_CYCLES = 3


class WeightBus:
    """From the register port to a datapath's weights, a word a cycle.

    owned: high from before an access until all its effects are over, and after a reset.
    address, data, write: the access.
    found: the word at `address`, extended by its sign, once that has been steady for `read_latency` cycles.
    """

    def __init__(self, words: int) -> None:
        self.owned, self.write = Signal(name="weights_owned", init=1), Signal(name="weights_write")
        self.address = Signal(range(max(words, 2)), name="weights_address", reset_less=True)
        self.data, self.found = (
            Signal(32, name=f"weights_{each}", reset_less=True) for each in ("data", "found")
        )
        self.read_latency = 0


class Weights:
    """Puts a datapath's RAMs and registers on its bus. A RAM's size, a power of two, divides its place."""

    def __init__(self, pipe: Pipeline, bus: WeightBus) -> None:
        self._pipe, self._bus = pipe, bus
        # A cycle late, in step with each place's decoded address.
        self._write, self._address, self._data = (
            pipe.at(Timed(each, 0), 1) for each in (bus.write, bus.address, bus.data)
        )
        self._shown: list[Timed] = []

    def register(self, name: str, place: int, q: Q, update: Callable[[Value], Value] = lambda x: x) -> Signal:
        """A register, which takes the value `update(itself)` in each cycle in which the bus leaves it."""
        value = Signal(shape(q), name=name, reset_less=True)
        self._pipe.m.d.sync += value.eq(Mux(self._claim(name, place, 1, value), self._data, update(value)))
        return value

    def ram(self, name: str, place: int, size: int, q: Q, index: Timed) -> tuple[Timed, "Writer"]:
        """A RAM's word at `index`, and its write port."""
        pipe, bus = self._pipe, self._bus
        memory = Memory(shape=shape(q), depth=size, init=[])
        address = pipe.register(
            f"{name}_address", lambda own: Mux(bus.owned, bus.address, own), index, span=(0, size - 1)
        )
        value, port = pipe.read(name, memory, address, (q.low, q.high)), memory.write_port()
        host = self._claim(name, place, size, value.value), self._address, self._data
        return value, Writer(pipe, port, bus.owned, host)

    def finish(self) -> None:
        found = tree(self._pipe, "weights_found", or_, self._shown, 4, (-1 << 31, (1 << 31) - 1))
        self._pipe.m.d.comb += self._bus.found.eq(found.value)
        self._bus.read_latency = found.cycle

    def _claim(self, name: str, place: int, size: int, value: Value) -> Value:
        """Show `value` at this place. Returns whether the bus is writing there."""
        bits, chosen = size.bit_length() - 1, Signal(name=f"{name}_chosen", reset_less=True)
        self._pipe.m.d.sync += chosen.eq(self._bus.address[bits:] == place >> bits)
        self._shown.append(Timed(Mux(chosen, value, 0), READ_CYCLES))
        return chosen & self._write


class Writer:
    """Call one of the two methods, once."""

    def __init__(
        self, pipe: Pipeline, port: WritePort, owned: Value, host: tuple[Value, Value, Value]
    ) -> None:
        self.port, self._pipe, self._owned, self._host = port, pipe, owned, host

    def by_bus(self) -> None:
        for target, host in zip((self.port.en, self.port.addr, self.port.data), self._host, strict=True):
            self._pipe.m.d.comb += target.eq(host)

    def by_bus_or(self, enable: Timed, index: Timed, value: Timed) -> int:
        """Write as the datapath says, too. Returns the cycle at which that reaches the port."""
        pipe, port, own = self._pipe, self.port, (enable, index, value)
        cycle = max(each.cycle for each in own)
        for target, host, each in zip((port.en, port.addr, port.data), self._host, own, strict=True):
            staged = Signal(target.shape(), name="write", reset_less=True)
            pipe.m.d.sync += staged.eq(Mux(self._owned, host, pipe.at(each, cycle)))
            pipe.m.d.comb += target.eq(staged)
        return cycle + 1
