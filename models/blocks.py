"""Images as square blocks in raster order, for the systems that code each block by itself."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from amacrine.models.fixed_point import Q

Array = NDArray[Any]

# A pixel inside these cores, and in their output. White is exactly 1.
LEVEL = Q(1, 12)
WHITE = 1 << LEVEL.fraction_bits


def levels(pixels: Array, bits: int) -> NDArray[np.int16]:
    """Pixels as codes of LEVEL: their bits repeated, so that any depth gives the same, and rounded up."""
    spare = LEVEL.fraction_bits - bits
    wide: Array = pixels.astype(np.uint16)
    wide = wide << spare | wide >> bits - spare if spare > 0 else wide >> -spare
    wide += wide >> LEVEL.fraction_bits - 1
    return wide.view(np.int16)


def block_grid(shape: tuple[int, ...], side: int) -> tuple[int, int]:
    """How many blocks cover a frame, down and across."""
    return -(-shape[0] // side), -(-shape[1] // side)


def cut(image: Array, side: int) -> Array:
    """A row for each block. Those at the right and bottom are made up by repeating the image's edge."""
    rows, columns = block_grid(image.shape, side)
    if image.shape != (rows * side, columns * side):
        image = np.pad(image, ((0, -image.shape[0] % side), (0, -image.shape[1] % side)), "edge")
    return _swapped(image, rows, side, columns, side).reshape(rows * columns, side * side)


def assembled(blocks: Array, shape: tuple[int, ...], side: int) -> Array:
    """The image that was cut into these blocks."""
    rows, columns = block_grid(shape, side)
    return _swapped(blocks, rows, columns, side, side).reshape(rows * side, -1)[: shape[0], : shape[1]]


def rebuilt_light(blocks: Array, original: Array, side: int) -> Array:
    """Assembled, and held within black and white, or within the original's range where that passes them."""
    return np.asarray(
        assembled(blocks, original.shape, side).clip(min(original.min(), 0), max(original.max(), 1))
    )


def _swapped(array: Array, *shape: int) -> Array:
    """A copy with the middle two of four axes swapped. The last moves as one item, which is far faster."""
    runs = np.ascontiguousarray(array).reshape(shape).view(f"V{shape[-1] * array.itemsize}")
    return runs.swapaxes(1, 2).copy().view(array.dtype)
