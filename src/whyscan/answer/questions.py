"""Encoded questions, as every method is given them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from whyscan.arrays import Array
from whyscan.data.wording import plain_question
from whyscan.encoders.features import Features
from whyscan.encoders.sentences import Sentences, TextModel


@dataclass(frozen=True)
class Questions:
    """Each image and each wording is held once. A row is a pair of them."""

    images: Features | Array
    """Features, or else pixels for a method that brings its own encoder."""
    sentences: Sentences
    image: Array
    sentence: Array
    digests: Sequence[str] = ()
    """Of training images."""

    @classmethod
    def encode(
        cls, images: Features | Array, image: Sequence[int] | Array, texts: Sequence[str], text: TextModel
    ) -> Questions:
        plain, first, sentence = np.unique(np.array([*map(plain_question, texts)], object), True, True)
        sentences = replace(text(plain.tolist()), texts=[" ".join(texts[row].split()) for row in first])
        return cls(images, sentences, np.array(image), sentence)

    def __len__(self) -> int:
        return len(self.image)

    def __getitem__(self, rows: Array | slice) -> Questions:
        """Without the images and wordings that only other rows use."""
        images, image = np.unique(self.image[rows], return_inverse=True)
        kept, sentence = np.unique(self.sentence[rows], return_inverse=True)
        texts, tokens = [self.sentences.texts[i] for i in kept], [self.sentences.tokens[i] for i in kept]
        sentences, digests = (
            Sentences(texts, self.sentences.vectors[kept], tokens),
            self.digests and [self.digests[i] for i in images],
        )
        return Questions(self.images[images], sentences, image, sentence, digests)

    @property
    def features(self) -> Features:
        assert isinstance(self.images, Features)
        return self.images
