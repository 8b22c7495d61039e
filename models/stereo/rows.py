"""Rows of the graded network's models: rings that hold the last few, each with a mirrored margin."""

from typing import Any

from numpy.typing import NDArray

from amacrine.models.jit import kernel, mirror
from amacrine.models.lanes import maximum, minimum

Array = NDArray[Any]

# Rows in a ring, and columns before a row's first. Both exceed what any window reaches.
RING, MARGIN = 16, 8


@kernel
def slot(y: int, height: int) -> int:
    """Where a ring keeps the row that is seen at y."""
    return mirror(y, height) % RING


@kernel
def reflect(row: Array, width: int) -> None:
    for x in range(MARGIN):
        row[x] = row[MARGIN + mirror(x - MARGIN, width)]
        row[MARGIN + width + x] = row[MARGIN + mirror(width + x, width)]


@kernel
def distance(a: Any, b: Any) -> Any:
    return maximum(a, b) - minimum(a, b)


@kernel
def excess(a: Any, b: Any) -> Any:
    """max(0, a - b), for unsigned lanes too."""
    return maximum(a, b) - b
