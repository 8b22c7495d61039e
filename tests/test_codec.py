"""`compress` and `decompress`."""

import os
import re
import struct
import zlib
from pathlib import Path

import cv2
import jpeg_peer
import numpy as np
import pytest
import skimage.data
from hypothesis import given, settings
from hypothesis import strategies as st
from skimage.metrics import peak_signal_noise_ratio

from amacrine import InputError, compress, decompress, read_image
from amacrine.models.codec import basis, transform

STORED = Path(__file__).with_name("stored")


def sealed(body):
    return body + struct.pack("<I", zlib.crc32(body))


@pytest.fixture(scope="module")
def content(photograph):
    return compress(photograph[:40, :50], bpp=2).content


@pytest.mark.parametrize(("bpp", "gain"), [(0.5, 1.3), (1, 2.2)])
def test_photographs_beat_optimised_jpeg_at_the_same_size(bpp, gain):
    gains = []
    for name in ("camera", "astronaut", "coffee", "chelsea"):
        image = read_image(getattr(skimage.data, name)())
        found = compress(image, bpp=bpp)
        assert 0.99 * bpp <= 8 * len(found.content) / image.size <= bpp
        psnr = peak_signal_noise_ratio(image, decompress(found.content).image)
        assert found.psnr == pytest.approx(psnr)
        gains.append(psnr - jpeg_peer.psnr_at(image, bpp))
    assert np.mean(gains) >= gain


@settings(max_examples=50)
@given(
    st.tuples(st.integers(1, 40), st.integers(1, 40)),
    st.sampled_from([(), (3,)]),
    st.sampled_from([np.uint8, np.uint16]),
    st.sampled_from([1, 2, 256]),
    st.floats(10, 60),
    st.sampled_from([0, 8, 64]),
)
def test_any_image_comes_back_with_its_psnr(shape, channels, dtype, greys, psnr, neurons):
    levels = np.random.default_rng(shape).integers(0, greys, shape + channels)
    image = (levels * (np.iinfo(dtype).max // max(greys - 1, 1))).astype(dtype)
    found = decompress(compress(image, psnr=psnr, neurons=neurons).content).image
    assert (found.shape, found.dtype) == (image.shape, image.dtype)
    assert (
        np.mean((found - image.astype(float)) ** 2) <= np.iinfo(dtype).max ** 2 / 10 ** (psnr / 10) * 1.0001
    )


def test_a_psnr_is_met_closely_and_a_high_rate_is_lossless(photograph):
    assert 35 <= compress(photograph, psnr=35).psnr < 35.05
    np.testing.assert_array_equal(decompress(compress(photograph, bpp=30).content).image, photograph)


def test_a_sensors_depth_is_kept(photograph):
    twelve = photograph.astype(np.uint16) * 16
    found = decompress(compress(twelve, psnr=40, pixel_bits=12).content).image
    assert 40 <= peak_signal_noise_ratio(twelve, found, data_range=4095) < 40.1


def test_the_basis_is_orthonormal_and_holds_what_was_learned(random):
    pattern = np.outer(np.cos(np.arange(8)), np.ones(8)) + np.eye(8)
    pattern = (pattern - pattern.mean()).ravel() / np.linalg.norm(pattern - pattern.mean())
    blocks = 2000 + random.normal(0, 900, (500, 1)) * pattern + random.normal(0, 4, (500, 64))
    vectors = basis.turned(basis.learned(blocks.astype(np.int16), 8))
    np.testing.assert_allclose(vectors @ vectors.T, np.eye(64), atol=1e-12)
    assert np.abs(vectors @ pattern).max() > 0.95 > np.abs(basis.dct() @ pattern).max()


def test_tiles_leave_no_seam(photograph, monkeypatch):
    content = compress(photograph, bpp=0.5).content
    whole = decompress(content).image
    monkeypatch.setattr(transform, "_TILE", 3)
    np.testing.assert_array_equal(decompress(content).image, whole)


@pytest.mark.parametrize("core", ["Nehalem", "Haswell"])
@pytest.mark.parametrize("name", ["grey", "colour", "deep"])
def test_a_file_of_format_1_gives_the_same_pixels_with_any_instructions(cli, tmp_path, name, core):
    environment = os.environ | {
        "OPENBLAS_CORETYPE": core,
        "NPY_DISABLE_CPU_FEATURES": "X86_V4 X86_V3" * (core == "Nehalem"),
    }
    cli("decompress", STORED / f"{name}-1.amz", "-o", "out.png", env=environment)
    found, expected = (
        cv2.imread(str(file), cv2.IMREAD_UNCHANGED)
        for file in (tmp_path / "out.png", STORED / f"{name}-1.png")
    )
    np.testing.assert_array_equal(found, expected, strict=True)


def test_a_colour_file_comes_back_in_its_own_colours(cli, tmp_path):
    cv2.imwrite(str(tmp_path / "in.png"), skimage.data.coffee()[:99, :130, ::-1])
    found = cli("compress", "in.png", "-o", "a.amz", "--bpp", 1.5, "--json")
    assert found["bpp"] == 8 * (tmp_path / "a.amz").stat().st_size / (99 * 130)
    assert cli("decompress", "a.amz", "-o", "out.png", "--json")["psnr"] == pytest.approx(
        found["psnr"], abs=0.01
    )
    assert cv2.PSNR(*(cv2.imread(str(tmp_path / name)) for name in ("in.png", "out.png"))) == pytest.approx(
        found["psnr"]
    )


def test_every_cut_and_every_changed_byte_is_refused(content):
    for place in range(len(content)):
        for damaged in (
            content[:place],
            content[:place] + bytes([content[place] ^ 16]) + content[place + 1 :],
        ):
            with pytest.raises(InputError, match=r"not an \.amz|cut short or damaged"):
                decompress(damaged)


@pytest.mark.parametrize(
    ("place", "field", "complaint"),
    [
        (3, b"\2", "version 2"),
        (4, struct.pack("<II", 2**32 - 1, 2**32 - 1), "limit"),
        (4, struct.pack("<II", 9000, 9000), "cannot hold"),
        (4, struct.pack("<II", 0, 5), "cannot hold"),
        (12, b"\2", "impossible"),
        (15, struct.pack("<f", np.nan), "impossible"),
    ],
)
def test_an_absurd_header_is_refused_despite_its_checksum(content, place, field, complaint):
    with pytest.raises(InputError, match=complaint):
        decompress(sealed(content[:place] + field + content[place + len(field) : -4]))


@settings(max_examples=100)
@given(st.integers(21, 400), st.binary(min_size=1, max_size=40))
def test_made_up_data_give_an_image_or_an_error(content, place, noise):
    try:
        shape = decompress(sealed(content[:place] + noise + content[place + len(noise) : -4])).image.shape
    except InputError:
        return
    assert shape == (40, 50)


@pytest.mark.parametrize(
    ("command", "complaint"),
    [
        ("compress in.png -o a.amz", "either.*--bpp.*--psnr"),
        ("compress in.png -o a.amz --bpp 1 --psnr 30", "either"),
        ("compress in.png -o a.amz --bpp 0.001", "in.png: .*raise.*--bpp"),
        ("compress in.png -o a.jpg --bpp 1", "a.jpg.*.amz"),
        ("decompress in.png -o out.png", "in.png: not an .amz"),
        ("decompress gone.amz -o out.png", "gone.amz: No such file"),
    ],
)
def test_bad_input_gets_one_line_and_writes_nothing(cli, tmp_path, photograph, command, complaint):
    cv2.imwrite(str(tmp_path / "in.png"), photograph)
    assert re.fullmatch(f"amacrine: .*{complaint}.*\n", cli(*command.split(), code=2).stderr)
    assert [file.name for file in tmp_path.iterdir()] == ["in.png"]
