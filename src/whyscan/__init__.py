"""whyscan turns a folder of labelled images into a classifier, or a table of questions into an answerer."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from whyscan.errors import UnreadableImageError, WhyscanError
from whyscan.settings import switch_off_telemetry

if TYPE_CHECKING:
    from whyscan.api.answerer import Answerer
    from whyscan.api.classifier import Classifier
    from whyscan.api.comparing.function import compare
    from whyscan.api.loading import load
    from whyscan.classify.contract import check_method
    from whyscan.classify.method import Method
    from whyscan.images.read import read_image

__all__ = [
    "Answerer",
    "Classifier",
    "Method",
    "UnreadableImageError",
    "WhyscanError",
    "check_method",
    "compare",
    "load",
    "read_image",
]

# Imported on first use, so that `import whyscan` and `whyscan --help` load no heavy library.
_HOMES = {
    "Classifier": "whyscan.api.classifier",
    "Answerer": "whyscan.api.answerer",
    "compare": "whyscan.api.comparing.function",
    "load": "whyscan.api.loading",
    "check_method": "whyscan.classify.contract",
    "Method": "whyscan.classify.method",
    "read_image": "whyscan.images.read",
}

switch_off_telemetry()


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'whyscan' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return __all__
