"""A whole new system, the 5-point Laplacian, with every verb. docs/adding-a-system.md goes through it."""

from dataclasses import dataclass

import numpy as np
from skimage.data import coins

from amacrine import System
from amacrine.hdl.pipeline import Pipeline
from amacrine.hdl.weighted_sum import weighted_sum
from amacrine.hdl.window import Column, row
from amacrine.models.fixed_point import Q
from amacrine.models.parameters import parameter
from amacrine.models.pixels import PixelParameters
from amacrine.models.result import Result
from amacrine.pictures import Picture, Scale


@dataclass(frozen=True, kw_only=True)
class LaplacianParameters(PixelParameters):
    distance: int = parameter(1, int, 1, 8, "pixels from the centre to its four neighbours")


class Laplacian(System[LaplacianParameters]):
    """Four times each pixel, less its four neighbours."""

    name = "laplacian"
    quantity = "laplacian"
    unit = "whites"
    parameter_type = LaplacianParameters

    @property
    def result_format(self):
        return Q(2, self.parameters.pixel_format.bits, signed=True)

    def float_model(self, light):
        d = self.parameters.distance
        p = np.pad(light, d, "symmetric")
        return Result(4 * light - p[: -2 * d, d:-d] - p[2 * d :, d:-d] - p[d:-d, : -2 * d] - p[d:-d, 2 * d :])

    def fixed_model(self, pixels):
        return self.float_model(pixels * self.result_format.step)

    def pipeline(self, max_width):
        d = self.parameters.distance
        pipe = Pipeline(self.parameters.pixel_format, self.result_format, max_width)
        column = Column(pipe, "column", pipe.pixel, pipe.inside, radius=d)
        centre = column.taps[d]
        neighbours = (*column.pair(d, d), *row(pipe, "row", centre, d)[d])
        total = weighted_sum(pipe, "sum", [(centre, 4), *((each, -1) for each in neighbours)])
        pipe.finish(total, column.inside, lag=d)
        return pipe

    def picture(self, result):
        return Picture(result.values, Scale(-0.5, 0.5))


laplacian = Laplacian(distance=2)
assert np.array_equal(laplacian.run(coins(), backend="rtl"), laplacian.run(coins()))
assert laplacian.verify(width=64, height=48, sim="icarus").passed
print(laplacian.compare(coins(), output="build/laplacian"))
