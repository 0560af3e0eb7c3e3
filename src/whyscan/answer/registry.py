"""Names and presets to methods."""

from collections.abc import Mapping
from typing import Any, get_args

from whyscan.answer.lapa import Lapa
from whyscan.answer.lapa_cases import LapaCases
from whyscan.answer.lapa_paper import LapaPaper
from whyscan.answer.method import AnswerMethod
from whyscan.errors import WhyscanError, some
from whyscan.learn.options import with_options
from whyscan.settings import DEFAULT_ANSWER_METHOD, Preset

METHODS: dict[str, type[AnswerMethod]] = {"lapa-cases": LapaCases, "lapa": Lapa}


def method_name(name: str | None, preset: str) -> str:
    return name or ("lapa" if preset == "paper" else DEFAULT_ANSWER_METHOD)


def make_method(name: str, preset: str, options: Mapping[str, Any] | None) -> AnswerMethod:
    if preset not in get_args(Preset):
        raise WhyscanError(f"There is no preset {preset!r}. Choose from: {some(get_args(Preset))}.")
    if not isinstance(name, str) or name not in METHODS:
        raise WhyscanError(f"The method {name} does not answer questions. Choose from: {some(METHODS)}.")
    if preset == "paper" and name != "lapa":
        raise WhyscanError(f"--preset paper is LaPA as published, so it cannot be {name}. Leave out --method.")
    kind = LapaPaper if preset == "paper" else METHODS[name]
    return with_options(kind, name, {"networks": 3} if preset == "thorough" else {}, options)
