"""KgCoOp (Yao et al., 2023): CoOp, held near the plain prompt's feature by `weight (1 - cos)`."""

from typing import TYPE_CHECKING

from pydantic import Field

from whyscan.classify.baselines.coop import Coop

if TYPE_CHECKING:
    from torch import Tensor


class KgCoop(Coop, frozen=True):
    context: int = Field(4, ge=1, le=32)
    start: str = "a photo of a"
    epochs: int = Field(100, ge=1, le=10_000)
    weight: float = Field(8, ge=0)

    shortens_for_few = False

    def penalty(self, classes: Tensor, plain: Tensor) -> Tensor:
        return self.weight * (1 - (classes * plain).sum(1).mean())
