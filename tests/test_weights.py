"""`train`, `--weights`, and their files."""

import json
import re
from pathlib import Path

import cv2
import numpy as np
import pytest
import safetensors.numpy

from amacrine import Autoencoder, InputError, Pca

STORED = Path(__file__).with_name("stored")


@pytest.fixture(autouse=True)
def files(tmp_path, photograph):
    cv2.imwrite(str(tmp_path / "photo.png"), photograph)
    Pca(neurons=3).weights.save(tmp_path / "pca.safetensors")


@pytest.mark.parametrize("system", [Pca, Autoencoder])
def test_trained_weights_give_what_learning_on_the_image_does(cli, tmp_path, photograph, system):
    cli("train", system.name, "photo.png", "-o", "my wéights/w.safetensors", "--neurons", 3)
    cli("run", system.name, "photo.png", "-o", "out.npy", "--weights", "my wéights/w.safetensors")
    np.testing.assert_array_equal(np.load(tmp_path / "out.npy"), system(neurons=3).run(photograph))
    assert (
        safetensors.numpy.load_file(tmp_path / "my wéights/w.safetensors").keys()
        == system().weights.tensors.keys()
    )


def test_learning_resumes_from_a_file_bit_for_bit(tmp_path, photograph):
    Pca(neurons=5, passes=2).train(photograph, output=tmp_path / "half.safetensors")
    resumed = Pca(tmp_path / "half.safetensors", passes=3).train(photograph)
    assert resumed.weights.content() == Pca(neurons=5, passes=5).train(photograph).weights.content()


def test_compare_gives_each_backends_psnr(cli, photograph):
    found = cli("compare", "pca", "photo.png", "-o", "out", "--json")["inputs"][0]["quality"]
    assert found["fixed"]["psnr"] == pytest.approx(
        cv2.PSNR(Pca().run(photograph), np.float32(photograph / 255), 1)
    )


@pytest.mark.parametrize("name", ["out.png", "out.tiff"])
def test_coefficients_go_to_any_kind_of_file(cli, tmp_path, name):
    cli("run", "pca", "photo.png", "-o", name, "--result", "coefficients", "--neurons", 3)
    assert cv2.imread(str(tmp_path / name), cv2.IMREAD_UNCHANGED).shape[1] == (
        60 if name == "out.tiff" else 240
    )


@pytest.mark.parametrize("system", [Pca, Autoencoder])
def test_weights_of_format_1_give_the_same_result(photograph, system):
    found = system(STORED / f"{system.name}-1.safetensors").run(photograph[:16, :24])
    np.testing.assert_array_equal(found, np.load(STORED / f"{system.name}-1.npy"))


@pytest.mark.parametrize(
    ("command", "complaint"),
    [
        (
            "run autoencoder photo.png -o o.npy --weights pca.safetensors",
            "pca.safetensors: .*for pca, not autoencoder",
        ),
        (
            "run pca photo.png -o o.npy --weights pca.safetensors --neurons 4",
            "pca.safetensors: .*--neurons.* 3, not 4",
        ),
        ("run retina photo.png -o o.npy --weights pca.safetensors", "--weights"),
        ("run pca photo.png -o o.npy --weights photo.png", "photo.png: not a whole safetensors"),
        ("run pca photo.png -o o.npy --weights gone.safetensors", "gone.safetensors: No such file"),
        ("train pca photo.png -o photo.png", ".safetensors"),
        ("train pca photo.png gone.png -o pca.safetensors", "gone.png"),
        ("train retina photo.png -o w.safetensors", "nothing to learn"),
        ("generate pca -o core --rule textbook", "textbook"),
        ("generate autoencoder -o core --block 32", "--block"),
    ],
)
def test_bad_input_gets_one_line_and_changes_nothing(cli, tmp_path, command, complaint):
    before = {file: file.read_bytes() for file in tmp_path.iterdir()}
    assert re.fullmatch(f"amacrine: .*{complaint}.*\n", cli(*command.split(), code=2).stderr)
    assert {file: file.read_bytes() for file in tmp_path.iterdir()} == before


@pytest.mark.parametrize(
    ("tensors", "about", "complaint"),
    [
        ({}, None, "not amacrine's"),
        ({}, {"format_version": 2}, "format_version is 2"),
        ({}, {"parameters": {"neurons": 2}}, "shape"),
        ({}, {"parameters": []}, "neurons"),
        ({"weights": np.full((3, 8, 8), np.nan)}, {}, "finite"),
        ({"more": np.zeros(1)}, {}, "more"),
    ],
)
def test_a_foreign_or_damaged_file_is_named_with_its_fault(tmp_path, tensors, about, complaint):
    good = {"format_version": 1, "system": "pca", "parameters": {"neurons": 3}}
    metadata = None if about is None else {"amacrine": json.dumps(good | about)}
    safetensors.numpy.save_file(
        Pca(neurons=3).weights.tensors | tensors, tmp_path / "w.safetensors", metadata
    )
    with pytest.raises(InputError, match=f"w.safetensors: .*{complaint}"):
        Pca(tmp_path / "w.safetensors")


def test_weights_that_the_core_cannot_hold_are_refused_not_clipped(photograph):
    for system in (Pca({"weights": np.full((16, 8, 8), 1.5)}), Autoencoder({"output.bias": np.full(64, 40)})):
        with pytest.raises(InputError, match="backend float"):
            system.run(photograph)
