"""The `demo` verb: a photograph through every backend, then a core, then its regression."""

import time
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from amacrine.files import PathLike, staged
from amacrine.systems.retina import Retina

DEFAULT_FOLDER = "build/demo"


@dataclass(frozen=True)
class Demonstration:
    """`checks` maps each thing that was checked to whether it held."""

    passed: bool
    checks: dict[str, bool]
    report: Path
    core: Path
    max_error: float
    rms_error: float
    seconds: float


def demo(output: PathLike = DEFAULT_FOLDER) -> Demonstration:
    """Leave report.html in the folder, with the core in retina/ and the bench's results in verify/."""
    from skimage.data import camera

    from amacrine.comparison import Difference, section
    from amacrine.report import REPORT, Section, write_report
    from amacrine.systems import verify

    start = time.perf_counter()
    with staged(output, [REPORT]) as folder:
        retina, (image,) = Retina().prepare(camera())  # type: ignore[no-untyped-call]
        runs = {backend: retina.simulate(image, backend=backend) for backend in retina.backends}
        results = {backend: run.result for backend, run in runs.items()}
        difference = Difference.between("The retina on a photograph", results["fixed"], results["float"])
        tolerance = retina.parameters.tolerance
        photograph = section(retina, [image], results, difference)
        photograph = replace(
            photograph,
            facts=photograph.facts | {"Photograph": "Lav Varshney, CC0, from scikit-image"},
            checks=[
                (f"fixed is within {tolerance} of float at every pixel", difference.max_error <= tolerance),
                ("rtl equals fixed at every pixel", np.array_equal(results["rtl"], results["fixed"])),
            ],
        )

        core = retina.generate(folder / retina.name, image.shape[1], image.shape[0])
        verification = verify(core.folder, output=folder / "verify")
        facts = {
            "Verilog": str(core.verilog.relative_to(folder)),
            "Latency": f"{core.latency['lines']} lines and {core.latency['cycles']} cycles",
            "The photograph took": f"{runs['rtl'].cycles:,} cycles for {image.size:,} pixels",
        }
        bench = Section(
            "The core under cocotb", facts, checks=[(str(each), each.passed) for each in verification.results]
        )
        write_report(folder, "amacrine: from photograph to verified Verilog", [photograph, bench])

    checks, home = dict(photograph.checks + bench.checks), Path(output).absolute()
    errors = difference.max_error, difference.rms_error
    seconds = time.perf_counter() - start
    return Demonstration(all(checks.values()), checks, home / REPORT, home / retina.name, *errors, seconds)
