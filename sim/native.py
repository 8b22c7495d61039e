"""Whole images through the Verilog, at the speed of compiled code."""

import ctypes
from pathlib import Path

import numpy as np

from amacrine.models.errors import CheckError
from amacrine.sim import progress, verilate
from amacrine.sim.beats import Beats
from amacrine.sim.design import SIZE_REGISTERS, Design

# Between calls of this length Python can move the progress bar, and see Ctrl-C.
_CYCLES_A_CALL = 1 << 16


class _Transfer(ctypes.Structure):
    _fields_ = [("input", ctypes.c_void_p), ("output", ctypes.c_void_p)] + [
        (name, ctypes.c_uint64)
        for name in ("inputs", "outputs", "sent", "received", "cycles", "random", "idle", "back_pressure")
    ]


def build(design: Design) -> Path:
    """The harness and the core as a shared library."""
    # The names come in a header, not as flags, so that ccache shares the run-time library between cores.
    defines = "".join(f"#define {name.upper()} {design.top}__DOT__{name}\n" for name in SIZE_REGISTERS)
    source = defines.encode() + Path(__file__).with_name("harness.cpp").read_bytes()
    flags = ["-O3", "--x-assign", "fast", "--x-initial", "fast", "-MAKEFLAGS", "OPT_FAST=-O2"]
    flags += ["-CFLAGS", "-fPIC -fvisibility=hidden", "-LDFLAGS", "-shared"]
    return verilate.build("the rtl backend", design, SIZE_REGISTERS, {"harness.cpp": source}, flags)


def stream(
    design: Design,
    beats: Beats,
    width: int,
    height: int,
    frames: int = 1,
    *,
    idle: float = 0,
    back_pressure: float = 0,
    seed: int = 0,
) -> tuple[Beats, int]:
    """The first `frames` frames that the core answers to the beats, and the cycles that they took.

    `idle` and `back_pressure` are the shares of cycles in which the source and the sink stall.
    """
    library = ctypes.CDLL(str(build(design)))
    library.harness_open.restype = ctypes.c_void_p
    beats = np.ascontiguousarray(beats, np.uint64)
    output = np.empty(frames * width * height, np.uint64)
    transfer = _Transfer(beats.ctypes.data, output.ctypes.data, len(beats), len(output), random=seed)
    transfer.idle, transfer.back_pressure = int(idle * 256), int(back_pressure * 256)
    limit = 4 * (len(beats) + frames * design.cycles(width, height)) / (1 - idle) / (1 - back_pressure)

    harness = ctypes.c_void_p(library.harness_open(width, height))
    try:
        with progress.step("Simulating the Verilog", slow=False) as report:
            while transfer.received < len(output):
                if transfer.cycles > limit:
                    raise CheckError(f"the core hangs after {transfer.received} of {len(output)} results")
                library.harness_run(harness, ctypes.byref(transfer), ctypes.c_uint64(_CYCLES_A_CALL))
                report(transfer.received / len(output))
    finally:
        library.harness_close(harness)
    return output, transfer.cycles
