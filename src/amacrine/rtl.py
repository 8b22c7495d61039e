"""The `rtl` backend."""

from typing import Any

import numpy as np

from amacrine.cores import FRAME_SIDE, cached_core
from amacrine.models.errors import CheckError, InputError
from amacrine.models.result import Result
from amacrine.sim import native
from amacrine.sim.beats import DATA, framed
from amacrine.system import Array, System
from amacrine.words import input_words, result_of

# Cores are built at least this wide and as tall as can be, so that one build serves most images.
_LEAST_WIDTH = 2048


def run_rtl(system: System[Any], pixels: list[Array]) -> tuple[Result, int]:
    """The core's result for one frame, and the cycles that it took."""
    height, width = pixels[0].shape
    longest = int(FRAME_SIDE.high)
    if max(height, width) > longest:
        raise InputError(
            f"the image is {width}×{height}, and a core's sides end at {longest}; use backend fixed"
        )
    core = cached_core(system, min(max(_LEAST_WIDTH, 1 << (width - 1).bit_length()), longest), longest)

    beats, cycles = native.stream(core.design(), framed(input_words(system, pixels)), width, height)
    words = (beats & DATA).reshape(height, width)
    if not np.array_equal(beats, framed(words)):
        raise CheckError("the core put tuser or tlast in the wrong place; `amacrine verify` says where")
    return result_of(system, words), cycles
