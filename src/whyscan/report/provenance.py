"""How a report came about, in words that name no file and no patient."""

import platform
from collections import Counter
from dataclasses import dataclass
from importlib.metadata import version

from whyscan.data.records import Dataset
from whyscan.errors import count
from whyscan.images.series import OTHER_SERIES

LIBRARIES = ("numpy", "onnxruntime", "torch", "transformers", "scikit-learn", "pillow", "pydicom")


@dataclass(frozen=True)
class Provenance:
    command: str
    """With a placeholder for each path."""
    dataset: Dataset
    skipped: int = 0
    """Images of other splits that could not be read."""
    preface: str = ""

    @property
    def exclusions(self) -> list[str]:
        """Of the whole data set. A series' description is the user's text, so it is not quoted."""
        reasons = Counter(
            "another series" if item.reason.startswith(OTHER_SERIES) else item.reason for item in self.dataset.left_out
        )
        reasons += Counter({"unreadable": self.skipped + len(self.dataset.unreadable)})
        return [f"{count(number, 'item')}: {reason}" for reason, number in reasons.most_common()]

    @property
    def splits(self) -> str:
        return ", ".join(f"{name} {len(self.dataset.split(name)):,}" for name in self.dataset.splits)


def versions() -> str:
    libraries = (f"{name} {version(name)}" for name in LIBRARIES)
    return ", ".join([f"whyscan {version('whyscan')}", f"Python {platform.python_version()}", *libraries])
