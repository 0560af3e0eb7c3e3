import pickle

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, GroupKFold, cross_val_score
from tiny import picture, write_classes

import whyscan

IMAGES = [picture(colour, seed) for colour in ("red", "blue") for seed in range(6)]
LABELS = ["red"] * 6 + ["blue"] * 6


@pytest.fixture
def classifier(siglip):
    return whyscan.Classifier(backbone=siglip, concepts=["spots"], options={"steps": 10, "views": 2})


def test_it_works_in_cross_val_score(classifier, tmp_path):
    paths, patients = write_classes(tmp_path, {"red": 6, "blue": 6}), np.arange(12) % 6
    scores = cross_val_score(classifier, paths, LABELS, groups=patients, cv=GroupKFold(3), params={"groups": patients})
    assert scores.tolist() == [1, 1, 1]


def test_it_works_in_a_grid_search(siglip):
    search = GridSearchCV(
        whyscan.Classifier(backbone=siglip), {"method": ["zero-shot", "probe"]}, cv=2, scoring="roc_auc"
    )
    assert search.fit(IMAGES, LABELS).cv_results_["mean_test_score"][1] == 1
    assert search.predict_proba(IMAGES).shape == (12, 2)


@pytest.mark.parametrize("names", [("red", "blue"), (10, 2), (True, False), (1.0, 0.0)])
def test_saving_and_loading_keeps_labels_and_probabilities(classifier, tmp_path, names):
    labels = np.repeat(names, 6)
    classifier.fit(np.stack(IMAGES), labels).save(tmp_path / "model")
    for copy in (whyscan.load(tmp_path / "model"), pickle.loads(pickle.dumps(classifier))):
        assert copy.predict(IMAGES).dtype == labels.dtype
        assert np.array_equal(copy.predict(IMAGES), labels)
        assert np.array_equal(copy.predict_proba(IMAGES), classifier.predict_proba(IMAGES))


def test_a_loaded_model_can_be_cloned_and_trained_again(classifier, tmp_path):
    classifier.fit(IMAGES, LABELS).save(tmp_path / "model")
    again = clone(whyscan.load(tmp_path / "model")).fit(IMAGES, LABELS)
    assert np.array_equal(again.predict_proba(IMAGES), classifier.predict_proba(IMAGES))


def test_python_and_the_command_make_the_same_model(run, model, data, siglip):
    paths, new = sorted(data.glob("train/*/*")), data / "test/red/0.png"
    fitted = whyscan.Classifier(backbone=siglip, options={"steps": 10}).fit(paths, [path.parent.name for path in paths])
    [theirs] = run("predict", model, new, "--json").json
    assert fitted.predict_proba(new).tolist() == [list(theirs["probabilities"].values())]


def test_groups_are_what_calibration_counts(classifier):
    assert classifier.fit(IMAGES, LABELS).model_.head.calibration is not None
    assert classifier.fit(IMAGES, LABELS, groups=np.arange(12) // 3).model_.head.calibration is None


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((IMAGES, LABELS[1:]), "12 images and 11 labels"),
        ((IMAGES, LABELS, [1, 2]), "12 images and 2 groups"),
        ((IMAGES, ["red"] * 12), "only the class red"),
        ((IMAGES, [*LABELS[1:], float("nan")]), "Image 11 .* has no label"),
        ((IMAGES, np.linspace(0, 1, 12)), "whole numbers"),
        ((IMAGES, np.eye(12)), "one column"),
        ((IMAGES, [*LABELS[1:], "Blue "]), "Spell them alike"),
        (({"a.png", "b.png"}, ["a", "b"]), "not set"),
        (([], []), "no images"),
        ((np.asarray(IMAGES[0]), LABELS), r"give \[image\]"),
        (([*IMAGES[1:], "gone.png"], LABELS), "gone.png: it cannot be opened"),
    ],
)
def test_a_wrong_call_is_named(classifier, arguments, message):
    with pytest.raises(whyscan.WhyscanError, match=message):
        classifier.fit(*arguments)


def test_predicting_needs_a_fit_and_readable_images(classifier):
    with pytest.raises(NotFittedError):
        classifier.predict(IMAGES)
    with pytest.raises(whyscan.UnreadableImageError):
        classifier.fit(IMAGES, LABELS).predict([IMAGES[0], b"junk"])
    assert classifier.predict([]).shape == (0,)
