"""Float arithmetic that gives the same bits on every machine, for designs whose result becomes hardware.

BLAS libraries sum in different orders, and maths libraries differ in the last bit; an iterated fit turns
that into different integers. IEEE 754 does fix + - × ÷ and the square root, and these use nothing else.
"""

import math

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]


def inner(a: Floats, b: Floats) -> Floats:
    """Σ a·b over the first axis, from first to last."""
    result: Floats = np.cumsum(a * b, axis=0)[-1]
    return result


def gram(rows: Floats) -> Floats:
    """rows @ rows.T, after each row is rounded to 20 bits. Sums of up to 8,192 products are then exact."""
    assert rows.shape[1] <= 1 << 13
    scale = np.ldexp(1.0, np.frexp(np.abs(rows).max(axis=1, keepdims=True))[1] - 20)
    whole = np.rint(rows / scale)
    result: Floats = (whole @ whole.T) * scale * scale.T
    return result


def least_squares(products: Floats) -> tuple[Floats, Floats]:
    """From the Gram matrix of a basis and then a target: the best weights, and the basis's inverse Gram."""
    swept = products.copy()
    for k in range(len(swept) - 1):
        column, pivot = swept[k].copy(), swept[k, k]
        swept -= np.multiply.outer(column, column) / pivot
        swept[k] = swept[:, k] = column / pivot
        swept[k, k] = -1 / pivot
    return swept[-1, :-1], -swept[:-1, :-1]


def cosine(half_turns: Floats) -> Floats:
    """cos(π × half_turns), from its series."""
    angle = np.pi * ((half_turns + 1) % 2 - 1)
    series = [(-1) ** n / math.factorial(2 * n) for n in reversed(range(16))]
    result: Floats = np.polyval(series, angle * angle)
    return result


def cosine_basis(size: int) -> Floats:
    """The orthonormal DCT-II, with a row for each frequency."""
    frequency = np.arange(size)[:, None]
    basis: Floats = cosine(frequency * (np.arange(size) + 0.5) / size) * np.sqrt((1 + (frequency > 0)) / size)
    return basis
