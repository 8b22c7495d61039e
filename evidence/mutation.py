"""Of the faults from `yosys mutate` that the soak's stimulus exposes, the share that the bench catches.

All of a core's mutants are in one build, and the environment variable MUTANT picks one; 0 is none.
Usage: [SYSTEM ...]
"""

import os
import re
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path

import soak
from subjects import SMALL, design_and_model, through_yosys

from amacrine import CheckError
from amacrine.sim.cases import cases
from amacrine.sim.regression import simulate

MUTANTS, LEAST_SHARE = 200, 0.95
# Each is about 100,000 cycles.
_SOAKS = 4


def mutated(design, count):
    """The core with `count` faults that can be switched on, and Yosys's line for each."""
    # All but the memories themselves, most of whose ports Yosys allows to be only constants.
    script = f"prep -flatten -top {design.top}; select t:$mem* %n; "
    script += f"mutate -list {count} -seed 1 -ctrl mutant 8 1 -o faults.ys; select -clear; "
    script += "script faults.ys; opt_clean; write_verilog -noattr mutated.v"
    verilog, faults = through_yosys(design, script, "mutated.v", "faults.ys")
    verilog = re.sub(rb", mutant\);", b");", verilog, count=1).replace(b"  input [7:0] mutant;\n", b"")
    # A fault may select two cases at once, which must not stop the simulator.
    verilog = re.sub(rb"// synopsys parallel_case|\(\* parallel_case \*\)", b"", verilog)
    chosen = rb'reg [7:0] mutant; initial mutant = $c("std::atoi(std::getenv(\"MUTANT\"))");'
    return replace(
        design, verilog=verilog.replace(b"wire [7:0] mutant;", chosen)
    ), faults.decode().splitlines()


def verdict(design, soaks, tests, mutant):
    """Whether the soak exposes it, and whether the bench then catches it."""
    os.environ["MUTANT"] = str(mutant)
    try:
        for bursts in soaks:
            soak.play(design, bursts)
        if mutant:
            return False, False
        exposed = False
    except CheckError:
        exposed = True
    # Most fail the first test, and need no other.
    names = list(tests)
    with tempfile.TemporaryDirectory() as folder:
        for some in (names[:1], names[1:]):
            found = simulate(
                design, {name: tests[name] for name in some}, "verilator", 0, Path(folder), waves=False
            )
            if not all(each.passed for each in found):
                return exposed, True
    return exposed, False


def trial(system, count):
    """How many mutants were exposed, and the lines of those among them that the bench missed."""
    design, model = design_and_model(system)
    design, faults = mutated(design, count)
    soaks = [soak.planned(design, model, seed) for seed in range(_SOAKS)]
    judge = partial(verdict, design, soaks, cases(design, model, 0, whole_frame=True))
    with ProcessPoolExecutor(2) as pool:
        sound, *verdicts = pool.map(judge, range(len(faults) + 1))
    assert sound == (False, False), "the core fails with no fault switched on"
    missed = [fault for fault, each in zip(faults, verdicts, strict=True) if each == (True, False)]
    return sum(exposed for exposed, _ in verdicts), missed


if __name__ == "__main__":
    shares = []
    for name in sys.argv[1:] or SMALL:
        exposed, missed = trial(SMALL[name], MUTANTS)
        shares.append(1 - len(missed) / exposed)
        print(f"{name}: of {MUTANTS} mutants the soak exposes {exposed}, the bench {shares[-1]:.1%} of those")
        print("".join(f"  missed: {fault}\n" for fault in missed), end="", flush=True)
    sys.exit(min(shares) < LEAST_SHARE)
