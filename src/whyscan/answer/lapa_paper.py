"""LaPA as its paper trains it: Swin and RoBERTa, fine-tuned end to end under six fusion blocks."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, ClassVar

from pydantic import Field

from whyscan.answer.architecture import HEADS, Architecture
from whyscan.answer.method import SENTENCE_ENCODER, AnswerMethod, Scorer, Task
from whyscan.answer.questions import Questions
from whyscan.arrays import Array, Weights, from_text, part, to_text, under
from whyscan.encoders.download import SWIN
from whyscan.encoders.packing import arrays_of, blank_model, restore, settings_of
from whyscan.encoders.preprocess import Preprocessing
from whyscan.encoders.pretrained import load_model
from whyscan.encoders.sentences import TextModel
from whyscan.learn.fine_tuning import fine_tune
from whyscan.learn.loop import Schedule, learning

if TYPE_CHECKING:
    from torch import Tensor

FEWEST_STEPS = 100


class LapaPaper(AnswerMethod, Architecture, frozen=True):
    text_encoder: str = "FacebookAI/roberta-base"
    likeness_encoder: str = SENTENCE_ENCODER
    """Frozen. It finds unfamiliar questions and rewordings, and gives the blind score."""
    side: int = Field(384, ge=32, le=1024)
    width: int = Field(768, ge=HEADS, le=2048, multiple_of=HEADS)
    blocks: int = Field(6, ge=1, le=24)
    epochs: int = Field(20, ge=1, le=1000)
    steps: int | None = Field(None, ge=1, le=10**6)
    """In place of `epochs`."""
    batch: int = Field(8, ge=1, le=1024)
    rate: float = Field(5e-6, gt=0, le=1)
    checkpoint_seconds: float = Field(300, ge=0)

    fine_tunes: ClassVar[bool] = True

    @property
    def sentence_encoder(self) -> str:
        return self.likeness_encoder

    def fit(self, task: Task, questions: Questions, labels: Array, answers: Sequence[str]) -> Weights:
        import torch

        from whyscan.answer.network.lapa import Knowledge
        from whyscan.answer.network.tuned import TunedLapa
        from whyscan.answer.tuned_scorer import tensors

        with learning(task.seed):
            text, swin = TextModel.open(self.text_encoder), load_model(task.backbone)
            network = TunedLapa(self, Knowledge.encode(text, answers, task.graph), swin, text.model).train()
            schedule = Schedule(self.rate, self._steps(len(labels)), self.batch)

            def loss(placed: torch.nn.Module, rows: Array) -> Tensor:
                device = network.lapa.answers.device
                inputs = tensors(questions[rows], task.preprocessing, text, device)
                return network.lapa.loss(placed(*inputs), torch.from_numpy(labels[rows]).to(device))

            fine_tune(
                network,
                network.by_pace(),
                loss,
                schedule.epochs(len(labels), task.seed),
                schedule,
                seed=task.seed,
                device=task.device,
                checkpoints=task.checkpoints,
                seconds=self.checkpoint_seconds,
            )
        described = {"swin": settings_of(swin), "preprocessing": from_text(task.preprocessing.model_dump_json())}
        return described | under("text", text.description) | under("network", arrays_of(network))

    def multiplications(self, questions: int) -> float:
        return self._steps(questions) * self.batch * self.side**2 * 3e5

    def _steps(self, questions: int) -> int:
        return self.steps or max(FEWEST_STEPS, math.ceil(self.epochs * questions / self.batch))

    def scorer(self, weights: Weights, device: str) -> Scorer:
        import torch

        from whyscan.answer.network.lapa import Knowledge
        from whyscan.answer.network.tuned import TunedLapa
        from whyscan.answer.tuned_scorer import TunedScorer

        learnt, preprocessing = (
            part("network", weights),
            Preprocessing.model_validate_json(to_text(weights["preprocessing"])),
        )
        with torch.random.fork_rng([]):
            text = TextModel.unpack(part("text", weights))
            network = TunedLapa(self, Knowledge.saved_in(learnt), blank_model(weights["swin"], SWIN), text.model)
        restore(network, learnt)
        return TunedScorer(network.eval().requires_grad_(False).to(device), preprocessing, text, self.batch)
