"""Routes that teach a finding."""

from functools import partial
from typing import Annotated

from fastapi import APIRouter, Depends, Query, Response
from pydantic import BaseModel, Field

from whyscan.api.desk.teaching import Course, check_finding, open_course
from whyscan.web.jobs import started
from whyscan.web.replies import Json, TheDesk, picture
from whyscan.web.training import Checking

SIDE = 600

router = APIRouter(prefix="/teach", tags=["Teach"])


class Teaching(Checking):
    finding: str


class Tick(BaseModel, extra="forbid"):
    present: bool | None = Field(description="Null takes the tick back")


async def _course(desk: TheDesk, id: str) -> Course:
    return desk.jobs.result(id, "teach")


Opened = Annotated[Course, Depends(_course)]


@router.post("", status_code=202)
def start(desk: TheDesk, asked: Teaching) -> Json:
    """Starts a job that encodes the training images. After ticking, /api/train on the same data learns the finding."""
    asked.data.places(desk.workspace)
    work = partial(open_course, desk.workspace, asked.data, check_finding(asked.finding))
    return started(desk.jobs.hand_over("teach", asked.model_dump(), work))


@router.get("/{id}")
def standing(course: Opened) -> Json:
    """The ticks so far, and the cross-validated `auroc`. `doubt` is null once the finding would be stated."""
    return Json(course.standing())


@router.post("/{id}/next")
def suggest(course: Opened, most: Annotated[int, Query(ge=1, le=100)] = 12) -> Json:
    """The numbers of the images that are most worth a tick, and were not offered before."""
    return Json(course.suggest(most))


@router.get("/{id}/images")
def ticked(course: Opened) -> Json:
    """Those that have a tick."""
    return Json(course.ticked())


@router.get("/{id}/images/{number}/picture")
def image(course: Opened, number: int) -> Response:
    """As a JPEG."""
    return picture(course.images[number], course.reading, SIDE)


@router.put("/{id}/images/{number}/tick")
def tick(course: Opened, number: int, given: Tick) -> Json:
    """Saves it at once, in a table for `whyscan train --annotations`."""
    return Json(course.tick(number, given.present))
