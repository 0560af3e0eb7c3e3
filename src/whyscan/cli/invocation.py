"""The command that is running, as a report may quote it."""

import re
from typing import get_type_hints

import typer

from whyscan.cli.terminal import command
from whyscan.encoders.download import without_path

NAMES_A_MODEL = ("backbone", "concept_model", "captions")


def without_paths(context: typer.Context) -> str:
    """Each path gives way to its placeholder, since a path can hold a name, and a URL a key."""
    words: list[object] = [context.info_name]
    hints = get_type_hints(context.command.callback)
    for parameter in context.command.params:
        name = parameter.name or ""
        if getattr(context.get_parameter_source(name), "name", "") != "COMMANDLINE":
            continue
        given = context.params[name]
        for value in given if isinstance(given, list | tuple) else [given]:
            words += [] if parameter.param_type_name == "argument" else [parameter.opts[0]]
            if "Path" in str(hints[name]):
                words.append(parameter.metavar)
            elif name in NAMES_A_MODEL or (name == "option" and re.search(r"[\\/]", value)):
                setting, equals, place = value.partition("=") if name == "option" else ("", "", value)
                words.append(setting + equals + ("URL" if "://" in place else without_path(place)))
            elif not isinstance(value, bool):
                words.append(value)
    return command(*words)
