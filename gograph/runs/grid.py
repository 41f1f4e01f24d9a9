"""The runs of a sweep: every combination of some settings' values, from several seeds."""

import hashlib
import itertools
import json
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple, TypeAlias

from gograph.core.errors import GographError
from gograph.core.ranges import DEPTH
from gograph.methods.base import Method
from gograph.methods.config import load_config, method_to_dict, result_settings

Vary: TypeAlias = Mapping[str, Iterable[Any]] | Iterable[str]  # {"k": [5, 10]}, or ["k=5,10"]

MOST_RUNS = 10_000
_LONGEST_NAME = 120
_VALUE = re.compile(r"\s*(\[[^\]]*\]|[^,]+)")  # a list in brackets is one value


class GridPoint(NamedTuple):
    settings: dict[str, str]  # the varied ones, as text
    name: str  # of the run's folder
    method: Method


def parse_vary(vary: Vary) -> dict[str, list[Any]]:
    """Each varied setting's values."""
    if isinstance(vary, Mapping):
        pairs = list(vary.items())
    else:
        parts = (text.partition("=") for text in ([vary] if isinstance(vary, str) else vary))
        pairs = [(key.strip(), values) for key, _, values in parts]
    grid: dict[str, list[Any]] = {}
    for key, values in pairs:
        if key in grid:
            raise GographError(f"--vary names {key} twice; give all its values in one list")
        if isinstance(values, str):
            values = [value.strip() for value in _VALUE.findall(values)]
        grid[key] = list(values) if isinstance(values, Iterable) else [values]
        if not grid[key]:
            raise GographError(f"--vary {key} has no values; write it as in --vary k=5,10,30")
    return grid


def grid_points(base: Method, grid: dict[str, list[Any]], seeds: int) -> list[GridPoint]:
    """Seed by seed, so that a sweep has tried every combination before it repeats any."""
    DEPTH.check("--seeds", seeds)
    if seeds > 1 and "seed" in grid:
        raise GographError("--seeds and --vary seed= are both given; keep one")
    combinations = list(itertools.islice(itertools.product(*grid.values()), MOST_RUNS + 1))
    if len(combinations) * seeds > MOST_RUNS:
        raise GographError(f"the grid has more than {MOST_RUNS:,} runs; vary fewer values")
    seen: dict[str, dict[str, str]] = {}
    by_combination = []
    for values in combinations:
        chosen = dict(zip(grid, values, strict=True))
        method, settings = load_config(base, chosen), {k: _text(v) for k, v in chosen.items()}
        if (identity := json.dumps(result_settings(method))) in seen:
            raise GographError(
                f"{_name(seen[identity])} and {_name(settings)} are the same training; give each "
                "value once"
            )
        seen[identity] = settings
        by_combination.append(list(_repeats(method, settings, seeds)))
    return [point for points in zip(*by_combination, strict=True) for point in points]


def _repeats(method: Method, settings: dict[str, str], seeds: int) -> Iterator[GridPoint]:
    config = method_to_dict(method)
    first = next(_values_of("seed", config), None)
    if first is None and seeds > 1:
        raise GographError(f"{config['method']} draws no random numbers; leave --seeds out")
    # An ensemble's members take successive seeds. Repeats that shared members would agree too well.
    stride = max(_values_of("ensemble", config), default=1)
    yield GridPoint(settings, _name(settings | ({} if first is None else {"seed": first})), method)
    for repeat in range(1, seeds):
        seed = {"seed": (first or 0) + repeat * stride}
        yield GridPoint(settings, _name(settings | seed), load_config(method, seed))


def _values_of(key: str, config: dict[str, Any]) -> Iterator[int]:
    """A setting's value in a method, and then in the methods inside it."""
    if isinstance(config.get(key), int):
        yield config[key]
    for inner in config.values():
        if isinstance(inner, dict):
            yield from _values_of(key, inner)


def _text(value: Any) -> str:
    return f"[{','.join(map(str, value))}]" if isinstance(value, list | tuple) else str(value)


def _name(settings: Mapping[str, Any]) -> str:
    """As in "k=5,seed=0". A name that had to be altered ends in a hash, so that it stays unique."""
    name = ",".join(f"{key}={value}" for key, value in sorted(settings.items())) or "run"
    safe = re.sub(r"[^\w.,=+-]", "_", name)[:_LONGEST_NAME]
    return name if safe == name else f"{safe}-{hashlib.sha256(name.encode()).hexdigest()[:6]}"
