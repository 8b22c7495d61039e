"""Turns and coefficients to and from the words of a range coder."""

from collections.abc import Sequence
from typing import Any

import constriction
import numpy as np
from numpy.typing import NDArray

from amacrine.models.codec import planes
from amacrine.models.codec.basis import LENGTH, Turn, turned
from amacrine.models.codec.means import Predictor
from amacrine.models.codec.planes import TOKEN_SIZES, TOKENS, tokens_of
from amacrine.models.errors import InputError
from amacrine.models.pca.parameters import INPUTS
from amacrine.models.reproducible import Floats

Array = NDArray[Any]

_models, _queue = constriction.stream.model, constriction.stream.queue
_TOKEN, _RAW = _models.Categorical(perfect=False), _models.Uniform()
_SPANS = np.diff(TOKEN_SIZES)
# The squared error, in steps, that one bit is worth. More makes the odds chase their own zeros.
_LAMBDA = 0.06


def _near(centre: int, count: int, peak: int) -> Any:
    """A model for numbers below `count` that are mostly near the centre."""
    weights = 1 + 4096 // (1 + np.abs(np.arange(count) - centre)) ** 2
    weights[centre] *= peak
    return _models.Categorical(weights.astype(np.float64), perfect=False)


_COORDINATE = _near(LENGTH, 2 * LENGTH + 1, 6)


class _Writer:
    def __init__(self, coder: Any, basis: Floats, exact: Array, step: float) -> None:
        self._coder, self._basis, self._exact, self._step = coder, basis, exact, step

    def alphabet(self, place: int, previous: int) -> int:
        self._plane = self._exact[place] / self._step if place else self._residuals
        count = 1 + int(tokens_of(np.asarray(np.abs(self._plane).max() + 0.35).astype(np.int64)))
        self._coder.encode(count - 1, _near(previous - 1, TOKENS, 1))
        return count

    def know(self, known: Array) -> None:
        self.means = np.rint(self._exact[0] / self._step).astype(np.int64)
        self._residuals = Predictor(known, self._basis).residuals(self.means)

    def values(self, place: int, part: tuple[slice, slice], odds: Array, contexts: Array) -> Array:
        """Each is rounded down where the bits that this saves are worth the error."""
        exact = self._plane[part].ravel()
        values = np.zeros(len(exact), np.int32)
        tokens = values.copy()
        some = np.flatnonzero(np.abs(exact) > 0.5)
        size = np.abs(exact[some])
        rounded = np.minimum((size + 0.5).astype(np.int64), TOKEN_SIZES[odds.shape[1]] - 1)
        if place:
            bits = np.log2(_SPANS[: odds.shape[1]] / odds) + (np.arange(odds.shape[1]) > 0)
            saved = bits[contexts[some], tokens_of(rounded)] - bits[contexts[some], tokens_of(rounded - 1)]
            rounded -= 2 * (size - rounded) + 1 < _LAMBDA * saved
        tokens[some], values[some] = tokens_of(rounded), np.copysign(rounded, exact[some])
        self._coder.encode(tokens, _TOKEN, odds.take(contexts, 0))
        some = np.flatnonzero(tokens)
        rest = (np.abs(values[some]) - TOKEN_SIZES[tokens[some]]) * 2 + (values[some] < 0)
        self._coder.encode(rest.astype(np.int32), _RAW, (2 * _SPANS[tokens[some]]).astype(np.int32))
        return values


class _Reader:
    def __init__(self, coder: Any, basis: Floats) -> None:
        self._coder, self._basis = coder, basis

    def alphabet(self, place: int, previous: int) -> int:
        return 1 + int(self._coder.decode(_near(previous - 1, TOKENS, 1)))

    def know(self, known: Array) -> None:
        self.predictor = Predictor(known, self._basis)

    def values(self, place: int, part: tuple[slice, slice], odds: Array, contexts: Array) -> Array:
        values: Array = self._coder.decode(_TOKEN, odds.take(contexts, 0))
        some = np.flatnonzero(values)
        rest = self._coder.decode(_RAW, (2 * _SPANS[values[some]]).astype(np.int32))
        values[some] = (TOKEN_SIZES[values[some]] + (rest >> 1)) * (1 - 2 * (rest & 1))
        return values


def write(turns: Sequence[Turn], channels: Sequence[Array], step: float) -> tuple[bytes, list[Array]]:
    """The bytes for each channel's exact planes, and the whole numbers of steps that they became."""
    coder, basis = _queue.RangeEncoder(), turned(turns)
    coded: list[Array] = []
    for turn in turns:
        coder.encode((turn + LENGTH).astype(np.int32), _COORDINATE)
    for exact in channels:
        writer = _Writer(coder, basis, exact, step)
        coded.append(planes.code(writer, exact.shape[1:], coded[-1] if coded else None))
        coded[-1][0] = writer.means
    return coder.get_compressed().astype("<u4").tobytes(), coded


def read(
    content: bytes, neurons: int, channels: int, grid: tuple[int, int]
) -> tuple[list[Turn], list[Array]]:
    coder = _queue.RangeDecoder(np.frombuffer(content, "<u4").astype(np.uint32))
    coded: list[Array] = []
    try:
        turns = [coder.decode(_COORDINATE, INPUTS).astype(np.int64) - LENGTH for _ in range(neurons)]
        for _ in range(channels):
            reader = _Reader(coder, turned(turns))
            coded.append(planes.code(reader, grid, coded[-1] if coded else None))
            coded[-1][0] = reader.predictor.restored(coded[-1][0])
    except AssertionError:
        # The range coder's word for bytes that no encoder can have written.
        raise InputError("the file's data are damaged; copy it again") from None
    return turns, coded
