"""LaPA's modules joined: the weighted prediction (Eq. 12) and the losses (Eq. 3 and 13)."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, cosine_similarity, normalize, one_hot

from whyscan.answer.architecture import Architecture
from whyscan.answer.network.fusion import CrossModal, PromptFusion
from whyscan.answer.network.generation import PromptGeneration
from whyscan.answer.network.prior import GraphAttention, PriorFusion
from whyscan.arrays import Weights
from whyscan.encoders.sentences import TextModel
from whyscan.knowledge.graph import Graph

MOST_PROMPTED = 512  # answers. Eq. 1 is quadratic in them, so the prompt reads the commonest


class Knowledge(NamedTuple):
    """The same for every question."""

    answers: Tensor
    """(answers, text width), the commonest first."""
    nodes: Tensor
    """(nodes, text width)."""
    edges: Tensor
    """(edges, 2)."""

    @classmethod
    def encode(cls, text: TextModel, answers: Sequence[str], graph: Graph) -> Knowledge:
        """Centred, since all words share a large part that would hide how they differ."""
        vectors = torch.from_numpy(text([*(answer.lower() for answer in answers), *graph.nodes]).vectors)
        vectors = normalize(vectors - vectors.mean(0)) * vectors.shape[1] ** 0.5
        return cls(vectors[: len(answers)].clone(), vectors[len(answers) :].clone(), torch.from_numpy(graph.edges))

    @classmethod
    def saved_in(cls, weights: Weights) -> Knowledge:
        """`weights` are those of a module whose `lapa` is the network."""
        return cls(*(torch.tensor(weights[f"lapa.{name}"]) for name in cls._fields))


class Prepared(NamedTuple):
    """What the network makes of its knowledge. After training it does not change."""

    prompt: Tensor | None
    graph: Tensor | None


class Output(NamedTuple):
    logits: Tensor
    prompt: Tensor | None
    """(batch, text width): the mean token of the latent prompt after fusion, in the answers' space."""
    query: Tensor | None = None
    """(batch, width): the same token as it reads the graph."""


class LapaNetwork(nn.Module):
    answers: Tensor
    nodes: Tensor
    edges: Tensor

    def __init__(self, settings: Architecture, knowledge: Knowledge) -> None:
        super().__init__()
        self.settings, width, (answers, text_width) = settings, settings.width, knowledge.answers.shape
        for name, values in knowledge._asdict().items():
            self.register_buffer(name, values)
        self.cross_modal = nn.ModuleList(CrossModal(width) for _ in range(settings.blocks))
        self.uses_graph = settings.latent_prompt and settings.prior_knowledge and len(knowledge.nodes) > 0
        if settings.latent_prompt:
            self.generation = PromptGeneration(settings.prompt_size, text_width, width)
            first = settings.order == "language-first"
            self.prompt_fusion = nn.ModuleList(PromptFusion(width, first) for _ in range(settings.blocks))
            self.to_text = nn.Linear(width, text_width)
        if self.uses_graph:
            self.graph_attention, self.prior_fusion = GraphAttention(text_width, width), PriorFusion(width)
        last = nn.Linear(2 * width, answers)
        nn.init.constant_(last.bias, -float(torch.tensor(answers).log()))  # or the first steps only learn to say no
        self.classifier = nn.Sequential(
            nn.Linear(width, 2 * width), nn.LayerNorm(2 * width), nn.GELU(), nn.Dropout(settings.dropout), last
        )

    def prepare(self) -> Prepared:
        return Prepared(
            self.generation(self.answers[:MOST_PROMPTED]) if self.settings.latent_prompt else None,
            self.graph_attention(self.nodes, self.edges) if self.uses_graph else None,
        )

    def forward(self, image: Tensor, question: Tensor, real: Tensor, prepared: Prepared | None = None) -> Output:
        """`image` and `question` are (batch, tokens, width). `real` is false for the question's padding."""
        prompt, graph = prepared or self.prepare()
        prompt = None if prompt is None else prompt.expand(len(image), -1, -1)
        for block, cross_modal in enumerate(self.cross_modal):
            features = cross_modal(image, question, real)
            image, question = features[2:]
            if prompt is not None:
                prompt = self.prompt_fusion[block](prompt, features, real)
        words = (question * real[..., None]).sum(1) / real.sum(1, keepdim=True)
        final = self.settings.theta * image.mean(1) + self.settings.beta * words
        if prompt is None:
            return Output(self.classifier(final), None)
        integrated = prompt.mean(1) if graph is None else (prompt.mean(1) + self.prior_fusion(prompt, graph)) / 2
        query = prompt.mean(1)
        return Output(self.classifier(final + self.settings.alpha * integrated), self.to_text(query), query)

    def attended(self, output: Output, prepared: Prepared) -> Tensor | None:
        """(batch, nodes): the attention of Eq. 11."""
        if prepared.graph is None or output.query is None:
            return None
        return self.prior_fusion.read_graph.shares(output.query[None], prepared.graph[None])[0]

    def loss(self, output: Output, answers: Tensor) -> Tensor:
        """Eq. 13. Before fusion the prompt is the same for every question, so Eq. 3 is applied after it."""
        targets = one_hot(answers, len(self.answers)).float()
        loss = binary_cross_entropy_with_logits(output.logits.float(), targets, reduction="sum") / len(answers)
        if output.prompt is None:
            return loss
        consistency = 1 - cosine_similarity(output.prompt.float(), self.answers[answers]).mean()
        return loss + self.settings.eta * consistency
