"""Between pixels and planes of coefficients, a tile at a time so that the work stays in cache.

On the way back every product of matrices is of whole numbers below 2**53, and so is exact in any order. All
else is one IEEE operation at a time. Every machine then decodes to the same pixels.
"""

from collections.abc import Iterator, Sequence
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from amacrine.models.blocks import assembled, block_grid, cut
from amacrine.models.codec.basis import dct
from amacrine.models.pca.parameters import INPUTS, SIDE
from amacrine.models.reproducible import Floats

Array = NDArray[Any]

# Light, red against blue, and green against both. Being orthonormal, they keep errors as they are.
_OPPONENTS = np.array([[1, 1, 1], [1, 0, -1], [-1, 2, -1]]) / np.sqrt([[3], [2], [6]])
# Blocks along a tile's side.
_TILE = 32
_BASIS_BITS = 22

# Deblocking: the image is cut into blocks at these other offsets, and small DCT coefficients are dropped.
_OFFSETS = ((2, 2), (4, 4), (6, 6), (1, 5), (5, 1))
# In steps; the fraction bits of samples and of the DCT; and the trust in the image as it was decoded.
_THRESHOLD, _FINE_BITS, _DCT_BITS, _OWN = 0.375, 5, 12, 1 / 16


def _tiles(grid: tuple[int, ...]) -> Iterator[tuple[slice, slice]]:
    across = max(_TILE, _TILE**2 // grid[0])
    down = _TILE**2 // min(across, grid[1])
    for top, left in product(range(0, grid[0], down), range(0, grid[1], across)):
        yield slice(top, min(top + down, grid[0])), slice(left, min(left + across, grid[1]))


def _pixels(tile: tuple[slice, slice]) -> tuple[slice, ...]:
    return tuple(slice(each.start * SIDE, each.stop * SIDE) for each in tile)


def analysed(image: Array, basis: Floats, white: int) -> list[Array]:
    """For (height, width, 1 or 3) samples: each channel's planes, as (64, rows, columns)."""
    grid, count = block_grid(image.shape, SIDE), image.shape[2]
    channels = np.empty((count, INPUTS, *grid), np.float32)
    for tile in _tiles(grid):
        samples = image[_pixels(tile)] - white / 2
        samples = samples @ _OPPONENTS.T if count > 1 else samples
        for index, planes in enumerate(channels):
            planes[:, *tile] = (basis @ cut(samples[..., index], SIDE).T).reshape(planes[:, *tile].shape)
    return list(channels)


def rendered(
    channels: Sequence[Array], basis: Floats, step: float, shape: tuple[int, ...], white: int
) -> Array:
    """(height, width, 1 or 3) samples from each channel's whole numbers of steps."""
    image, grid = np.empty((*shape[:2], len(channels)), np.min_scalar_type(white)), channels[0].shape[1:]
    whole = np.rint(basis * (1 << _BASIS_BITS))
    for tile in _tiles(grid):
        wider = [
            slice(max(each.start - 1, 0), min(each.stop + 1, size))
            for each, size in zip(tile, grid, strict=True)
        ]
        missing = [
            (SIDE * (inner.start == outer.start), SIDE * (inner.stop == outer.stop))
            for inner, outer in zip(tile, wider, strict=True)
        ]
        found = []
        for planes in channels:
            part = planes[:, *wider]
            blocks = part.reshape(INPUTS, -1).T.astype(np.float64) @ whole
            fine = assembled(
                np.rint(blocks * 2.0 ** (_FINE_BITS - _BASIS_BITS)),
                (part.shape[1] * SIDE, part.shape[2] * SIDE),
                SIDE,
            )
            found.append(_deblocked(np.pad(fine, missing, "symmetric")) * (step / (1 << _FINE_BITS)))
        if len(found) > 1:
            found = [found[0] * a + found[1] * b + found[2] * c for a, b, c in _OPPONENTS.T]
        target = image[_pixels(tile)]
        for index, samples in enumerate(found):
            target[..., index] = np.rint(samples[: len(target), : target.shape[1]] + white / 2).clip(0, white)
    return image


def _deblocked(fine: Array) -> Array:
    """All but the outer ring of blocks. Blocks that keep fewer coefficients are trusted more."""
    whole, inner = np.rint(dct() * (1 << _DCT_BITS)), (slice(SIDE, -SIDE),) * 2
    shape = (fine.shape[0] - SIDE, fine.shape[1] - SIDE)
    change, trust = np.zeros(fine[inner].shape), np.full(fine[inner].shape, _OWN)
    for top, left in _OFFSETS:
        spectra = cut(fine[top:, left:][: shape[0], : shape[1]], SIDE) @ whole.T
        small = np.abs(spectra) < _THRESHOLD * (1 << _FINE_BITS + _DCT_BITS)
        small[:, 0] = False
        spectra *= small
        weights = 1 / (INPUTS - small.sum(1, np.int8, keepdims=True))
        here = slice(SIDE - top, -top), slice(SIDE - left, -left)
        change += assembled(spectra @ whole * weights, shape, SIDE)[here]
        trust += weights.reshape(shape[0] // SIDE, -1).repeat(SIDE, 1).repeat(SIDE, 0)[here]
    return np.asarray(fine[inner] - change / trust * 2.0 ** (-2 * _DCT_BITS))
