"""KEEP: knowledge-enhanced explainable prompting (Eq. 2 to 5 of the paper).

The paper builds an image's prompt from its true label, and attends across the batch. Here an image gets one prompt
for each candidate class and attends over those, so that a prediction depends on that image alone.
"""

from collections.abc import Callable
from types import ModuleType
from typing import Any, Self

import numpy as np
from pydantic import Field, model_validator

from whyscan.arrays import Array, Weights, unit
from whyscan.classify.method import Method, Parts, Task, WordParts
from whyscan.encoders.features import Features
from whyscan.knowledge.prompts import class_prompt
from whyscan.learn.cost import Job, Passes, Work
from whyscan.learn.examples import Examples
from whyscan.learn.loop import Schedule, descend

QUERY_GAIN = 0.1  # a query of full strength memorises small sets before the adapter has learnt


class Keep(Method, frozen=True):
    beta: float = Field(0.7, ge=0, le=1)
    """The attention logits' share of the fused logits. 0 switches them off, and 1 the matching logits."""
    adapter_scale: float = Field(1, ge=0)
    """0 switches the domain adapter off."""
    matching_loss: bool = True
    fused_loss: bool = True
    knowledge: bool = True
    """Whether prompts have the concepts that are present, and the caption."""
    attention_width: int = Field(64, ge=1, le=4096)
    rate: float = Field(0.032, gt=0)
    steps: int = Field(300, ge=0, le=100_000)
    batch: int = Field(128, ge=1, le=1024)

    @model_validator(mode="after")
    def _has_a_loss(self) -> Self:
        if not (self.matching_loss or self.fused_loss):
            raise ValueError("matching_loss and fused_loss cannot both be off")
        return self

    def reads_concepts(self) -> bool:
        return self.knowledge

    def work(self, job: Job) -> Work:
        prompts = min(job.images, 2**job.concepts) * job.classes * bool(self.knowledge and job.concepts)
        return Work(self.steps * self.batch * (job.classes + 50) * 20, Passes(prompts))

    def fit(self, task: Task, examples: Examples) -> Weights:
        import torch
        from torch.nn.functional import cross_entropy

        pooled, labels = examples.features.pooled, examples.for_rows(examples.labels)
        classes = task.class_features()
        fixed = {
            "classes": classes,
            "image_mean": pooled.mean(axis=0),
            "text_mean": classes.mean(axis=0),
            "text_spread": _spread(classes)[None],
        }
        prompts_of = self._prompts(classes, task, examples.features, examples.views)
        constants = {name: torch.tensor(values) for name, values in fixed.items()}
        whitening = torch.tensor(_whitening(pooled))
        to_query = QUERY_GAIN / float(_spread(pooled)) * whitening
        images = torch.tensor(pooled)
        whitened = (images - constants["image_mean"]) @ to_query  # once, and not in each step

        def whole(learnt: dict[str, torch.Tensor]) -> dict[str, torch.Tensor]:
            return constants | learnt | {"adapter": learnt["adapter"] @ whitening}

        def loss(learnt: dict[str, torch.Tensor], rows: Array) -> torch.Tensor:
            """Eq. 5."""
            own = torch.tensor(prompts_of(rows))
            query = whitened[rows] @ learnt["query"]
            matching, fused = self._logits(torch, whole(learnt), task, images[rows], query, own)
            wanted = [logits for logits, on in ((matching, self.matching_loss), (fused, self.fused_loss)) if on]
            return torch.stack([cross_entropy(logits, torch.tensor(labels[rows])) for logits in wanted]).mean()

        schedule = Schedule(self.rate, self.steps, self.batch)
        learnt = descend(self._start(len(classes), classes.shape[1], task.seed), loss, labels, schedule, task.seed)
        folded = whole(learnt) | {"query": to_query @ learnt["query"]}
        return {name: tensor.numpy() for name, tensor in folded.items()}

    def score(self, weights: Weights, task: Task, features: Features) -> Array:
        prompts_of = self._prompts(weights["classes"], task, features)
        scores = np.empty((len(features), len(task.classes)))
        query = (features.pooled - weights["image_mean"]) @ weights["query"]
        for rows in np.array_split(np.arange(len(features)), len(features) // self.batch + 1):
            scores[rows] = self._logits(np, weights, task, features.pooled[rows], query[rows], prompts_of(rows))[1]
        return scores

    def words(self, weights: Weights, task: Task, features: Features, label: int, parts: Parts) -> WordParts:
        """Figure 5, by leaving each word out in turn."""
        words, without = task.without_each_word(label, [*task.present(features).values()] if self.knowledge else [])
        own = self._prompts(weights["classes"], task, features)(np.zeros(1, int))
        prompts = np.broadcast_to(own, (len(words) + 1, *weights["classes"].shape)).copy()
        told = self.knowledge and features.caption is not None
        prompts[1:, label] = unit(without + features.caption) if told else without
        query = (features.pooled - weights["image_mean"]) @ weights["query"]
        scores = self._logits(np, weights, task, features.pooled, query, prompts)[1]
        return list(zip(words, scores[0] - scores[1:], strict=True))

    def _prompts(self, classes: Array, task: Task, features: Features, views: int = 1) -> Callable[[Array], Array]:
        """From row numbers to their prompts' features. Each distinct set of present concepts is encoded once."""
        prompts, pattern_of = classes[None], np.zeros(len(features), int)
        if self.knowledge and features.concepts is not None and task.concepts:
            patterns, pattern_of = np.unique(features.concepts[::views], axis=0, return_inverse=True)
            found = [[task.concepts[index].name for index in np.flatnonzero(pattern)] for pattern in patterns]
            texts = [class_prompt(name, task.modality, present) for present in found for name in task.classes]
            prompts = task.encode_text(texts).reshape(len(patterns), *classes.shape)
            pattern_of = np.repeat(pattern_of.ravel(), views)

        def prompts_of(rows: Array) -> Array:
            own = prompts[0] if len(prompts) == 1 else prompts[pattern_of[rows]]
            return unit(own + features.caption[rows, None]) if self.knowledge and features.caption is not None else own

        return prompts_of

    def _logits(
        self, xp: ModuleType, weights: dict[str, Any], task: Task, image: Any, query: Any, prompts: Any
    ) -> tuple[Any, Any]:
        """The matching logits and the fused logits, in PyTorch to train and in NumPy to predict.

        `image` is (rows, size), and `query` its projection. `prompts` is (rows, classes, size), or (classes, size) if
        all rows have the same.
        """
        adapted = prompts + self.adapter_scale * weights["adapter"]
        adapted = adapted / xp.sqrt((adapted * adapted).sum(-1))[..., None]
        matching = task.logit_scale * (image[:, None] @ adapted.mT)[:, 0]  # Eq. 4

        text = (prompts - weights["text_mean"]) / weights["text_spread"]
        affinity = query[:, None] @ (text @ weights["key"]).mT / self.attention_width**0.5
        shares = xp.exp(affinity - xp.amax(affinity, -1)[..., None])
        mixed = (shares / shares.sum(-1)[..., None]) @ (text @ weights["value"])
        attention = mixed[:, 0] @ weights["projection"] + weights["bias"]  # Eq. 3
        return matching, self.beta * attention + (1 - self.beta) * matching

    def _start(self, classes: int, size: int, seed: int) -> Weights:
        """The adapter and the projection start at 0, so training starts from the zero-shot answer."""
        draw, width = np.random.default_rng(seed), self.attention_width
        start = {name: draw.normal(0, size**-0.5, (size, width)) for name in ("query", "key", "value")}
        start |= {"adapter": np.zeros((classes, size)), "projection": np.zeros((width, classes))}
        return {name: values.astype(np.float32) for name, values in (start | {"bias": np.zeros(classes)}).items()}


def _whitening(images: Array) -> Array:
    """Scans of one kind are nearly parallel, so plain SGD spends its steps on what they all share.

    The adapter and the query are learnt behind this matrix, which damps the strong directions. That changes the
    training, and not what the head can express.
    """
    strengths, axes = np.linalg.eigh(images.T @ images / len(images))
    floor = 3 * _spread(images) ** 2
    return (axes * np.sqrt(floor / (np.maximum(strengths, 0) + floor))) @ axes.T


def _spread(features: Array) -> np.floating:
    return np.sqrt(features.var(axis=0).mean() + np.float32(1e-8))
