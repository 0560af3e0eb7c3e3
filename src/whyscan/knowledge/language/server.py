"""A model behind an OpenAI-compatible URL, as Ollama, vLLM and llama.cpp serve one."""

import base64
import io
import os
from contextlib import suppress
from functools import cached_property
from urllib.parse import unquote

import httpx2
from PIL import Image

from whyscan.encoders.download import without_path
from whyscan.errors import WhyscanError, some
from whyscan.knowledge.http import RefusedError, Service, parse_url
from whyscan.knowledge.language.chat import Request, Said

THINKING_TOKENS = 1000  # a reasoning model spends these before its first word


class Server:
    """`URL#MODEL` names one of several models."""

    repeats = False

    def __init__(self, url: str) -> None:
        address = parse_url(url)
        path = address.path.rstrip("/").removesuffix("/chat/completions") or "/v1"
        self._base, self._given = address.copy_with(path=path, fragment=None), unquote(address.fragment)
        # Not OPENAI_API_KEY, which would hand that key to any server.
        self._service = Service(url, "The language model", key=os.environ.get("WHYSCAN_API_KEY"))

    @property
    def name(self) -> str:
        return without_path(self._model) or "a server's model"

    @property
    def key(self) -> str:
        return f"{self._base}#{self._model}"

    def reply(self, request: Request, picture: Image.Image | None = None) -> Said:
        said = request.messages(
            None if picture is None else {"type": "image_url", "image_url": {"url": _data_url(picture)}}
        )
        for most in (2 * request.tokens, 2 * request.tokens + THINKING_TOKENS):
            body = {"model": self._model or "default", "messages": said, "temperature": 0, "max_tokens": most}
            reply = self._service.ask("POST", self._at("chat/completions"), _read, json=body | {"stream": False})
            if reply.aloud:
                break
        return reply

    @cached_property
    def _model(self) -> str:
        offered: list[str] = []
        if not self._given:
            with suppress(RefusedError):  # not all servers list their models
                offered = self._service.ask("GET", self._at("models"), _read_models)
        if len(offered) > 1:
            raise WhyscanError(f"{self._service.name} offers {some(offered)}. Choose one: end the URL with #MODEL.")
        return self._given or "".join(offered)

    def _at(self, name: str) -> str:
        return str(self._base.copy_with(path=f"{self._base.path}/{name}"))


def _read(response: httpx2.Response) -> Said:
    document = response.json()
    if "choices" not in document:
        raise ValueError(dict(document).get("error", "it has no choices"))
    choice = dict(document["choices"][0])
    text = dict(choice["message"]).get("content") or ""
    if not isinstance(text, str):
        raise ValueError("its content is not text")
    return Said(text, choice.get("finish_reason") != "length")


def _read_models(response: httpx2.Response) -> list[str]:
    with suppress(ValueError, LookupError, TypeError):
        return [str(model["id"]) for model in response.json()["data"]]
    return []


def _data_url(picture: Image.Image) -> str:
    """The pixels alone, with no metadata."""
    file = io.BytesIO()
    Image.frombytes("RGB", picture.size, picture.convert("RGB").tobytes()).save(file, "JPEG", quality=90)
    return f"data:image/jpeg;base64,{base64.b64encode(file.getvalue()).decode()}"
