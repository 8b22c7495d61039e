"""The array's parameters, formats and state. docs/pca.md has the rule."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from amacrine.models.blocks import LEVEL
from amacrine.models.errors import InputError
from amacrine.models.fixed_point import Q
from amacrine.models.parameters import choice, parameter, spelled
from amacrine.models.pixels import PixelParameters

SIDE = 8
INPUTS = SIDE * SIDE

# Every product of these fits 32 bits in software, and one 18×18 multiplier in hardware.
WEIGHT = Q(0, 23, signed=True)
# The leading bits of a weight, which are all that is multiplied.
FACTOR = Q(0, 15, signed=True)
UNUSED_BITS = WEIGHT.fraction_bits - FACTOR.fraction_bits
RESIDUAL = Q(1, LEVEL.fraction_bits, signed=True)
COEFFICIENT = Q(4, LEVEL.fraction_bits, signed=True)
GAIN_BITS = 17

# The energy E is a running sum of y², in codes of COEFFICIENT shifted by this much.
ENERGY_SHIFT, ENERGY_BITS, FIRST_ENERGY = 4, 32, 1 << 12
# The gain y/E has this many fraction bits, on residuals counted in codes.
GAIN_FRACTION = 28
# The first neuron's output holds the mean, and is about this many bits longer than the others'.
MEAN_BITS = 4
# The gain is held down so that no weight moves by more than 2**-CAUTION in one step.
CAUTION = 3

# E loses a quarter every 2**(bits of the block count - DECAY_LAG) blocks; half as often from SETTLED on.
FIRST_COUNT, COUNT_BITS, DECAY_LAG, SETTLED = 16, 17, 4, 2048

DEFAULT_PASSES = 4


@dataclass(frozen=True, kw_only=True)
class PcaParameters(PixelParameters):
    """Each neuron in turn:  y = w·r;  r -= y w;  w += y r / E."""

    neurons: int = parameter(16, int, 1, INPUTS, "the components that code a block")
    passes: int | None = parameter(
        None,
        int,
        0,
        100_000,
        f"of learning over the images; by default {DEFAULT_PASSES}, or 0 with weights",
        core=False,
    )
    result: str = choice("reconstruction", "coefficients", help="the image rebuilt, or each block's code")
    rule: str = choice("deflation", "textbook", help="the core's rule, or in float only Sanger's as printed")
    learning_rate: float | None = parameter(
        None, float, 1e-9, 10, "η of the textbook rule; by default 0.01", core=False
    )
    seed: int = parameter(0, int, 0, 2**31 - 1, "of the random first weights", core=False)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.learning_rate is not None and self.rule != "textbook":
            raise InputError(
                f"{spelled('learning_rate')} is for the textbook rule; set {spelled('rule')} to textbook"
            )


@dataclass(frozen=True)
class State:
    """All that the array has learned. Energies are sums of y² with white at 1."""

    weights: NDArray[Any]
    energies: NDArray[np.float64]
    count: int

    @classmethod
    def random(cls, neurons: int, seed: int) -> Self:
        """Weights within ±1/8. NumPy promises that a raw stream stays the same in every release."""
        raw = np.random.PCG64(seed).random_raw(neurons * INPUTS)
        weights = (np.asarray(raw) >> np.uint64(43)).reshape(neurons, INPUTS) * WEIGHT.step - 1 / 8
        return cls(weights, np.full(neurons, FIRST_ENERGY * 2.0**ENERGY_SHIFT * LEVEL.step**2), FIRST_COUNT)

    @classmethod
    def from_words(cls, words: NDArray[Any]) -> Self:
        neurons = len(words) // (INPUTS + 1)
        weights = words[: neurons * INPUTS].astype(np.uint32).view(np.int32).reshape(neurons, INPUTS)
        return cls(weights * WEIGHT.step, words[-neurons - 1 : -1] * _energy_steps(neurons), int(words[-1]))

    def words(self) -> NDArray[np.uint32]:
        """As the core's register port shows it: each neuron's weights, the energies, and the block count."""
        energies = Q(ENERGY_BITS).quantise(self.energies / _energy_steps(len(self.energies)))
        return np.concatenate([WEIGHT.quantise(self.weights).ravel(), energies, [self.count]]).astype(
            np.uint32
        )


def _energy_steps(neurons: int) -> NDArray[Any]:
    return np.asarray(np.ldexp(LEVEL.step**2, ENERGY_SHIFT + 2 * MEAN_BITS * (np.arange(neurons) == 0)))
