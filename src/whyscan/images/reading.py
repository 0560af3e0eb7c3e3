"""How a volume becomes one picture: which series, which slice and which CT window."""

import math
from dataclasses import dataclass
from numbers import Integral
from typing import NamedTuple

from whyscan.errors import WhyscanError


class Window(NamedTuple):
    centre: float
    width: float

    def __str__(self) -> str:
        return f"{self.centre:g},{self.width:g}"


WINDOWS = {"lung": Window(-600, 1500), "soft": Window(40, 400), "brain": Window(40, 80), "bone": Window(400, 1800)}

type WindowChoice = str | tuple[float, float] | None


@dataclass(frozen=True)
class Reading:
    """A model keeps this, so that new images are read as its training images were."""

    series: str | None = None
    """Text in the description of the DICOM series to use."""
    slice: int | None = None
    """Counted from 1. None is the middle one."""
    window: Window | None = None
    """For CT, and for NIfTI, which does not say what it holds. None is each file's own."""

    def but(self, series: str | None = None, slice: int | None = None, window: WindowChoice = None) -> Reading:
        """With what a user has asked for."""
        if slice is not None and not (isinstance(slice, Integral) and slice >= 1):
            raise WhyscanError(f"The slice is {slice!r}. Slices are counted from 1.")
        chosen = self.window if window is None else _window(window)
        return Reading(series or self.series, int(slice) if slice else self.slice, chosen)


AS_SAVED = Reading()


def _window(choice: str | tuple[float, float]) -> Window:
    if isinstance(choice, str) and choice.lower() in WINDOWS:
        return WINDOWS[choice.lower()]
    try:
        window = Window(*map(float, choice.split(",") if isinstance(choice, str) else choice))
        if window.width > 0 and math.isfinite(sum(window)):
            return window
    except TypeError, ValueError:
        pass
    raise WhyscanError(
        f"There is no window {choice!r}. Give {', '.join(WINDOWS)}, or a centre and a width above 0, such as 40,400."
    )
