"""Runs the cocotb bench under one simulator, and reads what it found.

cocotb's own runner takes its tools from the process's PATH and may exit the process, so the few commands
are written out here.
"""

import os
import pickle
import re
import shutil
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree

from cocotb_tools import config
from find_libpython import find_libpython

from amacrine.models.errors import ToolError
from amacrine.sim import processes, progress, toolchain, verilate
from amacrine.sim.cases import Burst
from amacrine.sim.design import Design

_WAVEFORM = "failure.vcd"


@dataclass(frozen=True)
class Outcome:
    """One test under one simulator. `failure` says what went wrong, if anything did."""

    simulator: str
    name: str
    passed: bool
    seconds: float
    failure: str | None

    def __str__(self) -> str:
        return f"{self.simulator}: {self.name.replace('_', ' ')}" + (
            f": {self.failure}" if self.failure else ""
        )


def _verilator(design: Design, work: Path, waves: bool) -> list[str | Path]:
    library = config.lib_name_path("vpi", "verilator")
    sources = {
        "main.cpp": (config.share_dir / "lib" / "verilator" / "verilator.cpp").read_bytes(),
        library.name: library.read_bytes(),
    }
    flags = ["--vpi", "--timescale", "1ns/1ps", "-MAKEFLAGS", "OPT_FAST=-O1"]
    flags += ["-LDFLAGS", "-L. -lcocotbvpi_verilator -Wl,--allow-shlib-undefined"]
    trace = ["--trace"] if waves else []
    program = verilate.build("the bench", design, design.ports, sources, flags + trace)
    # Verilator has no X. Random contents in every RAM stand in for it.
    return [program, "+verilator+rand+reset+2", "+verilator+seed+1", *trace, "--trace-file", _WAVEFORM]


def _icarus(design: Design, work: Path, waves: bool) -> list[str | Path]:
    icarus = toolchain.find(toolchain.ICARUS)
    dump = f'initial begin $dumpfile("{_WAVEFORM}"); $dumpvars(0, {design.top}); end' if waves else ""
    (work / "waves.v").write_text(f"`timescale 1ns/1ps\nmodule {design.top}__waves; {dump} endmodule\n")
    (work / "core.v").write_bytes(design.verilog)
    command = [str(icarus.path), "-g2005", "-o", "core.vvp", "waves.v", "core.v"]
    processes.run(command, work / "build.log", icarus.environment)
    return [icarus.path.with_name("vvp"), "-n", "-m", config.lib_entry("vpi", "icarus"), "core.vvp"]


SIMULATORS: dict[str, Callable[[Design, Path, bool], list[str | Path]]] = {
    "verilator": _verilator,
    "icarus": _icarus,
}


def regress(
    design: Design, cases: dict[str, list[Burst]], simulator: str, seed: int, output: Path
) -> list[Outcome]:
    """Run the cases. `output` gets SIMULATOR.xml (JUnit) and .log, and .vcd of the first test that fails."""
    with tempfile.TemporaryDirectory() as name:
        work = Path(name)
        outcomes = simulate(design, cases, simulator, seed, work, waves=False)
        for suffix in (".xml", ".log"):
            shutil.copyfile(work / f"bench{suffix}", output / f"{simulator}{suffix}")
        if failed := next((outcome.name for outcome in outcomes if not outcome.passed), None):
            simulate(design, {failed: cases[failed]}, simulator, seed, work, waves=True)
            shutil.move(work / _WAVEFORM, output / f"{simulator}.vcd")
    return outcomes


def cocotb_environment(design: Design, simulator: str, module: str) -> dict[str, str]:
    """What a simulator needs in order to run a module's cocotb tests in this Python."""
    libpython = find_libpython()
    if libpython is None:
        raise ToolError("cocotb needs libpython, and this Python has none; install your system's libpython3")
    libraries = filter(None, [str(config.libs_dir), os.environ.get("LD_LIBRARY_PATH")])
    # A filter left in the user's environment must not thin out the tests.
    return {name: value for name, value in os.environ.items() if not name.startswith("COCOTB_")} | {
        "COCOTB_TEST_MODULES": module,
        "COCOTB_TOPLEVEL": design.top,
        "COCOTB_TRUST_INERTIAL_WRITES": str(int(simulator == "verilator")),
        "COCOTB_REWRITE_ASSERTION_FILES": "",
        "GPI_USERS": f"{libpython};{config.pygpi_entry_point()}",
        "PYGPI_PYTHON_BIN": sys.executable,
        "PYTHONPATH": os.pathsep.join(str(Path(each).absolute()) for each in sys.path),
        "LD_LIBRARY_PATH": os.pathsep.join(libraries),
    }


def simulate(
    design: Design, cases: dict[str, list[Burst]], simulator: str, seed: int, work: Path, *, waves: bool
) -> list[Outcome]:
    plan, results, log = work / "cases.pickle", work / "bench.xml", work / "bench.log"
    plan.write_bytes(pickle.dumps((design, cases)))
    results.unlink(missing_ok=True)
    environment = cocotb_environment(design, simulator, "amacrine.sim.bench")
    environment |= {
        "AMACRINE_CASES": plan.name,
        "COCOTB_RANDOM_SEED": str(seed),
        "COCOTB_RESULTS_FILE": results.name,
    }
    command = SIMULATORS[simulator](design, work, waves)
    with progress.step(
        f"{'Recording the failure' if waves else 'Running the bench'} under {simulator}"
    ) as report:

        def watch(text: str) -> None:
            report(
                len(re.findall(r"cocotb\.regression .* (?:passed|failed)$", text, re.MULTILINE)) / len(cases)
            )

        processes.run(command, log, environment, check=False, watch=watch)
    if not results.exists():
        raise ToolError(f"{simulator} stopped before the bench had finished:\n{processes.complaint(log)}")

    # The exit code says nothing: a simulator ends normally after failed tests.
    reported = {case.get("name"): case for case in ElementTree.parse(results).iter("testcase")}
    return [_outcome(simulator, name, reported.get(name)) for name in cases]


def _outcome(simulator: str, name: str, case: ElementTree.Element | None) -> Outcome:
    if case is None:
        return Outcome(simulator, name, False, 0, "it did not run")
    problems = [
        each.get("message") or each.tag for each in case if each.tag in ("failure", "error", "skipped")
    ]
    return Outcome(simulator, name, not problems, float(case.get("time", 0)), "; ".join(problems) or None)
