"""The settings of LaPA's network. The paper's ablations (Tables 2 to 5, Figure 3) each change one."""

from typing import Literal, Self

from pydantic import BaseModel, Field, model_validator

HEADS = 8


class Architecture(BaseModel, frozen=True, extra="forbid", allow_inf_nan=False):
    latent_prompt: bool = True
    """Generation and fusion, which the paper's Table 2 switches together. Without them, this is its baseline."""
    prior_knowledge: bool = True
    """It reaches the answer through the latent prompt, so it is off without one."""
    order: Literal["language-first", "image-first"] = "language-first"
    prompt_size: int = Field(32, ge=1, le=512)
    alpha: float = Field(1.0, ge=0)
    """The weight of the latent prompt in Eq. 12. `theta` is the image's, and `beta` the question's."""
    theta: float = Field(0.1, ge=0)
    beta: float = Field(0.1, ge=0)
    eta: float = Field(0.1, ge=0)
    """The weight of the consistency loss in Eq. 13."""
    width: int = Field(128, ge=HEADS, le=2048, multiple_of=HEADS)
    blocks: int = Field(1, ge=1, le=24)
    dropout: float = Field(0.1, ge=0, lt=1)

    @model_validator(mode="after")
    def _something_reaches_the_classifier(self) -> Self:
        if not (self.alpha * self.latent_prompt or self.theta or self.beta):
            raise ValueError("alpha, theta and beta leave the classifier nothing to read")
        return self
