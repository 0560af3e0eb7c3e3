"""What an answerer says to one question."""

from dataclasses import asdict, dataclass
from typing import Any, Literal

from whyscan.images.read import Slice
from whyscan.learn.conformal import Reason


@dataclass(frozen=True)
class Alternative:
    answer: str
    probability: float


@dataclass(frozen=True)
class SupportingCase:
    question: str
    answer: str
    path: str | None
    """Of its image, if that was trained on with this cache and is still where it was."""
    digest: str
    """The image's SHA-256."""
    likeness: float
    """The kernel: 1 for the same question about the same image."""
    contribution: float
    """To the answer's score."""


@dataclass(frozen=True)
class Reply:
    """`whyscan ask --json` prints the same fields."""

    status: Literal["ok", "unsure", "unfamiliar", "unreadable"]
    answer: str | None = None
    probability: float | None = None
    alternatives: tuple[Alternative, ...] = ()
    support: tuple[SupportingCase, ...] = ()
    nearest_question: str | None = None
    """In training."""
    reason: Reason | None = None
    """Why the status is `unsure` or `unfamiliar`."""
    candidates: tuple[str, ...] = ()
    """The answers that cannot be ruled out."""
    slice: Slice | None = None
    error: str | None = None

    def as_json(self) -> dict[str, Any]:
        said = {name: value for name, value in asdict(self).items() if name not in ("slice", "error")}
        volume = {"slice": self.slice.number, "slices": self.slice.of} if self.slice else {}
        return said | volume | ({"error": self.error} if self.error else {})
