"""Opening a model folder of either kind."""

from pathlib import Path
from typing import TYPE_CHECKING

from whyscan.api.model import Model
from whyscan.classify.registry import MethodChoice
from whyscan.model_folder import read_model

if TYPE_CHECKING:
    from whyscan.api.answer_model import AnswerModel


def open_model(folder: Path, method: MethodChoice | None = None, backbone: str | None = None) -> "Model | AnswerModel":
    """`method` is needed for one that is not built in, and `backbone` where its folder has moved."""
    saved = read_model(folder)
    if saved.description.get("task") != "questions":
        return Model.load(saved, method, backbone)
    from whyscan.api.answer_model import AnswerModel

    return AnswerModel.load(saved, method, backbone)
