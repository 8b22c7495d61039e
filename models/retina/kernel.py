"""The grid's response to one bright pixel, approximated by a few small stencils on nested lattices.

Relaxing v - L²∇²v = u takes sweeps, and so line buffers, in proportion to L. But v is just u convolved
with the grid's Green's function, which is sharp only at its centre. Hierarchical cubic splines describe it
with about twenty weights at any L:

    v = N₁u + S₁(N₂u + S₂(N₄u + S₄(N₈u)))

N_d is a stencil whose taps are d pixels apart. S_d, the binomial filter at that spacing, fills in between
the taps of the level above. Every stencil is symmetric and mirrors at the borders, exactly as the open grid
does, so the error found here on an endless plane bounds the error on a frame of any size.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

# The centre tap of S_d, then those d and 2d away. Across and down together they sum to 2**SMOOTH_BITS.
SMOOTH = (6, 4, 1)
SMOOTH_BITS = 8


@dataclass(frozen=True)
class Level:
    """One stencil N_d. weights[i][j] multiplies the pixels (±i, ±j) × spacing from the centre."""

    spacing: int
    weights: tuple[tuple[int, ...], ...]

    @property
    def reach(self) -> int:
        """Pixels from the centre to the farthest tap."""
        return (len(self.weights) - 1) * self.spacing

    @property
    def smoothing(self) -> int:
        """Pixels that the binomial filters below this level add to its reach."""
        return (len(SMOOTH) - 1) * (self.spacing - 1)

    def gain(self, sign: int) -> int:
        """The sum over all taps of the weights that have this sign."""
        weights = np.array(self.weights)
        return int((weights * _copies(len(weights)))[weights * sign > 0].sum())


@dataclass(frozen=True)
class Kernel:
    """Levels from coarse to fine, whose weights sum to 2**weight_bits.

    `error` is the most by which it can miss v, as a share of the range of u.
    """

    levels: tuple[Level, ...]
    weight_bits: int
    error: float


def level_count(space_constant: float) -> int:
    """The coarsest taps lie 1.25 to 2.5 space constants apart; wider ones cannot follow the decay."""
    return max(1, math.floor(math.log2(2.5 * space_constant)) + 1)


@lru_cache(maxsize=256)
def design(space_constant: float, allowed: float, least_bits: int) -> Kernel:
    """A kernel with few taps and short weights whose `error` is at most `allowed`."""
    # The far tail alone must weigh less than what is allowed. Start a little short of that, and widen.
    levels = level_count(space_constant)
    tail = space_constant * math.log(0.5 / allowed)
    for outer in range(max(1, int(tail / 2 ** (levels - 1)) - 1), 40):
        for inner in (2, 3):
            splines = _Splines(space_constant, [outer] + [inner] * (levels - 1))
            if fits := list(splines.ever_sparser(allowed)):
                for bits in range(least_bits, _MOST_BITS + 1):
                    if (kernel := splines.quantised(fits[-1], bits)).error <= allowed:
                        return kernel
    raise AssertionError(f"no kernel for a space constant of {space_constant} within {allowed}")


_MOST_BITS = 17


class _Splines:
    """Every weight that stencils of the given radii offer, and what each adds to the kernel.

    A weight is shared by the taps (±i, ±j) and (±j, ±i). Arrays hold one quadrant of the plane.
    """

    def __init__(self, space_constant: float, radii: list[int]) -> None:
        self.spacings = [2**level for level in reversed(range(len(radii)))]
        size = 1 + max((radius + 2) * spacing for radius, spacing in zip(radii, self.spacings, strict=True))
        self.green = _green(space_constant, size)
        self.copies = _copies(size)
        self.profiles = [_profiles(r, spacing, size) for r, spacing in zip(radii, self.spacings, strict=True)]
        self.taps = [
            (level, i, j) for level, r in enumerate(radii) for i in range(r + 1) for j in range(i + 1)
        ]
        self.mass = np.array([_copies(i + 1)[i, j] * (1 + (i != j)) for _, i, j in self.taps])
        self.centre = self.taps.index((len(radii) - 1, 0, 0))

    def ever_sparser(self, allowed: float) -> Iterator[Floats]:
        """Fits that meet `allowed`, dropping at each step the weight that will be missed least.

        The least absolute error comes from reweighted least squares, on pixels that thin out with distance.
        """
        basis, target, area = self._samples()
        kept = np.arange(len(self.taps))
        emphasis = area / np.sqrt(np.abs(target) + 1e-9)
        while True:
            for _ in range(4):
                gram = (basis * emphasis) @ basis.T
                # The ridge picks one answer where a level can stand in for the one above it.
                inverse = np.linalg.inv(gram + 1e-6 * np.diag(np.diag(gram)))
                fit = inverse @ (basis @ (emphasis * target))
                pull = inverse @ self.mass[kept]
                fit += pull * (1 - self.mass[kept] @ fit) / (self.mass[kept] @ pull)
                emphasis = area / (np.abs(fit @ basis - target) + 0.1 * allowed / area.sum())
            weights = np.zeros(len(self.taps))
            weights[kept] = fit
            if self.quantised(weights, _MOST_BITS).error > allowed:
                return
            yield weights
            loss = np.where(kept == self.centre, np.inf, fit**2 / np.diag(inverse))
            if len(kept) == 1:
                return
            kept, basis = (np.delete(each, loss.argmin(), axis=0) for each in (kept, basis))

    def quantised(self, weights: Floats, bits: int) -> Kernel:
        whole = np.rint(weights * 2**bits)
        # A sum of exactly one, so that even light gives no contrast.
        whole[self.centre] += 2**bits - self.mass @ whole
        stencils = [np.zeros((len(profiles),) * 2) for profiles in self.profiles]
        for (level, i, j), weight in zip(self.taps, whole, strict=True):
            stencils[level][i, j] = stencils[level][j, i] = weight
        response = sum(p.T @ stencil @ p for p, stencil in zip(self.profiles, stencils, strict=True))
        # The worst image is white where the kernel is too strong, and black elsewhere.
        error = (np.maximum(response / 2**bits - self.green, 0) * self.copies).sum()

        levels = []
        for spacing, stencil in zip(self.spacings, stencils, strict=True):
            if levels or stencil.any():
                size = 1 + np.flatnonzero(stencil.any(axis=0)).max(initial=0)
                levels.append(Level(spacing, tuple(map(tuple, stencil[:size, :size].astype(int).tolist()))))
        return Kernel(tuple(levels), bits, float(error))

    def _samples(self) -> tuple[Floats, Floats, Floats]:
        """For pixels of one octant: each weight's share, the true kernel, and the area that they stand for."""
        edges = [0]
        while edges[-1] < len(self.green):
            edges.append(min(len(self.green), edges[-1] + 1 + edges[-1] // 16))
        at = (np.array(edges[:-1]) + edges[1:]) // 2
        rows, columns = np.tril_indices(len(at))
        y, x = at[rows], at[columns]
        area = self.copies[y, x] * np.diff(edges)[rows] * np.diff(edges)[columns] * (1 + (y != x))
        basis = []
        for level, i, j in self.taps:
            first, second = self.profiles[level][[i, j]]
            basis.append(first[y] * second[x] + (i != j) * second[y] * first[x])
        return np.array(basis), self.green[y, x], area


def _copies(size: int) -> Floats:
    """How many pixels of the plane each pixel of a quadrant stands for."""
    along = np.minimum(np.arange(size) + 1.0, 2)
    return np.outer(along, along)


def _green(space_constant: float, size: int) -> Floats:
    """A quadrant of v for a unit of u at the origin, summed from the grid's cosine modes."""
    # With this many modes the nearest image of the source is over 20 space constants away.
    modes = size + math.ceil(10 * space_constant) + 4
    angle = np.pi * (np.arange(modes) + 0.5) / modes
    curvature = 2 - 2 * np.cos(angle)
    waves = np.cos(np.outer(np.arange(size), angle)) / modes
    green: Floats = waves @ (1 / (1 + space_constant**2 * np.add.outer(curvature, curvature))) @ waves.T
    return green


def _profiles(radius: int, spacing: int, size: int) -> Floats:
    """Along one axis, each pair of taps after all the binomial filters below their level."""
    binomial = np.array(SMOOTH[:0:-1] + SMOOTH)
    spline = np.ones(1)
    for step in (2**level for level in range(spacing.bit_length() - 1)):
        dilated = np.zeros((len(binomial) - 1) * step + 1)
        dilated[::step] = binomial / binomial.sum()
        spline = np.convolve(spline, dilated)
    pairs = np.zeros((radius + 1, 2 * size - 1))
    for i in range(radius + 1):
        pairs[i, [size - 1 - i * spacing, size - 1 + i * spacing]] = 1
    return np.array([np.convolve(pair, spline, "same")[size - 1 :] for pair in pairs])
