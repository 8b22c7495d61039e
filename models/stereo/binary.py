"""Marr and Poggio's network: the golden model of `amacrine.hdl.stereo.binary`, and the float model.

    N' = [ Σ disc of N  -  ε Σ both lines of sight of N  +  N⁰  ≥  threshold ],    N⁰ = left × right

A cell is in neither of its own sums, and one whose pixel lies outside the right image never fires.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from amacrine.models.result import Result
from amacrine.models.stereo.parameters import StereoParameters

Array = NDArray[Any]


def fixed(parameters: StereoParameters, left: Array, right: Array) -> Result:
    """A pixel is a dot if its top bit is set."""
    top = parameters.pixel_format.bits - 1
    return solve(parameters, (left >> top).astype(np.uint8), (right >> top).astype(np.uint8))


def solve(parameters: StereoParameters, left: Array, right: Array) -> Result:
    """The least disparity that fires at each pixel, for dots of 0 and 1 in uint8, or for light in floats."""
    height, width = left.shape
    # Bands of rows, each with as many more as can reach it, keep memory to width × disparities.
    reach = parameters.radius * parameters.iterations
    band = max(4 * reach, 32)
    rows = np.pad(np.arange(height), reach, "symmetric")
    first, count = np.empty((2, height, width), np.int16)
    for top in range(0, height, band):
        around = rows[top : top + band + 2 * reach]
        firing = _relax(parameters, left[around], right[around])
        first[top : top + band], count[top : top + band] = firing.argmax(0), firing.sum(0, np.int16)
    disparity = (first + parameters.min_disparity).astype(np.float32)
    return Result(disparity, {"matched": count == 1, "several": count > 1})


def _relax(parameters: StereoParameters, left: Array, right: Array) -> NDArray[np.bool_]:
    """The cells by disparity, row and column. Each iteration loses `radius` rows at the top and bottom."""
    width, radius = left.shape[1], parameters.radius
    # For each layer, the columns that both views have: in the left image, and in the right.
    overlaps = [
        (slice(max(d, 0), max(width + d, 0)), slice(max(-d, 0), max(width - d, 0)))
        for d in parameters.searched
    ]
    start = np.zeros((parameters.disparities, *left.shape), left.dtype)
    for layer, (ours, theirs) in zip(start, overlaps, strict=True):
        layer[:, ours] = left[:, ours] * right[:, theirs]

    cells, needed = start, np.array(parameters.needed, np.uint8)
    for _ in range(parameters.iterations):
        graded = cells.dtype.kind == "f"
        inner, start = cells[:, radius:-radius], start[:, radius:-radius]
        on_left = inner.sum(0, np.float64 if graded else np.int16)
        on_right = np.zeros_like(on_left)
        for layer, (ours, theirs) in zip(inner, overlaps, strict=True):
            on_right[:, theirs] += layer[:, ours]

        updated = np.zeros(inner.shape, np.uint8)
        for k, (ours, theirs) in enumerate(overlaps):
            around = np.pad(cells[k], ((0, 0), (radius, radius)), "symmetric")
            excitation = start[k].copy()
            for y, x in parameters.disc:
                excitation += around[radius + y :, radius + x :][: len(excitation), :width]
            rivals = on_left[:, ours] + on_right[:, theirs] - 2 * inner[k, :, ours]
            if start.dtype.kind == "f":
                updated[k, :, ours] = (
                    excitation[:, ours] >= parameters.threshold + parameters.inhibition * rivals
                )
            else:
                updated[k, :, ours] = excitation[:, ours] >= needed.take(rivals, mode="clip")
        cells = updated
    return np.asarray(cells >= 0.5)
