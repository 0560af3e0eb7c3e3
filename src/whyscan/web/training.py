"""Routes that find data, check it and train on it."""

from functools import partial

from fastapi import APIRouter, Response
from fastapi.responses import FileResponse
from pydantic import BaseModel, Field

from whyscan.api.desk.chosen import ChosenData
from whyscan.api.desk.training import check_data, train_model
from whyscan.api.training import Selection
from whyscan.errors import MissingError
from whyscan.web.jobs import started
from whyscan.web.replies import Json, TheDesk, html

router = APIRouter(tags=["Train"])


class Checking(BaseModel, extra="forbid"):
    data: ChosenData


class Training(Checking):
    skip_unreadable: bool = False
    score_test: bool = Field(False, description="Report on the test split. Leave it until the model is final")


@router.get("/files")
def files(desk: TheDesk, path: str | None = None) -> Json:
    """The folders and tables in `path`. Without it, the folders that the server may read."""
    return Json(desk.workspace.listing(path))


@router.post("/check", status_code=202)
def check(desk: TheDesk, asked: Checking) -> Json:
    """Starts a job, whose result is what `whyscan check --json` prints."""
    asked.data.places(desk.workspace)
    work = partial(check_data, desk.workspace, asked.data)
    return started(desk.jobs.hand_over("check", asked.model_dump(), work))


@router.post("/train", status_code=202)
def train(desk: TheDesk, asked: Training) -> Json:
    """Starts a job that trains with the default settings and this data's saved ticks. Its result names the model."""
    asked.data.places(desk.workspace)
    selection, taken = Selection(skip_unreadable=asked.skip_unreadable), [one["name"] for one in desk.library.listed()]
    plan = partial(train_model, desk.workspace, asked.data, selection, asked.score_test, taken)
    return started(desk.jobs.start("train", asked.model_dump(), plan))


@router.get("/train/{id}/report")
def report_with_pictures(desk: TheDesk, id: str) -> Response:
    """A training's report, with the pictures of its worst mistakes."""
    if not (page := desk.jobs.result(id, "train").report):
        raise MissingError("That training has no score to report. Add images, or score the test split.")
    return html(page)


@router.get("/models")
def models(desk: TheDesk) -> Json:
    """Each model's `name`, and its `task`: classifier or answerer."""
    return Json(desk.library.listed())


@router.get("/models/{name}/report")
def saved_report(desk: TheDesk, name: str) -> Response:
    """The saved report of a model that was trained here. It has no pictures or file names."""
    return FileResponse(desk.library.report(name), media_type="text/html")
