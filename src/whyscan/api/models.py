"""Opening a model folder of either kind."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from whyscan.api.model import Model
from whyscan.classify.registry import MethodChoice
from whyscan.errors import WhyscanError
from whyscan.model_folder import read_model

if TYPE_CHECKING:
    from whyscan.api.answer_model import AnswerModel


def open_model(
    folder: Path,
    method: MethodChoice | None = None,
    backbone: str | None = None,
    concept_model: str | None = None,
    captions: str | None = None,
) -> Model | AnswerModel:
    """`method` is needed for one that is not built in, `captions` for a server, and the others for a moved folder."""
    saved = read_model(folder)
    if not is_answerer(saved.description):
        return Model.load(saved, method, backbone, concept_model, captions)
    if concept_model or captions:
        raise WhyscanError(f"{folder} is an answerer, which has no concepts or captions. Leave those options out.")
    from whyscan.api.answer_model import AnswerModel

    return AnswerModel.load(saved, method, backbone)


def is_answerer(description: dict[str, Any]) -> bool:
    return description.get("task") == "questions"
