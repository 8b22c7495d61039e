"""The `compare` verb: the fixed model against the float one, and both against any ground truth."""

import os
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from amacrine.files import PathLike, staged
from amacrine.images import Image, blaming
from amacrine.models.errors import InputError
from amacrine.models.parameters import spelled
from amacrine.models.result import Result
from amacrine.pictures import BLACK, BLUE_TO_RED, Picture, Scale
from amacrine.report import REPORT, Figure, Section, write_report
from amacrine.sim import progress
from amacrine.system import Array, System
from amacrine.truth import read_truth

# For each backend, the system's measures by name.
Scores = dict[str, dict[str, float]]


@dataclass(frozen=True)
class Difference:
    """fixed - float on one input, in the system's unit."""

    name: str
    pixels: int
    max_error: float
    rms_error: float
    quality: Scores
    truth: Scores

    @classmethod
    def between(
        cls,
        name: str,
        system: System[Any],
        images: list[Array],
        results: dict[str, Result],
        truth: Array | None = None,
    ) -> "Difference":
        error = np.subtract(results["fixed"].values, results["float"].values, dtype=np.float64)
        scores = {} if truth is None else {each: system.score(results[each], truth) for each in results}
        light = [system.parameters.light(image) for image in images]
        quality = {each: found for each in results if (found := system.quality(results[each], *light))}
        return cls(
            name, error.size, float(np.abs(error).max()), float(np.sqrt(np.mean(error**2))), quality, scores
        )

    def described(self) -> dict[str, str]:
        scores = self.quality | {f"{backend} against truth": each for backend, each in self.truth.items()}
        return {
            key: ", ".join(f"{name} {value:.2f}" for name, value in each.items())
            for key, each in scores.items()
        }


@dataclass(frozen=True)
class Comparison:
    """The errors over all pixels of all inputs, the mean of the inputs' scores, and each input's own."""

    max_error: float
    rms_error: float
    truth: Scores
    inputs: list[Difference]
    report: Path | None


def compare(
    system: System[Any],
    images: Sequence[Image],
    output: PathLike | None,
    truths: Sequence[Image],
    truth_scale: float | None,
) -> Comparison:
    groups = system.grouped(images)
    if (truths or truth_scale is not None) and len(truths) != len(groups):
        raise InputError(
            f"{spelled('truth')} is needed once for each input: got {len(truths)}, not {len(groups)}"
        )
    differences, sections = [], []
    with (
        nullcontext() if output is None else staged(output, [REPORT]) as folder,
        progress.step("Comparing", slow=False) as report,
    ):
        for index, group in enumerate(groups):
            fitted, arrays = system.prepare(*group)
            truth = (
                read_truth(truths[index], truth_scale, system.result_shape(*arrays[0].shape))
                if truths
                else None
            )
            with blaming(*group):
                results = {
                    each: fitted.simulate(*arrays, backend=each).flagged for each in ("float", "fixed")
                }
            name = os.fspath(group[0]) if isinstance(group[0], str | os.PathLike) else f"input {index + 1}"
            differences.append(Difference.between(name, fitted, arrays, results, truth))
            if folder:
                sections.append(section(fitted, arrays, results, differences[-1], truth))
            report((index + 1) / len(groups))
        if folder:
            write_report(folder, f"{system.name}: fixed against float", sections)

    pixels = [each.pixels for each in differences]
    rms = float(np.sqrt(np.average([each.rms_error**2 for each in differences], weights=pixels)))
    means = {
        backend: {
            name: float(np.mean([each.truth[backend][name] for each in differences])) for name in scores
        }
        for backend, scores in differences[0].truth.items()
    }
    page = None if output is None else Path(output, REPORT).absolute()
    return Comparison(max(each.max_error for each in differences), rms, means, differences, page)


def section(
    system: System[Any],
    images: list[Array],
    results: dict[str, Result],
    difference: Difference,
    truth: Array | None = None,
) -> Section:
    """The inputs, each backend's result on one scale, and the errors."""
    fixed, scale = results["fixed"], system.picture(results["float"]).scale
    pictures = {
        name: Picture(system.parameters.light(image), Scale(0, 1))
        for name, image in zip(system.inputs, images, strict=True)
    }
    pictures |= {backend: replace(system.picture(each), scale=scale) for backend, each in results.items()}
    pictures |= {f"fixed: {name}": Picture.of_map(flag) for name, flag in fixed.flags.items()}
    error = fixed.values - results["float"].values
    pictures["fixed − float"] = _errors(error.reshape(len(error), -1), system)
    if truth is not None:
        unknown = {"unknown": (BLACK, np.isnan(truth))}
        pictures["truth"] = Picture(truth, scale, unknown)
        pictures["fixed − truth"] = replace(_errors(fixed.values - truth, system), marks=unknown)
    facts = {
        "System": repr(system),
        "Size": f"{images[0].shape[1]} × {images[0].shape[0]}",
        "Result": f"{system.unit}, {system.result_format} in fixed point",
        "Largest error": f"{difference.max_error:.5f}",
        "RMS error": f"{difference.rms_error:.5f}",
    }
    facts |= difference.described()
    return Section(difference.name, facts, [Figure.of(*each) for each in pictures.items()])


def _errors(error: Array, system: System[Any]) -> Picture:
    """On a scale that a few outliers cannot flatten."""
    limit = max(3 * float(np.nanquantile(np.abs(error), 0.8)), system.result_format.step)
    return Picture(error, Scale(-limit, limit, BLUE_TO_RED))
