"""The golden model: exactly the integers of `amacrine.hdl.pca`."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from amacrine.models.blocks import WHITE
from amacrine.models.fixed_point import round_shift
from amacrine.models.jit import kernel
from amacrine.models.lanes import bit_length, greatest, lanes_of, loader, maximum, minimum, store, total
from amacrine.models.pca import parameters as p
from amacrine.models.pca.parameters import INPUTS
from amacrine.models.pca.schedule import counted, decay_period

Array = NDArray[Any]

_load = loader(INPUTS)
_FRACTION, _WEIGHT_FRACTION = p.FACTOR.fraction_bits, p.WEIGHT.fraction_bits
_MOST_Y, _MOST_RESIDUAL, _MOST_WEIGHT = p.COEFFICIENT.high, p.RESIDUAL.high, p.WEIGHT.high


def frame(words: NDArray[np.uint32], blocks: NDArray[np.int16], learn: bool) -> tuple[Array, Array, Array]:
    """For one frame's blocks: the codes of their reconstructions and coefficients, and the state after."""
    words, neurons = words.copy(), len(words) // (INPUTS + 1)
    weights = words[: neurons * INPUTS].view(np.int32)
    rebuilt, coefficients = np.empty_like(blocks), np.empty((len(blocks), neurons), np.int32)
    _chain(blocks, weights, weights.copy(), words[neurons * INPUTS :], learn, rebuilt, coefficients)
    return rebuilt, coefficients, words


@kernel
def _chain(
    blocks: Array, weights: Array, stale: Array, tail: Array, learn: bool, rebuilt: Array, coefficients: Array
) -> None:
    """`tail` holds the energies and the count.

    In the core a block meets a neuron before the block ahead of it has left, so y comes from the `stale`
    weights, which lack that one's update.
    """
    for block in range(len(blocks)):
        x = r = lanes_of(np.int32, _load(blocks, block * INPUTS))
        count = int(tail[-1])
        decay = count & decay_period(count) - 1 == 0
        for j in range(coefficients.shape[1]):
            w = _load(weights, j * INPUTS)
            y = round_shift(
                total(lanes_of(np.int64, (_load(stale, j * INPUTS) >> p.UNUSED_BITS) * r)), _FRACTION
            )
            coefficients[block, j] = y = min(max(y, -_MOST_Y), _MOST_Y)
            sizes = r ^ r >> 31
            r = _limited(r - round_shift((w >> p.UNUSED_BITS) * y, _FRACTION), _MOST_RESIDUAL)
            if not learn:
                continue

            extra = 0 if j else p.MEAN_BITS
            energy = np.int64(tail[j])
            gained = 0 if energy >> p.ENERGY_BITS - 1 else y * y >> p.ENERGY_SHIFT + 2 * extra
            tail[j] = energy = energy + gained - (energy >> 2) * decay
            # The gain is y / 2**(bits of E - 1), or less where that would move a weight too far.
            spare = p.GAIN_FRACTION - p.GAIN_BITS
            by_energy = bit_length(energy) - 1 + p.ENERGY_SHIFT + extra - spare
            by_size = bit_length(greatest(sizes)) + p.CAUTION - extra - spare
            gain = y << p.GAIN_BITS >> max(by_energy, bit_length(y ^ y >> 63) + max(by_size, 0))
            store(stale, j * INPUTS, w)
            step = round_shift(r * gain, p.GAIN_FRACTION + extra - _WEIGHT_FRACTION)
            store(weights, j * INPUTS, _limited(w + step, _MOST_WEIGHT))
        if learn:
            tail[-1] = counted(count)
        store(rebuilt, block * INPUTS, minimum(maximum(x - r, 0), WHITE))


@kernel
def _limited(lanes: Any, high: int) -> Any:
    return minimum(maximum(lanes, -high - 1), high)
