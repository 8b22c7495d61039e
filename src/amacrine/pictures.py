"""Results as pictures for people."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from amacrine.images import PICTURE_FORMAT, encoded

Colour = tuple[int, int, int]

GREYS: tuple[Colour, ...] = ((0, 0, 0), (255, 255, 255))
BLUE_TO_RED: tuple[Colour, ...] = ((33, 102, 172), (255, 255, 255), (178, 24, 43))


@dataclass(frozen=True)
class Scale:
    """Evenly spaced RGB colours for the values from `low` to `high`."""

    low: float
    high: float
    colours: tuple[Colour, ...] = GREYS

    def png(self, values: NDArray[Any]) -> bytes:
        levels = np.rint((values - self.low) * (255 / (self.high - self.low))).clip(0, 255).astype(np.uint8)
        if self.colours == GREYS:
            return encoded(levels, PICTURE_FORMAT)
        stops = np.linspace(0, 255, len(self.colours))
        palette = np.stack([np.interp(range(256), stops, part) for part in np.array(self.colours).T[::-1]], 1)
        return encoded(np.rint(palette).astype(np.uint8)[levels], PICTURE_FORMAT)
