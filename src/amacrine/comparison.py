"""The `compare` verb: the fixed model against the float one."""

import os
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from amacrine.files import PathLike, staged
from amacrine.images import Image, blaming
from amacrine.models.errors import InputError
from amacrine.pictures import BLUE_TO_RED, Scale
from amacrine.report import REPORT, Figure, Section, write_report
from amacrine.sim import progress
from amacrine.system import Array, System


@dataclass(frozen=True)
class Difference:
    """fixed - float on one input, in the system's unit."""

    name: str
    pixels: int
    max_error: float
    rms_error: float

    @classmethod
    def between(cls, name: str, fixed: Array, exact: Array) -> "Difference":
        error = fixed - exact
        return cls(name, error.size, float(np.abs(error).max()), float(np.sqrt(np.mean(error**2))))


@dataclass(frozen=True)
class Comparison:
    """The errors over all pixels of all inputs, and those of each input."""

    max_error: float
    rms_error: float
    inputs: list[Difference]
    report: Path | None


def compare(system: System[Any], images: Sequence[Image], output: PathLike | None) -> Comparison:
    count = len(system.inputs)
    if not images or len(images) % count:
        raise InputError(
            f"{system.name} takes its inputs as {' '.join(system.inputs)} ..., and got {len(images)}"
        )
    differences, sections = [], []
    with (
        nullcontext() if output is None else staged(output, [REPORT]) as folder,
        progress.step("Comparing", slow=False) as report,
    ):
        for first in range(0, len(images), count):
            group = images[first : first + count]
            fitted, arrays = system.prepare(*group)
            with blaming(*group):
                results = {backend: fitted.run(*arrays, backend=backend) for backend in ("float", "fixed")}
            name = (
                Path(group[0]).name
                if isinstance(group[0], str | os.PathLike)
                else f"input {first // count + 1}"
            )
            differences.append(Difference.between(name, results["fixed"], results["float"]))
            if folder:
                sections.append(section(fitted, arrays, results, differences[-1]))
            report((first + count) / len(images))
        if folder:
            write_report(folder, f"{system.name}: fixed against float", sections)

    pixels = [each.pixels for each in differences]
    rms = float(np.sqrt(np.average([each.rms_error**2 for each in differences], weights=pixels)))
    page = None if output is None else Path(output, REPORT).absolute()
    return Comparison(max(each.max_error for each in differences), rms, differences, page)


def section(
    system: System[Any], images: list[Array], results: dict[str, Array], difference: Difference
) -> Section:
    """The inputs, each backend's result on one scale, and the error."""
    scale, limit = system.scale(results["float"]), difference.max_error or system.result_format.step
    figures = [
        Figure.of(name, system.parameters.light(image), Scale(0, 1))
        for name, image in zip(system.inputs, images, strict=True)
    ]
    figures += [Figure.of(backend, result, scale) for backend, result in results.items()]
    figures.append(
        Figure.of("fixed − float", results["fixed"] - results["float"], Scale(-limit, limit, BLUE_TO_RED))
    )
    facts = {
        "System": repr(system),
        "Size": f"{images[0].shape[1]} × {images[0].shape[0]}",
        "Result": f"{system.unit}, {system.result_format} in fixed point",
        "Largest error": f"{difference.max_error:.5f}",
        "RMS error": f"{difference.rms_error:.5f}",
    }
    return Section(difference.name, facts, figures)
