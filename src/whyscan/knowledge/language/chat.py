"""A language model by name or URL, whose replies are kept."""

import json
import re
from collections.abc import Callable
from dataclasses import asdict, dataclass
from typing import Protocol

from PIL import Image

from whyscan.store import Store


@dataclass(frozen=True)
class Request:
    turns: tuple[str, ...]
    """The user's and the model's, in turn."""
    tokens: int
    """The most that a good reply has."""
    varied: bool = False
    """Whether to keep the model from repeating itself, as a small one does in lists."""

    def messages(self, picture: dict[str, object] | None = None) -> list[dict[str, object]]:
        said: list[dict[str, object]] = [
            {"role": "assistant" if number % 2 else "user", "content": text} for number, text in enumerate(self.turns)
        ]
        if picture:
            said[-1]["content"] = [picture, {"type": "text", "text": self.turns[-1]}]
        return said


@dataclass(frozen=True)
class Said:
    text: str
    whole: bool
    """False if it was cut off."""

    @property
    def aloud(self) -> str:
        """Without what a reasoning model thinks first."""
        return re.sub(r"<think>.*", "", self.text.rpartition("</think>")[2], flags=re.DOTALL).strip()


class Speaker(Protocol):
    @property
    def name(self) -> str:
        """With no path, address or key."""

    @property
    def key(self) -> str:
        """Stands for the model in the cache."""

    @property
    def repeats(self) -> bool:
        """Whether asking again is sure to give the same reply."""

    def reply(self, request: Request, picture: Image.Image | None = None) -> Said: ...


def remembered(speaker: Speaker, request: Request, usable: Callable[[Said], object]) -> Said:
    """Each reply is stored as it comes. A server's useless one is not, since the server may be mended."""
    store, key = Store("replies"), json.dumps([1, speaker.key, asdict(request)])
    if stored := store.get(key):
        return Said(**json.loads(stored))
    said = speaker.reply(request)
    if speaker.repeats or usable(said):
        store.put(key, json.dumps(asdict(said)).encode())
    return said
