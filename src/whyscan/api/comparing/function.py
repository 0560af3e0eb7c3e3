"""`whyscan.compare`."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from whyscan.api.choices import Choices
from whyscan.api.comparing import running
from whyscan.api.comparing.trials import Plan
from whyscan.classify.method import Method
from whyscan.classify.registry import MethodChoice
from whyscan.data.layouts import read_dataset
from whyscan.data.records import Layout
from whyscan.errors import WhyscanError, some
from whyscan.images.reading import AS_SAVED
from whyscan.progress import log
from whyscan.settings import Runtime


def compare(
    data: str | os.PathLike[str],
    methods: MethodChoice | Iterable[MethodChoice] | None = None,
    *,
    shots: int | Iterable[int] = (),
    fractions: float | Iterable[float] = (),
    seeds: int = 3,
    split: str | None = None,
    limit: int | None = None,
    skip_unreadable: bool = False,
    **settings: Any,
) -> list[dict[str, Any]]:
    """The rows of `whyscan compare --json`. `settings` are that command's other options, as `Classifier` names them.

    A method is a name, `module:Class`, or a `whyscan.Method` class or instance.
    """

    def taken(names: Iterable[str]) -> dict[str, Any]:
        own = {name: settings.pop(name) for name in names if name in settings}
        return own | {name: Path(own[name]) for name in ("labels", "graph") if own.get(name)}

    reading = AS_SAVED.but(**taken(vars(AS_SAVED)))
    layout, runtime = Layout(**taken(vars(Layout()))), Runtime(**taken(vars(Runtime())))
    choices = Choices(**taken(vars(Choices()).keys() - {"method"}))
    if settings:
        raise WhyscanError(f"`compare` has no setting {some(settings)}.")
    dataset = read_dataset(Path(data), layout, reading.series)
    plan = Plan(_listed(shots), _listed(fractions), seeds, split, limit, skip_unreadable)
    found = running.compare(
        dataset, choices.recipe(dataset, reading), None if methods is None else _listed(methods), plan, runtime
    )
    for note in [*found.notes, *(f"Could not read {error}." for error in found.unreadable)]:
        log.warning("%s", note)
    return found.as_json()


def _listed(given: Any) -> list[Any]:
    return list(given) if isinstance(given, Iterable) and not isinstance(given, str | Method) else [given]
