"""The benchmarks' images: scikit-image's, and the PNG files in any folder on the command line."""

import sys
from pathlib import Path

import skimage.data

from amacrine import read_image


def photographs():
    images = [getattr(skimage.data, name)() for name in ("camera", "astronaut", "coffee", "chelsea")]
    files = [file for folder in sys.argv[1:] for file in sorted(Path(folder).glob("*.png"))]
    return [read_image(each) for each in images + files]
