"""The benchmarks' images: the PNG files in the folder on the command line, or else scikit-image's."""

import sys
from pathlib import Path

import skimage.data

from amacrine import read_image


def photographs():
    if len(sys.argv) > 1:
        return [read_image(path) for path in sorted(Path(sys.argv[1]).glob("*.png"))]
    names = ("camera", "astronaut", "coffee", "chelsea", "rocket", "coins")
    return [read_image(getattr(skimage.data, name)()) for name in names]
