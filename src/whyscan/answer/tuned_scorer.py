"""Answering with fine-tuned encoders, and saying why."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from whyscan.answer.method import Scorer
from whyscan.answer.network.tuned import TunedLapa
from whyscan.answer.questions import Questions
from whyscan.arrays import Array
from whyscan.data.wording import plain_question
from whyscan.encoders.features import Features
from whyscan.encoders.preprocess import Preprocessing
from whyscan.encoders.sentences import TextModel
from whyscan.progress import track


@dataclass(frozen=True)
class TunedScorer(Scorer):
    network: TunedLapa
    preprocessing: Preprocessing
    text: TextModel
    batch: int

    def __call__(self, questions: Questions) -> Array:
        starts = track(range(0, len(questions), self.batch), "Answering")
        parts = (self._tensors(questions[start : start + self.batch]) for start in starts)
        return np.concatenate([self.network(*part).logits.cpu().numpy() for part in parts])

    def features(self, questions: Questions) -> Features:
        """Swin's mean token."""
        firsts, means = np.unique(questions.image, return_index=True)[1], []
        for start in track(range(0, len(firsts), self.batch), "Comparing images"):
            pixels = self._tensors(questions[firsts[start : start + self.batch]])[0]
            means.append(self.network.patches(pixels).mean(1).cpu().numpy())
        pooled = np.concatenate(means)
        return Features(pooled, np.empty((len(pooled), 0, pooled.shape[1]), np.float32))

    def attended(self, asked: Questions) -> Array | None:
        shares = self.network.lapa.attended(self.network(*self._tensors(asked)), self.network.lapa.prepare())
        return None if shares is None else shares[0].cpu().numpy()

    def patch_parts(self, asked: Questions, contrast: Array) -> Array:
        """The score's gradient at each of Swin's last tokens, times how that differs from their mean."""
        pixels, _, *words = self._tensors(asked)
        patches = self.network.patches(pixels).requires_grad_()
        with torch.enable_grad():
            logits = self.network.answer(patches, *words).logits
            (slopes,) = torch.autograd.grad(logits[0] @ logits.new_tensor(contrast), patches)
        return (slopes * (patches - patches.mean(1)))[0].sum(1).detach().cpu().numpy()

    def _tensors(self, questions: Questions) -> list[Tensor]:
        return tensors(questions, self.preprocessing, self.text, self.network.lapa.answers.device)


def tensors(questions: Questions, preprocessing: Preprocessing, text: TextModel, device: torch.device) -> list[Tensor]:
    """What `TunedLapa` takes."""
    assert isinstance(questions.images, np.ndarray)
    words = text.tokenize([plain_question(questions.sentences.texts[index]) for index in questions.sentence])
    images = map(torch.from_numpy, (preprocessing.normalized(questions.images), questions.image))
    return [values.to(device) for values in (*images, *words)]
