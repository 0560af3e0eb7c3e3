"""Drawn, lesion-like pictures for the demo. A lesion with two or more of three signs is suspicious."""

from collections.abc import Collection

import numpy as np
from PIL import Image
from scipy.ndimage import gaussian_filter
from scipy.special import expit

from whyscan.arrays import Array

BORDER, VEIL, DOTS = SIGNS = ("a ragged border", "a blue patch", "black dots")
SIDE = 256


def diagnosis(signs: Collection[str]) -> str:
    return "suspicious" if len(signs) >= 2 else "harmless"


def draw_lesion(signs: Collection[str], seed: int) -> Image.Image:
    """Its place, size and shade, and the skin's tone, vary whatever the signs are."""
    draw = np.random.default_rng(seed)
    points = np.arange(SIDE) + 1j * np.arange(SIDE)[:, None] - complex(*draw.uniform(108, 148, 2))
    radius, angle = draw.uniform(52, 76), np.angle(points)
    outline = 1 + draw.uniform(0, 0.1) * np.cos(2 * angle + draw.uniform(0, 7))
    if BORDER in signs:
        outline += sum(0.06 * np.cos(waves * angle + draw.uniform(0, 7)) for waves in (5, 7, 10, 13, 19))
    inside = expit((radius * outline - np.abs(points)) / 1.5)

    def spot(reach: float, size: float) -> Array:
        centre = radius * reach * np.exp(1j * draw.uniform(0, 7))
        return inside * np.exp(-((np.abs(points - centre) / size) ** 4))

    picture = np.full((SIDE, SIDE, 3), np.array([232, 190, 165]) * draw.uniform(0.8, 1.05) + draw.normal(0, 4, 3))
    picture = _painted(picture, inside, np.array([140, 88, 55]) * draw.uniform(0.8, 1.15))
    if VEIL in signs:
        picture = _painted(picture, 0.85 * spot(0.35, radius * 0.45), np.array([105, 130, 175]))
    for _ in range(draw.integers(10, 18) if DOTS in signs else 0):
        picture = _painted(picture, spot(0.8 * draw.uniform() ** 0.5, draw.uniform(3, 5)), np.array([25, 18, 15]))
    grain = gaussian_filter(draw.normal(0, 45, (SIDE, SIDE)), 3) + draw.normal(0, 2, (SIDE, SIDE))
    return Image.fromarray((picture + grain[..., None]).clip(0, 255).astype(np.uint8))


def _painted(picture: Array, cover: Array, colour: Array) -> Array:
    return picture + cover[..., None] * (colour - picture)
