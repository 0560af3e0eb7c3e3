"""Routes for a folder of new images."""

import tempfile
from functools import partial
from pathlib import Path
from typing import Annotated, Literal

from fastapi import APIRouter, Depends, Query, Response
from pydantic import BaseModel, Field

from whyscan.api.desk.triage import Triage, run_triage
from whyscan.web.jobs import started
from whyscan.web.reading import shown
from whyscan.web.replies import Json, TheDesk, picture

SIDE = 900

router = APIRouter(prefix="/triage", tags=["Triage"])


class Triaging(BaseModel, extra="forbid"):
    path: str = Field(description="A folder of images")
    model: str | None = None


class Label(BaseModel, extra="forbid"):
    label: str | None = Field(description="One of the model's classes, or null to take it back")


async def _triage(desk: TheDesk, id: str) -> Triage:
    return desk.jobs.result(id, "triage")


Done = Annotated[Triage, Depends(_triage)]


@router.post("", status_code=202)
def start(desk: TheDesk, asked: Triaging) -> Json:
    """Starts a job that predicts all images in a folder."""
    folder, name = desk.workspace.path(asked.path), desk.library.choose(asked.model, "classifier")
    desk.library.model(name, "classifier")
    work = partial(run_triage, desk.workspace, name, desk.library.shelved(name), folder)
    return started(desk.jobs.hand_over("triage", asked.model_dump(), work))


@router.get("/{id}/images")
def images(
    triage: Done,
    order: Literal["doubt", "path"] = "doubt",
    start: Annotated[int, Query(ge=0)] = 0,
    most: Annotated[int, Query(ge=1, le=1000)] = 100,
) -> Json:
    """Items of `whyscan predict --json`, each with its `number` and `your_label`."""
    return Json(triage.items(order, start, most))


@router.get("/{id}/images/{number}/picture")
def image(triage: Done, number: int) -> Response:
    """As a JPEG."""
    return picture(triage.images[number], triage.reading, SIDE)


@router.get("/{id}/images/{number}/explanation")
def explanation(desk: TheDesk, triage: Done, number: int) -> Json:
    """What `whyscan explain --json` prints, and `html`."""
    found = desk.reader.explain(desk.library.model(triage.model), triage.images[number], triage.reading, None, {})
    return Json(found.as_json() | {"html": shown(found, flips=False)})


@router.put("/{id}/images/{number}/label")
def label(triage: Done, number: int, given: Label) -> Json:
    """Saves it at once, in the `table` that the reply names."""
    triage.correct(number, given.label)
    return Json(triage.summary())


@router.get("/{id}/export.csv")
def export(triage: Done) -> Response:
    """All predictions. Where `reviewed` is yes, `label` is yours. `predicted` is always the model's."""
    with tempfile.TemporaryDirectory() as scratch:
        triage.export(file := Path(scratch, "triage.csv"))
        headers = {"Content-Disposition": f'attachment; filename="{file.name}"'}
        return Response(file.read_bytes(), media_type="text/csv", headers=headers)
