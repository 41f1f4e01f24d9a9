"""The dataset and method that `train` and `sweep` are given, in any of their forms."""

import os
from collections.abc import Iterator, Mapping
from typing import Any

from gograph.core.errors import GographError
from gograph.core.files import PathLike
from gograph.data.dataset import Dataset
from gograph.data.store import load_dataset, stored_folder
from gograph.methods.base import Method
from gograph.methods.config import Overrides, load_config, method_from_dict
from gograph.methods.registry import Plugins
from gograph.runs.plan import Plan
from gograph.runs.run import Run


def open_dataset(data: PathLike | Dataset | None) -> Dataset:
    """The dataset as it is on disk, where a run's record can point to it."""
    if data is None:
        from gograph.workflows.demo_data import demo_dataset  # it imports every reader

        return load_dataset(demo_dataset())
    return load_dataset(stored_folder(data) if isinstance(data, Dataset) else data)


def open_method(config: PathLike | Method | Run, overrides: Overrides, **flags: Any) -> Method:
    """`flags` are settings that have flags of their own; None stands for one that is not given."""
    given = {name: value for name, value in flags.items() if value is not None}
    if twice := given.keys() & set_keys(overrides):
        raise GographError(f"--{min(twice)} and --set {min(twice)}= are both given; keep one")
    base = method_from_dict(config.config) if isinstance(config, Run) else config
    return load_config(load_config(base, overrides), given)


def set_keys(overrides: Overrides) -> set[str]:
    pairs = [overrides] if isinstance(overrides, str) else overrides
    return {pair.partition("=")[0].strip() for pair in pairs}


def input_paths(plan: Plan, config: PathLike | Method | Run, plugin: Plugins) -> list[PathLike]:
    """All that the training may read, for the check of its outputs."""
    plugins = [plugin] if isinstance(plugin, str | os.PathLike) else list(plugin)
    configs = [] if isinstance(config, Method | Run) else [config]
    named = [*configs, *_named_files(plan.record["config"])]
    return [
        plan.record["data"],
        *plugins,
        *filter(os.path.isfile, named),
        *dict(plan.reused.keys()),
    ]


def _named_files(settings: Any) -> Iterator[str]:
    """Every text among the settings, since any might be the name of a file."""
    if isinstance(settings, Mapping):
        for value in settings.values():
            yield from _named_files(value)
    elif isinstance(settings, str):
        yield settings
