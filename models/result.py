"""What every model returns."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class Result:
    """A value for each pixel in the system's unit, and any one-bit flags that come with it, by name."""

    values: NDArray[Any]
    flags: dict[str, NDArray[np.bool_]] = field(default_factory=dict)
