"""A sentence about each image, asked for without its class."""

import json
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


def captions(speaker: Speaker, sources: Sequence[Source], reading: Reading, *, cache: bool) -> list[str]:
    def caption(picture: Image.Image) -> bytes:
        picture.thumbnail((SIDE, SIDE))
        if not (said := sentences(speaker.reply(Request((QUESTION,), TOKENS), picture).aloud)):
            raise WhyscanError(f"The captioner {speaker.name} said nothing of an image. Choose one that sees images.")
        return " ".join(said[0].split()[:MOST_WORDS]).encode(errors="replace")

    key = json.dumps([speaker.key, QUESTION, TOKENS]) if cache else None
    return [text.decode() for text in for_each_picture(sources, reading, SIDE, caption, key, "Captioning")]
