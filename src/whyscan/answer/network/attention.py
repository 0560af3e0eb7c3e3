"""The layers that all of LaPA's modules are made of."""

from torch import Tensor, nn
from torch.nn.functional import scaled_dot_product_attention

from whyscan.answer.architecture import HEADS


class Attention(nn.Module):
    """`LayerNorm(q + attention)`: the paper's CA, and its SA where the two inputs are the same."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.query, self.key_value = nn.Linear(width, width), nn.Linear(width, 2 * width)
        self.out, self.norm = nn.Linear(width, width), nn.LayerNorm(width)

    def forward(self, queries: Tensor, tokens: Tensor, real: Tensor | None = None) -> Tensor:
        """(batch, queries, width) reads (batch, tokens, width). `real` is (batch, tokens), and false for padding."""
        query, key, value = self._heads(queries, tokens)
        mixed = scaled_dot_product_attention(query, key, value, None if real is None else real[:, None, None])
        return self.norm(queries + self.out(mixed.transpose(1, 2).flatten(2)))

    def shares(self, queries: Tensor, tokens: Tensor) -> Tensor:
        """(batch, queries, tokens): the attention, averaged over the heads."""
        query, key, _ = self._heads(queries, tokens)
        return (query @ key.mT / query.shape[-1] ** 0.5).softmax(-1).mean(1)

    def _heads(self, queries: Tensor, tokens: Tensor) -> list[Tensor]:
        parts = [self.query(queries), *self.key_value(tokens).chunk(2, dim=-1)]
        return [part.unflatten(-1, (HEADS, -1)).transpose(1, 2) for part in parts]


class Projection(nn.Module):
    """The paper's Proj, as a transformer's feed-forward layer."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.layers = nn.Sequential(nn.Linear(width, 2 * width), nn.GELU(), nn.Linear(2 * width, width))
        self.norm = nn.LayerNorm(width)

    def forward(self, tokens: Tensor) -> Tensor:
        return self.norm(tokens + self.layers(tokens))
