"""A trained answerer, as the command and `whyscan.Answerer` both use it."""

import json
import threading
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from whyscan.answer.description import AnswerDescription
from whyscan.answer.experience import Experience
from whyscan.answer.head import Head, Ranking
from whyscan.answer.questions import Questions
from whyscan.answer.registry import make_method
from whyscan.answer.reply import Alternative, Reply, SupportingCase
from whyscan.api.encoding import Reader, in_chunks, warn_of_another_window
from whyscan.arrays import Array, Weights, part, to_text, under
from whyscan.data.places import place_of
from whyscan.data.records import distinct
from whyscan.encoders.backbone import Backbone
from whyscan.encoders.download import own_files
from whyscan.encoders.engines import EngineChoice
from whyscan.encoders.features import Features
from whyscan.encoders.image_encoder import ImageEncoder
from whyscan.encoders.look import Sight
from whyscan.encoders.opening import open_encoder
from whyscan.encoders.pixel_reader import PixelReader
from whyscan.encoders.preprocess import Preprocessing
from whyscan.encoders.sentences import TextModel
from whyscan.encoders.summaries import Regions
from whyscan.errors import UnreadableImageError, WhyscanError
from whyscan.images.read import Source, fetch
from whyscan.images.reading import Reading
from whyscan.learn.conformal import status_for
from whyscan.model_folder import Saved, write_model
from whyscan.parallel import numpy_on_one_thread
from whyscan.progress import log
from whyscan.settings import Runtime

MOST_ALTERNATIVES = 4


class AnswerModel:
    """It has no backbone where the method brings its own image encoder."""

    def __init__(
        self, description: AnswerDescription, head: Head, text: TextModel, backbone: Backbone | None, reference: Weights
    ) -> None:
        """`reference` is what explanations need: the usual patches, and the graph's names."""
        self.description, self.head, self.text, self.backbone = description, head, text, backbone
        self.reference, self.nodes = reference, json.loads(to_text(reference["nodes"]))
        self._readers: dict[tuple[Runtime, Reading], Reader[Features | Array]] = {}
        self.lock = threading.RLock()
        """For threads that share it."""

    @classmethod
    def load(cls, saved: Saved, method: object = None, backbone: str | None = None) -> AnswerModel:
        """`backbone` is needed where its folder has moved."""
        said = saved.described(AnswerDescription)
        if method not in (None, said.method):
            raise WhyscanError(f"The model {saved.folder} was trained with {said.method}. Leave out the method.")
        tuned = make_method(said.method, said.preset, said.options).fine_tunes
        opened = None if tuned else said.backbone.reopen(backbone, said.preprocessing, saved.folder)
        if said.calibration is None:
            log.warning("This model's probabilities are not calibrated: no questions were held out in training.")
        return _unpacked(said, saved.weights, opened)

    @property
    def own_files(self) -> list[Path]:
        """Of a backbone that is given as a folder."""
        return own_files(self.backbone.name if self.backbone else None)

    def save(self, folder: Path, *, force: bool = False) -> None:
        from whyscan.report.answer_card import answer_card

        said = self.description
        write_model(folder, said.model_dump(mode="json"), self._weights(), answer_card(said), force=force)

    def replies(
        self,
        sources: Sequence[Source],
        texts: Sequence[str],
        runtime: Runtime,
        reading: Reading | None = None,
        *,
        support: bool = True,
    ) -> list[Reply]:
        """One for each pair. By default, images are read as the training images were."""
        reader = self._reader(runtime, reading or self.description.reading)
        images, places = distinct(sources)
        image_of, replies, errors = np.array(places, int), {}, {}
        for chunk in in_chunks(reader, images):
            for place, result in chunk.results.items():
                if isinstance(result, UnreadableImageError):
                    errors[place] = Reply("unreadable", error=result.cause)
            if not (read := chunk.read):
                continue
            rows = np.flatnonzero(np.isin(image_of, list(read))).tolist()
            image = np.searchsorted(list(read), image_of[rows])
            with numpy_on_one_thread():
                questions = Questions.encode(chunk.features, image, [texts[row] for row in rows], self.text)
                rankings = self.head.rank(questions, support=support)
            for row, ranking in zip(rows, rankings, strict=True):
                replies[row] = replace(reply_of(self.head, ranking, find=runtime.cache), slice=read[places[row]].slice)
        return [errors.get(place) or replies[row] for row, place in enumerate(places)]

    def look(self, source: Source, runtime: Runtime, reading: Reading) -> Sight:
        reader = self._reader(runtime, reading)
        if isinstance(reader, ImageEncoder):
            return reader.look(source)
        return Sight.of(fetch(source, reading), self.description.preprocessing)

    def _reader(self, runtime: Runtime, reading: Reading) -> Reader[Features | Array]:
        if (runtime, reading) not in self._readers:
            warn_of_another_window(reading, self.description.reading)
            self._readers = {
                (runtime, reading): open_reader(self.backbone or self.description.preprocessing, runtime, reading)
            }
            if (device := EngineChoice.make(runtime.device, runtime.precision).device) != self.head.device:
                self.head = replace(self.head, device=device)
        return self._readers[runtime, reading]

    def _weights(self) -> Weights:
        own = under("head", self.head.weights) | under("training", self.head.experience.pack())
        own |= under("familiarity", self.head.familiarity) | under("reference", self.reference)
        return own | under("text", self.text.pack())

    def __reduce__(self) -> tuple[Any, ...]:
        """For `copy` and scikit-learn's worker processes: a loaded engine cannot travel."""
        return _unpacked, (self.description, self._weights(), self.backbone)


def open_reader(eye: Backbone | Preprocessing, runtime: Runtime, reading: Reading) -> Reader[Features | Array]:
    if isinstance(eye, Backbone):
        return open_encoder(eye, runtime, reading, Regions(eye.facts))
    return PixelReader(eye, reading)


def reply_of(head: Head, ranking: Ranking, *, find: bool = False) -> Reply:
    """With `find`, the supporting images are looked for on this computer."""
    known, chances = head.experience, head.probabilities(ranking).tolist()
    support = []
    for case in ranking.support:
        question, digest = known.texts[known.sentence[case.row]], known.digests[known.image[case.row]]
        path = place_of(digest) if find else None
        support.append(SupportingCase(question, ranking.answers[0], path, digest, case.likeness, case.contribution))
    return Reply(
        status_for(reason := head.reason(ranking)),
        ranking.answers[0],
        chances[0],
        tuple(map(Alternative, ranking.answers[1 : 1 + MOST_ALTERNATIVES], chances[1:], strict=False)),
        tuple(support),
        known.texts[ranking.standing.nearest],
        reason,
        tuple(head.candidates(ranking)),
    )


def _unpacked(said: AnswerDescription, weights: Weights, backbone: Backbone | None) -> AnswerModel:
    method = make_method(said.method, said.preset, said.options)
    head = Head(
        method,
        Experience.unpack(said.answers, part("training", weights)),
        part("head", weights),
        "cpu",
        said.calibration,
        part("familiarity", weights),
    )
    return AnswerModel(said, head, TextModel.unpack(part("text", weights)), backbone, part("reference", weights))
