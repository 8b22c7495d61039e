"""Whole images through the Verilog, at the speed of compiled code."""

import ctypes
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray

from amacrine.models.errors import CheckError
from amacrine.models.registers import IDLE
from amacrine.sim import progress, verilate
from amacrine.sim.beats import Beats
from amacrine.sim.design import Design

# Between calls of this length Python can move the progress bar, and see Ctrl-C.
_CYCLES_A_CALL = 1 << 16


class _Transfer(ctypes.Structure):
    _fields_ = [("input", ctypes.c_void_p), ("output", ctypes.c_void_p)] + [
        (name, ctypes.c_uint64)
        for name in ("inputs", "outputs", "sent", "received", "cycles", "random", "idle", "back_pressure")
    ]


def build(design: Design) -> Path:
    """The harness and the core as a shared library."""
    source = Path(__file__).with_name("harness.cpp").read_bytes()
    flags = ["-O3", "--x-assign", "fast", "--x-initial", "fast", "-MAKEFLAGS", "OPT_FAST=-Os"]
    flags += ["-CFLAGS", "-fPIC -fvisibility=hidden", "-LDFLAGS", "-shared"]
    return verilate.build("the rtl backend", design, (), {"harness.cpp": source}, flags)


class Simulation:
    """A core just out of reset, reached only through its ports. Use it in a `with` block."""

    def __init__(self, design: Design) -> None:
        self._design, self._library = design, ctypes.CDLL(str(build(design)))
        self._library.harness_open.restype = ctypes.c_void_p
        self._library.harness_access.restype = ctypes.c_int64

    def __enter__(self) -> Self:
        self._harness = ctypes.c_void_p(self._library.harness_open())
        return self

    def __exit__(self, *reason: object) -> None:
        self._library.harness_close(self._harness)

    def set(self, **values: int) -> None:
        """Write registers by name."""
        for name, value in values.items():
            self._access(self._design.registers[name].offset, value)

    def get(self, name: str) -> int:
        return self._access(self._design.registers[name].offset)

    @property
    def weights(self) -> NDArray[np.uint32]:
        self._rest()
        return np.array([self._access(address) for address in self._design.weight_addresses], np.uint32)

    @weights.setter
    def weights(self, words: NDArray[np.uint32]) -> None:
        self._rest()
        for address, word in zip(self._design.weight_addresses, words.tolist(), strict=True):
            self._access(address, word)

    def stream(
        self,
        beats: Beats,
        count: int,
        cycles: int,
        *,
        idle: float = 0,
        back_pressure: float = 0,
        seed: int = 0,
    ) -> tuple[Beats, int]:
        """The first `count` beats that the core answers, in about `cycles`; and the cycles they took.

        `idle` and `back_pressure` are the shares of cycles in which the source and the sink stall.
        """
        beats, output = np.ascontiguousarray(beats, np.uint64), np.empty(count, np.uint64)
        transfer = _Transfer(beats.ctypes.data, output.ctypes.data, len(beats), count, random=seed)
        transfer.idle, transfer.back_pressure = int(idle * 256), int(back_pressure * 256)
        limit = 4 * (len(beats) + cycles) / (1 - idle) / (1 - back_pressure)
        with progress.step("Simulating the Verilog", slow=False) as report:
            while transfer.received < count:
                if transfer.cycles > limit:
                    raise CheckError(f"the core hangs after {transfer.received} of {count} results")
                self._library.harness_run(
                    self._harness, ctypes.byref(transfer), ctypes.c_uint64(_CYCLES_A_CALL)
                )
                report(transfer.received / count)
        return output, transfer.cycles

    def _rest(self) -> None:
        if not any(self.get("status") & IDLE for _ in range(self._design.latency_cycles)):
            raise CheckError("the core does not come to rest after its last frame")

    def _access(self, address: int, value: int | None = None) -> int:
        # The first access also waits while the core loads its weights.
        patience = 100 + self._design.start_cycles
        word: int = self._library.harness_access(
            self._harness, address, value is not None, ctypes.c_uint32(value or 0), patience
        )
        if word < 0:
            raise CheckError(f"the core refuses or ignores its register at {address:#x}")
        return word
