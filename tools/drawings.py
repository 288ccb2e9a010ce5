"""Drawn pictures, for fixtures that hold nobody's photo."""

import numpy as np
from PIL import Image, ImageDraw, ImageFilter

SIZE = (320, 240)


def landscape(seed: int, shot: int = 0) -> Image.Image:
    """Hills under a sun. One seed gives one view, and each shot moves the sun."""
    random = np.random.default_rng(seed)
    sky, near, far = (tuple(random.integers(30, 230, 3).tolist()) for _ in range(3))
    picture = Image.new("RGB", SIZE, sky)
    draw = ImageDraw.Draw(picture)
    draw.circle((40 + 9 * shot, 45), 22, fill="gold")
    for colour, top in ((far, 90), (near, 150)):
        ridge = [(x, top + int(random.integers(0, 60))) for x in range(0, SIZE[0] + 1, 40)]
        draw.polygon([(0, SIZE[1]), *ridge, SIZE], fill=colour)
    return picture


def portrait(seed: int, shot: int = 0) -> Image.Image:
    """A cartoon face, which a face detector accepts for some seeds. Each shot has another mark in a corner."""
    random = np.random.default_rng(seed)
    picture = Image.new("RGB", SIZE, tuple(random.integers(40, 220, 3).tolist()))
    skin = np.array([235, 190, 160]) * random.uniform(0.5, 1)
    light, shade = (tuple((skin * share).astype(int).tolist()) for share in (1, 0.8))
    hair = tuple(random.integers(0, 120, 3).tolist())
    eye_gap, mouth = int(random.integers(18, 28)), int(random.integers(14, 26))
    draw = ImageDraw.Draw(picture)
    draw.ellipse((100, 25, 220, 150), fill=hair)
    draw.rectangle((140, 170, 180, 240), fill=light)
    draw.ellipse((108, 50, 212, 190), fill=light)
    for x in (160 - eye_gap, 160 + eye_gap):
        draw.ellipse((x - 11, 102, x + 11, 114), fill="white")
        draw.ellipse((x - 5, 103, x + 5, 113), fill=hair)
        draw.line((x - 12, 94, x + 12, 94), fill=hair, width=4)
    draw.polygon([(160, 112), (150, 140), (170, 140)], fill=shade)
    draw.ellipse((160 - mouth, 154, 160 + mouth, 166), fill=(150, 60, 60))
    draw.rectangle((0, 0, 4 + 4 * shot, 4), fill="black")
    return picture.filter(ImageFilter.SMOOTH)
