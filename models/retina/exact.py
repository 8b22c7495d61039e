"""The float model: the grid's equation solved exactly."""

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from amacrine.models.errors import InputError
from amacrine.models.retina.parameters import DARK, RetinaParameters


def contrast(parameters: RetinaParameters, light: NDArray[np.float64]) -> NDArray[np.float64]:
    """u - v. The DCT-II's modes are those of a grid with open borders, so each just has a gain."""
    if (darkest := light.min()) <= -DARK:
        raise InputError(
            f"the image goes down to {darkest:g} of white, and the retina takes the logarithm of "
            f"the light plus {DARK:g}; shift or clip it"
        )
    u = light + DARK
    np.log(u, out=u)
    # The result ignores a constant, and without one even light gives exactly 0.
    u -= u[0, 0]
    modes = fft.dctn(u, overwrite_x=True, workers=-1)
    down, across = (
        (2 * parameters.space_constant * np.sin(np.pi / 2 * np.arange(n) / n)) ** 2 for n in u.shape
    )
    # Row by row, the gains need no frame of their own.
    rows = max(1, (1 << 15) // len(across))
    for top in range(0, len(down), rows):
        stiffness = np.add.outer(down[top : top + rows], across)
        modes[top : top + rows] *= stiffness / (1 + stiffness)
    result: NDArray[np.float64] = fft.idctn(modes, overwrite_x=True, workers=-1)
    return result
