"""What a picture looks like, whatever it shows: its colours, and how well it was taken."""

import cv2
import numpy as np

from edge.records import Appearance, Pixels
from edge.vision.shots import colour_shares

_HALF_SHARP = 0.25  # fine detail beside overall contrast


def appearance_of(thumbnail: Pixels) -> Appearance:
    grey = cv2.cvtColor(thumbnail, cv2.COLOR_BGR2GRAY)
    mean, spread = (float(each[0, 0]) for each in cv2.meanStdDev(grey))
    detail = float(cv2.meanStdDev(cv2.Laplacian(grey, cv2.CV_16S))[1][0, 0]) / (spread + 10)
    clipped = 1 - cv2.countNonZero(cv2.inRange(grey, np.array(8), np.array(247))) / grey.size
    exposure = (1 - clipped / 2) * (1 - ((mean - 120) / 140) ** 2)
    colours = np.rint(255 * np.sqrt(colour_shares(thumbnail[::4, ::4].copy()))).astype(np.uint8)
    return Appearance(colours.tobytes(), round(detail / (detail + _HALF_SHARP) * exposure, 3))
