"""LaPA with encoders that learn along with it."""

from typing import Any

from torch import Tensor, nn

from whyscan.answer.architecture import Architecture
from whyscan.answer.network.lapa import Knowledge, LapaNetwork, Output


class TunedLapa(nn.Module):
    def __init__(self, settings: Architecture, knowledge: Knowledge, swin: Any, roberta: Any) -> None:
        super().__init__()
        self.swin, self.roberta = swin.requires_grad_(), roberta.requires_grad_()
        roberta.pooler = None
        self.image = nn.Sequential(nn.Linear(swin.num_features, settings.width), nn.LayerNorm(settings.width))
        self.words = nn.Sequential(nn.Linear(roberta.config.hidden_size, settings.width), nn.LayerNorm(settings.width))
        self.lapa = LapaNetwork(settings, knowledge)

    def forward(self, pixels: Tensor, image: Tensor, words: Tensor, real: Tensor) -> Output:
        """`pixels` has each of the batch's images once, and `image` has each question's place among them."""
        return self.answer(self.patches(pixels).index_select(0, image), words, real)

    def patches(self, pixels: Tensor) -> Tensor:
        """(images, patches, width)."""
        return self.image(self.swin(pixel_values=pixels).last_hidden_state)

    def answer(self, patches: Tensor, words: Tensor, real: Tensor) -> Output:
        tokens = self.roberta(input_ids=words, attention_mask=real).last_hidden_state
        return self.lapa(patches, self.words(tokens), real)

    def by_pace(self) -> list[tuple[list[Tensor], float]]:
        """The encoders learn at the base rate, the fusion at 5 times that, and the classifier at 50 times."""
        paces: dict[float, list[Tensor]] = {1: [], 5: [], 50: []}
        for name, values in self.named_parameters():
            paces[1 if name.startswith(("swin.", "roberta.")) else 50 if ".classifier." in name else 5].append(values)
        return [(tensors, pace) for pace, tensors in paces.items()]
