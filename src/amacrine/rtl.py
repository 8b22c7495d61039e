"""The `rtl` backend, and how a system's images and results lie in `tdata`."""

from typing import Any

import numpy as np

from amacrine.cores import FRAME_SIDE, cached_core
from amacrine.models.errors import CheckError, InputError
from amacrine.sim import native
from amacrine.sim.beats import DATA, Beats, framed
from amacrine.system import Array, System

# Cores are built at least this wide and as tall as can be, so that one build serves most images.
_LEAST_WIDTH = 2048


def run_rtl(system: System[Any], pixels: list[Array]) -> tuple[Array, int]:
    """The core's result for one frame, and the cycles that it took."""
    height, width = pixels[0].shape
    longest = int(FRAME_SIDE.high)
    if max(height, width) > longest:
        raise InputError(
            f"the image is {width}×{height}, and a core's sides end at {longest}; use backend fixed"
        )
    core = cached_core(system, min(max(_LEAST_WIDTH, 1 << (width - 1).bit_length()), longest), longest)

    bits = system.parameters.pixel_format.bits
    words = np.zeros((height, width), np.uint64)
    for index, image in enumerate(pixels):
        words |= image.astype(np.uint64) << np.uint64(index * bits)
    beats, cycles = native.stream(core.design(), framed(words), width, height)
    words = (beats & DATA).reshape(height, width)
    if not np.array_equal(beats, framed(words)):
        raise CheckError("the core put tuser or tlast in the wrong place; `amacrine verify` says where")
    return system.result_format.from_words(words), cycles


def golden_words(system: System[Any], words: Beats) -> Beats:
    """What the fixed model says that the core answers to one frame of `tdata`."""
    pixel = system.parameters.pixel_format
    images = (
        words >> np.uint64(index * pixel.bits) & np.uint64(pixel.high) for index in range(len(system.inputs))
    )
    result = system.fixed_model(*(image.astype(np.min_scalar_type(pixel.high)) for image in images))
    return system.result_format.to_words(result)
