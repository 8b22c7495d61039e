"""The cocotb bench of every core. A simulator imports it; it plays the cases that `regression` has saved."""

import logging
import os
import pickle
import random
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import cocotb
from cocotb.clock import Clock
from cocotb.triggers import ClockCycles, FallingEdge, RisingEdge, SimTimeoutError, Timer, with_timeout
from cocotbext.axi import AxiStreamBus, AxiStreamFrame, AxiStreamSink, AxiStreamSource

from amacrine.sim.beats import DATA, USER, Beats, lines
from amacrine.sim.cases import Burst
from amacrine.sim.design import Design
from amacrine.sim.host import Host

_PERIOD_NS = 10

_design: Design
_cases: dict[str, list[Burst]]
_design, _cases = pickle.loads(Path(os.environ["AMACRINE_CASES"]).read_bytes())


class _Bench:
    """cocotbext-axi on both of a core's streams, and a watch on the rules that it does not check."""

    def __init__(self, core: Any) -> None:
        self._core = core
        self._edge = RisingEdge(core.aclk)
        self._cycle = 0
        # The cycles in which beats went in and came out during this burst.
        self._taken: list[int] = []
        self._given: list[int] = []
        self._frame_pixels = self._width = 1
        logging.getLogger(f"cocotb.{core._name}").setLevel(logging.ERROR)

    async def start(self) -> None:
        core = self._core
        core.aresetn.value = core.s_axis_tvalid.value = core.m_axis_tready.value = 0
        core.s_axil_awvalid.value = core.s_axil_wvalid.value = core.s_axil_arvalid.value = 0
        Clock(core.aclk, _PERIOD_NS, "ns", impl="gpi").start(start_high=False)
        await ClockCycles(core.aclk, 2)
        cocotb.start_soon(self._watch())
        self._source, self._sink = (
            kind(AxiStreamBus.from_prefix(core, prefix), core.aclk, core.aresetn, False, byte_lanes=1)
            for kind, prefix in ((AxiStreamSource, "s_axis"), (AxiStreamSink, "m_axis"))
        )
        self._host = Host(core, _design, _PERIOD_NS)
        await self._reset()

    async def play(self, burst: Burst) -> None:
        core, source, sink = self._core, self._source, self._sink
        host, registers = (
            self._host,
            {"frame_width": burst.width, "frame_height": burst.height} | burst.settings,
        )
        # Under a pause, what is written last counts, even with the frame already waiting.
        await (host.pause() if burst.meddle else host.set(registers))
        if burst.new_weights is not None:
            await host.write_weights(burst.new_weights)
        await FallingEdge(core.aclk)
        self._width, self._frame_pixels = burst.expected[0].shape[1], burst.expected[0].size
        self._taken, self._given = [], []
        for end, share in ((source, burst.idle), (sink, burst.back_pressure)):
            end.set_pause_generator(_stalls(share) if share else None)
            end.pause = False
        for line in lines(burst.beats):
            source.send_nowait(
                AxiStreamFrame((line & DATA).tolist(), tuser=[int(beat >= USER) for beat in line])
            )
        if burst.meddle:
            await self._meddle(burst, registers)

        if burst.reset_at is not None:
            await ClockCycles(core.aclk, burst.reset_at)
            await self._reset()
            return
        cycles = len(burst.beats) + len(burst.expected) * _design.cycles(burst.width, burst.height)
        limit = round(4 * cycles / (1 - burst.idle) / (1 - burst.back_pressure)) + 1000
        try:
            await with_timeout(self._receive(burst), limit * _PERIOD_NS, "ns")
        except SimTimeoutError:
            raise AssertionError(f"{self._place()}: nothing came within {limit} cycles") from None
        fits = burst.width >= _design.line_period and not (
            burst.width % _design.block or burst.height % _design.block
        )
        if fits and not (burst.idle or burst.back_pressure or burst.blocked or burst.meddle):
            self._check_timing(burst)

        await ClockCycles(core.aclk, _design.latency_cycles)
        surplus = len(self._given) - len(burst.expected) * self._frame_pixels
        assert not surplus, f"{surplus} more beats came after the last frame"
        assert source.idle(), "the core left input waiting"
        assert core.frame_error.value == burst.error, f"frame_error should be {burst.error:d}"
        await host.check_status(burst.error)
        if burst.read_weights and burst.weights is not None:
            await host.check_weights(burst.weights)
        if burst.reset_after:
            await self._reset()

    async def _meddle(self, burst: Burst, registers: dict[str, int]) -> None:
        """Hold back a frame that is waiting. Once it has begun, stop its source, and change every setting."""
        await ClockCycles(self._core.aclk, _design.cycles(burst.width, burst.height))
        assert not self._given, "the core started a frame in spite of a pause"
        await self._host.check_map()
        self._source.set_pause_generator(None)
        self._source.pause = True
        await self._host.set(registers | {"control": 0})
        # The core has taken the first few pixels by now, and a frame of no more is over.
        if len(self._taken) + 1 < len(burst.beats):
            await self._host.meddle()
        self._source.pause = False

    async def _receive(self, burst: Burst) -> None:
        if burst.blocked:
            self._sink.pause = True
            await Timer(_design.cycles(burst.width, burst.height) * _PERIOD_NS, "ns")
            self._sink.pause = False
        for number, frame in enumerate(burst.expected):
            for y, expected in enumerate(frame):
                _compare(
                    f"frame {number} of {burst.width}×{burst.height}",
                    y,
                    expected,
                    await self._sink.recv(False),
                )

    def _check_timing(self, burst: Burst) -> None:
        latency = self._given[0] - self._taken[0]
        stated = _design.latency_lines * burst.width + _design.latency_cycles
        assert latency == stated, f"the latency is {latency} cycles, and core.json states {stated}"
        pixels, starts = burst.width * burst.height, self._given[:: self._frame_pixels]
        assert self._taken[pixels - 1] - self._taken[0] == pixels - 1, (
            "the core stalled its input in mid-frame"
        )
        for number, start in enumerate(
            starts if self._frame_pixels == pixels and self._width == burst.width else []
        ):
            assert self._given[(number + 1) * pixels - 1] - start == pixels - 1, f"frame {number} has a gap"
        period = _design.cycles(burst.width, burst.height)
        assert starts[-1] - starts[0] <= (len(starts) - 1) * period, f"frames take more than {period} cycles"

    async def _reset(self) -> None:
        """For a single cycle, which must be enough."""
        core = self._core
        await FallingEdge(core.aclk)
        core.aresetn.value = 0
        await FallingEdge(core.aclk)
        for name in ("s_axis_tready", "m_axis_tvalid", "s_axil_bvalid", "s_axil_rvalid", "frame_error"):
            assert core[name].value == 0, f"{name} is {core[name].value} in reset"
        self._source.clear()
        self._sink.clear()
        core.aresetn.value = 1
        await FallingEdge(core.aclk)
        await self._host.check_resets()

    def _place(self) -> str:
        frame, pixel = divmod(len(self._given), self._frame_pixels)
        return f"frame {frame}, pixel (x={pixel % self._width}, y={pixel // self._width})"

    async def _watch(self) -> None:
        core = self._core
        payload = (core.m_axis_tdata, core.m_axis_tlast, core.m_axis_tuser)
        waiting = None
        while True:
            await self._edge
            self._cycle += 1
            ready, valid = str(core.s_axis_tready.value), str(core.m_axis_tvalid.value)
            assert ready in "01", f"s_axis_tready is {ready}"
            assert valid in "01", f"{self._place()}: m_axis_tvalid is {valid}"
            if ready == "1" and core.s_axis_tvalid.value:
                self._taken.append(self._cycle)
            beat = " ".join(str(signal.value) for signal in payload) if valid == "1" else None
            assert waiting in (None, beat), (
                f"{self._place()}: a stalled beat changed from {waiting} to {beat}"
            )
            waiting = None
            if beat:
                assert not beat.strip("01 "), (
                    f"{self._place()}: tdata, tlast and tuser are {beat} on a valid beat"
                )
                if core.m_axis_tready.value:
                    self._given.append(self._cycle)
                elif core.aresetn.value:
                    waiting = beat


def _stalls(share: float) -> Iterator[bool]:
    """Mostly single cycles, and now and then a run of them. cocotb has seeded `random`."""
    while True:
        yield from [random.random() < share] * random.choice((1, 1, 1, 1, 2, 9))


def _compare(frame: str, y: int, expected: Beats, line: Any) -> None:
    for x, (want, got, user) in enumerate(zip(expected.tolist(), line.tdata, line.tuser, strict=False)):
        place = f"{frame}, pixel (x={x}, y={y})"
        if got != want:
            raise AssertionError(f"{place}: expected tdata {want:#x}, got {got:#x}")
        if user != (x == y == 0):
            raise AssertionError(f"{place}: tuser is {user}")
    if len(line.tdata) != len(expected):
        raise AssertionError(f"{frame}, line {y}: tlast came after {len(line.tdata)} pixels")


def _as_test(name: str) -> Any:
    async def test(core: Any) -> None:
        bench = _Bench(core)
        await bench.start()
        for burst in _cases[name]:
            await bench.play(burst)

    return cocotb.test(name=name)(test)


globals().update({name: _as_test(name) for name in _cases})
