"""Random-dot stereograms, after Julesz."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray


class Stereogram(NamedTuple):
    """Two views, the left one's disparity, and which of its pixels the right one shows too."""

    left: NDArray[Any]
    right: NDArray[Any]
    disparity: NDArray[Any]
    visible: NDArray[np.bool_]


def wedding_cake(height: int, width: int, tiers: range) -> NDArray[np.int64]:
    """Nested rectangles of equal border, with these disparities from the outside in."""
    y, x = np.ogrid[:height, :width]
    inset = np.minimum(np.minimum(y, height - 1 - y) / height, np.minimum(x, width - 1 - x) / width)
    return np.asarray(np.take(tiers, (inset * 2 * len(tiers)).astype(int)))


def views(disparity: NDArray[Any], left: NDArray[Any], behind: NDArray[Any]) -> Stereogram:
    """Move each pixel of `left` by its whole disparity. Nearer ones hide others, and gaps show `behind`."""
    right, owner = behind.copy(), np.full(disparity.shape, -1)
    for d in np.unique(disparity):
        y, x = np.nonzero(disparity == d)
        inside = (x >= d) & (x - d < disparity.shape[1])
        y, x = y[inside], x[inside]
        right[y, x - d], owner[y, x - d] = left[y, x], x
    visible = np.zeros(disparity.shape, np.bool_)
    visible[np.nonzero(owner >= 0)[0], owner[owner >= 0]] = True
    return Stereogram(left, right, disparity, visible)


def random_dots(disparity: NDArray[Any], density: float = 0.5, seed: int = 0) -> Stereogram:
    """White dots on black that show a surface of whole disparities only to both eyes together."""
    dots = np.random.default_rng(seed).random((2, *disparity.shape)) < density
    return views(disparity, *(dots * np.uint8(255)))
