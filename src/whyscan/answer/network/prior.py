"""Prior knowledge fusion (Eq. 10 and 11)."""

import torch
from torch import Tensor, nn
from torch.nn.functional import elu, leaky_relu

from whyscan.answer.architecture import HEADS
from whyscan.answer.network.attention import Attention, Projection


class GraphAttention(nn.Module):
    """Eq. 10. Scores exist only along the edges, so a node never attends to one that is not its neighbour."""

    def __init__(self, text_width: int, width: int) -> None:
        super().__init__()
        self.embed = nn.Linear(text_width, width)
        self.scorers = nn.Parameter(torch.randn(2, HEADS, width // HEADS) * (width // HEADS) ** -0.5)
        self.norm = nn.LayerNorm(width)

    def forward(self, nodes: Tensor, edges: Tensor) -> Tensor:
        """(nodes, text width) to (nodes, width). `edges` is (edges, 2), and each holds both ways."""
        own = self.embed(nodes).float().unflatten(1, (HEADS, -1))
        loops = torch.arange(len(nodes), device=nodes.device).expand(2, -1)
        reader, read = torch.cat([edges.T, edges.T.flip(0), loops], 1)
        as_reader, as_read = (own[:, None] * self.scorers).sum(3).unbind(1)
        scores = leaky_relu(as_reader.index_select(0, reader) + as_read.index_select(0, read), 0.2)
        shares = scores.clamp(-30, 30).exp()[..., None]
        mixed = torch.zeros_like(own).index_add(0, reader, shares * own.index_select(0, read))
        totals = torch.zeros_like(own[..., :1]).index_add(0, reader, shares)
        return self.norm((own + elu(mixed / totals)).flatten(1))


class PriorFusion(nn.Module):
    """Eq. 11, with the prompt as the query. The other way round, the values would all come from the prompt."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.read_graph, self.project = Attention(width), Projection(width)

    def forward(self, prompt: Tensor, graph: Tensor) -> Tensor:
        """(batch, size, width) and (nodes, width) to what the prompt finds in the graph: (batch, width)."""
        # Queries do not see one another, so the batch can be one sequence, and the graph is projected once.
        found = self.read_graph(prompt.mean(1)[None], graph[None])
        return self.project(found)[0]
