from dataclasses import replace

import numpy as np
import pytest
from scipy.special import softmax

import whyscan
from whyscan.arrays import unit
from whyscan.classify.contract import made_up_examples, made_up_task
from whyscan.classify.head import Head
from whyscan.classify.keep import Keep
from whyscan.classify.keep_cases import KeepCases
from whyscan.classify.method import Trained
from whyscan.classify.probe import Probe
from whyscan.classify.registry import METHODS, make_method
from whyscan.encoders.features import Features
from whyscan.evaluate.cross_validation import judgements, out_of_fold
from whyscan.knowledge.detectors import name_directions
from whyscan.learn.examples import Examples

TASK = made_up_task(3)
EXAMPLES, NEW = made_up_examples([8, 8, 8], 2, seed=0), made_up_examples([4, 4, 4], 1, seed=1)


def noise(images, seed=0):
    draw = np.random.default_rng(seed)
    return Features(unit(draw.normal(size=(images, 32))).astype("f4"), draw.normal(size=(images, 5, 24)).astype("f4"))


@pytest.mark.parametrize("name", METHODS)
def test_every_method_keeps_the_contract(name):
    whyscan.check_method(name)


class LooksAtTheBatch(Probe, frozen=True):
    def score(self, weights, task, features):
        scores = super().score(weights, task, features)
        return scores - scores.mean(axis=0)


class Unseeded(Probe, frozen=True):
    def fit(self, task, examples):
        return super().fit(task, examples) | {"bias": np.random.default_rng().normal(size=len(task.classes))}


class ScoresItsOwnImages(Probe, frozen=True):
    def train(self, task, examples):
        weights = self.fit(task, examples)
        return Trained(weights, self.score(weights, task, examples.features))


@pytest.mark.parametrize(
    ("method", "promise"),
    [(LooksAtTheBatch, "alone and in a batch"), (Unseeded, "same examples and seed"), (ScoresItsOwnImages, "held-out")],
)
def test_the_contract_catches_a_broken_method(method, promise):
    with pytest.raises(AssertionError, match=promise):
        whyscan.check_method(method)


def test_keep_computes_equations_2_to_4_with_a_prompt_for_each_image_and_class():
    method = Keep(steps=30, adapter_scale=0.5)
    weights, images = method.fit(TASK, EXAMPLES), noise(12)
    images = replace(images, concepts=images.pooled @ name_directions(TASK.concepts, None, TASK.encode_text).T > 0)
    assert all(np.abs(weights[name]).max() > 0 for name in ("adapter", "projection"))
    seen = set()
    for image, scores in zip(images.pooled, method.score(weights, TASK, images), strict=True):
        pairs = {n: TASK.encode_text([f"a photo with {n}", f"a photo with no {n}"]) for n in ("spots", "stripes")}
        present = ", ".join(name for name, (yes, no) in pairs.items() if image @ yes > image @ no)
        prompts = TASK.encode_text([f"a photo of {c}" + (f", with {present}" if present else "") for c in TASK.classes])
        matching = TASK.logit_scale * unit(prompts + 0.5 * weights["adapter"]) @ image
        text = (prompts - weights["text_mean"]) / weights["text_spread"]
        shares = softmax((text @ weights["key"]) @ ((image - weights["image_mean"]) @ weights["query"]) / 8)
        attention = shares @ text @ weights["value"] @ weights["projection"] + weights["bias"]
        np.testing.assert_allclose(scores, 0.7 * attention + 0.3 * matching, atol=1e-4)
        seen.add(present)
    assert len(seen) > 2


def test_keep_with_every_part_off_is_zero_shot():
    bare, plain = Keep(beta=0, adapter_scale=0, knowledge=False, steps=5), make_method("zero-shot")
    scores = [method.score(method.fit(TASK, EXAMPLES), TASK, NEW.features) for method in (bare, plain)]
    np.testing.assert_allclose(*scores, atol=1e-4)


def test_the_matching_loss_alone_trains_the_adapter_and_not_the_attention():
    weights = Keep(fused_loss=False, steps=10).fit(TASK, EXAMPLES)
    assert weights["adapter"].any()
    assert not weights["projection"].any()


def test_keep_cases_predicts_without_the_text_tower():
    method = KeepCases(steps=10, head_weight=0.1)
    scores = method.score(method.fit(TASK, EXAMPLES), replace(TASK, encode_text=None), NEW.features)
    assert np.array_equal(scores.argmax(1), NEW.labels)


def test_a_concept_that_decides_the_class_carries_the_score():
    task, features, new = made_up_task(2), noise(120), noise(200, seed=1)
    task = replace(task, by_name=name_directions(task.concepts, None, task.encode_text))
    spots = task.by_name[0]
    examples = Examples(features, (features.pooled @ spots > 0).astype(int), np.arange(120))
    head = Head.train(KeepCases(head_weight=0), task, examples)
    assert np.array_equal(head.probabilities(new).argmax(1), new.pooled @ spots > 0)
    assert head.weights["concept_terms"][0, 1] > 10 * abs(head.weights["concept_terms"][1, 1])


def test_past_the_exact_limit_landmarks_give_nearly_the_same_scores(monkeypatch):
    examples, method = made_up_examples([60, 60, 20], 2, seed=0), KeepCases(head_weight=0, knowledge=False)
    exact = method.score(method.fit(TASK, examples), TASK, NEW.features)
    monkeypatch.setattr("whyscan.learn.cases.MOST_EXACT", 200)
    monkeypatch.setattr("whyscan.learn.cases.LANDMARKS", 150)
    weights = method.fit(TASK, examples)
    assert len(weights["case_points"]) == 150
    np.testing.assert_allclose(method.score(weights, TASK, NEW.features), exact, atol=0.1)


@pytest.mark.parametrize("name", ["keep-cases", "keep", "probe"])
def test_a_rare_class_is_not_drowned(name):
    """The classes overlap, and lie away from their prompts, so only the labels can part them."""

    def overlapping(images, seed):
        labels, blur = np.repeat([0, 1], images), noise(sum(images), seed)
        apart = noise(2, seed=99)[labels]
        features = Features(unit(blur.pooled + 0.3 * apart.pooled), blur.layers + 0.15 * apart.layers)
        return Examples(features, labels, np.arange(len(labels)))

    new = overlapping([400, 400], 1)
    head = Head.train(make_method(name), made_up_task(2), overlapping([200, 16], 0))
    common, rare = (head.probabilities(new.features).argmax(1) == new.labels).reshape(2, -1).mean(1)
    assert rare > 0.65
    assert common > 0.5


def test_each_case_of_the_kernel_names_its_training_image():
    weights = KeepCases(head_weight=0).fit(TASK, EXAMPLES)
    assert np.array_equal(weights["case_images"], np.repeat(np.arange(24), 2))


class NotANumber(Probe, frozen=True):
    def score(self, weights, task, features):
        return super().score(weights, task, features) * np.nan


def test_scores_that_are_not_numbers_are_refused():
    with pytest.raises(whyscan.WhyscanError, match="not numbers"):
        Head.train(NotANumber(), TASK, EXAMPLES)


def test_labels_drawn_at_random_for_each_patient_cross_validate_at_chance():
    patients = np.repeat(np.arange(60), 4)
    features, labels = noise(60)[patients], (np.random.default_rng(0).permutation(60) % 2)[patients]

    def accuracy(groups):
        folds = out_of_fold(KeepCases(steps=20), made_up_task(2), Examples(features, labels, groups))
        shares = np.array([one.probabilities for one in judgements(folds)])
        return np.mean(shares.argmax(1) == labels)

    assert accuracy(patients) < 0.67
    assert accuracy(np.arange(240)) > 0.9


@pytest.mark.parametrize(
    ("choice", "options", "message"),
    [
        ("kep", {}, "no method kep. Choose from keep-cases, keep"),
        ("no_such_module:Head", {}, "cannot be imported"),
        ("json:loads", {}, "is not a method"),
        ("whyscan:Method", {}, "is not a method"),
        ("keep", {"betta": "1"}, "no option betta. It has: views"),
        ("keep", {"beta": "2"}, "beta: Input should be less than or equal to 1"),
        ("keep", {"matching-loss": "off", "fused_loss": "no"}, "cannot both be off"),
    ],
)
def test_a_wrong_method_or_option_is_named(choice, options, message):
    with pytest.raises(whyscan.WhyscanError, match=message):
        make_method(choice, options)
