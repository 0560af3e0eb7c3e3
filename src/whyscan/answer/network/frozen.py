"""LaPA on the features of frozen encoders."""

import torch
from torch import Tensor, nn

from whyscan.answer.architecture import Architecture
from whyscan.answer.network.lapa import Knowledge, LapaNetwork, Output, Prepared


class FrozenLapa(nn.Module):
    """The image's tokens are its regions, and one token for the whole of it."""

    def __init__(
        self, settings: Architecture, knowledge: Knowledge, whole: int, regions: tuple[int, ...], dropout: float
    ) -> None:
        super().__init__()
        width, (places, region_width) = settings.width, regions
        self.dropout = nn.Dropout(dropout)
        self.whole, self.regions = nn.Linear(whole, width), nn.Linear(region_width, width)
        self.places, self.image_norm = nn.Parameter(0.5 * torch.randn(places, width)), nn.LayerNorm(width)
        self.words = nn.Sequential(nn.Linear(knowledge.answers.shape[1], width), nn.LayerNorm(width))
        self.lapa = LapaNetwork(settings, knowledge)

    def forward(
        self, whole: Tensor, regions: Tensor, words: Tensor, real: Tensor, prepared: Prepared | None = None
    ) -> Output:
        """(batch, features), (batch, regions, width), (batch, words, width), and false where a word is padding."""
        tokens = torch.cat([self.whole(self.dropout(whole))[:, None], self.regions(regions) + self.places], 1)
        words = self.words(nn.functional.layer_norm(words, words.shape[2:]))
        return self.lapa(self.dropout(self.image_norm(tokens)), words, real, prepared)
