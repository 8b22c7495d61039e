"""AXI4-Stream video in arrays. A beat is a uint64: `tdata` in the low bits, then the flags below."""

import numpy as np
from numpy.typing import NDArray

Beats = NDArray[np.uint64]

LAST = np.uint64(1 << 62)
USER = np.uint64(1 << 63)
DATA = LAST - np.uint64(1)


def framed(words: NDArray[np.integer]) -> Beats:
    """The beats of one frame of `tdata` words."""
    beats = words.astype(np.uint64, order="C")
    beats[:, -1] |= LAST
    beats[0, 0] |= USER
    return beats.ravel()


def lines(beats: Beats) -> list[Beats]:
    """Cut after each `tlast`."""
    return np.split(beats, np.flatnonzero(beats[:-1] & LAST) + 1)


def repaired(beats: Beats, width: int, height: int) -> tuple[list[Beats], bool]:
    """The frames that a core must make of any stream, and whether it must flag them.

    Each `tuser` starts a frame, and what precedes the first is dropped. Frames and lines are cut to size,
    or padded with zeros.
    """
    frames, faulty = [], False
    for sent in np.split(beats, np.flatnonzero(beats & USER))[1:]:
        frame = np.zeros((height, width), np.uint64)
        for row, line in zip(frame, lines(sent), strict=False):
            row[: len(line)] = line[:width] & DATA
        frames.append(frame)
        faulty |= not np.array_equal(framed(frame), sent)
    return frames, faulty
