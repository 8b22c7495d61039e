"""OpenCV's fastest semi-global matcher, made dense. Usage: LEFT RIGHT DISPARITIES OUT.pfm"""

import sys

import cv2
import numpy as np


def match(left, right, disparities):
    """In sixteenths, negative in holes. The padding lets it answer at the left border too."""
    matcher = cv2.StereoSGBM_create(
        minDisparity=0,
        numDisparities=disparities,
        blockSize=3,
        P1=72,
        P2=100,
        disp12MaxDiff=1,
        preFilterCap=31,
        uniquenessRatio=10,
        speckleWindowSize=100,
        speckleRange=1,
        mode=cv2.STEREO_SGBM_MODE_SGBM_3WAY,
    )
    pair = (cv2.copyMakeBorder(each, 0, 0, disparities, 0, cv2.BORDER_REPLICATE) for each in (left, right))
    return matcher.compute(*pair)[:, disparities:]


def disparity(left, right, disparities):
    """Holes take the smaller of their row's neighbours, and then comes a 5×5 median."""
    found = match(left, right, disparities)
    none = np.iinfo(np.int16).max
    ends = []
    for rows in (found, found[:, ::-1]):
        nearest = np.maximum.accumulate(
            np.where(rows >= 0, np.arange(rows.shape[1], dtype=np.int16), 0), axis=1
        )
        end = np.take_along_axis(rows, nearest, axis=1)
        ends.append(np.where(end < 0, none, end))
    filled = np.minimum(ends[0], ends[1][:, ::-1])
    filled[filled == none] = 0
    return cv2.medianBlur(filled, 5) / np.float32(16)


if __name__ == "__main__":
    cv2.setNumThreads(1)
    pair = (cv2.imread(path, cv2.IMREAD_GRAYSCALE) for path in sys.argv[1:3])
    cv2.imwrite(sys.argv[4], disparity(*pair, int(sys.argv[3])))
