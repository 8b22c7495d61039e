"""The 64 vectors that code a block: the DCT, turned so that it holds each learned vector."""

from collections.abc import Sequence
from functools import cache

import numpy as np
from numpy.typing import NDArray

from amacrine.models.pca.parameters import INPUTS, SIDE, State
from amacrine.models.reproducible import Floats, cosine_basis, inner

# A learned vector is stored as whole coordinates in the basis so far, with its length at this.
LENGTH = 12
# A coordinate is rounded up only from here. The small ones are mostly noise, and dear to store.
_ROUNDING = 0.75
# The array learns from this many blocks, drawn at random.
_LESSONS = 16384

Turn = NDArray[np.int64]


@cache
def dct() -> Floats:
    """A row for each pair of frequencies, the vertical one first."""
    return np.kron(cosine_basis(SIDE), cosine_basis(SIDE)).astype(np.float64)


def turned(turns: Sequence[Turn]) -> Floats:
    basis = dct()
    for turn in turns:
        basis = _turn(basis, turn)
    return basis


def learned(blocks: NDArray[np.int16], neurons: int) -> list[Turn]:
    """The turns for blocks of levels."""
    if not neurons:
        return []
    from amacrine.models.pca import fixed

    lessons = blocks[np.random.default_rng(0).integers(0, len(blocks), _LESSONS)]
    state = State.from_words(fixed.frame(State.random(neurons, 0).words(), lessons, True)[2])
    basis, free, turns = dct(), np.ones(INPUTS), []
    for weights in state.weights:
        coordinates = basis @ weights * free + 1e-9 * free
        place = np.abs(coordinates).argmax()
        coordinates *= LENGTH * np.sign(coordinates[place]) / np.linalg.norm(coordinates)
        turns.append((np.sign(coordinates) * np.floor(np.abs(coordinates) + 1 - _ROUNDING)).astype(np.int64))
        basis, free[turns[-1].argmax()] = _turn(basis, turns[-1]), 0
    return turns


def _turn(basis: Floats, turn: Turn) -> Floats:
    """The least rotation that puts the vector in the place of the one that it most resembles."""
    place = turn.argmax()
    if turn[place] <= 0:
        return basis
    unit = turn / np.sqrt(turn @ turn)
    vector = inner(basis, unit[:, None])
    rotated: Floats = basis - np.multiply.outer(unit / (1 + unit[place]), basis[place] + vector)
    rotated[place] = vector
    return rotated
