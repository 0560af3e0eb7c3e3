"""A multi-modal fusion block (Eq. 4 to 9)."""

import torch
from torch import Tensor, nn

from whyscan.answer.network.attention import Attention, Projection


class CrossModal(nn.Module):
    """Eq. 4 to 6."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.within_image, self.within_question = Attention(width), Attention(width)
        self.image_reads, self.question_reads = Attention(width), Attention(width)
        self.project_image, self.project_question = Projection(width), Projection(width)

    def forward(self, image: Tensor, question: Tensor, real: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """F_I and F_L, and then the two halves of F_MM. Each is (batch, tokens, width)."""
        image, question = self.within_image(image, image), self.within_question(question, question, real)
        fused_image = self.project_image(self.image_reads(image, question, real))
        return image, question, fused_image, self.project_question(self.question_reads(question, image))


class PromptFusion(nn.Module):
    """Eq. 7 to 9. The equations put the image first. The text and Table 3 put the language first, and so do we."""

    def __init__(self, width: int, language_first: bool) -> None:
        super().__init__()
        self.language_first = language_first
        self.read_question, self.read_image, self.read_both = Attention(width), Attention(width), Attention(width)

    def forward(self, prompt: Tensor, features: tuple[Tensor, Tensor, Tensor, Tensor], real: Tensor) -> Tensor:
        """(batch, prompt size, width), from what `CrossModal` returns."""
        image, question, *fused = features
        if self.language_first:
            prompt = self.read_image(self.read_question(prompt, question, real), image)
        else:
            prompt = self.read_question(self.read_image(prompt, image), question, real)
        return self.read_both(prompt, torch.cat(fused, 1), torch.cat([real.new_ones(image.shape[:2]), real], 1))
