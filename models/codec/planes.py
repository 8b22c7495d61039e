"""The entropy model: each coefficient's odds, from the sizes of those around it that are already known.

A plane holds one coefficient of every block. It is coded in four passes, over every other row and column, so
that each pass is a few operations on arrays. The encoder and the decoder run this same code.
"""

from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from amacrine.models.pca.parameters import INPUTS, SIDE

Array = NDArray[Any]

# A token stands for the sizes from its own up to the next one's.
TOKEN_SIZES = np.array([*range(8), *(half << bits for bits in range(2, 22) for half in (2, 3)), 1 << 23])
TOKENS = len(TOKEN_SIZES) - 1

# From low frequencies to high. The blocks' means come last, when their edges can be matched up.
ORDER = (*sorted(range(1, INPUTS), key=lambda place: (sum(divmod(place, SIDE)), place)), 0)

_BESIDE, _DIAGONAL = ((0, 1), (0, -1), (1, 0), (-1, 0)), ((1, 1), (1, -1), (-1, 1), (-1, -1))

# The weights of a block's other coefficients, by their steps in frequency.
_KIN = {(-1, 0): 3, (0, -1): 3, (-1, -1): 1, (-2, 0): 2, (0, -2): 2, (-1, 1): 1}
# For each pass: its first row and column, and the weights of the blocks beside and diagonal to one.
_PASSES = ((0, 0, 0, 0), (1, 1, 0, 5), (0, 1, 8, 0), (1, 0, 7, 2))
# The weights of those coefficients together; of theirs in the blocks beside; of a running mean over the
# planes so far; and of the same coefficient in the channel before.
_BLOCK, _AROUND, _RECENT, _CHANNEL = 88, 4, 20, 32

# An estimate of the size, in 1/_UNIT, picks one of the contexts, which grow by about a third each.
_UNIT, _LARGEST = 128, 255
_EDGES = np.unique(np.cumprod([1.0] + [1.35] * 36).astype(int))
_CONTEXT = np.searchsorted(_EDGES, np.arange(_EDGES[-1] + 1), "right")
# Before any counts each context leans on this many imagined ones. Counts fade by this much a plane.
_PRIOR, _FADE = 16, 0.5


class Channel(Protocol):
    """The side that knows the values, or the side that reads them."""

    def alphabet(self, place: int, previous: int) -> int:
        """How many tokens a plane needs, given how many the one before it did."""

    def values(self, place: int, part: tuple[slice, slice], odds: Array, contexts: Array) -> Array:
        """The values of a pass. `odds` has a row of whole weights for each context."""

    def know(self, planes: Array) -> None:
        """All planes but the means are now known."""


def _prior() -> Array:
    mean = (np.concatenate([[0], _EDGES])[:, None] + 0.5) / _UNIT
    # A heavy-tailed decay, from products alone so that it is the same on every machine.
    root = 1 / (1 + TOKEN_SIZES / (3 * mean + 1.5 * np.sqrt(np.sqrt(mean)) + 0.1))
    return np.asarray(-np.diff(root * root * (root * root) * root) * _PRIOR)


def tokens_of(sizes: Array) -> Array:
    return sizes if sizes.max(initial=0) <= 8 else np.searchsorted(TOKEN_SIZES, sizes, "right") - 1


def code(channel: Channel, grid: tuple[int, int], guide: Array | None) -> Array:
    """All planes of a colour channel, as (64, rows, columns). `guide` is those of the channel before."""
    planes = np.zeros((INPUTS, *grid), np.int32)
    prior = _prior()
    counts = np.zeros((len(_PASSES), *prior.shape))
    recent, alphabet = np.zeros(grid, np.int32), 1
    for place in ORDER:
        if place == 0:
            channel.know(planes)
            counts *= 0
        alphabet = channel.alphabet(place, alphabet)
        if alphabet == 1:
            continue
        estimate = _estimate(planes, place, recent, guide)
        known = np.zeros((grid[0] + 2, grid[1] + 2), np.int32)
        for tally, (top, left, beside, diagonal) in zip(counts, _PASSES, strict=True):
            part = (slice(top, None, 2), slice(left, None, 2))
            if not (here := estimate[part]).size:
                continue
            for weight, steps in ((beside, _BESIDE), (diagonal, _DIAGONAL)):
                if weight:
                    here = here + 2 * weight * sum(_shifted(known, *step)[part] for step in steps)
            contexts = _CONTEXT.take(here.ravel() * _UNIT // (_UNIT + 8 * (beside + diagonal)), mode="clip")
            odds = np.floor((tally + prior)[:, :alphabet] * 1024) + 1
            planes[place][part] = values = channel.values(place, part, odds, contexts).reshape(here.shape)
            sizes = np.abs(values)
            _shifted(known, 0, 0)[part] = np.minimum(sizes, _LARGEST)
            tally *= _FADE
            tally += np.bincount(contexts * TOKENS + tokens_of(sizes).ravel(), minlength=tally.size).reshape(
                tally.shape
            )
        recent += (_shifted(known, 0, 0) << 8) - recent >> 3
    return planes


def _shifted(padded: Array, down: int, right: int) -> Array:
    return padded[1 + down : len(padded) - 1 + down, 1 + right : padded.shape[1] - 1 + right]


def _estimate(planes: Array, place: int, recent: Array, guide: Array | None) -> Array:
    """From the block's own coefficients, its neighbours', and the channel before."""
    down, across = divmod(place, SIDE)
    kin = {
        (down + i) * SIDE + across + j: weight
        for (i, j), weight in _KIN.items()
        if down + i >= 0 and 0 <= across + j < SIDE
    }
    kin.pop(0, None)
    if place == 0:
        kin = {1: 1, SIDE: 1, SIDE + 1: 1, 2: 1, 2 * SIDE: 1}
    padded = np.zeros((len(recent) + 2, recent.shape[1] + 2), np.int32)
    own = _shifted(padded, 0, 0)
    for other, weight in kin.items():
        own += np.minimum(np.abs(planes[other]), _LARGEST) * (256 * weight // sum(kin.values()))
    estimate = _BLOCK * own + _RECENT * recent
    own += recent
    estimate += _AROUND * sum(_shifted(padded, *step) for step in _BESIDE)
    estimate >>= 8
    if guide is not None:
        estimate += _CHANNEL * np.minimum(np.abs(guide[place]), _LARGEST) >> 2
    return np.asarray(estimate)
