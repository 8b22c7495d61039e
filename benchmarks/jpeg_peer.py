"""libjpeg, through OpenCV, with optimised Huffman tables."""

import cv2
import numpy as np


def encoded(image, quality):
    image = image if image.ndim == 2 else image[..., ::-1]
    return cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, quality, cv2.IMWRITE_JPEG_OPTIMIZE, 1])[1]


def psnr_at(image, bpp):
    """Between the two qualities whose files are nearest in size."""
    files = [encoded(image, quality) for quality in range(1, 101)]
    flag = cv2.IMREAD_GRAYSCALE if image.ndim == 2 else cv2.IMREAD_COLOR_RGB
    rates = [8 * len(file) / (image.shape[0] * image.shape[1]) for file in files]
    return np.interp(bpp, rates, [cv2.PSNR(image, cv2.imdecode(file, flag)) for file in files])
