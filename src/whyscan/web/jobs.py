"""Routes that follow and cancel long work."""

from typing import Any

from fastapi import APIRouter

from whyscan.api.desk.jobs import Job
from whyscan.api.desk.teaching import Course
from whyscan.api.desk.training import Checked, Trained
from whyscan.api.desk.triage import Triage
from whyscan.web.replies import Json, TheDesk, render

router = APIRouter(tags=["Jobs"])


@router.get("/jobs")
def jobs(desk: TheDesk) -> Json:
    """The last few of each kind, the oldest first, without their results."""
    return Json([job.as_json() for job in desk.jobs.all])


@router.get("/jobs/{id}")
def job(desk: TheDesk, id: str) -> Json:
    """`state` is running, done, failed or cancelled. Progress is in `doing`, `done` and `total`, and then `result`."""
    found = desk.jobs.get(id)
    said = found.as_json()
    return Json(said | {"result": _result(found) if said["state"] == "done" else None})


@router.delete("/jobs/{id}")
def cancel(desk: TheDesk, id: str) -> Json:
    """Stops it at once. The images that it has encoded stay in the cache."""
    desk.jobs.cancel(found := desk.jobs.get(id))
    return Json(found.as_json())


def started(job: Job) -> Json:
    return Json(job.as_json(), 202)


def _result(job: Job) -> dict[str, Any]:
    match result := job.result:
        case Checked():
            return result.findings | {"html": render("checked.html", checked=result)}
        case Trained():
            said = {"model": result.folder.name, "folder": str(result.folder), "report": bool(result.report)}
            return said | {"html": render("trained.html", trained=result)}
        case Triage():
            return result.summary()
    assert isinstance(result, Course)
    return {"finding": result.finding, "images": len(result.images)}
