"""A cocotb test that only sends a frame through a core with cocotbext-axi, and saves how long that took."""

import logging
import time
from pathlib import Path

import cocotb
import numpy as np
from cocotb.clock import Clock
from cocotb.triggers import ClockCycles
from cocotbext.axi import AxiStreamBus, AxiStreamFrame, AxiStreamSink, AxiStreamSource


@cocotb.test()
async def frame(core):
    logging.getLogger(f"cocotb.{core._name}").setLevel(logging.ERROR)
    pixels = np.load("pixels.npy")
    Clock(core.aclk, 10, "ns", impl="gpi").start()
    core.aresetn.value = 0
    await ClockCycles(core.aclk, 2)
    source = AxiStreamSource(AxiStreamBus.from_prefix(core, "s_axis"), core.aclk, byte_lanes=1)
    sink = AxiStreamSink(AxiStreamBus.from_prefix(core, "m_axis"), core.aclk, byte_lanes=1)
    core.aresetn.value = 1

    start = time.perf_counter()
    for y, line in enumerate(pixels.tolist()):
        source.send_nowait(AxiStreamFrame(line, tuser=[int(y == 0), 0]))
    words = [(await sink.recv()).tdata for _ in pixels]
    Path("seconds").write_text(str(time.perf_counter() - start))
    np.save("words.npy", words)
