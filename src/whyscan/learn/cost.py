"""How long a fit will take on this computer, roughly: its arithmetic, over the speed of a short trial."""

import time
from dataclasses import dataclass
from functools import cache

from whyscan.encoders.backbone import BackboneFacts
from whyscan.encoders.towers import has_bfloat16

PROMPT_TOKENS, PATCH_SIDE = 64, 16
EFFICIENCY = 0.6  # of a whole network, beside one large product
TRIAL_SIDES = {"cpu": 768, "cuda": 4096, "mps": 2048}


@dataclass(frozen=True)
class Job:
    images: int
    views: int
    classes: int
    concepts: int = 0

    @property
    def rows(self) -> int:
        return self.images * self.views


@dataclass(frozen=True)
class Passes:
    """Through the text tower, and through the image tower."""

    prompts: float = 0
    pictures: float = 0

    def seconds(self, facts: BackboneFacts, device: str, *, learning: bool = False) -> float:
        """A pass with its gradient counts as two."""
        tokens = self.prompts * PROMPT_TOKENS + self.pictures * (facts.preprocessing.side // PATCH_SIDE) ** 2
        operations = (1 + learning) * tokens * 24 * facts.width**2 * facts.layers[-1]
        return operations and operations / _speed(device, half=learning and has_bfloat16(device))


@dataclass(frozen=True)
class Work:
    products: float = 0
    """Of two feature vectors, in a fit."""
    encoded: Passes = Passes()
    """In a fit, on the CPU and without a gradient."""
    learnt: Passes = Passes()
    """In a fit, with their gradients."""
    predicted: Passes = Passes()
    """For each new image."""

    def fit_seconds(self, facts: BackboneFacts, device: str) -> float:
        own = product_seconds(self.products * facts.size) + self.encoded.seconds(facts, "cpu")
        return own + self.learnt.seconds(facts, device, learning=True)


def ridge_products(rows: int, vectors: int) -> float:
    """Of a kernel ridge regression with its held-out scores, where a row is so many feature vectors."""
    cases = min(rows, 5000)
    return rows * cases * (2 * vectors + cases / 400)


def product_seconds(multiplications: float, device: str = "cpu") -> float:
    return 2 * multiplications / _speed(device, half=False)


def duration(seconds: float) -> str:
    """'40 seconds', '3 minutes', '2.5 hours'."""
    if seconds >= 7200:
        return f"{seconds / 3600:,.{int(seconds < 36000)}f} hours"
    if seconds >= 90:
        return f"{seconds / 60:.0f} minutes"
    return f"{seconds:.1g} seconds" if seconds < 0.95 else f"{max(2, seconds):.0f} seconds"


@cache
def _speed(device: str, *, half: bool) -> float:
    """Operations a second."""
    import torch

    side, times = TRIAL_SIDES[device], []
    values = torch.ones(side, side, dtype=torch.bfloat16 if half else torch.float32, device=device)
    for _ in range(5):
        start = time.perf_counter()
        float((values @ values)[0, 0])  # reading the result waits for a GPU
        times.append(time.perf_counter() - start)
    return EFFICIENCY * 2 * side**3 / min(times)
