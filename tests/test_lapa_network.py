"""LaPA's mathematics, and each fault of its reference code."""

import numpy as np
import pytest
import torch

from whyscan.answer.architecture import Architecture
from whyscan.answer.network.attention import Attention
from whyscan.answer.network.lapa import Knowledge, LapaNetwork
from whyscan.answer.network.prior import GraphAttention

WIDTH, TEXT = 16, 12
EDGES = torch.tensor([[0, 1], [1, 2], [3, 4]])


def network(**settings):
    torch.manual_seed(0)
    knowledge = Knowledge(torch.randn(5, TEXT), torch.randn(6, TEXT), EDGES)
    return LapaNetwork(Architecture(width=WIDTH, **{"prompt_size": 4, "blocks": 2} | settings), knowledge).eval()


def inputs():
    torch.manual_seed(1)
    return torch.randn(3, 5, WIDTH), torch.randn(3, 7, WIDTH), torch.arange(7) < torch.tensor([[7], [4], [2]])


def test_attention_is_the_layer_norm_of_the_query_plus_pytorchs_attention():
    ours, theirs = Attention(WIDTH), torch.nn.MultiheadAttention(WIDTH, 8, batch_first=True)
    theirs.in_proj_weight.data = torch.cat([ours.query.weight, ours.key_value.weight])
    theirs.in_proj_bias.data = torch.cat([ours.query.bias, ours.key_value.bias])
    theirs.out_proj.load_state_dict(ours.out.state_dict())
    image, words, real = inputs()
    expected = torch.nn.functional.layer_norm(image + theirs(image, words, words, ~real)[0], [WIDTH])
    torch.testing.assert_close(ours(image, words, real), expected)


def test_graph_attention_is_the_dense_formula_with_non_edges_masked():
    layer, nodes = GraphAttention(TEXT, WIDTH), torch.randn(6, TEXT)
    own = layer.embed(nodes).detach().numpy().reshape(6, 8, -1)
    reader, read = np.einsum("nhd,shd->shn", own, layer.scorers.detach().numpy())
    scores = reader[:, :, None] + read[:, None]
    joined = np.eye(6, dtype=bool)
    joined[EDGES[:, 0], EDGES[:, 1]] = joined[EDGES[:, 1], EDGES[:, 0]] = True
    shares = np.exp(np.maximum(scores, 0.2 * scores)) * joined
    mixed = np.einsum("hij,jhd->ihd", shares / shares.sum(axis=2, keepdims=True), own)
    expected = layer.norm(torch.tensor(own + np.where(mixed > 0, mixed, np.expm1(mixed))).flatten(1))
    torch.testing.assert_close(layer(nodes, EDGES), expected)


def test_a_node_moves_its_neighbours_and_no_others():
    layer, nodes = GraphAttention(TEXT, WIDTH), torch.randn(6, TEXT)
    moved = nodes.clone()
    moved[0] += 1
    assert (layer(nodes, EDGES) != layer(moved, EDGES)).any(1).tolist() == [True, True, False, False, False, False]


def test_the_graphs_content_and_its_edges_reach_the_classifier():
    model = network()
    before = model(*inputs()).logits
    model.nodes = model.nodes.flip(1)
    changed = model(*inputs()).logits
    model.edges = EDGES[:1]
    assert (before - changed).abs().max() > 1e-3
    assert (changed - model(*inputs()).logits).abs().max() > 1e-4


def test_the_consistency_loss_acts_on_each_samples_own_prompt():
    (image, words, real), answers = inputs(), torch.tensor([0, 1, 2])
    with_it, without = network(eta=1), network(eta=0)
    output = with_it(image.requires_grad_(), words.requires_grad_(), real)
    assert torch.pdist(output.prompt).min() > 1e-2
    consistency = with_it.loss(output, answers) - without.loss(output, answers)
    for gradient in torch.autograd.grad(consistency, [image, words]):
        assert gradient.flatten(1).norm(dim=1).min() > 1e-5


def test_the_loss_is_binary_cross_entropy_plus_a_tenth_of_the_consistency_loss():
    model, answers = network(), np.array([4, 0, 0])
    with torch.no_grad():
        output = model(*inputs())
        chances, prompt, target = (
            output.logits.sigmoid().numpy(),
            output.prompt.numpy(),
            model.answers.numpy()[answers],
        )
    entropy = -np.log(np.where(np.eye(5, dtype=bool)[answers], chances, 1 - chances)).sum(axis=1).mean()
    cosines = (prompt * target).sum(axis=1) / np.linalg.norm(prompt, axis=1) / np.linalg.norm(target, axis=1)
    assert model.loss(output, torch.tensor(answers)).item() == pytest.approx(entropy + 0.1 * (1 - cosines.mean()), 1e-5)


def test_the_prompt_is_a_parameter_that_learns_is_saved_and_moves_with_the_network():
    model = network()
    model.loss(model(*inputs()), torch.tensor([0, 1, 2])).backward()
    assert [name for name, values in model.named_parameters() if not values.grad.any()] == []
    assert model.state_dict()["generation.prompt"].shape == (1, 4, WIDTH)
    model.to("meta")  # as to a GPU
    assert dict(model.named_parameters())["generation.prompt"] is model.generation.prompt
    assert model(*(values.to("meta") for values in inputs())).logits.is_meta


@pytest.mark.parametrize("settings", [{}, {"order": "image-first"}, {"latent_prompt": False}])
def test_padding_changes_nothing(settings):
    model, (image, words, real) = network(**settings), inputs()
    alone = model(image[2:], words[2:, :2], real[2:, :2]).logits
    torch.testing.assert_close(model(image, words + 9 * ~real[..., None], real).logits[2:], alone)


def test_the_classifier_reads_the_weighted_sum():
    def read(**weights):
        model, seen = network(**weights), []
        model.classifier.register_forward_pre_hook(lambda _, given: seen.extend(given))
        model(*inputs())
        return seen[0]

    prompt, image, words = (
        read(**dict.fromkeys(("alpha", "theta", "beta"), 0) | {one: 1}) for one in ("alpha", "theta", "beta")
    )
    assert min((prompt - image).abs().max(), (image - words).abs().max()) > 0.1
    torch.testing.assert_close(read(), prompt + 0.1 * image + 0.1 * words)


@pytest.mark.parametrize(("order", "tokens"), [("language-first", [7, 5, 12]), ("image-first", [5, 7, 12])])
def test_the_prompt_reads_in_the_order_asked_for(order, tokens):
    model, seen = network(order=order, blocks=1), []
    for layer in model.prompt_fusion[0].children():
        layer.register_forward_pre_hook(lambda _, given: seen.append(given[1].shape[1]))
    model(*inputs())
    assert seen == tokens


def test_a_module_that_is_switched_off_is_gone():
    def modules(**settings):
        return {name.split(".")[0] for name, _ in network(**settings).named_parameters()}

    assert modules() - modules(prior_knowledge=False) == {"graph_attention", "prior_fusion"}
    assert modules(latent_prompt=False) == {"cross_modal", "classifier"}
