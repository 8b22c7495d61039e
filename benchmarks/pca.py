"""The array and the auto-associator beside the KLT and scikit-learn. Usage: [FOLDER OF PHOTOGRAPHS]"""

import tempfile
from functools import partial
from pathlib import Path

import cv2
import numpy as np
from photographs import photographs
from sklearn.decomposition import IncrementalPCA
from timing import amacrine, heading, medians, row

from amacrine import Autoencoder, Pca
from amacrine.models.blocks import cut

CROPS = 96


def crops(images):
    random = np.random.default_rng(1)
    for index in range(CROPS):
        image = images[index % len(images)]
        y, x = random.integers(0, np.array(image.shape) - 255)
        yield image[y : y + 256, x : x + 256]


def under_klt(image, rebuilt, neurons):
    least = (np.linalg.svd(cut(image / 255, 8), compute_uv=False)[neurons:] ** 2).sum()
    return 10 * np.log10(((rebuilt - image / 255) ** 2).sum() / least)


def shuffled(crop):
    """The same blocks in a random order."""
    return np.hstack(np.random.default_rng(0).permutation(cut(crop, 8)).reshape(-1, 8, 8))


def accuracy(images):
    ways = {
        "Array, `fixed`": lambda crop, m: Pca(neurons=m).run(crop),
        "Array, `float`": lambda crop, m: Pca(neurons=m).run(crop, backend="float"),
        "Array, `fixed`, blocks shuffled": lambda crop, m: Pca(neurons=m).train(shuffled(crop)).run(crop),
        "Array, `fixed`, 16 passes": lambda crop, m: Pca(neurons=m, passes=16).run(crop),
        "Textbook rule": lambda crop, m: Pca(neurons=m, rule="textbook").run(crop),
        "Auto-associator, `fixed`": lambda crop, m: Autoencoder(neurons=m).run(crop),
        "The same with sigmoids": lambda crop, m: Autoencoder(neurons=m, activation="sigmoid").run(crop),
    }
    heading("dB under the KLT: mean / ninth of ten / worst", "8 neurons", "16 neurons")
    for name, way in ways.items():
        found = [[under_klt(crop, way(crop, m), m) for crop in crops(images)] for m in (8, 16)]
        row(
            name, *(f"{np.mean(each):.2f} / {np.quantile(each, 0.9):.2f} / {max(each):.2f}" for each in found)
        )


def speed(image, folder):
    heading("One pass", "Neurons", "`fixed`, ms", "`float`, ms", "IncrementalPCA, ms", "`train pca`, s")
    for size, neurons in (
        ((256, 256), 8),
        ((256, 256), 16),
        ((1920, 1080), 8),
        ((1920, 1080), 16),
        ((1920, 1080), 64),
    ):
        pixels, pca = cv2.resize(image, size), Pca(neurons=neurons, passes=1)
        cv2.imwrite(str(folder / "in.png"), pixels)
        # The peer's blocks are cut beforehand, and not timed.
        blocks = cut(np.float32(pixels / 255), 8)
        jobs = [partial(pca.train, pixels, backend=backend) for backend in ("fixed", "float")]
        fixed, exact, peer = (
            1e3 * each for each in medians([*jobs, partial(IncrementalPCA(neurons).fit, blocks)], 15)
        )
        command = partial(
            amacrine,
            "train",
            "pca",
            "in.png",
            "-o",
            "w.safetensors",
            "--passes",
            1,
            "--neurons",
            neurons,
            cwd=folder,
        )
        row(
            "{}×{}".format(*size),
            neurons,
            f"{fixed:.2f}",
            f"{exact:.2f}",
            f"{peer:.1f} ({peer / fixed:.1f}×)",
            f"{medians([command], 3)[0]:.2f}",
        )

    heading("Auto-associator, 16 units", "Training, s", "`fixed`, ms", "`float`, ms")
    for size in ((256, 256), (1920, 1080)):
        pixels = cv2.resize(image, size)
        trained = Autoencoder().train(pixels)
        jobs = [partial(trained.run, pixels, backend=backend) for backend in ("fixed", "float")]
        training, *times = medians([partial(Autoencoder().train, pixels), *jobs], 5)
        row("{}×{}".format(*size), f"{training:.2f}", *(f"{1e3 * each:.1f}" for each in times))


if __name__ == "__main__":
    images = photographs()
    with tempfile.TemporaryDirectory() as name:
        speed(images[0], Path(name))
    accuracy(images)
