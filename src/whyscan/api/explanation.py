"""An explanation as Python callers get it: it shows itself in a notebook, and saves itself as a page."""

import os
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import compress
from pathlib import Path
from typing import Any

from PIL import Image

from whyscan.answer.description import AnswerDescription
from whyscan.classify.description import Description
from whyscan.data.survey import safe_to_show
from whyscan.errors import UnreadableImageError
from whyscan.explain.account import Account, SimilarCase
from whyscan.images.read import fetch
from whyscan.images.reading import Reading
from whyscan.outputs import check_files, key_of
from whyscan.report import explanation_wording
from whyscan.report.spreadsheet import write_csv

CASE_SIDE = 224


@dataclass(frozen=True, repr=False, eq=False)
class Explanation(Account):
    model: Description | AnswerDescription = field(kw_only=True)
    files: Sequence[Path] = ()
    """Of the image. No page may replace them."""

    @property
    def text(self) -> str:
        """In plain words."""
        return " ".join(explanation_wording.sentences(self))

    def as_json(self) -> dict[str, Any]:
        """What `whyscan explain --json` prints."""
        return super().as_json() | {"text": self.text}

    def save(self, file: str | os.PathLike[str], *, with_images: bool = False, force: bool = False) -> None:
        """One page, and beside it the key to its case numbers. `with_images` adds the similar cases' pictures."""
        from whyscan.report.page import write_explanation

        page, key = Path(file), key_of(Path(file))
        check_files([page, key], self.files, force=force)
        write_explanation(page, self.model, self, self._safe_pictures() if with_images else None)
        rows = [(case.number, case.label, case.question, case.path, case.digest) for case in self.cases]
        write_csv(key, ("case", "label", "question", "path", "sha256"), rows)

    def _safe_pictures(self) -> dict[int, Image.Image]:
        """None that may show a name."""
        cases = [case for case in self.cases if case.path]
        safe = safe_to_show([str(case.path) for case in cases], self.model.reading, cache=False)
        return case_pictures(compress(cases, safe), self.model.reading)

    def _repr_html_(self) -> str:
        from whyscan.report.page import explanation_fragment

        return explanation_fragment(self)

    def __repr__(self) -> str:
        return f"<Explanation: {self.text}>"


def case_pictures(cases: Iterable[SimilarCase], reading: Reading) -> dict[int, Image.Image]:
    """Of those that are on this computer, and are as they were in training. They may show burnt-in text."""
    found = {}
    for case in cases:
        with suppress(UnreadableImageError):
            if case.path and (content := fetch(case.path, reading)).digest == case.digest:
                found[case.number] = content.picture(CASE_SIDE)
    return found
