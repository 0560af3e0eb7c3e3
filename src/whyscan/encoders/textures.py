"""How an image's patches vary together: what a mean over them loses.

A texture is the square root of the covariance of one block's tokens, in a few directions. A lesion in three patches
hardly moves the mean, but adds a direction of its own here. Patches count for less towards the edge, where labels and
frames are. The mean tokens still see all alike.
"""

import math
from collections.abc import Callable, Sequence

import numpy as np
import safetensors.numpy
from PIL import Image

from whyscan.arrays import Array, library, on
from whyscan.encoders.features import standardized
from whyscan.store import Store

DIRECTIONS = 39  # which gives a texture about as many numbers as the default backbone's mean token
SPREAD = 0.25  # of the side: the deviation of the bell under which patches count


def covariances(patches: Array, basis: Array, device: str) -> Array:
    """(rows, layers, patches, width) to (rows, layers, directions, directions), on a device.

    The basis is (layers, width, directions).
    """
    # `standardized(patches) @ basis`, with the centring folded into the basis, and the narrow result scaled.
    mean, squares = patches.mean(axis=-1), library(device).einsum("...i,...i->...", patches, patches)
    spread = (squares / patches.shape[-1] - mean * mean + 1e-5)[..., None] ** 0.5
    placed = patches @ on(device, basis - basis.mean(axis=1, keepdims=True)) / spread
    shares = on(device, _shares(patches.shape[2]))
    placed -= (shares @ placed)[:, :, None]
    return (placed.mT * shares) @ placed


def textures_of(covariances: Array) -> Array:
    """(rows, layers, length)."""
    strengths, axes = np.linalg.eigh(covariances)
    roots = (axes * np.sqrt(strengths.clip(min=0))[..., None, :]) @ axes.mT
    return roots[..., *np.triu_indices(covariances.shape[2])]


def texture_steps(patches: Array, others: Array, basis: Array) -> Array:
    """(patches, layers * length): what one image's textures lose when each patch in turn gives way to its other.

    To first order: along a covariance's axes, its root changes by its own change over the sum of two roots.
    """
    shares, own = _shares(patches.shape[1]), standardized(patches) @ basis
    strengths, axes = np.linalg.eigh(covariances(patches[None], basis, "cpu")[0])
    roots, centre = np.sqrt(strengths.clip(min=1e-6)), (shares @ own)[:, None]
    old, new = ((placed - centre) @ axes for placed in (own, standardized(others) @ basis))
    changes = shares[:, None, None] * (old[..., None] * old[..., None, :] - new[..., None] * new[..., None, :])
    steps = axes[:, None] @ (changes / (roots[:, None, :, None] + roots[:, None, None])) @ axes.mT[:, None]
    return steps[..., *np.triu_indices(basis.shape[2])].swapaxes(0, 1).reshape(len(shares), -1)


def fit_basis(patches: Sequence[Array]) -> Array:
    """The directions in which the (layers, patches, width) tokens of some pictures vary most."""
    tokens = standardized(np.concatenate(patches, axis=1)).astype(float)
    tokens -= tokens.mean(axis=1, keepdims=True)
    axes = np.linalg.eigh(tokens.mT @ tokens)[1]
    return np.ascontiguousarray(axes[..., -min(DIRECTIONS, tokens.shape[2] // 4) :], np.float32)


def stored_basis(key: str, see: Callable[[Image.Image], Array]) -> Array:
    """From fixed pictures, never a user's. Computers differ a little in it, so a model carries its own."""
    store = Store("bases")
    if (data := store.get(key := f"{DIRECTIONS}/{key}")) is None:
        from whyscan.encoders.fixed_images import checking_images, tuning_images

        basis = fit_basis([see(picture) for picture in tuning_images() + checking_images()])
        store.put(key, data := safetensors.numpy.save({"basis": basis}))
    return safetensors.numpy.load(data)["basis"]


def _shares(patches: int) -> Array:
    side = math.isqrt(patches)
    bell = np.exp(-0.5 * (((np.arange(side) + 0.5) / side - 0.5) / SPREAD) ** 2)
    return np.outer(bell, bell).ravel().astype(np.float32) / np.float32(bell.sum() ** 2)
