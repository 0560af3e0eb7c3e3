"""Latent prompt generation (Eq. 1 and 2)."""

import torch
from torch import Tensor, nn

from whyscan.answer.network.attention import Attention, Projection


class PromptGeneration(nn.Module):
    def __init__(self, size: int, text_width: int, width: int) -> None:
        super().__init__()
        self.prompt = nn.Parameter(torch.randn(1, size, width))
        self.embed = nn.Sequential(nn.Linear(text_width, width), nn.LayerNorm(width))
        self.among_answers, self.project, self.read = Attention(width), Projection(width), Attention(width)

    def forward(self, answers: Tensor) -> Tensor:
        """(answers, text width) to the prompt that every question starts from: (1, size, width)."""
        tokens = self.embed(answers)[None]
        return self.read(self.prompt, self.project(self.among_answers(tokens, tokens)))
