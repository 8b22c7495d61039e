"""From an OpenCV calibration of two cameras to rectified input, and on to depth in metres.

The cameras here are made up, and look at a slanted wall. With real ones, take the calibration from
cv2.stereoCalibrate and the two images from the cameras.
"""

import cv2
import numpy as np
from skimage.data import camera

import amacrine

size = (640, 480)
intrinsics = (
    np.array([[600.0, 0, 318], [0, 600, 242], [0, 0, 1]]),
    np.array([[606.0, 0, 325], [0, 606, 236], [0, 0, 1]]),
)
distortions = np.array([-0.12, 0.03, 0, 0, 0]), np.array([-0.10, 0.02, 0, 0, 0])
# A point p of the left camera is rotation @ p + translation in the right one.
rotation, translation = (
    cv2.Rodrigues(np.array([0.01, -0.02, 0.005]))[0],
    np.array([[-0.12], [0.002], [0.001]]),
)
# The wall's points have wall @ p = 1.
wall = np.array([0.1, 0, 0.4])
texture = np.uint8(camera() / 2 + np.random.default_rng(0).integers(0, 128, (512, 512)))


def photograph(side, rotation, translation):
    pixels = np.mgrid[: size[0], : size[1]].T.reshape(-1, 1, 2).astype(float)
    rays = (
        np.insert(cv2.undistortPoints(pixels, intrinsics[side], distortions[side])[:, 0], 2, 1, axis=1)
        @ rotation
    )
    centre = -translation.ravel() @ rotation
    points = centre + rays * ((1 - wall @ centre) / (rays @ wall))[:, None]
    places = np.float32(256 + 120 * points[:, :2]).reshape(size[1], size[0], 2)
    return cv2.remap(texture, places, None, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REFLECT)


raw = photograph(0, np.eye(3), np.zeros(3)), photograph(1, rotation, translation)

# Rectify: afterwards a point lies on the same row of both images. alpha=0 leaves no empty corners.
calibration = intrinsics[0], distortions[0], intrinsics[1], distortions[1], size, rotation, translation
rectified = cv2.stereoRectify(*calibration, alpha=0)
turns, projections = rectified[:2], rectified[2:4]
left, right = (
    cv2.remap(image, *cv2.initUndistortRectifyMap(*lens, size, cv2.CV_32FC1), cv2.INTER_LINEAR)
    for image, *lens in zip(raw, intrinsics, distortions, turns, projections, strict=True)
)

focal_length = projections[0][0, 0]
stereo = amacrine.Stereo(
    disparities=64,
    focal_length=focal_length,
    baseline=-projections[1][0, 3] / focal_length,
    principal_offset=projections[1][0, 2] - projections[0][0, 2],
)
depth = stereo.depth(stereo.run(left, right))

ray = turns[0].T @ np.linalg.solve(projections[0][:, :3], [320, 240, 1])
print(f"At the centre the wall is {1 / (wall @ ray):.3f} m away, and is measured at {depth[240, 320]:.3f} m")
assert abs(depth[240, 320] * (wall @ ray) - 1) < 0.02
