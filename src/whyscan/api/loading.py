"""A model folder to the estimator that it was saved from."""

import os
from pathlib import Path
from typing import Any

from whyscan.api.answerer import Answerer
from whyscan.api.arguments import as_name
from whyscan.api.classifier import Classifier
from whyscan.api.model import Model
from whyscan.api.models import open_model
from whyscan.classify.registry import MethodChoice
from whyscan.settings import Device, Precision


def load(
    folder: str | os.PathLike[str],
    *,
    method: MethodChoice | None = None,
    backbone: str | os.PathLike[str] | None = None,
    concept_model: str | os.PathLike[str] | None = None,
    captions: str | os.PathLike[str] | None = None,
    device: Device = "auto",
    precision: Precision = "auto",
    cache: bool = True,
    ray: str | None = None,
) -> Classifier | Answerer:
    """Open a model folder. Give `method` if it is not a built-in one, and `captions` if they came from a URL.

    `backbone`, `concept_model` and `captions` also say where a folder has moved.
    """
    model = open_model(Path(folder), method, *map(as_name, (backbone, concept_model, captions)))
    settings: dict[str, Any] = {
        "backbone": (model.backbone or model.description.backbone).name,
        "options": model.head.method.model_dump(exclude_defaults=True) or None,
        "seed": model.description.training.seed,
        "device": device,
        "precision": precision,
        "cache": cache,
        "ray": ray,
        **vars(model.description.reading),
    }
    if not isinstance(model, Model):
        settings["preset"] = model.description.preset
        return Answerer(model.description.method, **settings)._holding(model)
    said = model.description
    settings |= {"concepts": list(said.concepts), "modality": said.modality, "preset": said.training.preset}
    settings |= {"concept_model": model.informants.concept_model, "captions": model.informants.captions}
    return Classifier(method or said.method, **settings)._holding(model)
