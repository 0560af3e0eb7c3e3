"""Taught concepts, on made-up features in which the truth is planted."""

from dataclasses import replace

import numpy as np
import pytest

from whyscan.arrays import unit
from whyscan.classify.contract import made_up_task
from whyscan.classify.head import Head
from whyscan.classify.keep_cases import KeepCases
from whyscan.encoders.features import Features
from whyscan.evaluate.cross_validation import judgements, out_of_fold
from whyscan.knowledge.detectors import detect, learn_detectors
from whyscan.learn.examples import Examples
from whyscan.learn.metrics import auroc

BY_NAME = np.eye(1, 32, dtype="f4")


def planted(images, seed, strength=1.0):
    """Features in which a class and, apart from it, a finding can be seen."""
    draw, axes = np.random.default_rng(seed), np.random.default_rng(99).normal(size=(2, 5, 24))
    labels, finding = np.arange(images) % 2, np.arange(images) // 2 % 2
    layers = draw.normal(size=(images, 5, 24)) + labels[:, None, None] * axes[0]
    layers += strength * finding[:, None, None] * axes[1]
    features = Features(unit(draw.normal(size=(images, 32))).astype("f4"), layers.astype("f4"))
    return Examples(features, labels, np.arange(images)), finding


def taught(examples, ticks, seed=0):
    known = np.full((len(examples), 1), np.nan)
    known[: len(ticks), 0] = ticks
    return learn_detectors(BY_NAME, replace(examples, ticks=known), seed)


def test_sixteen_ticks_teach_a_finding_that_is_then_seen_in_new_images():
    (examples, finding), (new, truth) = planted(60, 0), planted(200, 1)
    learnt = taught(examples, finding[:16])
    (detector,) = learnt.detectors
    assert (detector.source, detector.present, detector.absent) == ("taught", 8, 8)
    assert np.mean((detect(learnt.weights, new.features)[:, 0] > 0.5) == truth) > 0.95
    assert np.array_equal(detect(learnt.weights, examples.features)[16:] > 0.5, learnt.present[16:])


def test_without_ticks_presence_is_equation_2():
    examples, _ = planted(30, 0)
    learnt = learn_detectors(BY_NAME, examples, 0)
    assert np.array_equal(learnt.present[:, 0], examples.features.pooled[:, 0] > 0)
    assert np.array_equal(detect(learnt.weights, examples.features) > 0.5, learnt.present)
    assert (learnt.detectors[0].source, learnt.detectors[0].auroc) == ("unverified", None)


def test_a_concept_model_that_sees_the_finding_makes_its_ticks_enough():
    (examples, finding), (new, truth) = planted(60, 0, strength=0), planted(200, 1, strength=0)

    def told(features, present):
        return replace(features, domain=(present[:, None] - 0.5 + 0.1 * features.pooled).astype("f4"))

    assert taught(examples, finding[:16]).detectors[0].source == "unverified"
    learnt = taught(replace(examples, features=told(examples.features, finding)), finding[:16])
    assert learnt.detectors[0].source == "taught"
    assert auroc(truth == 1, detect(learnt.weights, told(new.features, truth))[:, 0]) > 0.95


def test_shuffled_ticks_are_not_stated():
    examples, finding = planted(40, 0)
    trials = [taught(examples, np.random.default_rng(seed).permutation(finding)[:16], seed) for seed in range(100)]
    assert sum(learnt.detectors[0].source == "taught" for learnt in trials) <= 2


@pytest.mark.parametrize("slips", [0, 2])
def test_ticks_that_copy_the_class_keep_their_auroc_and_are_not_stated(slips):
    found = []
    for seed in range(20):
        examples, _ = planted(60, seed)
        found += taught(examples, examples.labels[:40] ^ (np.arange(40) < slips), seed).detectors
    assert min(detector.auroc for detector in found) > 0.85
    assert sum(detector.doubt == "class" for detector in found) >= (19 if slips else 20)


def test_many_images_of_a_few_patients_verify_nothing():
    examples, finding = planted(4, 0)
    patients = np.repeat(np.arange(4), 10)
    many = Examples(examples.features[patients], examples.labels[patients], patients)
    assert taught(many, finding[patients]).detectors[0].doubt == "few ticks"


def test_no_training_image_is_judged_with_a_tick_of_its_own_patient():
    examples, _ = planted(200, 0, strength=0)
    patients, ticks = np.tile(np.arange(200), 2), np.random.default_rng(0).permutation(200) % 2
    twice = Examples(examples.features[patients], examples.labels[patients], patients)
    learnt = taught(twice, ticks)
    assert auroc(ticks == 1, detect(learnt.weights, twice.features)[200:, 0]) > 0.9
    assert learnt.detectors[0].auroc < 0.65
    assert np.array_equal(learnt.present[200:], learnt.present[:200])
    assert 0 < learnt.present.mean() < 1


def test_ticks_that_give_the_label_away_do_not_raise_a_cross_validated_score():
    examples, _ = planted(120, 0)
    labels = np.random.default_rng(0).permutation(examples.labels)
    leaky = replace(examples, labels=labels, ticks=labels[:, None].astype(float))
    folds = out_of_fold(KeepCases(head_weight=0), replace(made_up_task(2), by_name=BY_NAME), leaky)
    shares = np.array([one.probabilities for one in judgements(folds)])
    assert np.mean(shares.argmax(1) == labels) < 0.65


def test_a_taught_finding_that_bears_on_the_class_moves_the_verdict():
    examples, finding = planted(200, 0)
    labels = finding ^ (np.arange(200) % 20 >= 18)
    task = replace(made_up_task(2), by_name=BY_NAME)
    head = Head.train(KeepCases(head_weight=0), task, replace(examples, labels=labels, ticks=finding[:, None] * 1.0))
    new = planted(50, 1)[0].features
    without, given = (
        np.array([one.probabilities[1] for one in head.judge(new, np.full((50, 1), tick))]) for tick in (0, 1)
    )
    assert np.mean(without < 0.5) > 0.9 < np.mean(given > 0.5)
