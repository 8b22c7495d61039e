"""The retina as a researcher would script it: a float32 SciPy DCT on all cores. Usage: IMAGE OUT.npy"""

import sys

import numpy as np
from scipy import fft

LOG = np.log(np.arange(256) / 255 + 1 / 256).astype(np.float32)


def gains(shape, space_constant):
    down, across = (2 - 2 * np.cos(np.pi * np.arange(n) / n) for n in shape)
    return (1 / (1 + space_constant**2 * np.add.outer(down, across))).astype(np.float32)


def solve(u, gain):
    modes = fft.dctn(u, workers=-1)
    modes *= gain
    return fft.idctn(modes, workers=-1, overwrite_x=True)


def contrast(pixels, gain):
    u = LOG.take(pixels)
    u -= solve(u, gain)
    return u


if __name__ == "__main__":
    import cv2

    image = cv2.imread(sys.argv[1], cv2.IMREAD_GRAYSCALE)
    np.save(sys.argv[2], contrast(image, gains(image.shape, 4)))
