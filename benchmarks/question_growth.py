"""How an answerer's fit grows: SLAKE's training questions once and ten times, and what cutting them into cells costs.

Each repeat has images of its own, which are SLAKE's features with noise. The network trains for 20 steps only, since
its time is its steps.
"""

import argparse
import resource
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
from measure import hardware, row

from whyscan.answer import kernel
from whyscan.answer.head import Head
from whyscan.answer.lapa_cases import LapaCases
from whyscan.answer.method import SENTENCE_ENCODER, Task
from whyscan.answer.questions import Questions
from whyscan.data.layouts import read_dataset
from whyscan.data.records import distinct
from whyscan.data.wording import answer_key
from whyscan.encoders.backbone import Backbone
from whyscan.encoders.features import Features
from whyscan.encoders.opening import open_encoder
from whyscan.encoders.sentences import TextModel
from whyscan.encoders.summaries import Regions
from whyscan.images.reading import AS_SAVED
from whyscan.knowledge.graph import read_graph
from whyscan.settings import DEFAULT_BACKBONE, Runtime


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("slake", type=Path)
    dataset = read_dataset(parser.parse_args().slake)
    backbone, text = Backbone.open(DEFAULT_BACKBONE), TextModel.open(SENTENCE_ENCODER)
    task = Task(text, read_graph(dataset.graph), 0, backbone.folder, backbone.facts.preprocessing, "cpu", Path())

    def encoded(split: str) -> tuple[Questions, list[str]]:
        cases = dataset.split(split)
        images, places = distinct(case.source for case in cases)
        features = open_encoder(backbone, Runtime(), AS_SAVED, Regions(backbone.facts)).encode(images)
        return Questions.encode(features, places, [case.question for case in cases], text), [c.label for c in cases]

    (questions, answers), (asked, truth) = encoded("train"), encoded("val")
    print(hardware())
    row("Questions", "Seconds to fit", "Peak GB")
    for times in (1, 10):
        many, start = repeated(questions, times), time.perf_counter()
        Head.fit(LapaCases(steps=20), task, many, answers * times)
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
        row(len(many), f"{time.perf_counter() - start:.1f}", f"{peak:.1f}")
    row("Most in a cell", "The kernel's validation accuracy")
    for kernel.MOST_IN_A_CELL in (6000, 1500):
        rankings = Head.fit(LapaCases(head_weight=0), task, questions, answers).rank(asked)
        right = [answer_key(one.answers[0]) == answer_key(true) for one, true in zip(rankings, truth, strict=True)]
        row(kernel.MOST_IN_A_CELL, f"{100 * np.mean(right):.1f}")


def repeated(questions: Questions, times: int) -> Questions:
    draw, images = np.random.default_rng(0), len(questions.images)
    parts = [
        np.concatenate(
            [part + part.std(axis=0) * draw.standard_normal(part.shape, np.float32) / 3 for _ in range(times)]
        )
        for part in vars(questions.features).values()
    ]
    image = np.concatenate([questions.image + images * number for number in range(times)])
    return replace(questions, images=Features(*parts), image=image, sentence=np.tile(questions.sentence, times))


if __name__ == "__main__":
    main()
