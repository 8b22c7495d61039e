"""The float model against closed forms, and against the grid's equation solved by other means."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse, special
from scipy.sparse.linalg import spsolve

from amacrine import Retina

DARK = 1 / 256


def contrast(u, space_constant):
    """The result for the image whose photoreceptors give u."""
    return Retina(space_constant=space_constant).run(np.exp(u) - DARK, backend="float")


def open_line(nodes):
    """The Laplacian of a chain of resistors with nothing at its ends."""
    incidence = sparse.eye(nodes - 1, nodes, 1) - sparse.eye(nodes - 1, nodes)
    return incidence.T @ incidence


@given(st.integers(1, 30), st.integers(1, 30), st.floats(0.25, 32), st.integers(0, 1000))
def test_it_solves_kirchhoffs_equations(height, width, space_constant, seed):
    pixels = np.random.default_rng(seed).integers(0, 256, (height, width), dtype=np.uint8)
    u = np.log(pixels / 255 + DARK)
    grid = sparse.eye(u.size) + space_constant**2 * sparse.kronsum(open_line(width), open_line(height))
    v = spsolve(grid.tocsc(), u.ravel()).reshape(u.shape)
    result = Retina(space_constant=space_constant).run(pixels, backend="float")
    np.testing.assert_allclose(result, u - v, atol=1e-9)


@pytest.mark.parametrize("space_constant", [0.5, 4, 16])
def test_an_edge_decays_geometrically(space_constant):
    decay = 1 + 1 / (2 * space_constant**2) - np.sqrt(1 + 1 / (4 * space_constant**2)) / space_constant
    u = np.tile(np.repeat([-3.0, -1.0], 400), (3, 1))
    expected = 2 * decay ** np.arange(1, 51) / (1 + decay)
    result = contrast(u, space_constant)[1]
    np.testing.assert_allclose(result[400:450], expected, atol=1e-9)
    np.testing.assert_allclose(result[399:349:-1], -expected, atol=1e-9)


@pytest.mark.parametrize(("down", "across"), [(0, 1), (3, 7), (22, 36)])
def test_a_cosine_mode_is_only_scaled(down, across):
    y, x = np.indices((23, 37)) + 0.5
    mode = np.cos(np.pi * down * y / 23) * np.cos(np.pi * across * x / 37)
    gain = 1 / (1 + 16 * (4 - 2 * np.cos(np.pi * down / 23) - 2 * np.cos(np.pi * across / 37)))
    np.testing.assert_allclose(contrast(mode - 2, 4), (1 - gain) * mode, atol=1e-9)


def test_a_point_spreads_as_a_bessel_function():
    u = np.full((301, 301), -3.0)
    u[150, 150] += 1
    distance = np.arange(12, 40)
    expected = special.k0(distance / 8) / (2 * np.pi * 64)
    np.testing.assert_allclose(-contrast(u, 8)[150, 150 + distance], expected, rtol=0.005)


def test_the_centre_of_a_disc_follows_a_bessel_function():
    inside = np.hypot(*(np.indices((301, 301)) - 150)) <= 20
    ratio = np.sqrt(inside.sum() / np.pi) / 12
    assert contrast(inside * 2.0 - 3, 12)[150, 150] == pytest.approx(2 * ratio * special.k1(ratio), rel=0.002)
