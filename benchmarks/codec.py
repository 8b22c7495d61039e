"""The codec beside optimised JPEG, in real bytes. Usage: [FOLDER OF PHOTOGRAPHS]"""

import tempfile
from functools import partial
from pathlib import Path

import cv2
import jpeg_peer
import numpy as np
import skimage.data
from photographs import photographs
from timing import amacrine, heading, medians, row

from amacrine import compress, decompress

RATES = (0.25, 0.5, 1, 2)


def gains(images):
    colour = [getattr(skimage.data, name)() for name in ("astronaut", "coffee", "chelsea")]
    heading("Mean dB over JPEG", *(f"{bpp} bpp" for bpp in RATES))
    ways = {
        "8 learned vectors": (images, 8),
        "32 learned vectors": (images, 32),
        "The DCT alone": (images, 0),
    }
    for name, (some, neurons) in (ways | {"Colour, 8 learned vectors": (colour, 8)}).items():
        found = [
            [compress(image, bpp=bpp, neurons=neurons).psnr - jpeg_peer.psnr_at(image, bpp) for image in some]
            for bpp in RATES
        ]
        row(name, *(f"{np.mean(each):+.2f}" for each in found))


def speed(image, folder):
    heading("At 1 bpp, s", "Encode", "Decode", "`compress`", "`decompress`", "JPEG encode", "JPEG decode")
    for size in ((256, 256), (768, 512), (3840, 2160)):
        pixels = np.pad(image, ((0, size[1]), (0, size[0])), "symmetric")[: size[1], : size[0]].copy()
        cv2.imwrite(str(folder / "in.png"), pixels)
        jobs = [
            partial(compress, pixels, bpp=1),
            partial(decompress, compress(pixels, bpp=1).content),
            partial(amacrine, "compress", "in.png", "-o", "a.amz", "--bpp", 1, cwd=folder),
            partial(amacrine, "decompress", "a.amz", "-o", "out.png", cwd=folder),
            partial(jpeg_peer.encoded, pixels, 75),
            partial(cv2.imdecode, jpeg_peer.encoded(pixels, 75), cv2.IMREAD_GRAYSCALE),
        ]
        row("{}×{}".format(*size), *(f"{each:.2g}" for each in medians(jobs, 5)))


if __name__ == "__main__":
    images = photographs()
    gains(images)
    with tempfile.TemporaryDirectory() as name:
        speed(images[0], Path(name))
