"""Heat maps: how far a score falls when one patch gives way to the usual patch of its kind.

Features are means over patches, so the swap is made in the features, and the image is encoded only once. The score
is the model's own. It is read half way between the image and the mean training image, where a kernel is not flat.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from PIL import Image, ImageFilter

from whyscan.arrays import Array, Weights
from whyscan.encoders.features import Features, region_index, region_shares, standardized
from whyscan.encoders.look import Look, Sight
from whyscan.encoders.textures import texture_steps
from whyscan.explain.reference import rarity, tamed, usual_patches
from whyscan.learn.kernel import joined, parted

SMOOTHING = 0.8  # patches
HOTTEST = 0.1
FULL_DETAIL = 0.5  # of what the busiest tenth of the patches have


@dataclass(frozen=True)
class Heat:
    grid: Array
    """A value for each patch. It is positive where the patch raises the score."""
    box: tuple[float, float, float, float]
    """What the model saw of the picture: left, top, right and bottom, from 0 to 1."""

    @classmethod
    def of(cls, values: Array, look: Sight) -> Heat:
        """A blank patch only repeats what it has read in others, so it counts for less."""
        side = math.isqrt(len(values))
        near = np.exp(-0.5 * ((np.arange(side) - np.arange(side)[:, None]) / SMOOTHING) ** 2)
        near /= near.sum(axis=1).max()  # the same for all places, or a corner would gain on the rest
        return cls((near @ (values.reshape(side, side) * _detail(look.seen, side)) @ near.T).astype("f4"), look.box)

    def at(self, size: tuple[int, int]) -> Array:
        """(height, width), and 0 outside what the model saw."""
        left, top, right, bottom = (edge * length for edge, length in zip(self.box, size * 2, strict=True))
        left, top, right, bottom = int(left), int(top), math.ceil(right - 1e-6), math.ceil(bottom - 1e-6)
        whole = np.zeros(size[::-1], np.float32)
        side = len(self.grid)
        np.matmul(
            _stretch(side, bottom - top) @ self.grid, _stretch(side, right - left).T, out=whole[top:bottom, left:right]
        )
        return whole

    @property
    def focus(self) -> float:
        """The hottest tenth's share of all that is positive."""
        values = np.sort(self.grid.clip(min=0), axis=None)
        return float(values[-math.ceil(HOTTEST * len(values)) :].sum() / max(values.sum(), 1e-12))


def mean_image(reference: Weights, like: Features) -> Features:
    """Of training. What other models say of the image stays as in `like`."""
    return parted(reference["centre"][None], like)


def heat_against(reference: Weights, look: Look, rival: int, score: Callable[[Features], Array]) -> Heat:
    """With the usual patches of one class. A patch that is rare in all classes counts for more."""
    patches = tamed(look.patches)
    effects = patch_effects(reference, look, usual_patches(reference, patches, rival), score)
    return Heat.of(effects * rarity(reference, patches), look)


def patch_effects(reference: Weights, look: Look, usual: Array, score: Callable[[Features], Array]) -> Array:
    """(patches, ...): the fall in `score`, which takes many rows, for each patch that is swapped for its `usual`."""
    own, patches = look.features, tamed(look.patches)
    number = patches.shape[1]
    lower = np.pad((patches - usual).swapaxes(0, 1).reshape(number, -1) / number, ((1, 0), (0, 0)))
    steps = np.hstack([lower, lower @ reference["into"] @ reference["out"]])
    if own.textures is not None:
        steps[1:, -own.textures.size :] = texture_steps(look.patches, usual, reference["basis"])
    rows = (joined(own) + reference["centre"]) / 2 - steps
    swapped = parted(rows.astype(np.float32), own[np.zeros(number + 1, int)])
    if own.regions is not None:
        layer = region_index(own.layers.shape[1])
        change = standardized(patches[layer]) - standardized(usual[layer])
        steps = np.pad(region_shares(number).T[:, :, None] * change[:, None], ((1, 0), (0, 0), (0, 0)))
        swapped = replace(swapped, regions=((own.regions + reference["regions"]) / 2 - steps).astype(np.float32))
    scores = score(swapped)
    return scores[0] - scores[1:]


def _stretch(side: int, length: int) -> Array:
    """(length, side): bicubic resizing along one axis, as a matrix."""
    return np.asarray(Image.fromarray(np.eye(side, dtype=np.float32)).resize((side, length), Image.Resampling.BICUBIC))


def _detail(seen: Image.Image, side: int) -> Array:
    """(side, side): 0 for a patch that blurring would leave as it is, and 1 for one with a fair amount of detail."""
    blurred = seen.filter(ImageFilter.GaussianBlur(seen.width / side / 2))
    change = np.abs(np.asarray(seen, np.float32) - np.asarray(blurred)).mean(axis=2)
    detail = np.asarray(Image.fromarray(change).resize((side, side), Image.Resampling.BOX))
    return (detail / (FULL_DETAIL * np.quantile(detail, 0.9) + 1e-3)).clip(max=1)
