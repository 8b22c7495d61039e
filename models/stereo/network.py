"""The graded network on one row. With uint8 cells it is the core's integers; with float32, unquantised.

Lanes run over a pixel's cells, which lie side by side, `stride` apart from those of the next pixel.
"""

from typing import NamedTuple

import numpy as np

from amacrine.models.jit import kernel
from amacrine.models.lanes import (
    REGISTER,
    bit_count,
    first_true,
    greatest,
    like,
    maximum,
    minimum,
    slide,
    store,
    where,
)
from amacrine.models.lanes import load_register as load
from amacrine.models.stereo import constants as c
from amacrine.models.stereo.rows import MARGIN, Array, distance, excess, slot

_CENSUS = np.array(c.CENSUS)


class View(NamedTuple):
    """One image: a ring of its rows, and the current row's features from column `origin` on.

    The right image is kept back to front, so that a pixel's candidates lie in the order of their disparity.
    """

    pixels: Array
    census: Array
    gradient: Array
    shade: Array
    smooth: Array
    origin: int
    direction: int


class Cells(NamedTuple):
    """The network's state for a row."""

    # For each cell of the row. The row above left its `excitation`, with a spare pixel at either end.
    match: Array
    drive: Array
    activity: Array
    excitation: Array
    # For each pixel. `right_winner[stride + x - k]` is the winner on the right line of sight of cell (x, k).
    leak: Array
    peak: Array
    winner: Array
    right_winner: Array
    # For each disparity: its index; 255 where it exists, from one vector in; and what passes along the row.
    own_index: Array
    exists: Array
    carried: Array
    rival: Array
    rival_index: Array
    # Beside the right view's features: 255 within the image, and 255 up to its right edge.
    seen: Array
    sighted: Array
    stride: int
    # Where the features of cell (0, 0) are in the right view.
    start: int


@kernel
def describe(view: View, y: int, height: int, width: int) -> None:
    """The features of row y."""
    pixels, length = view.pixels, view.pixels.shape[1]
    up, here, down = slot(y - 1, height) * length, slot(y, height) * length, slot(y + 1, height) * length
    for byte in range(len(view.census)):
        for x in range(0, width, REGISTER):
            store(view.census[byte], view.origin + x, like(load(view.census, 0), 0))
    for bit in range(len(_CENSUS)):
        row, census = slot(y + _CENSUS[bit, 0], height) * length, view.census[bit // 8]
        for x in range(0, width, REGISTER):
            neighbour = load(pixels, row + MARGIN + x + view.direction * _CENSUS[bit, 1])
            bits = load(census, view.origin + x)
            bits = bits + bits
            store(census, view.origin + x, where(neighbour > load(pixels, here + MARGIN + x), bits + 1, bits))

    for x in range(MARGIN, MARGIN + width, REGISTER):
        west, east = x - view.direction, x + view.direction
        before = load(pixels, up + west) + load(pixels, here + west) * 2 + load(pixels, down + west)
        middle = load(pixels, up + x) + load(pixels, here + x) * 2 + load(pixels, down + x)
        after = load(pixels, up + east) + load(pixels, here + east) * 2 + load(pixels, down + east)
        gradient = ((after - before) >> c.GRADIENT_SHIFT) + c.GRADIENT_LIMIT
        at = view.origin + x - MARGIN
        store(view.gradient, at, minimum(maximum(gradient, 0), 2 * c.GRADIENT_LIMIT - 1))
        store(view.shade, at, load(pixels, here + x) >> c.SHADE_SHIFT)
        store(view.smooth, x, (before + middle * 2 + after + 8) >> 4)


@kernel
def forward(left: View, right: View, cells: Cells, width: int) -> None:
    """Match, and carry excitation from left to right. Leaves that in `drive`, and its greatest in `peak`."""
    for x in range(0, width, REGISTER):
        step = distance(load(left.smooth, MARGIN + x), load(left.smooth, MARGIN + x - 1))
        shift = where(step <= c.EDGE, like(load(cells.leak, x), c.EDGE_SHIFT), 0)
        store(cells.leak, x, where(step > c.FLAT, shift, c.FLAT_SHIFT))
    cells.leak[0] = cells.leak[width] = 0

    stride, plane = cells.stride, right.census.shape[1]
    for x in range(width):
        low, middle, high = left.census[0, x], left.census[1, x], left.census[2, x]
        gradient, shade, leak = left.gradient[x], left.shade[x], cells.leak[x]
        peak = like(load(cells.carried, 0), 0)
        for k in range(0, stride, REGISTER):
            at = cells.start - x + k
            cost = (
                minimum(distance(load(right.gradient, at), gradient), c.GRADIENT_CAP)
                + minimum(distance(load(right.shade, at), shade), c.SHADE_CAP)
                + (
                    bit_count(load(right.census, at) ^ low)
                    + bit_count(load(right.census, plane + at) ^ middle)
                    + bit_count(load(right.census, 2 * plane + at) ^ high)
                )
            )
            match = excess(like(cost, c.PERFECT), cost) >> c.MATCH_SHIFT
            match = minimum(
                where(load(cells.seen, at) > 0, match, c.UNSEEN), load(cells.exists, REGISTER + k)
            )
            carried = load(cells.carried, k)
            carried = carried - (carried >> leak) + match
            store(cells.carried, k, carried)
            store(cells.match, x * stride + k, match)
            store(cells.drive, x * stride + k, carried)
            peak = maximum(peak, carried)
        cells.peak[x] = greatest(peak >> c.RIVAL_SHIFT)


@kernel
def backward(cells: Cells, width: int) -> None:
    """Carry excitation from right to left. Leaves each cell's input in `drive`, the greatest in `peak`."""
    stride, above = cells.stride, cells.excitation
    for x in range(width - 1, -1, -1):
        leak, forward_peak = cells.leak[x + 1], cells.peak[x]
        peak = like(load(cells.carried, 0), 0)
        for k in range(0, stride, REGISTER):
            at = x * stride + k
            match, carried = load(cells.match, at), load(cells.carried, k)
            carried = carried - (carried >> leak) + match
            store(cells.carried, k, carried)
            ahead = excess((load(cells.drive, at) >> c.RIVAL_SHIFT) + c.FORWARD_HEIGHT, forward_peak)
            drive = carried + match * c.MATCH_GAIN + ahead * c.FORWARD_GAIN
            drive = drive + load(above, at) + load(above, at + stride) * 2 + load(above, at + 2 * stride)
            drive = minimum(drive, load(cells.exists, REGISTER + k))
            store(cells.drive, at, drive)
            peak = maximum(peak, drive)
        cells.peak[x] = greatest(peak)


@kernel
def compete(cells: Cells, width: int) -> None:
    """Find the winners on both lines of sight, inhibit the rest, and leave excitation for the next row."""
    stride, rivals, indices = cells.stride, cells.rival, cells.rival_index
    for k in range(stride):
        rivals[k] = 0
    for x in range(width - 1, -1, -1):
        peak, winner = cells.peak[x], stride
        for k in range(0, stride, REGISTER):
            drive = load(cells.drive, x * stride + k)
            lane = first_true(drive == peak)
            winner = min(winner, k + lane if lane < REGISTER else stride)
            # Cell (x + 1, k + 1) is the next nearer one on the same right line of sight.
            own = minimum(drive, load(cells.sighted, cells.start - x + k))
            nearer = slide(load(rivals, k), load(rivals, k + REGISTER))
            index = slide(load(indices, k), load(indices, k + REGISTER))
            store(rivals, k, maximum(own, nearer))
            store(indices, k, where(own >= nearer, load(cells.own_index, k), index))
            activity = excess((drive >> c.RIVAL_SHIFT) + c.HEIGHT, maximum(nearer, peak) >> c.RIVAL_SHIFT)
            store(cells.activity, REGISTER + x * stride + k, activity)
        cells.winner[x], cells.right_winner[stride + x] = winner, indices[0]
    for k in range(stride):
        cells.right_winner[stride - k] = indices[k]

    for x in range(width):
        for k in range(REGISTER, REGISTER + stride, REGISTER):
            at = x * stride + k
            farther = minimum(load(cells.activity, at - 1), load(cells.exists, k - 1))
            nearer = minimum(load(cells.activity, at + 1), load(cells.exists, k + 1))
            spread = maximum(load(cells.activity, at), excess(maximum(farther, nearer), 1))
            store(cells.excitation, stride + at - REGISTER, spread)
    for k in range(stride):
        cells.excitation[k] = cells.excitation[stride + k]
        cells.excitation[(width + 1) * stride + k] = cells.excitation[width * stride + k]
