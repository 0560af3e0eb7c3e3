"""A method's settings, from what a user gave."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from pydantic import BaseModel, ValidationError

from whyscan.errors import WhyscanError, first_problem


def with_options[M: BaseModel](
    kind: type[M], name: str, given: Mapping[str, Any], options: Mapping[str, Any] | None
) -> M:
    """The user's `options` win over what is `given`."""
    if not isinstance(options, Mapping | None):
        raise WhyscanError(f"The options are {options!r}. Give a dict of names and values.")
    settings = {**given, **{option.replace("-", "_"): value for option, value in (options or {}).items()}}
    if unknown := [option for option in settings if option not in kind.model_fields]:
        raise WhyscanError(f"The method {name} has no option {unknown[0]}. It has: {', '.join(kind.model_fields)}.")
    try:
        return kind(**settings)
    except ValidationError as error:
        raise WhyscanError(f"An option of {name} is not valid ({first_problem(error)}).") from error


def check_seed(seed: object) -> None:
    if not (isinstance(seed, int | np.integer) and seed >= 0):
        raise WhyscanError(f"The seed is {seed!r}. Give a whole number, 0 or more.")
