import numpy as np
import pytest
from scipy.stats import binomtest
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import Ridge
from sklearn.metrics import balanced_accuracy_score, confusion_matrix, roc_auc_score
from sklearn.metrics.pairwise import rbf_kernel

from whyscan.classify.contract import made_up_examples
from whyscan.evaluate.scores import score
from whyscan.learn.calibration import fit_temperature, probabilities, rarity_offsets
from whyscan.learn.examples import Examples
from whyscan.learn.kernel import scores_nearby
from whyscan.learn.metrics import calibration_error, interval
from whyscan.learn.ridge import kernel_ridge, linear_ridge

DRAW = np.random.default_rng(0)
X, Y = DRAW.normal(size=(40, 5)), DRAW.normal(size=(40, 3))
WEIGHTS, GROUPS = DRAW.uniform(0.5, 2, 40), DRAW.integers(0, 15, 40)


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (kernel_ridge(rbf_kernel(X), Y, WEIGHTS, GROUPS, 0.3), KernelRidge(0.3, kernel="rbf")),
        (linear_ridge(X, Y, WEIGHTS, GROUPS, 0.3 * np.eye(5)), Ridge(0.3, fit_intercept=False)),
    ],
)
def test_the_closed_form_equals_fitting_without_each_group(ours, theirs):
    for group in np.unique(GROUPS):
        out = group == GROUPS
        expected = theirs.fit(X[~out], Y[~out], WEIGHTS[~out]).predict(X[out])
        np.testing.assert_allclose(ours.held_out[out], expected, atol=1e-9)
    theirs.fit(X, Y, WEIGHTS)
    np.testing.assert_allclose(ours.coefficients, theirs.coef_.T if hasattr(theirs, "coef_") else theirs.dual_coef_)


def test_folds_keep_groups_whole_and_spread_each_class():
    made = made_up_examples([30, 6], 1, seed=0)
    examples = Examples(made.features, made.labels, np.arange(36) // 2)
    folds = list(examples.folds(3, seed=0))
    assert (np.sum([out for _, out in folds], axis=0) == 1).all()
    for kept, out in folds:
        assert not set(examples.groups[kept]) & set(examples.groups[out])
        assert np.bincount(examples.labels[out]).tolist() == [10, 2]


def test_a_planted_temperature_is_found():
    draw = np.random.default_rng(0)
    scores = draw.normal(0, 6, (4000, 3))
    labels = np.array([draw.choice(3, p=row) for row in probabilities(scores, 2.5)])
    assert fit_temperature(scores, labels)[0] == pytest.approx(2.5, rel=0.06)


def test_a_few_images_without_a_mistake_give_no_certainty():
    scores, labels = np.eye(2)[[0, 0, 0, 1, 1, 1]], np.array([0, 0, 0, 1, 1, 1])
    assert probabilities(scores, fit_temperature(scores, labels)[0]).max() < 7 / 8


def test_classes_of_one_size_get_no_offsets_and_a_planted_head_start_is_taken_away():
    labels = np.repeat([0, 1], [90, 10])
    scores = np.eye(2)[labels] + [0.3, -0.3]
    assert rarity_offsets(scores, labels) == pytest.approx([-0.3, 0.3])
    assert not rarity_offsets(scores[80:], labels[80:]).any()


@pytest.mark.parametrize("right", [0, 37, 50])
def test_the_interval_for_independent_images_is_wilsons(right):
    expected = binomtest(right, 50).proportion_ci(method="wilson")
    assert interval(np.arange(50) < right, np.arange(50)) == pytest.approx(tuple(expected), abs=1e-6)


@pytest.mark.parametrize("right", [15, 20])
def test_ten_copies_of_each_patient_do_not_narrow_the_interval(right):
    expected = binomtest(right, 20).proportion_ci(method="wilson")
    patients = np.repeat(np.arange(20), 10)
    assert interval(patients < right, patients) == pytest.approx(tuple(expected), abs=0.02)


def test_scores_match_scikit_learn():
    draw = np.random.default_rng(0)
    labels = draw.choice(3, 200, p=[0.6, 0.3, 0.1])
    shares = probabilities(np.eye(3)[labels] + draw.normal(size=(200, 3)).round(), 1)
    scores, predicted = score("abc", labels, shares, np.arange(200)), shares.argmax(1)
    assert scores.accuracy == np.mean(predicted == labels)
    assert scores.majority_accuracy == np.mean(labels == 0)
    assert scores.balanced_accuracy == pytest.approx(balanced_accuracy_score(labels, predicted))
    assert scores.auroc == pytest.approx(roc_auc_score(labels, shares, multi_class="ovr"))
    assert np.array_equal(scores.confusion, confusion_matrix(labels, predicted))


def test_calibration_error_weighs_each_bin_by_its_images():
    shares = np.array([[0.9, 0.1]] * 3 + [[0.55, 0.45]])
    assert calibration_error(np.array([0, 0, 1, 0]), shares) == pytest.approx(0.75 * (0.9 - 2 / 3) + 0.25 * 0.45)


def test_scores_nearby_are_the_kernels_to_first_order():
    draw = np.random.default_rng(0)
    cases, alphas = draw.normal(0, 0.1, (600, 50)), draw.normal(size=(600, 3))
    steps = np.vstack([np.zeros(50), draw.normal(0, 0.1, (20, 50))])

    def error(size):
        points = cases[0] / 2 + size * steps
        exact = rbf_kernel(points, cases, gamma=0.5) @ alphas
        return np.abs(scores_nearby(points, cases, alphas, 0.5) - exact).max() / np.abs(exact - exact[0]).max()

    assert error(0.1) < 0.02
    assert error(0.001) < 0.0002
