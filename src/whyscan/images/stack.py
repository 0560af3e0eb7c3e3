"""What each file format is opened into."""

from abc import ABC, abstractmethod
from typing import NamedTuple

from PIL import Image

from whyscan.images.reading import Window


class Acquisition(NamedTuple):
    """How an image was taken and stored. Nothing here identifies a patient."""

    kind: str
    width: int
    height: int
    modality: str = ""
    view: str = ""
    maker: str = ""
    declares_text: bool = False
    """Whether the file says that text is burnt into its pixels."""
    ct_window: Window | None = None
    """For CT: the file's own window, or else its range in use."""
    states_window: bool = False


class Stack(ABC):
    """A file of one or more frames, of which only the header has been read."""

    frames = 1
    takes_window = False

    @abstractmethod
    def picture(self, frame: int, window: Window | None, at_least: int | None) -> Image.Image:
        """In grey (mode L) or colour (RGB). It may be shrunk as far as `at_least` pixels a side, if that is faster."""

    def full_size(self, picture: Image.Image) -> tuple[int, int]:
        """Of one of its pictures, had that not been shrunk."""
        return picture.size

    @abstractmethod
    def acquisition(self, frame: int) -> Acquisition: ...
