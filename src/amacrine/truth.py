"""Ground truth, as the public data sets store it."""

import os
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from amacrine.images import Image, blaming, read_array
from amacrine.models.errors import InputError
from amacrine.models.parameters import Bounded, spelled

TRUTH_SCALE = Bounded(
    float, 1e-9, 1e9, "the stored value of one unit; by default 1 for floats, 256 for 16 bits"
)


def read_truth(truth: Image, scale: float | None, shape: tuple[int, ...]) -> NDArray[np.float64]:
    """The true values, with NaN where they are unknown: where floats are not finite, or integers are 0."""
    stored = read_array(truth)
    suffix = Path(truth).suffix.lower() if isinstance(truth, str | os.PathLike) else ".npy"
    with blaming(truth):
        if stored.ndim == 3 and stored.size and np.array_equal(stored.min(2), stored.max(2), equal_nan=True):
            stored = stored[..., 0]
        if stored.ndim != 2 or stored.dtype.kind not in "uif":
            raise InputError(
                "ground truth must be one number a pixel; give the data, not a colour picture of it"
            )
        if stored.shape != shape:
            sizes = ("{1}×{0}".format(*each) for each in (stored.shape, shape))
            raise InputError(
                "the ground truth is {} and the images are {}; they must have the same size".format(*sizes)
            )

        values = stored.astype(np.float64)
        if stored.dtype.kind == "f":
            values[~np.isfinite(values)] = np.nan
            if suffix == ".pfm":
                # OpenCV divides by the header's third field. Data sets use only its sign, for byte order.
                with Path(str(truth)).open("rb") as file:
                    values *= abs(float(file.read(256).split()[3]))
        else:
            values[stored == 0] = np.nan
            if scale is None and (stored.dtype != np.uint16 or suffix == ".npy"):
                raise InputError(
                    f"{stored.dtype} values do not say what one unit is; set {spelled('truth_scale')}"
                )
            scale = 256 if scale is None else scale
        if np.isnan(values).all():
            raise InputError("the ground truth knows no pixel; give another file")
    values /= 1 if scale is None else TRUTH_SCALE.check("truth_scale", scale)
    return values
