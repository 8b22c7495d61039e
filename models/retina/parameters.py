"""The retina's parameters, and every width, table and weight that follows from them."""

import math
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
from numpy.typing import NDArray

from amacrine.models.fixed_point import Q, round_shift
from amacrine.models.parameters import parameter
from amacrine.models.pixels import PixelParameters
from amacrine.models.retina.kernel import SMOOTH_BITS, Kernel, design, level_count

# The light that a photoreceptor sees in the dark, with white at 1.
DARK = 1 / 256
# The range of u from black to white.
SPAN = math.log((1 + DARK) / DARK)

# The log table reads this many leading bits of a pixel.
SIGNIFICANT_BITS = 10
# The most that u moves through the bits left unread, or when a float image is rounded to 16 bits.
_PIXEL_ERROR = 2.0 ** (1 - SIGNIFICANT_BITS)


@dataclass(frozen=True, kw_only=True)
class RetinaParameters(PixelParameters):
    """u = ln(p + dark);  v - L²∇²v = u;  contrast = u - v."""

    space_constant: float = parameter(4.0, float, 0.25, 32, "how far the grid spreads light, in pixels")
    tolerance: float = parameter(
        0.02, float, 0.01, 0.5, "the most that fixed may differ from float; more gives a smaller core"
    )

    @property
    def log_format(self) -> Q:
        """u and v, counted up from black."""
        return Q(math.ceil(math.log2(SPAN)), math.ceil(math.log2(10 / self.tolerance)))

    @property
    def contrast_format(self) -> Q:
        return Q(self.log_format.integer_bits, self.log_format.fraction_bits, signed=True)

    @property
    def guard_bits(self) -> int:
        """Extra bits between levels: their roundings sum to under half a step, so even light gives 0."""
        return (level_count(self.space_constant) - 1).bit_length()

    @property
    def kernel(self) -> Kernel:
        allowed = (self.tolerance - self._rounding_error) / SPAN
        return design(self.space_constant, allowed, SMOOTH_BITS + self.guard_bits)

    @property
    def error_bound(self) -> float:
        """The most that `fixed` can differ from `float` on any image. It is within `tolerance`."""
        return self.kernel.error * SPAN + self._rounding_error

    @property
    def _rounding_error(self) -> float:
        step = self.log_format.step
        # An error in u counts twice, at the centre and in the surround, and the kernel's own error
        # multiplies it. Then v is rounded once a level.
        table = (step / 2 + _PIXEL_ERROR) * 2 * (1 + self.tolerance / SPAN)
        return table + step / 2 * (1 + (level_count(self.space_constant) - 1) / (1 << self.guard_bits))

    @property
    def log_table(self) -> NDArray[np.int16]:
        """u for each pixel. Pixels that share their leading SIGNIFICANT_BITS share a value."""
        return _log_table(self.pixel_format.high, self.log_format)

    @cached_property
    def dropped_bits(self) -> tuple[int, ...]:
        """The bits that each level rounds away from its sum. The last leaves v in `log_format`."""
        bits = self.kernel.weight_bits
        return (bits - self.guard_bits,) * (len(self.kernel.levels) - 1) + (bits,)

    @property
    def carry_shift(self) -> int:
        """The shift that aligns the smoothed level above with a level's own weighted sum."""
        return self.kernel.weight_bits - self.guard_bits - SMOOTH_BITS

    @cached_property
    def level_ranges(self) -> tuple[tuple[int, int], ...]:
        """The least and greatest value that each level can put out. Widths follow, so nothing overflows."""
        white = int(self.log_table[-1])
        ranges = []
        low = high = 0
        for level, dropped in zip(self.kernel.levels, self.dropped_bits, strict=True):
            low, high = (
                round_shift(white * level.gain(sign) + (above << SMOOTH_BITS + self.carry_shift), dropped)
                for sign, above in ((-1, low), (1, high))
            )
            ranges.append((low, high))
        return tuple(ranges)


@lru_cache(maxsize=16)
def _log_table(white: int, log_format: Q) -> NDArray[np.int16]:
    pixel = np.arange(white + 1)
    unread = np.maximum(np.frexp(pixel)[1] - SIGNIFICANT_BITS, 0)
    first = pixel >> unread << unread
    # A run of pixels stands for its middle, or for the 8-bit grey in it: a picture then gives the same
    # bits whether it was saved with 8 bits or 16.
    stands_for = first + ((1 << unread) - 1) / 2
    greys = np.rint(np.arange(256) * white / 255).astype(int)
    stands_for[first[greys]] = greys
    table = log_format.quantise(np.log1p(stands_for[first] / white / DARK)).astype(np.int16)
    table.flags.writeable = False
    return table
