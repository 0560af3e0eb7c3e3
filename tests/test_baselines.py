"""Each published method against its formula, worked out another way."""

from dataclasses import replace

import numpy as np
import pytest
import torch
import transformers
from scipy.special import log_softmax
from scipy.stats import multivariate_normal
from sklearn.kernel_ridge import KernelRidge
from tiny import picture

import whyscan
from whyscan.arrays import unit
from whyscan.classify.baselines.graph_adapter import gather
from whyscan.classify.baselines.lasp import text_loss
from whyscan.classify.contract import made_up_examples, made_up_task
from whyscan.classify.method import Task
from whyscan.classify.registry import METHODS, make_method
from whyscan.encoders.backbone import Backbone
from whyscan.encoders.engines import EngineChoice
from whyscan.encoders.image_encoder import ImageEncoder
from whyscan.encoders.text_encoder import TextEncoder
from whyscan.encoders.towers import BackboneTowers
from whyscan.learn.cost import Job
from whyscan.learn.examples import Examples

TASK, CLASSES = made_up_task(3), made_up_task(3).class_features()
EXAMPLES, NEW = made_up_examples([5, 5, 5], 2, seed=0), made_up_examples([4, 4, 4], 1, seed=1).features
LABELS = EXAMPLES.for_rows(EXAMPLES.labels)
WRONG_NAMES = replace(EXAMPLES, labels=(EXAMPLES.labels + 1) % 3)
BASELINES = [name for name, kind in METHODS.items() if ".baselines." in kind.__module__]
PICTURES = [picture(colour, seed) for colour in ("red", "blue") for seed in range(3)]


def scores(name, examples=EXAMPLES, task=TASK, new=NEW, **options):
    method = make_method(name, options)
    return method.score(method.fit(task, examples), task, new)


def loss(name, examples, task=TASK, **options):
    logits = scores(name, examples, task, examples.whole, **options)
    return -log_softmax(logits, axis=1)[np.arange(len(examples)), examples.labels].mean()


def test_tip_adapter_adds_the_affinities_of_each_classs_images():
    keys = unit(EXAMPLES.features.pooled[::2] + EXAMPLES.features.pooled[1::2])
    votes = [[np.exp(-4 * (1 - keys[EXAMPLES.labels == m] @ f)).sum() for m in range(3)] for f in NEW.pooled]
    expected = 30 * NEW.pooled @ CLASSES.T + 2 * np.array(votes)
    np.testing.assert_allclose(scores("tip-adapter", alpha=2, beta=4), expected, atol=1e-4)


def test_tip_adapter_f_starts_as_tip_adapter_and_trains_only_the_keys():
    plain = make_method("tip-adapter", {"alpha": 2, "beta": 4}).fit(TASK, WRONG_NAMES)
    trained = make_method("tip-adapter-f", {"alpha": 2, "beta": 4}).fit(TASK, WRONG_NAMES)
    assert [name for name in plain if not np.array_equal(plain[name], trained[name])] == ["keys"]
    before = loss("tip-adapter", WRONG_NAMES, alpha=2, beta=4)
    assert loss("tip-adapter-f", WRONG_NAMES, alpha=2, beta=4, steps=0) == pytest.approx(before)
    assert loss("tip-adapter-f", WRONG_NAMES, alpha=2, beta=4) < before - 0.5


def test_gda_adds_each_classs_gaussian_log_density():
    pooled = EXAMPLES.features.pooled.astype(float)
    means = np.array([pooled[m == LABELS].mean(0) for m in range(3)])
    spread = np.cov((pooled - means[LABELS]).T)
    covariance = (29 * spread + np.trace(spread) * np.eye(32)) / 32
    densities = np.array([multivariate_normal(mean, covariance).logpdf(NEW.pooled) for mean in means]).T
    expected = log_softmax(30 * NEW.pooled @ CLASSES.T + 0.1 * densities, axis=1)
    np.testing.assert_allclose(log_softmax(scores("gda", alpha=0.1), axis=1), expected, atol=1e-3)


def test_proker_is_kernel_ridge_on_what_zero_shot_leaves():
    pooled = EXAMPLES.features.pooled
    ridge = KernelRidge(0.1, kernel="rbf", gamma=1.5).fit(pooled, np.eye(3)[LABELS] - pooled @ CLASSES.T)
    expected = NEW.pooled @ CLASSES.T + ridge.predict(NEW.pooled)
    np.testing.assert_allclose(scores("proker", beta=3, penalty=0.1), expected, atol=2e-3)


def test_graph_adapter_convolves_each_prompt_as_one_more_node():
    nodes = unit(np.random.default_rng(0).normal(size=(3, 32)) + 3 * CLASSES.mean(0))
    for own, found in zip(CLASSES, gather(CLASSES, nodes), strict=True):
        every = np.vstack([own, nodes])
        edges = (every @ every.T).clip(min=0) + np.eye(4)
        scaling = np.diag(edges.sum(1) ** -0.5)
        np.testing.assert_allclose(found, (scaling @ edges @ scaling @ every)[0], atol=1e-6)
    np.testing.assert_allclose(scores("graph-adapter", alpha=1, steps=3), scores("zero-shot"), atol=1e-4)
    assert loss("graph-adapter", WRONG_NAMES) < loss("graph-adapter", WRONG_NAMES, steps=0) / 2


def test_held_out_images_choose_a_setting_that_overrules_misleading_names():
    assert make_method("tip-adapter").train(TASK, WRONG_NAMES).chosen["alpha"] > 1
    assert make_method("tip-adapter", {"alpha": 3}).train(TASK, WRONG_NAMES).chosen["alpha"] == 3
    one_each = made_up_examples([1, 1, 1], 2, seed=0)
    assert make_method("tip-adapter").train(TASK, one_each).chosen == {"alpha": 1, "beta": 5.5}


def test_a_schedule_is_the_papers_up_to_a_limit_that_is_stated():
    coop = make_method("coop")
    assert [coop.schedule(4 * shots, 4).steps for shots in (1, 4, 16, 160)] == [50, 100, 400, 400]
    assert coop.caveats(Job(64, 8, 4)) == []
    assert (coop.schedule(64, 4).longest_gradient, make_method("lasp").schedule(64, 4).longest_gradient) == (np.inf, 1)
    assert coop.caveats(Job(640, 2, 4)) == ["stops after 400 of its schedule's 4,000 steps on 640 images"]


@pytest.fixture(scope="module", params=["siglip", "clip"])
def real(request):
    """A task and examples on a small backbone's own towers."""
    backbone = Backbone.open(str(request.getfixturevalue(request.param)))
    encoder = ImageEncoder(backbone, EngineChoice.make("cpu", "float"))
    features = replace(encoder.encode(PICTURES), pixels=encoder.pixels(PICTURES))
    task = Task(("red", "deep_blue"), TextEncoder(backbone), 20, towers=BackboneTowers(backbone))
    return task, Examples(features, np.repeat([0, 1], 3), np.arange(6))


PLAIN = {"start": "a photo of ", "context": 11}  # the small backbones' tokens are letters


@pytest.mark.parametrize("name", ["coop", "kgcoop", "lasp"])
def test_a_context_of_the_plain_words_is_zero_shot(real, name):
    task, examples = real
    found = scores(name, examples, task, examples.features, steps=0, **PLAIN)
    np.testing.assert_allclose(found, scores("zero-shot", examples, task, examples.features), atol=1e-4)


@pytest.mark.parametrize("real", ["clip"], indirect=True)  # a random SigLIP's last token hardly reads the context
@pytest.mark.parametrize("name", ["coop", "kgcoop", "tcp", "cocoop", "lasp"])
def test_a_prompt_learner_lowers_its_loss_through_the_towers(real, name):
    task, examples = real
    free = {"weight": 0} if name in ("kgcoop", "tcp", "lasp") else {}
    losses = [loss(name, examples, task, steps=steps, batch=6, **free) for steps in (0, 25)]
    assert losses[1] < 0.9 * losses[0]


def test_kgcoop_stays_nearer_to_the_plain_prompts_than_coop(real):
    task, examples = real
    learnt = (make_method("kgcoop", {"weight": weight, "steps": 30}).fit(task, examples) for weight in (0, 80))
    free, held = ((weights["classes"] * task.class_features()).sum(1).mean() for weights in learnt)
    assert held > free
    plain, turned = torch.eye(2), torch.tensor([[0.6, 0.8], [0, 1]])
    assert float(make_method("kgcoop").penalty(turned, plain)) == pytest.approx(8 * 0.2)


def test_deep_tokens_replace_the_context_two_thirds_of_the_way_up(siglip, tmp_path):
    """Worked out block by block, on a text tower of three."""
    config = transformers.AutoConfig.from_pretrained(siglip)
    config.text_config.num_hidden_layers = 3
    towers = BackboneTowers(Backbone.open(str(siglip)))
    towers._model = transformers.AutoModel.from_config(config).eval().requires_grad_(False)
    tower, (context, deep) = towers._model.text_model, torch.randn(2, 1, 4, 32)
    numbers = towers._tokenizer(["red"], padding="max_length", max_length=92, return_tensors="pt")["input_ids"]
    tokens = tower.embeddings(inputs_embeds=torch.cat([context, tower.embeddings.token_embedding(numbers)], dim=1))
    for number, block in enumerate(tower.encoder.layers):
        tokens = block(torch.cat([deep, tokens[:, 4:]], dim=1) if number == 2 else tokens, None)
    with torch.no_grad():
        expected = unit(tower.head(tower.final_layer_norm(tokens)[:, -1]).numpy())
        np.testing.assert_allclose(towers.texts(["red"], context, deep), expected, atol=1e-5)


def test_tcps_deep_tokens_come_from_each_classs_own_prompt():
    weights = make_method("tcp", {"steps": 3}).fit(TASK, EXAMPLES)
    hidden = CLASSES @ weights["down"] + weights["down_bias"]
    deep = (hidden / (1 + np.exp(-1.702 * hidden))) @ weights["up"] + weights["up_bias"]
    context = torch.tensor(weights["context"]).expand(3, -1, -1)
    expected = TASK.towers.texts(TASK.classes, context, torch.tensor(deep).reshape(3, 4, 32))
    np.testing.assert_allclose(weights["classes"], expected, atol=1e-5)


def test_cocoop_shifts_the_context_by_each_image():
    method = make_method("cocoop", {"steps": 5})
    weights = method.fit(TASK, EXAMPLES)
    assert weights["down"].shape == (32, 2)
    for image, found in zip(NEW.pooled, method.score(weights, TASK, NEW), strict=True):
        shift = (image @ weights["down"] + weights["down_bias"]).clip(min=0) @ weights["up"] + weights["up_bias"]
        prompts = TASK.towers.texts(TASK.classes, torch.tensor(weights["context"] + shift).expand(3, -1, -1))
        np.testing.assert_allclose(found, 30 * prompts.numpy() @ image, atol=1e-4)


def test_lasp_has_a_text_to_text_loss_and_tunes_a_copy_of_the_layer_norms(real):
    learnt, *written = unit(np.random.default_rng(0).normal(size=(5, 3, 8)))
    expected = -np.mean([log_softmax(7 * own @ learnt[m])[m] for own in written for m in range(3)])
    assert float(text_loss(torch.tensor(learnt), torch.tensor(np.array(written)), 7)) == pytest.approx(expected)

    task, examples = real
    before = {name: values.copy() for name, values in task.towers.norms().items()}
    weights = make_method("lasp", {"steps": 3}).fit(task, examples)
    assert len(before) == 6 * 4
    for name, values in task.towers.norms().items():
        assert np.array_equal(values, before[name])
        assert not np.array_equal(values, weights[f"norms.{name}"])


def test_many_prompts_are_learnt_in_parts_with_the_same_gradient(real, monkeypatch):
    monkeypatch.setattr("whyscan.encoders.towers.has_bfloat16", lambda device: False)
    whole = make_method("lasp", {"steps": 2}).fit(*real)
    monkeypatch.setattr("whyscan.encoders.towers.TOKENS_AT_ONCE", 10)
    for name, values in make_method("lasp", {"steps": 2}).fit(*real).items():
        np.testing.assert_allclose(values, whole[name], atol=1e-4)


@pytest.mark.parametrize("name", BASELINES)
def test_a_baseline_is_trained_saved_used_and_explained(name, siglip, tmp_path, caplog, monkeypatch):
    monkeypatch.setattr("whyscan.progress.log.propagate", True)
    caplog.set_level("INFO", "whyscan")
    options = {"views": 2} | ({"steps": 2} if "steps" in METHODS[name].model_fields else {})
    model = whyscan.Classifier(name, backbone=str(siglip), options=options).fit(PICTURES, ["red"] * 3 + ["blue"] * 3)
    assert ("takes up to about" in caplog.text) == (name in ("coop", "kgcoop", "tcp", "cocoop", "lasp"))
    model.save(tmp_path / "model")
    loaded, new = whyscan.load(tmp_path / "model"), [picture("red", 9), picture("blue", 9)]
    np.testing.assert_allclose(loaded.predict_proba(new), shares := model.predict_proba(new), atol=1e-6)
    found = loaded.explain(new[0])
    assert found.score == pytest.approx(abs(np.log(shares[0, 0] / shares[0, 1])), abs=1e-3)
    assert np.ptp(found.heatmap) > 0
