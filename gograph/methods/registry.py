"""Every method, by the name that config files and saved models use.

A name is only ever looked up: among gograph's own methods, then those that the user has loaded,
then installed entry points. It is never taken for a module or a file, so a model from someone
else cannot make gograph run their code. A method is imported only when it is asked for.
"""

import inspect
import os
import sys
from collections.abc import Iterable
from importlib import resources
from importlib.metadata import EntryPoint
from pathlib import Path
from pkgutil import resolve_name
from types import ModuleType
from typing import TypeAlias

from gograph.core.errors import GographError, unknown
from gograph.core.files import PathLike
from gograph.methods import plugins
from gograph.methods.base import Method

METHODS = {
    "naive": "gograph.methods.naive:Naive",
    "deepgraphgo": "gograph.methods.deepgraphgo.method:DeepGraphGO",
    "blast": "gograph.methods.knn:Blast",
    "blast-knn": "gograph.methods.knn:BlastKNN",
    "net-knn": "gograph.methods.knn:NetKNN",
    "logistic": "gograph.methods.logistic.method:Logistic",
    "genemania": "gograph.methods.genemania.method:GeneMANIA",
    "deepgoplus": "gograph.methods.sequence.deepgoplus:DeepGOPlus",
    "ranker": "gograph.methods.ranker:Ranker",
    "deepgoa": "gograph.methods.sequence.deepgoa:DeepGOA",
    "deepgocnn": "gograph.methods.sequence.deepgocnn:DeepGOCNN",
    "clusdca": "gograph.methods.clusdca.method:ClusDCA",
    "deepnf": "gograph.methods.deepnf.method:DeepNF",
    "deepgo": "gograph.methods.deepgo.method:DeepGO",
    "deepred": "gograph.methods.deepred.method:DEEPred",
    "best": "gograph.methods.best.method:Best",
    "profile": "gograph.methods.best.profile:Profile",
    "predictions": "gograph.methods.from_file:FromFile",
}
PRESETS = resources.files("gograph") / "presets"

Plugins: TypeAlias = PathLike | Iterable[PathLike]
# What a plugin offers under a name. A class is a method, and an instance is a preset.
Offer: TypeAlias = type[Method] | Method

_loaded: dict[str, Offer] = {}


def preset_names() -> list[str]:
    """gograph's own presets."""
    names = (file.name for file in PRESETS.iterdir())
    return sorted(name.removesuffix(".toml") for name in names if name.endswith(".toml"))


def plugin_names() -> list[str]:
    """The methods and presets from outside gograph."""
    return sorted({*_loaded, *plugins.installed()})


def load_plugins(files: Plugins) -> list[str]:
    """Run Python files, and make the methods in them known for the rest of the process.

    Each `Method` class that a file defines is a method, named as the class in lower case. Each
    constant that holds a method with its settings is a preset: `GAT_SMALL` gives "gat-small".

    Args:
        files: One path or several.

    Returns:
        The names of the methods and presets.

    Example:
        >>> gograph.load_plugins("examples/gat.py")
        >>> gograph.train("runs/gat", data="data", config="gat")
    """
    offers: dict[str, Offer] = {}
    for path in map(Path, [files] if isinstance(files, str | os.PathLike) else files or ()):
        found = _offers_of(plugins.run_file(path))
        if not found:
            raise GographError(
                f"{path} defines no method; subclass gograph.methods.base.Method, with `fit` and "
                "`predict`, as docs/extending.md shows"
            )
        for name, offer in found.items():
            if offers.setdefault(name, offer) is not offer:
                raise GographError(f"two plugins define {name!r}; rename the one in {path}")
    for name, offer in offers.items():
        _add(name, offer)
    return list(offers)


def register(kind: type[Method]) -> None:
    """Make sure that `method_class` finds a class, such as one defined in a notebook."""
    name = method_name(kind)
    if METHODS.get(name) != _path(kind):
        _add(name, kind)


def find(name: str) -> Offer | None:
    if name in METHODS:
        own: type[Method] = resolve_name(METHODS[name])
        return own
    if name not in _loaded and (entry := plugins.installed().get(name)):
        _loaded[name] = _installed_offer(entry)
    return _loaded.get(name)


def method_class(name: str) -> type[Method]:
    found = find(name)
    if isinstance(found, Method):
        raise GographError(f'{name!r} is a preset, not a method; write `extends = "{name}"`')
    if found is None:
        error = unknown("method", name, [*METHODS, *plugin_names()])
        raise GographError(f"{error}. For a method of your own, give its file with --plugin")
    return found


def method_name(kind: type[Method]) -> str:
    """What the class is registered or installed as, or else its own name in lower case."""
    names = [name for name, path in METHODS.items() if path == _path(kind)]
    names = names or [name for name, offer in _loaded.items() if offer is kind]
    names = names or [
        name
        for name, entry in plugins.installed().items()
        if getattr(sys.modules.get(entry.module), entry.attr or "", None) is kind
    ]
    return names[0] if names else kind.__name__.lower()


def _path(kind: type[Method]) -> str:
    return f"{kind.__module__}:{kind.__name__}"


def _is_method_class(value: object) -> bool:
    return isinstance(value, type) and issubclass(value, Method) and not inspect.isabstract(value)


def _installed_offer(entry: EntryPoint) -> Offer:
    offer: Offer = plugins.load_entry(entry)
    if isinstance(offer, Method):
        if method_name(type(offer)) not in {*METHODS, *plugins.installed()}:
            raise GographError(
                f"the installed preset {entry.name!r} needs an entry point for its class, "
                f"{_path(type(offer))}, or its models could not be loaded again"
            )
    elif not _is_method_class(offer):
        raise GographError(
            f"the installed plugin {entry.name!r} points to {entry.value}, which is not a complete "
            "method; an entry point must name a subclass of Method, or an instance of one"
        )
    return offer


def _offers_of(module: ModuleType) -> dict[str, Offer]:
    public = {name: value for name, value in vars(module).items() if not name.startswith("_")}
    methods = {
        method_name(value): value
        for value in public.values()
        if _is_method_class(value) and value.__module__ == module.__name__
    }
    presets = {
        name.lower().replace("_", "-"): value
        for name, value in public.items()
        if name.isupper() and isinstance(value, Method)
    }
    if both := methods.keys() & presets.keys():
        raise GographError(
            f"{module.__file__} has a method and a preset named {min(both)!r}; rename the preset"
        )
    return methods | presets


def _add(name: str, offer: Offer) -> None:
    if isinstance(offer, type):
        if METHODS.get(name) == _path(offer):  # the file has listed it there itself
            return
        if "__dataclass_fields__" not in vars(offer) and inspect.get_annotations(offer):
            raise GographError(
                f"{offer.__name__} lists settings but is no dataclass; "
                "put `@dataclass(frozen=True)` above it"
            )
    if name in METHODS or name in preset_names():
        raise GographError(f"gograph already has a method or preset {name!r}; rename yours")
    _loaded[name] = offer
