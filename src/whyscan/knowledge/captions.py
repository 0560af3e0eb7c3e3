"""A sentence about each image, asked for without its class."""

import json
import re
from collections.abc import Sequence

from PIL import Image

from whyscan.encoders.pictures import for_each_picture
from whyscan.errors import WhyscanError
from whyscan.images.read import Source
from whyscan.images.reading import Reading
from whyscan.knowledge.language.chat import Request, Speaker
from whyscan.knowledge.literature.passages import sentences

QUESTION = "Describe this image in one short sentence."
TOKENS = 32
SIDE = 512
MOST_WORDS = 35  # so that the backbone reads all of it
_DECLINES = re.compile(
    r"(?:I.m |I am )?(?:sorry|unable)|I (?:can.?t|cannot|do(?:n.t| not) see)|As an AI", re.IGNORECASE
)


def captions(speaker: Speaker, sources: Sequence[Source], reading: Reading, *, cache: bool) -> list[str]:
    def caption(picture: Image.Image) -> bytes:
        picture.thumbnail((SIDE, SIDE))
        said = sentences(speaker.reply(Request((QUESTION,), TOKENS), picture).aloud)
        if not said or _DECLINES.match(said[0]):
            reply = repr(said[0]) if said else "nothing"
            raise WhyscanError(f"The captioner {speaker.name} said {reply} of an image. Choose one that describes it.")
        return " ".join(said[0].split()[:MOST_WORDS]).encode(errors="replace")

    key = json.dumps([speaker.key, QUESTION, TOKENS]) if cache else None
    return [text.decode() for text in for_each_picture(sources, reading, SIDE, caption, key, "Captioning")]
