"""What every method must do. `whyscan.check_method` holds a researcher's own to the same."""

import zlib
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
import safetensors.numpy

from whyscan.arrays import Array, Weights, unit
from whyscan.classify.method import Method, Task
from whyscan.classify.registry import MethodChoice, make_method
from whyscan.encoders.features import Features
from whyscan.knowledge.concepts import Concept
from whyscan.learn.examples import Examples
from whyscan.model_folder import as_bytes

if TYPE_CHECKING:
    from torch import Tensor

CLASSES = ("alpha", "beta", "gamma")
SIZE, LAYERS, WIDTH = 32, 5, 24


def check_method(method: MethodChoice) -> None:
    """Train a method on made-up features. Raises an AssertionError that names the first promise that it breaks."""
    made = make_method(method)
    for images in ((12, 12, 12), (60, 6), (1, 1, 1)):
        _check_fit(made, images)
    _check_held_out(made)


def made_up_task(classes: int) -> Task:
    concepts = Concept(name="spots"), Concept(name="stripes")
    return Task(CLASSES[:classes], _encode_text, 30, concepts, towers=_MadeUpTowers())


def made_up_examples(images: Sequence[int], views: int, seed: int) -> Examples:
    """So many images of each class, scattered around that class's prompt."""
    draw, labels = np.random.default_rng(seed), np.repeat(np.arange(len(images)), images)
    centres = np.repeat([np.resize(_direction(CLASSES[label]), SIZE + LAYERS * WIDTH) for label in labels], views, 0)
    rows = (centres + draw.normal(0, 0.08, centres.shape)).astype(np.float32)
    rows[:, :SIZE] = unit(rows[:, :SIZE])
    return Examples(_features(rows), labels, np.arange(len(labels)))


def _features(rows: Array) -> Features:
    return replace(Features.unpack(rows, SIZE, WIDTH), concepts=rows[:, -2:] > 0, pixels=rows[:, :SIZE])


def _check_fit(method: Method, images: Sequence[int]) -> None:
    task, views = made_up_task(len(images)), method.views or 2
    examples, new = made_up_examples(images, views, seed=0), made_up_examples([20] * len(images), 1, seed=1)
    weights = method.train(task, examples).weights
    untouched = made_up_examples(images, views, seed=0).features
    _require(
        np.array_equal(examples.features.pooled, untouched.pooled)
        and np.array_equal(examples.features.layers, untouched.layers),
        "training must leave the examples as they are",
    )
    _require(
        isinstance(weights, dict)
        and all(isinstance(values, np.ndarray) and values.dtype.kind in "biuf" for values in weights.values()),
        "`fit` must return a dict of numeric NumPy arrays",
    )
    scores = method.score(weights, task, new.features)
    _require(np.shape(scores) == (len(new), len(images)), "`score` must return an array of (rows, classes)")
    _require(np.isfinite(scores).all(), "scores must be finite")

    def same(other: Array) -> bool:
        return np.allclose(other, scores, rtol=0, atol=1e-4 * np.abs(scores).max())

    alone = [method.score(weights, task, new.features[row : row + 1]) for row in range(len(new))]
    _require(same(np.concatenate(alone)), "an image must get the same scores alone and in a batch")
    saved = as_bytes(weights)
    loaded = type(method).model_validate_json(method.model_dump_json())
    _require(same(loaded.score(safetensors.numpy.load(saved), task, new.features)), "saving must keep the scores")
    again = method.fit(task, examples)
    _require(same(method.score(again, task, new.features)), "the same examples and seed must give the same scores")
    recalls = [np.mean(scores[new.labels == label].argmax(axis=1) == label) for label in range(len(images))]
    _require(min(recalls) >= 0.8, f"it must learn well-separated classes of {', '.join(map(str, images))} images")


def _check_held_out(method: Method) -> None:
    """Each patient has three near-identical images and a label drawn at random: only a leak can beat chance."""
    views, draw = method.views or 2, np.random.default_rng(0)
    rows = np.repeat(draw.normal(size=(80, SIZE + LAYERS * WIDTH)), 3 * views, axis=0)
    rows = (rows + draw.normal(0, 0.05, rows.shape)).astype(np.float32)
    rows[:, :SIZE] = unit(rows[:, :SIZE])
    labels, groups = np.repeat(draw.permutation(80) % 2, 3), np.repeat(np.arange(80), 3)
    examples = Examples(_features(rows), labels, groups)
    held_out = method.train(made_up_task(2), examples).held_out
    _require(
        held_out is not None and np.mean(held_out.argmax(axis=1) == examples.for_rows(labels)) < 0.7,
        "held-out scores must come from a fit that saw no image of the same group",
    )


def _encode_text(prompts: Sequence[str]) -> Array:
    """A prompt lies near the class that it names."""
    vectors = [0.3 * _direction(text) + sum(_direction(name) for name in CLASSES if name in text) for text in prompts]
    return unit(np.array(vectors, np.float32).reshape(len(prompts), SIZE))


class _MadeUpTowers:
    """The context pulls each name's feature in its own way. A row's pixels are its pooled vector."""

    def words(self, text: str) -> Array:
        return np.array([0.1 * _direction(word) for word in text.split()], np.float32)

    def texts(self, names: Sequence[str], context: Tensor, deep: Tensor | None = None) -> Tensor:
        import torch

        own, pull = torch.tensor(_encode_text(names)), context.mean(1) + (0 if deep is None else deep.mean(1))
        return torch.nn.functional.normalize(own + 0.1 * pull.tanh() * own.roll(1, 1).sign())

    def norms(self) -> Weights:
        return {"gain": np.ones(SIZE, np.float32)}

    def images(self, pixels: Array, norms: Mapping[str, Tensor]) -> Tensor:
        import torch

        return torch.nn.functional.normalize(torch.tensor(pixels) * norms["gain"])


def _direction(text: str) -> Array:
    return unit(np.random.default_rng(zlib.crc32(text.encode())).normal(size=SIZE))


def _require(holds: object, promise: str) -> None:
    if not holds:
        raise AssertionError(f"The method breaks the contract: {promise}.")
