"""The scripts behind the figures in docs/measurements.md."""

import os

os.environ.setdefault("OPENCV_FOR_THREADS_NUM", "1")  # as the command does
