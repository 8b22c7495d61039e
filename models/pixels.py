"""From the arrays that users have to the two things that models take: light in 0..1, or a sensor's codes."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from amacrine.models.errors import InputError
from amacrine.models.fixed_point import Q
from amacrine.models.parameters import Parameters, parameter, spelled

# Three frames of 8K video.
MAX_PIXELS = 100_000_000
TOO_LARGE = f"the limit is {MAX_PIXELS:,} pixels; crop it or scale it down"

# ITU-R BT.601, for red, green and blue.
_LUMA = (0.299, 0.587, 0.114)


def grey(image: ArrayLike) -> NDArray[Any]:
    """A checked 2-D array in native byte order. RGB and RGBA become luma in the same type."""
    try:
        array = np.asarray(image)
    except ValueError:
        raise InputError("the image has rows of different lengths; give a rectangular array") from None
    if array.dtype.kind not in "buif":
        raise InputError(f"the image holds {array.dtype} values; give an array of integers or floats")
    if not (array.ndim == 2 or (array.ndim == 3 and 1 <= array.shape[2] <= 4)) or array.size == 0:
        raise InputError(
            f"the image has shape {array.shape}; give (height, width) or (height, width, 1 to 4 channels), "
            "with at least one pixel"
        )
    height, width = array.shape[:2]
    if height * width > MAX_PIXELS:
        raise InputError(f"the image is {width}×{height}; {TOO_LARGE}")

    array = array.astype(array.dtype.newbyteorder("="), copy=False)
    if array.dtype.kind == "b":
        array = array * np.uint8(255)
    if array.ndim == 3:
        array = _luma(array) if array.shape[2] >= 3 else array[..., 0]
    if array.dtype.kind == "f" and not np.isfinite(array).all():
        row, column = np.argwhere(~np.isfinite(array))[0]
        raise InputError(
            f"the image holds {array[row, column]} at row {row}, column {column}; "
            "replace NaN and infinite values"
        )
    return np.ascontiguousarray(array)


def _luma(colour: NDArray[Any]) -> NDArray[Any]:
    if colour.dtype in (np.uint8, np.uint16):
        import cv2

        return cv2.cvtColor(colour, cv2.COLOR_RGB2GRAY)
    # Written as differences from green, so that equal channels come out unchanged.
    red, green, blue = (colour[..., channel].astype(np.float64) for channel in range(3))
    luma = green + _LUMA[0] * (red - green) + _LUMA[2] * (blue - green)
    return (luma if colour.dtype.kind == "f" else np.rint(luma)).astype(colour.dtype)


@dataclass(frozen=True, kw_only=True)
class PixelParameters(Parameters):
    """How an image's numbers stand for light. Methods take arrays that `grey` has returned."""

    pixel_bits: int | None = parameter(
        None,
        int,
        8,
        16,
        "bits in a pixel; by default 8 for a core or an 8-bit image, and 16 for other images",
    )
    full_scale: float | None = parameter(
        None, float, 1e-30, 1e30, "the value that stands for white; by default 1 for floats", core=False
    )

    @property
    def pixel_format(self) -> Q:
        return Q(self.pixel_bits or 8)

    def fitted_to(self, *images: NDArray[Any]) -> Self:
        """These parameters, with `pixel_bits` taken from the images' type if it was left open."""
        if self.pixel_bits is not None:
            return self
        for image in images:
            if not self._is_light(image) and image.dtype not in (np.uint8, np.uint16):
                raise InputError(
                    f"the image holds {image.dtype} values, which do not say how bright white is; "
                    f"set {spelled('pixel_bits')}, or convert it to uint8 or uint16"
                )
        narrow = all(image.dtype == np.uint8 and not self._is_light(image) for image in images)
        return replace(self, pixel_bits=8 if narrow else 16)

    def light(self, image: NDArray[Any]) -> NDArray[np.float64]:
        """The image with black at 0 and white at 1. Floats may pass either end."""
        if self._is_light(image):
            return image.astype(np.float64) / (self.full_scale or 1)
        return self.codes(image).astype(np.float64) / self.pixel_format.high

    def codes(self, image: NDArray[Any]) -> NDArray[Any]:
        """The image as a sensor of `pixel_bits` gives it, in uint8 or uint16. Nothing is clipped."""
        white = self.pixel_format.high
        storage = np.min_scalar_type(white)
        if self._is_light(image):
            # Compared in the image's own precision, so that its printed maximum serves as a full scale.
            full_scale = self.full_scale or 1.0
            self._check_range(image, full_scale, f"set {spelled('full_scale')} to the value of white")
            image = np.rint(np.minimum(self.light(image), 1) * white)
        elif image.dtype == np.uint8 and white > 255:
            image = np.rint(np.arange(256) * white / 255).astype(storage)[image]
        elif image.dtype != storage or white != np.iinfo(storage).max:
            self._check_range(image, white, f"raise {spelled('pixel_bits')}, or set {spelled('full_scale')}")
        return image.astype(storage, copy=False)

    def _is_light(self, image: NDArray[Any]) -> bool:
        return image.dtype.kind == "f" or self.full_scale is not None

    @staticmethod
    def _check_range(image: NDArray[Any], white: float, remedy: str) -> None:
        low, high = image.min(), image.max()
        if low < 0:
            raise InputError(
                f"the image goes down to {low!s}, and pixels cannot be negative; shift or clip it"
            )
        with np.errstate(over="ignore"):
            if high > white:
                raise InputError(f"the image goes up to {high!s}, past white at {white:.10g}; {remedy}")
