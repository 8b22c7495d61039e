"""Whole images to and from .amz bytes, with the search for the step that meets a rate or a PSNR."""

import itertools
import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from amacrine.models.blocks import block_grid, cut, levels
from amacrine.models.codec import basis, stream, transform
from amacrine.models.codec.container import COARSEST_STEP, FINEST_STEP, Header
from amacrine.models.errors import InputError
from amacrine.models.parameters import spelled
from amacrine.models.pca.parameters import SIDE
from amacrine.models.pixels import grey
from amacrine.models.quality import psnr as measured_psnr

Array = NDArray[Any]
_Outcome = TypeVar("_Outcome")

# The search ends this near its goal, in the logarithm of the size or of the error's RMS.
_NEAR, _MOST_TRIALS = 0.003, 40
# On photographs a coefficient that is not zero costs about this many bits, and is over this many steps.
_BITS_EACH, _DEAD_ZONE = 5.2, 0.6


def decode(content: bytes) -> tuple[Header, Array]:
    """The header, and (height, width, 1 or 3) samples."""
    header, words = Header.read(content)
    shape = (header.height, header.width)
    turns, channels = stream.read(words, header.neurons, header.channels, block_grid(shape, SIDE))
    return header, transform.rendered(channels, basis.turned(turns), header.step, shape, header.white)


def encode(
    image: Array,
    bits: int,
    neurons: int,
    bpp: float | None,
    psnr: float | None,
    report: Callable[[float], None],
) -> tuple[bytes, float]:
    """A file of at most `bpp` bits a pixel, or else of at least `psnr` dB; and its PSNR."""
    height, width, count = image.shape
    header = Header(width, height, count, bits, neurons, 0, 0)
    turns = basis.learned(levels(cut(grey(image), SIDE), bits), neurons)
    vectors = basis.turned(turns)
    exact = transform.analysed(image, vectors, header.white)

    def quality(step: float, coded: list[Array]) -> float:
        return measured_psnr(
            transform.rendered(coded, vectors, step, image.shape, header.white), image, header.white
        )

    def size(words: bytes) -> float:
        return 8 * len(header.file(words)) / int(height * width)

    if psnr is None:
        assert bpp is not None
        sample = np.abs(exact[0][1:].reshape(SIDE * SIDE - 1, -1)[:, :: 1 + height * width // 2**17])
        start, way = float(np.quantile(sample, max(1 - bpp / _BITS_EACH, 0))) / _DEAD_ZONE, 1
    else:
        start, way = 5 * header.white * 10 ** (-psnr / 20), -1

    def attempt(step: float) -> tuple[float, tuple[bytes, list[Array], float | None]]:
        report(1 - 0.7 ** next(trials))
        words, coded = stream.write(turns, exact, step)
        if psnr is None:
            return math.log((bpp or 0) / size(words)), (words, coded, None)
        reached = quality(step, coded)
        return (reached - psnr) * math.log(10) / 20, (words, coded, reached)

    trials = itertools.count()
    step, margin, (words, coded, reached) = _search(attempt, start, way)
    reached = quality(step, coded) if reached is None else reached
    if margin < 0 and psnr is None:
        raise InputError(
            f"the smallest file for this image has {size(words):.3g} bits a pixel; raise {spelled('bpp')}"
        )
    if margin < 0:
        raise InputError(f"the finest step gives this image {reached:.1f} dB; lower {spelled('psnr')}")
    return replace(header, step=step, psnr=round(100 * reached)).file(words), reached


def _search(
    attempt: Callable[[float], tuple[float, _Outcome]], start: float, way: int
) -> tuple[float, float, _Outcome]:
    """The step whose margin is just above 0, that margin and its outcome; or else those of the best step.

    The margin rises with way × log(step), roughly in a straight line, but with jumps and flats.
    """
    ends = sorted(way * math.log(step) for step in (FINEST_STEP, COARSEST_STEP))
    # The nearest places that are known to fall short, and to be enough.
    short, enough = -math.inf, math.inf
    here, last, best = way * math.log(max(start, FINEST_STEP)), None, None
    for trial in range(_MOST_TRIALS):
        here = min(max(here, ends[0]), ends[1])
        step = float(np.float32(math.exp(way * here)))
        margin, outcome = attempt(step)
        if margin >= 0 or enough == math.inf:
            best = step, margin, outcome
        short, enough = (short, here) if margin >= 0 else (here, enough)
        if 0 <= margin < _NEAR or enough - short < _NEAR or short == ends[1] or enough == ends[0]:
            break
        slope = max((margin - last[1]) / (here - last[0]), 0.9 / 2**trial) if last else 0.9
        last, here = (here, margin), here - (margin - _NEAR / 2) / slope
        if enough - short < math.inf and (trial > 5 or not short < here < enough):
            here = (short + enough) / 2
    assert best is not None
    return best
