"""Mistakes that a user can mend. Each message names the thing, the cause and the way out."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from fastapi.exceptions import RequestValidationError
    from pydantic import ValidationError


class WhyscanError(ValueError):
    """The call or the data was refused."""


class OutsideError(WhyscanError):
    """A server was asked for a file that it may not read."""


class MissingError(WhyscanError):
    """A server has no such model, job or image."""


class BusyError(WhyscanError):
    """A server runs one job at a time."""


class UnreadableImageError(WhyscanError):
    """One input is not a picture that whyscan can read."""

    def __init__(self, name: str, cause: str) -> None:
        super().__init__(name, cause)
        self.name, self.cause = name, cause

    def __str__(self) -> str:
        return f"{self.name}: {self.cause}"

    def kept(self) -> UnreadableImageError:
        """A copy to hold on to. This one's traceback holds the whole file."""
        return UnreadableImageError(self.name, self.cause)

    def as_json(self) -> dict[str, str]:
        return {"path": self.name, "error": self.cause}


def some(items: Iterable[object], most: int = 8) -> str:
    """The first few items, for a message."""
    names = [str(item) for item in items]
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if len(names) > most else "")


def count(number: int, noun: str) -> str:
    """'1 image', '2 images'."""
    return f"{number:,} {noun}" + ("" if number == 1 else "es" if noun.endswith("s") else "s")


def first_problem(error: ValidationError | RequestValidationError) -> str:
    """pydantic's first complaint, on one line."""
    problem = error.errors()[0]
    place = ".".join(str(part) for part in problem["loc"])
    return f"{place}: {problem['msg']}" if place else problem["msg"]
