"""What a system supplies, and the verbs that it gets in return. Each verb imports its machinery late."""

import time
from abc import ABC, abstractmethod
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Generic, Self, TypeVar

from numpy.typing import NDArray

from amacrine.files import PathLike, staged
from amacrine.images import PICTURE_FORMAT, Image, blaming, output_format, read_image, write_numbers
from amacrine.models.errors import InputError
from amacrine.models.fixed_point import Q
from amacrine.models.parameters import Bounded
from amacrine.models.pixels import PixelParameters
from amacrine.pictures import Scale

if TYPE_CHECKING:
    from amacrine.comparison import Comparison
    from amacrine.cores import Core
    from amacrine.hdl.pipeline import Pipeline
    from amacrine.verification import Verification

Array = NDArray[Any]
_Parameters = TypeVar("_Parameters", bound=PixelParameters)

BACKENDS = ("float", "fixed", "rtl")
DEFAULT_WIDTH, DEFAULT_HEIGHT = 640, 480
SEED = Bounded(int, 0, 2**31 - 1, "the seed of all random choices")


@dataclass(frozen=True)
class Run:
    """One simulation. `seconds` includes any compiling; `cycles` comes from `rtl` alone."""

    result: Array
    backend: str
    parameters: dict[str, Any]
    seconds: float
    cycles: int | None


class System(ABC, Generic[_Parameters]):
    """A network in three forms: `float` mathematics, a `fixed` golden model, and the `rtl` of a core."""

    name: ClassVar[str]
    # What the result measures.
    unit: ClassVar[str]
    inputs: ClassVar[tuple[str, ...]] = ("image",)
    backends: ClassVar[tuple[str, ...]] = BACKENDS
    parameter_type: type[_Parameters]

    def __init__(self, **parameters: float | None) -> None:
        self.parameters = self.parameter_type.from_values(parameters)

    def __repr__(self) -> str:
        values = ", ".join(f"{name}={value!r}" for name, value in asdict(self.parameters).items())
        return f"{type(self).__name__}({values})"

    # What a system supplies.

    @abstractmethod
    def float_model(self, *light: Array) -> Array:
        """The exact result for images whose white is 1."""

    @abstractmethod
    def fixed_model(self, *pixels: Array) -> Array:
        """The core's result for integer pixels, in the same unit: whole steps of `result_format`."""

    @abstractmethod
    def pipeline(self, max_width: int) -> "Pipeline":
        """The datapath, whose input holds a pixel of each image, the first in the lowest bits."""

    @property
    @abstractmethod
    def result_format(self) -> Q:
        """The format of the core's output."""

    @abstractmethod
    def scale(self, result: Array) -> Scale:
        """How to show a result as a picture."""

    # The verbs.

    @classmethod
    def default_backend(cls) -> str:
        return "fixed" if "fixed" in cls.backends else "float"

    def run(self, *images: Image, backend: str | None = None) -> Array:
        """The result for arrays or image files, in the same unit from every backend."""
        return self.simulate(*images, backend=backend).result

    def simulate(self, *images: Image, backend: str | None = None, output: PathLike | None = None) -> Run:
        """As `run`, with the time and cycles taken. `output` gets the numbers, or as a PNG a picture."""
        if output is None:
            return self._simulate(images, backend)
        path = Path(output)
        is_picture = output_format(path) == PICTURE_FORMAT
        if any(isinstance(each, str | Path) and _same_file(Path(each), path) for each in images):
            raise InputError(f"{output} is also an input, and would be lost; choose another output")
        with staged(path.parent, [path.name]) as folder:
            run = self._simulate(images, backend)
            if is_picture:
                (folder / path.name).write_bytes(self.scale(run.result).png(run.result))
            else:
                write_numbers(folder / path.name, run.result)
        return run

    def generate(
        self,
        folder: PathLike,
        width: int = DEFAULT_WIDTH,
        height: int = DEFAULT_HEIGHT,
        name: str | None = None,
    ) -> "Core":
        """Write a core for frames up to that size. Its top module is `name`, or else amacrine_SYSTEM."""
        from amacrine.cores import generate

        return generate(self, folder, width, height, name)

    def verify(
        self,
        width: int = DEFAULT_WIDTH,
        height: int = DEFAULT_HEIGHT,
        *,
        sim: str | None = None,
        seed: int = 0,
        output: PathLike | None = None,
    ) -> "Verification":
        """Run the cocotb bench on a fresh core, under "verilator", "icarus" or by default both."""
        from amacrine.cores import cached_core
        from amacrine.verification import verify_core

        return verify_core(self, cached_core(self, width, height), sim, seed, output)

    def compare(self, *images: Image, output: PathLike | None = None) -> "Comparison":
        """Measure `fixed` against `float` on any number of inputs. The folder `output` gets report.html."""
        from amacrine.comparison import compare

        return compare(self, images, output)

    def prepare(self, *images: Image) -> tuple[Self, list[Array]]:
        """The images as grey arrays, and this system with whatever it leaves to their type settled."""
        if len(images) != len(self.inputs):
            wanted = f"{len(self.inputs)} input{'s' * (len(self.inputs) > 1)} ({', '.join(self.inputs)})"
            raise InputError(f"{self.name} takes {wanted}, and got {len(images)}")
        arrays = [read_image(image) for image in images]
        with blaming(*images):
            if len({array.shape for array in arrays}) > 1:
                sizes = " and ".join(f"{array.shape[1]}×{array.shape[0]}" for array in arrays)
                raise InputError(f"the images are {sizes}; they must have the same size")
            return type(self)(**asdict(self.parameters.fitted_to(*arrays))), arrays

    def _simulate(self, images: tuple[Image, ...], backend: str | None) -> Run:
        backend = backend or self.default_backend()
        if backend not in self.backends:
            raise InputError(f"{self.name} has no backend {backend!r}; use one of {', '.join(self.backends)}")
        system, arrays = self.prepare(*images)
        start, cycles = time.perf_counter(), None
        with blaming(*images):
            if backend == "float":
                result = system.float_model(*map(system.parameters.light, arrays))
            elif backend == "fixed":
                result = system.fixed_model(*map(system.parameters.codes, arrays))
            else:
                from amacrine.rtl import run_rtl

                result, cycles = run_rtl(system, [system.parameters.codes(array) for array in arrays])
        return Run(result, backend, asdict(system.parameters), time.perf_counter() - start, cycles)


def _same_file(one: Path, other: Path) -> bool:
    try:
        return one.samefile(other)
    except OSError:
        return False
