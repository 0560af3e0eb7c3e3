"""Names to methods."""

import sys
from collections.abc import Mapping
from importlib import import_module
from inspect import isabstract
from pathlib import Path
from typing import Any

from whyscan.classify.baselines.cocoop import Cocoop
from whyscan.classify.baselines.coop import Coop
from whyscan.classify.baselines.gda import Gda
from whyscan.classify.baselines.graph_adapter import GraphAdapter
from whyscan.classify.baselines.kgcoop import KgCoop
from whyscan.classify.baselines.lasp import Lasp
from whyscan.classify.baselines.proker import Proker
from whyscan.classify.baselines.tcp import Tcp
from whyscan.classify.baselines.tip_adapter import TipAdapter
from whyscan.classify.baselines.tip_adapter_f import TipAdapterF
from whyscan.classify.keep import Keep
from whyscan.classify.keep_cases import KeepCases
from whyscan.classify.method import Method
from whyscan.classify.probe import Probe
from whyscan.classify.zero_shot import ZeroShot
from whyscan.errors import WhyscanError
from whyscan.learn.options import with_options

METHODS: dict[str, type[Method]] = {
    "keep-cases": KeepCases,
    "keep": Keep,
    "probe": Probe,
    "zero-shot": ZeroShot,
    "tip-adapter": TipAdapter,
    "tip-adapter-f": TipAdapterF,
    "gda": Gda,
    "proker": Proker,
    "graph-adapter": GraphAdapter,
    "coop": Coop,
    "kgcoop": KgCoop,
    "tcp": Tcp,
    "cocoop": Cocoop,
    "lasp": Lasp,
}

type MethodChoice = str | type[Method] | Method


def make_method(choice: MethodChoice, options: Mapping[str, Any] | None = None) -> Method:
    """From a name, `module:Class`, a class or an instance. Only a caller's own choice may come here: it is imported."""
    kind = method_class(choice)
    given = choice.model_dump(exclude_unset=True) if isinstance(choice, Method) else {}
    return with_options(kind, method_name(kind), given, options)


def method_class(choice: MethodChoice) -> type[Method]:
    kind: object = _named(choice) if isinstance(choice, str) else type(choice) if isinstance(choice, Method) else choice
    if not (isinstance(kind, type) and issubclass(kind, Method)) or isabstract(kind):
        raise WhyscanError(f"{choice} is not a method. Subclass whyscan.Method, and write `fit` and `score`.")
    return kind


def method_name(kind: type[Method]) -> str:
    names = {known: name for name, known in METHODS.items()}
    return names.get(kind, f"{kind.__module__}:{kind.__qualname__}")


def _named(name: str) -> object:
    if name in METHODS:
        return METHODS[name]
    module, _, attribute = name.partition(":")
    if not (module and attribute):
        raise WhyscanError(f"There is no method {name}. Choose from {', '.join(METHODS)}, or give module:Class.")
    sys.path.append(here := str(Path.cwd()))  # a console script does not look in the current folder
    try:
        return getattr(import_module(module), attribute)
    except (ImportError, AttributeError, SyntaxError, TypeError) as error:
        raise WhyscanError(f"The method {name} cannot be imported ({error}). Check the name.") from error
    finally:
        sys.path.remove(here)
