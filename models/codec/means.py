"""A block's mean, predicted so that its edges meet those of the blocks to its left and above."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from amacrine.models.pca.parameters import SIDE
from amacrine.models.reproducible import Floats, inner

Array = NDArray[Any]

_BITS = 10
# The level at a block's edge, carried half a pixel out from its two outer rows.
_EDGE = np.array([1.25, -0.25] + [0] * (SIDE - 2))
_LIMIT = 1 << 22


class Predictor:
    """For the planes of a channel, whose first is not read."""

    def __init__(self, planes: Array, basis: Floats) -> None:
        ends = [np.outer(_EDGE[::way], np.ones(SIDE)) for way in (1, -1)]
        masks = np.reshape([*ends, *(mask.T for mask in ends)], (4, -1)).T
        weights = np.rint(inner(basis[1:].T[:, :, None], masks[:, None]) * (1 << _BITS)).astype(np.int64)
        top, bottom, left, right = edges = np.zeros((4, *planes.shape[1:]), np.int64)
        for plane, each in zip(planes[1:], weights, strict=True):
            for edge, weight in zip(edges, each, strict=True):
                if abs(weight) >= 1 << _BITS - 5:
                    edge += weight * plane
        # What the means must differ by, with a row and column of nothing before the first.
        self._down, self._across = np.zeros((2, *top.shape), np.int64)
        self._down[1:], self._across[:, 1:] = bottom[:-1] - top[1:], right[:, :-1] - left[:, 1:]

    def residuals(self, means: Array) -> Array:
        return np.asarray(means - self._predicted(means, *np.indices(means.shape)))

    def restored(self, residuals: Array) -> Array:
        """A diagonal at a time, as each block needs the two before it."""
        rows, columns = residuals.shape
        means = np.zeros(residuals.shape, np.int64)
        for diagonal in range(rows + columns - 1):
            y = np.arange(max(diagonal - columns + 1, 0), min(diagonal + 1, rows))
            x = diagonal - y
            means[y, x] = np.minimum(
                np.maximum(residuals[y, x] + self._predicted(means, y, x), -_LIMIT), _LIMIT
            )
        return means

    def _predicted(self, means: Array, y: Array, x: Array) -> Array:
        above = ((means[y - 1, x] << _BITS) + self._down[y, x]) * (y > 0)
        before = ((means[y, x - 1] << _BITS) + self._across[y, x]) * (x > 0)
        both = (y > 0) & (x > 0)
        nearest = (above + before >> both) + (1 << _BITS - 1) >> _BITS
        return np.asarray(np.minimum(np.maximum(nearest, -_LIMIT), _LIMIT))
