"""Making a square of a good photo look like a crop from a fixed camera: its weather, its light and its sensor."""

from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

Canvas = NDArray[np.float32]  # SIDE_PX square, in colour, from 0 to 255
Random = np.random.Generator

SIDE_PX = 160


def log_uniform(random: Random, low: float, high: float) -> float:
    return float(np.exp(random.uniform(np.log(low), np.log(high))))


def cloudy(random: Random, cells: int) -> NDArray[np.float32]:
    """Return smooth noise with about this many bumps across."""
    return np.asarray(
        cv2.resize(
            random.standard_normal((cells, cells), np.float32), (SIDE_PX, SIDE_PX), interpolation=cv2.INTER_CUBIC
        )
    )


def patches(random: Random, level: float) -> NDArray[np.float32]:
    """Return a mask of ragged patches, which cover less the higher the level."""
    noise = cloudy(random, int(random.integers(2, 9))) + 0.5 * cloudy(random, int(random.integers(8, 40)))
    return np.asarray(((noise - level) * log_uniform(random, 1, 10)).clip(0, 1)[..., None], np.float32)


def blot(random: Random) -> NDArray[np.float32]:
    """Return a mask of one ragged patch in the middle."""
    across, down = np.meshgrid(*[np.linspace(-1, 1, SIDE_PX, dtype=np.float32)] * 2)
    turn = random.uniform(0, np.pi)
    along, beside = across * np.cos(turn) + down * np.sin(turn), down * np.cos(turn) - across * np.sin(turn)
    distance = np.hypot(along / random.uniform(0.4, 0.9), beside / random.uniform(0.12, 0.7))
    rough = cloudy(random, int(random.integers(3, 10))) + 0.6 * cloudy(random, int(random.integers(10, 40)))
    inside = (1 - distance + random.uniform(0.15, 0.7) * rough) * log_uniform(random, 1, 8)
    return np.asarray(inside.clip(0, 1)[..., None], np.float32)


def shape(random: Random) -> NDArray[np.float32]:
    """Return the mask of a plain solid in the middle: a ball, a board or a lump."""
    mask, middle = np.zeros((SIDE_PX, SIDE_PX), np.uint8), SIDE_PX / 2 + random.normal(0, 8, 2)
    reach = SIDE_PX * random.uniform(0.3, 0.45) * random.permutation([1, random.choice([1, random.uniform(0.3, 1)])])
    corners = int(random.choice([4, 4, 6, 40, 40]))
    angles = np.linspace(0, 2 * np.pi, corners, endpoint=False) + np.pi / 4 + random.choice([0, random.random()])
    outline = np.column_stack([np.cos(angles), np.sin(angles)]) * reach * (1.35 if corners == 4 else 1)
    middle[0] += random.choice([0, 0, 0, -1, 1]) * SIDE_PX / 2.5  # the frame's edge may cut it
    cv2.fillPoly(mask, [(outline + middle).astype(np.int32)], 255, cv2.LINE_AA)
    return np.asarray(mask[..., None] / 255, np.float32)


def stirred(canvas: Canvas, random: Random) -> Canvas:
    """Move a picture's parts about, as wind moves leaves and water."""
    reach, cells = log_uniform(random, 0.3, 9), int(random.integers(2, 14))
    columns, rows = np.meshgrid(*[np.arange(SIDE_PX, dtype=np.float32)] * 2)
    maps = [axis + reach * (cloudy(random, cells) + np.float32(random.normal(0, 0.5))) for axis in (columns, rows)]
    return np.asarray(cv2.remap(canvas, maps[0], maps[1], cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT), np.float32)


def shaded(canvas: Canvas, random: Random) -> Canvas:
    """Lay patches of shadow or of sun over a picture."""
    gain = log_uniform(random, 0.3, 2.5) ** np.array([random.uniform(0.7, 1), 1, random.uniform(1, 1.15)], np.float32)
    return np.asarray(canvas * (1 + patches(random, random.uniform(-0.5, 1.2)) * (gain - 1)), np.float32)


def speckled(canvas: Canvas, random: Random) -> Canvas:
    """Add what passes close to a lit lens: streaks of rain, flakes, drops and strands of web."""
    marks = np.zeros((SIDE_PX, SIDE_PX), np.uint8)
    step = random.normal(0, (12, 45)) * random.choice([0, 0.3, 1, 3])
    for _ in range(round(log_uniform(random, 1, 12))):
        middle = random.normal(SIDE_PX / 2, SIDE_PX / 4, 2)
        ends = [(middle + side * step).astype(int).tolist() for side in (-1, 1)]
        cv2.line(marks, ends[0], ends[1], int(random.integers(60, 255)), round(log_uniform(random, 1, 45)))
    alpha = cv2.GaussianBlur(marks, (0, 0), log_uniform(random, 0.7, 7))[..., None] / np.float32(255)
    return np.asarray(canvas + alpha * (255 - canvas), np.float32)


def ticking(canvas: Canvas, random: Random) -> tuple[Canvas, Canvas]:
    """Print a piece of a clock on a picture, on a strip or not. Returns it twice, with other digits in the middle."""
    font, ink = int(random.choice([0, 2, 3, 4])), int(random.choice([0, 255, 255]))
    scale, thickness = log_uniform(random, 0.8, 6), log_uniform(random, 1, 4)
    plain, squeeze = canvas.astype(np.uint8), random.uniform(1, 2)
    (width, height), _ = cv2.getTextSize("00000", font, scale, 1)
    row = round(SIDE_PX / 2 + height / 2 + random.normal(0, 12))
    if random.random() < 0.6:
        plain[max(row - round(1.4 * height), 0) : row + round(0.4 * height)] = abs(random.uniform(0, 60) - (255 - ink))
    before, after = ("".join(random.choice(list("0123456789:/ AMP"), 2)) for _ in range(2))
    pictures = []
    for digit in random.choice(10, 2, replace=False):
        marked = np.asarray(cv2.resize(plain, (round(SIDE_PX * squeeze), SIDE_PX)), np.uint8)
        start = round((marked.shape[1] - width) / 2), row
        cv2.putText(marked, f"{before}{digit}{after}", start, font, scale, [ink] * 3, max(round(thickness * scale), 1))
        pictures.append(np.asarray(cv2.resize(marked, (SIDE_PX, SIDE_PX)), np.float32))
    return pictures[0], pictures[1]


def printed(canvas: Canvas, random: Random) -> Canvas:
    return ticking(canvas, random)[0]


def smeared(picture: Canvas, random: Random) -> Canvas:
    """Blur a picture sideways, as movement does in a long exposure."""
    return np.asarray(cv2.blur(picture, (round(log_uniform(random, 2, 22)), int(random.integers(1, 4)))), np.float32)


class Sensor(NamedTuple):
    """What a crop and its background have in common."""

    side_px: int  # of the crop, in the frame
    colours: NDArray[np.float32]  # a matrix, which for infrared gives grey
    gain: float
    gamma: float
    haze: float
    noise: float
    quality: int
    is_grey: bool

    @classmethod
    def drawn(cls, random: Random) -> "Sensor":
        is_grey, side_px = random.random() < 0.42, log_uniform(random, 14, 330)
        # Infrared sees leaves bright, and the colours of a coat not at all.
        grey = np.tile(random.dirichlet([1, 3, 3]), (3, 1))
        saturation = 0 if is_grey else random.uniform(0.35, 1.15)
        colours = (saturation * np.eye(3) + (1 - saturation) * grey) * (
            1 if is_grey else random.normal(1, 0.06, (3, 1))
        )
        return cls(
            side_px=round(min(side_px, SIDE_PX)),
            colours=colours.astype(np.float32),
            gain=log_uniform(random, 0.2, 2) if random.random() < 0.5 else 1,
            gamma=log_uniform(random, 0.65, 1.6),
            haze=random.uniform(0, 0.6) if random.random() < 0.3 else 0,
            noise=log_uniform(random, 0.3, 6),
            quality=int(random.integers(50, 96)),
            is_grey=is_grey,
        )

    @property
    def contrast(self) -> float:
        """About how much of a difference in the scene is left in the picture."""
        return self.gain * (1 - self.haze)

    def record(self, canvas: Canvas, random: Random) -> NDArray[np.uint8]:
        small = cv2.transform(
            cv2.resize(canvas, (self.side_px, self.side_px), interpolation=cv2.INTER_AREA), self.colours
        )
        small = 255 * (small.clip(0, 255) / 255) ** self.gamma
        small = (small + self.haze * (140 - small)) * self.gain * random.uniform(0.85, 1.15)
        small += random.standard_normal((self.side_px, self.side_px, 1), np.float32) * self.noise
        jpeg = cv2.imencode(".jpg", small.clip(0, 255).astype(np.uint8), [cv2.IMWRITE_JPEG_QUALITY, self.quality])[1]
        return np.asarray(cv2.imdecode(jpeg, cv2.IMREAD_COLOR), np.uint8)
