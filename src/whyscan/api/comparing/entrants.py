"""What is compared: a method with some of its settings, written as `keep+beta=0.5+knowledge=no`."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel

from whyscan.classify.registry import MethodChoice, method_class, method_name
from whyscan.errors import WhyscanError, some

_WEIGHTS = (0.01, 0.1, 1)
# The papers' ablations. Each name stands for its list.
ABLATIONS: dict[str, list[str]] = {
    "keep-table-4": ["keep", "keep+beta=0", "keep+matching_loss=no", "keep+fused_loss=no"],
    "keep-beta": [f"keep+beta={beta}" for beta in (0, 0.1, 0.3, 0.5, 0.7, 0.9, 1)],
    "keep-adapter-scale": [f"keep+adapter_scale={scale}" for scale in (0, 0.1, 0.25, 0.5, 1, 2)],
    "lapa-table-2": ["lapa+latent_prompt=no", "lapa+eta=0+prior_knowledge=no", "lapa+prior_knowledge=no", "lapa"],
    "lapa-table-3": [f"lapa+order={order}" for order in ("image-first", "language-first")],
    "lapa-table-4": [f"lapa+prompt_size={size}" for size in (4, 8, 16, 32, 64, 128, 256)],
    "lapa-table-5": [f"lapa+eta={eta}" for eta in (0.01, 0.05, 0.1, 0.5, 1)],
    "lapa-figure-3": [f"lapa+theta={theta}+beta={beta}" for theta in _WEIGHTS for beta in _WEIGHTS],
}


@dataclass(frozen=True)
class Entrant:
    name: str
    method: MethodChoice
    options: Mapping[str, Any]


def entrants(
    choices: Iterable[MethodChoice], shared: Mapping[str, Any], kind_of: Callable[[MethodChoice], type[BaseModel]]
) -> list[Entrant]:
    """Each of the `shared` options goes to the methods that have it. An entrant's own win."""
    listed = [one for choice in choices for one in (_expanded(choice) if isinstance(choice, str) else [choice])]
    if not listed:
        raise WhyscanError("There is no method to compare. Name some, or leave out --methods.")
    shared = {name.replace("-", "_"): value for name, value in shared.items()}
    found: dict[str, Entrant] = {}
    unused = dict(shared)
    for one in map(_read, listed):
        taken = {name: value for name, value in shared.items() if name in kind_of(one.method).model_fields}
        unused = {name: value for name, value in unused.items() if name not in taken}
        if found.setdefault(one.name, one := Entrant(one.name, one.method, {**taken, **one.options})) != one:
            raise WhyscanError(f"Two different methods are called {one.name}. Rename one.")
    if unused:
        raise WhyscanError(f"None of these methods has the option {some(unused)}. Leave it out.")
    return list(found.values())


def _expanded(choice: str) -> Sequence[str]:
    name, plus, settings = choice.strip().partition("+")
    return [one + plus + settings for one in ABLATIONS.get(name, [name]) if one]


def _read(choice: MethodChoice) -> Entrant:
    if not isinstance(choice, str):
        own = choice.model_dump(exclude_unset=True) if isinstance(choice, BaseModel) else {}
        name = method_name(method_class(choice)) + "".join(f"+{key}={value}" for key, value in own.items())
        return Entrant(name, method_class(choice), own)
    method, *settings = re.split(r"\+(?!\d)", choice)  # not the plus of 1e+3
    if wrong := [setting for setting in settings if "=" not in setting]:
        raise WhyscanError(f"{choice} gives no value for {wrong[0]!r}. Write it as {method}+NAME=VALUE.")
    pairs = (setting.split("=", 1) for setting in settings)
    return Entrant(choice, method, {name.strip().replace("-", "_"): value.strip() for name, value in pairs})
