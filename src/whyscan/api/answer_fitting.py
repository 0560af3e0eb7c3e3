"""Questions with their answers to a model."""

import hashlib
import json
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from whyscan.answer.calibration import Tried
from whyscan.answer.description import AnswerDescription, GraphUsed, Training
from whyscan.answer.experience import Experience
from whyscan.answer.holding_out import FEWEST_GROUPS, train_head
from whyscan.answer.lapa_paper import LapaPaper
from whyscan.answer.method import AnswerMethod, Task
from whyscan.answer.questions import Questions
from whyscan.answer.registry import make_method, method_name
from whyscan.api.answer_model import AnswerModel, open_reader
from whyscan.api.references import learn_reference
from whyscan.api.surveying import SurveyedQuestions
from whyscan.arrays import from_text
from whyscan.data.questions import check_number
from whyscan.data.records import Case
from whyscan.data.wording import answer_key
from whyscan.encoders.backbone import Backbone, BackboneUsed, fingerprint
from whyscan.encoders.download import SWIN, TEXT, locate
from whyscan.encoders.engines import EngineChoice
from whyscan.encoders.image_encoder import ImageEncoder
from whyscan.encoders.preprocess import Preprocessing
from whyscan.encoders.pretrained import load_image_processor
from whyscan.encoders.sentences import TextModel
from whyscan.errors import UnreadableImageError, WhyscanError, count, some
from whyscan.images.reading import AS_SAVED, Reading
from whyscan.knowledge.graph import Graph, read_graph
from whyscan.learn.options import check_seed
from whyscan.progress import log
from whyscan.settings import DEFAULT_BACKBONE, PAPER_BACKBONE, Preset, Runtime
from whyscan.store import Store

MOST_ANSWERS = 10_000


@dataclass(frozen=True)
class AnswerRecipe:
    """All that decides which model comes of some questions. None stands for the preset's choice."""

    method: str | None = None
    options: Mapping[str, Any] = field(default_factory=dict)
    backbone: str | None = None
    preset: Preset = "default"
    graph: Path | None = None
    seed: int = 0
    reading: Reading = AS_SAVED

    def prepare(self, cases: Sequence[Case], place: object) -> tuple[AnswerMethod, Graph]:
        """It reads no image, so call it early to refuse a mistake at once."""
        check_seed(self.seed)
        check_number(len(cases), place)
        answers = len({answer_key(answer) for answer in {case.label for case in cases}})
        if answers < 2:
            raise WhyscanError(f"{place} has fewer than two different answers to train on. Add more questions.")
        if answers > MOST_ANSWERS:
            raise WhyscanError(
                f"{place} has {answers:,} different answers, and the limit is {MOST_ANSWERS:,}. Merge some."
            )
        return make_method(method_name(self.method, self.preset), self.preset, self.options), read_graph(self.graph)


@dataclass(frozen=True)
class FittedAnswerer:
    model: AnswerModel
    held_out: list[Tried]
    checkpoints: Path

    def drop_checkpoints(self) -> None:
        """Once the model is safe."""
        shutil.rmtree(self.checkpoints, ignore_errors=True)


def fit_answerer(
    recipe: AnswerRecipe, asked: SurveyedQuestions, runtime: Runtime, *, verdicts_only: bool = False
) -> FittedAnswerer:
    """With `verdicts_only`, the model is only to be scored: it draws no heat maps."""
    method, graph = recipe.prepare(asked.cases, "The training set")
    images, answers = asked.images, [case.label for case in asked.cases]
    reading, choice = images.common_reading(recipe.reading), EngineChoice.make(runtime.device, runtime.precision)
    text = TextModel.open(method.sentence_encoder)
    backbone, folder, used, preprocessing = open_backbone(recipe.backbone, method)
    reader, rows = open_reader(backbone or preprocessing, runtime, reading), []
    for result in reader.stream(images.sources):
        if isinstance(result, UnreadableImageError):
            raise result
        rows.append(result.rows)
    questions = Questions.encode(reader.unpack(rows), asked.image, [case.question for case in asked.cases], text)
    questions = replace(questions, digests=[image.digest for image in images.seen])
    del rows
    run = [
        version("whyscan"),
        method.model_dump(exclude={"checkpoint_seconds"}),
        used.fingerprint,
        str(reading),
        int(recipe.seed),
    ]
    checkpoints = _checkpoint_folder(run, method, graph, asked)
    task = Task(text, graph, int(recipe.seed), folder, preprocessing, choice.device, checkpoints)
    head, held_out = train_head(method, task, questions, answers, asked.groups)
    if not (held_out or verdicts_only):
        cause = f"That takes {FEWEST_GROUPS} images that are not of one patient, nor copies of one another"
        cause += ", and with this preset some hundreds of questions" * method.fine_tunes
        log.warning(
            "The probabilities are not calibrated: no questions were held out. %s.",
            "folds is 0" if method.folds == 0 else cause,
        )
    _warn_of_answers_out_of_reach(head.experience)
    reference = {"nodes": from_text(json.dumps(graph.nodes))}
    if isinstance(reader, ImageEncoder) and not verdicts_only:
        one_class = np.zeros(len(images.cases), int)
        reference |= learn_reference(reader, questions.features, images, one_class, task.seed, cache=runtime.cache)
    known = head.experience
    description = AnswerDescription(
        backbone=used,
        preprocessing=preprocessing,
        reading=reading,
        method=method_name(recipe.method, recipe.preset),
        preset=recipe.preset,
        options=head.method.model_dump(mode="json"),
        answers=tuple(known.answers),
        graph=GraphUsed(source=graph.source, nodes=len(graph.nodes), edges=len(graph.edges)),
        calibration=head.temperatures,
        training=Training(
            questions=len(known.labels),
            images=len(known.digests),
            groups=len(np.unique(images.groups[np.isin(questions.digests, known.digests)])),
            engine=choice.key if backbone else f"fine-tuned-{choice.device}",
            seed=int(recipe.seed),
        ),
    )
    return FittedAnswerer(AnswerModel(description, head, text, backbone, reference), held_out, checkpoints)


def _warn_of_answers_out_of_reach(known: Experience) -> None:
    if rows := known.out_of_reach():
        examples = dict.fromkeys(
            f"{known.texts[known.sentence[row]]} {known.answers[known.labels[row]]}" for row in rows
        )
        log.warning(
            "%s cannot be given, being rare and outside what the question offers: %s.",
            count(len(rows), "training answer"),
            some(map(repr, examples), 3),
        )


def open_backbone(name: str | None, method: AnswerMethod) -> tuple[Backbone | None, Path, BackboneUsed, Preprocessing]:
    if not isinstance(method, LapaPaper):
        backbone = Backbone.open(str(name or DEFAULT_BACKBONE))
        return backbone, backbone.folder, BackboneUsed.of(backbone), backbone.facts.preprocessing
    folder, revision = locate(name := str(name or PAPER_BACKBONE), kind=SWIN)
    used = BackboneUsed(name=name, revision=revision, fingerprint=fingerprint(folder))
    return None, folder, used, Preprocessing.of(load_image_processor(folder), method.side)


def _checkpoint_folder(run: list[object], method: AnswerMethod, graph: Graph, asked: SurveyedQuestions) -> Path:
    """Named after all that the run depends on, so that no run goes on from another's checkpoint."""
    if method.fine_tunes:
        run += [fingerprint(locate(method.text_encoder, kind=TEXT)[0]), graph.nodes, graph.edges.tolist()]
        rows = zip(asked.cases, asked.image, asked.groups.tolist(), strict=True)
        run += [(asked.images.seen[image].digest, case.question, case.label, group) for case, image, group in rows]
    return Store("checkpoints").folder / hashlib.sha256(json.dumps(run).encode()).hexdigest()[:16]
