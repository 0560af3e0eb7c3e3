"""A name or a URL to a model that replies."""

from whyscan.encoders.download import Kind
from whyscan.errors import WhyscanError
from whyscan.knowledge.language.chat import Speaker
from whyscan.knowledge.language.local import LocalModel
from whyscan.settings import Device


def open_speaker(name: str, kind: Kind, device: Device, revision: str | None = None) -> Speaker:
    if "://" in name:
        from whyscan.knowledge.language.server import Server  # predicting needs no HTTP client

        return Server(name)
    if ":" in name[2:]:  # after any drive's letter
        raise WhyscanError(f"{kind.option} {name} is no model's name or URL. Write a URL as http://HOST:PORT/v1#MODEL.")
    return LocalModel(name, kind, device, revision)
