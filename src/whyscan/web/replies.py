"""What all routes share: the desk, JSON, pictures and the templates."""

import json
from typing import Annotated, Any

import jinja2
from fastapi import Depends, Request, Response
from fastapi.responses import JSONResponse

from whyscan.api.desk.desk import Desk
from whyscan.images.read import Source, fetch
from whyscan.images.reading import Reading
from whyscan.report.page import TEMPLATES
from whyscan.report.pictures import jpeg

_TEMPLATES = TEMPLATES.overlay(
    loader=jinja2.ChoiceLoader([jinja2.PackageLoader("whyscan.web"), jinja2.PackageLoader("whyscan.report")])
)


async def _desk(request: Request) -> Desk:
    return request.app.state.desk


TheDesk = Annotated[Desk, Depends(_desk)]


class Json(JSONResponse):
    def render(self, content: Any) -> bytes:
        """In ASCII, since a file's name need not be valid Unicode."""
        return json.dumps(content, allow_nan=False).encode()


def refusal(code: int, cause: str, /, **more: Any) -> Json:
    return Json({**more, "detail": cause}, code)


def render(template: str, **values: Any) -> str:
    return _TEMPLATES.get_template(template).render(values)


def html(page: str) -> Response:
    return Response(page.encode(errors="backslashreplace"), media_type="text/html")


def picture(source: Source, reading: Reading, side: int) -> Response:
    return Response(jpeg(fetch(source, reading).picture(side), side), media_type="image/jpeg")
