"""Dense layers in float, and in exactly the integers of `amacrine.hdl.dense`."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from amacrine.models.errors import InputError
from amacrine.models.fixed_point import Q, round_shift, saturate

Array = NDArray[Any]

# Weights and biases; a unit's sum, which is also a linear unit's output; and a sigmoid's output.
WEIGHT = Q(4, 13, signed=True)
SUM = Q(5, 12, signed=True)
ACTIVITY = Q(1, 16)

# The sigmoid is straight between this many knots, and constant beyond the outer ones.
SIGMOID_INPUT, KNOT_BITS = Q(3, SUM.fraction_bits, signed=True), 8
BETWEEN_BITS = SIGMOID_INPUT.bits - KNOT_BITS


def sigmoid(z: Array) -> Array:
    return np.asarray(0.5 + 0.5 * np.tanh(0.5 * z))


KNOTS = ACTIVITY.quantise(
    sigmoid(np.arange(SIGMOID_INPUT.low, SIGMOID_INPUT.high + 2, 1 << BETWEEN_BITS) * SIGMOID_INPUT.step)
)


@dataclass(frozen=True)
class Layer:
    """A row of weights and a bias for each unit."""

    weights: Array
    bias: Array
    is_sigmoid: bool

    def __call__(self, inputs: Array) -> Array:
        sums = inputs @ self.weights.T + self.bias
        return sigmoid(sums) if self.is_sigmoid else sums

    def quantised(self) -> "Layer":
        """With codes of WEIGHT."""
        if (largest := max(np.abs(self.weights).max(), np.abs(self.bias).max())) > 1 << WEIGHT.integer_bits:
            raise InputError(
                f"the weights reach {largest:.3g}, and the core's end at {1 << WEIGHT.integer_bits}; "
                "use backend float, or train again"
            )
        return Layer(WEIGHT.quantise(self.weights), WEIGHT.quantise(self.bias), self.is_sigmoid)


def fixed(layers: Sequence[Layer], codes: Array, q: Q) -> Array:
    """The codes that quantised layers put out, for rows of codes in the format `q`."""
    for layer in layers:
        # Exact, in any order: the sums stay far below 2**53.
        sums = (codes.astype(np.float64) @ layer.weights.T.astype(np.float64)).astype(np.int64)
        sums += layer.bias << q.fraction_bits
        codes = round_shift(sums, q.fraction_bits + WEIGHT.fraction_bits - SUM.fraction_bits)
        codes, q = saturate(codes, SUM.low, SUM.high), SUM
        if layer.is_sigmoid:
            knot, along = np.divmod(
                saturate(codes, SIGMOID_INPUT.low, SIGMOID_INPUT.high) - SIGMOID_INPUT.low, 1 << BETWEEN_BITS
            )
            codes, q = KNOTS[knot] + round_shift(np.diff(KNOTS)[knot] * along, BETWEEN_BITS), ACTIVITY
    return codes


def stride(count: int) -> int:
    """The words that the register port gives to a row of `count` weights."""
    return 1 << max(count - 1, 1).bit_length()


def to_words(hidden: Layer, output: Layer) -> NDArray[np.uint32]:
    """Quantised layers as the register port shows them.

    Each hidden unit's input weights; each one's output weights; the output biases; the hidden biases.
    """
    tables = hidden.weights, np.vstack([output.weights.T, output.bias])
    rows = [np.pad(table, ((0, 0), (0, stride(table.shape[1]) - table.shape[1]))).ravel() for table in tables]
    return np.concatenate([*rows, hidden.bias]).astype(np.uint32)


def from_words(words: NDArray[np.uint32], hidden: Layer, output: Layer) -> tuple[Layer, Layer]:
    """Quantised layers of the same shapes as these."""
    (units, inputs), outputs = hidden.weights.shape, len(output.bias)
    first, second, bias = np.split(words.view(np.int32).astype(np.int64), [units * stride(inputs), -units])
    second = second.reshape(units + 1, -1)[:, :outputs]
    return (
        Layer(first.reshape(units, -1)[:, :inputs], bias, hidden.is_sigmoid),
        Layer(second[:-1].T, second[-1], output.is_sigmoid),
    )
