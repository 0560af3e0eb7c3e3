"""Routes for one uploaded image."""

from dataclasses import dataclass
from typing import Annotated, Any

from fastapi import APIRouter, Depends, File, Form, UploadFile

from whyscan.api.explaining import read_corrections
from whyscan.api.explanation import Explanation, case_pictures
from whyscan.api.model import Model
from whyscan.images.reading import Reading
from whyscan.web.replies import Json, TheDesk, refusal, render

router = APIRouter(tags=["Read"])


@dataclass(frozen=True)
class _Upload:
    name: str
    data: bytes
    model: str | None
    slice: int | None
    window: str | None

    def reading(self, trained: Reading) -> Reading:
        return trained.but(None, self.slice, self.window)


async def _upload(
    file: Annotated[UploadFile, File(description="An image, DICOM or NIfTI")],
    model: Annotated[str | None, Form(description="By default the first that the server was given")] = None,
    slice: Annotated[int | None, Form(description="Of a volume, counted from 1")] = None,
    window: Annotated[str | None, Form(description="For CT: lung, soft, brain, bone or CENTRE,WIDTH")] = None,
) -> _Upload:
    return _Upload(file.filename or "", await file.read(), model, slice, window)


Upload = Annotated[_Upload, Depends(_upload)]


@router.post("/predict")
def predict(desk: TheDesk, upload: Upload) -> Json:
    """One item of `whyscan predict --json`. A file that cannot be read gets status 422, with the cause in `error`."""
    model = desk.library.model(desk.library.choose(upload.model, "classifier"), "classifier")
    assert isinstance(model, Model)
    reading = upload.reading(model.description.reading)
    return _reply(upload, desk.reader.predict(model, upload.name, upload.data, reading))


@router.post("/ask")
def ask(desk: TheDesk, upload: Upload, question: Annotated[str, Form(description="In English")]) -> Json:
    """What `whyscan ask --json` prints, but without the supporting cases' paths."""
    model = desk.library.model(desk.library.choose(upload.model, "answerer"), "answerer")
    assert not isinstance(model, Model)
    return _reply(upload, desk.reader.ask(model, upload.data, question, upload.reading(model.description.reading)))


@router.post("/explain")
def explain(
    desk: TheDesk,
    upload: Upload,
    question: Annotated[str | None, Form(description="For an answerer")] = None,
    set: Annotated[list[str] | None, Form(description="CONCEPT=yes or CONCEPT=no. May be repeated")] = None,
    html: Annotated[bool, Form(description="Add the key `html`, with what the page shows")] = False,
) -> Json:
    """What `whyscan explain --json` prints. The same file with other findings or questions is not encoded again."""
    model = desk.library.model(desk.library.choose(upload.model, "answerer" if question else "classifier"))
    reading = upload.reading(model.description.reading)
    found = desk.reader.explain(model, upload.data, reading, question, read_corrections(set or []))
    return Json(found.as_json() | ({"html": shown(found, flips=True)} if html else {}))


def shown(explanation: Explanation, *, flips: bool) -> str:
    cases = case_pictures(explanation.cases, explanation.model.reading)
    return render("reading.html", account=explanation, cases=cases, live=True, flips=flips)


def _reply(upload: _Upload, record: dict[str, Any]) -> Json:
    return refusal(422, f"{upload.name}: {record['error']}.", **record) if "error" in record else Json(record)
