"""The `verify` verb: a core's Verilog against its system's fixed model."""

import time
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from amacrine.cores import Core
from amacrine.files import PathLike, staged
from amacrine.models.errors import InputError
from amacrine.models.fixed_point import Q
from amacrine.sim.beats import Beats
from amacrine.sim.cache import entry
from amacrine.sim.cases import Model, cases
from amacrine.sim.processes import in_parallel
from amacrine.sim.regression import SIMULATORS, Outcome, regress
from amacrine.system import SEED, System
from amacrine.words import golden, input_words


@dataclass(frozen=True)
class Verification:
    """`output` holds each simulator's JUnit XML and log. It is true if all its tests passed."""

    passed: bool
    tests: int
    results: list[Outcome]
    verilog: Path
    output: Path
    waveforms: list[Path]
    seconds: float

    def __bool__(self) -> bool:
        return self.passed


def verify_core(
    system: System[Any], core: Core, sim: str | None, seed: int, output: PathLike | None
) -> Verification:
    start = time.perf_counter()
    if sim not in (None, *SIMULATORS):
        raise InputError(f"sim (--sim) is {sim!r}; use one of {', '.join(SIMULATORS)}")
    seed = SEED.check("seed", seed)
    simulators = [sim] if sim else list(SIMULATORS)
    design = core.design()
    folder = Path(output or entry("results", design, seed)).absolute()

    def scene(random: np.random.Generator, height: int, width: int) -> Beats:
        return input_words(system, system.scene(random, height, width))

    word = Q(system.parameters.pixel_format.bits * len(system.inputs))
    model = Model(word, system.words(), partial(golden, system), scene, system.random_words)
    with staged(folder) as scratch:
        jobs = []
        for simulator in simulators:
            # Icarus is ten times slower, and would take minutes over a whole frame.
            tests = cases(design, model, seed, whole_frame=simulator == "verilator")
            jobs.append(partial(regress, design, tests, simulator, seed, scratch))
        runs = in_parallel(jobs)
        waveforms = [folder / file.name for file in sorted(scratch.glob("*.vcd"))]
    # One left by an earlier failure would pass for this run's.
    for stale in {folder / f"{simulator}.vcd" for simulator in simulators} - set(waveforms):
        stale.unlink(missing_ok=True)
    results = [outcome for outcomes in runs for outcome in outcomes]
    passed = all(outcome.passed for outcome in results)
    return Verification(
        passed, len(results), results, core.verilog, folder, waveforms, time.perf_counter() - start
    )
