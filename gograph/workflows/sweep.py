"""`gograph sweep`: train a grid of settings and seeds, and rank them on validation proteins."""

import queue
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path

import jax
import numpy as np
import pyarrow as pa

from gograph.core.errors import GographError, is_out_of_memory
from gograph.core.files import (
    PathLike,
    check_folder,
    check_outputs,
    kinds_of,
    read_versioned,
    replacing_in,
    write_versioned,
)
from gograph.core.progress import say
from gograph.data.dataset import Dataset
from gograph.homology.search import require_search, unsearched
from gograph.methods.base import Method
from gograph.methods.config import Overrides
from gograph.methods.registry import Plugins, load_plugins
from gograph.ops import runtime
from gograph.report.sweep import summarise, varied_in, write_plot, write_table
from gograph.runs.folder import RunFolder, locked
from gograph.runs.grid import Vary, grid_points, parse_vary
from gograph.runs.plan import Plan, Species, make_plan
from gograph.runs.run import Run
from gograph.runs.training import Training
from gograph.training.context import FitContext
from gograph.workflows.training_inputs import input_paths, open_dataset, open_method, set_keys

FORMAT_VERSION = 1
RECORD, TABLE, PLOT = "sweep.json", "results.tsv", "results.png"


@dataclass(frozen=True, eq=False)
class SweepResult:
    """What a sweep found.

    Attributes:
        folder: Where its runs, table and plot are.
        table: The varied settings as text, then `aspect`, `proteins`, `seeds`, `fmax`, `fmax_sd`
            and `seconds`. With several aspects, one more row has their "mean".
        subset: The validation proteins of every figure: "all", or those in the "network".
        runs: The finished runs, by name.
        failures: Why each other run failed, by name.
        settings: The varied settings of every run, by name.
    """

    folder: Path
    table: pa.Table
    subset: str
    runs: dict[str, Run]
    failures: dict[str, str]
    settings: dict[str, dict[str, str]]

    @property
    def best(self) -> Run:
        """The first seed's run of the settings with the highest Fmax, over seeds and aspects."""
        rows = [row for row in self.table.to_pylist() if row["seeds"]]
        overall = (row for row in rows if row["aspect"] == rows[-1]["aspect"])
        top = max(overall, key=lambda row: row["fmax"])
        wanted = {key: top[key] for key in varied_in(self.table)}
        return next(run for name, run in self.runs.items() if self.settings[name] == wanted)


def sweep(
    out: PathLike,
    data: PathLike | Dataset | None = None,
    config: PathLike | Method | Run = "deepgraphgo",
    vary: Vary = (),
    seeds: int = 1,
    *,
    aspect: str | Iterable[str] | None = None,
    set: Overrides = (),
    species: Species = (),
    exclude_species: Species = (),
    overwrite: bool = False,
    tensorboard: bool = False,
    plugin: Plugins = (),
) -> SweepResult:
    """Train every combination of some settings, or resume doing so. See docs/sweep.md.

    Args:
        out: The folder for the runs, the table and the plot.
        data: A dataset or its folder. By default, the bundled human data.
        config: A preset's name, a TOML file, a method, or a run whose settings to start from.
        vary: The values to try, as `{"k": [5, 10]}` or `["k=5,10"]`.
        seeds: How many times to train each combination, from different seeds.
        aspect: Some of "mf,bp,cc". By default, all that have labels.
        set: Settings to change in every run.
        species: Learn and validate only on these taxa, by name or NCBI id.
        exclude_species: Learn and validate on all but these.
        overwrite: Replace the runs in `out` whose other settings or data differ.
        tensorboard: Also log every run for TensorBoard.
        plugin: Python files that define methods; see docs/extending.md.

    Returns:
        The table of validation Fmax, and the runs.

    Example:
        >>> result = gograph.sweep("sweep", "data", "deepgraphgo-fast", {"k": [5, 10]}, seeds=3)
        >>> gograph.evaluate(result.best)
    """
    load_plugins(plugin)
    grid, folder = parse_vary(vary), Path(out)
    if not grid and seeds == 1:
        raise GographError("there is nothing to sweep; give --vary key=a,b or --seeds")
    if twice := grid.keys() & set_keys(set):
        raise GographError(f"{min(twice)} is in both --set and --vary; keep one")
    points = grid_points(open_method(config, set), grid, seeds)
    runtime.start()
    dataset = open_dataset(data)
    plans = {p.name: make_plan(p.method, dataset, aspect, species, exclude_species) for p in points}
    inputs = list({path for plan in plans.values() for path in input_paths(plan, config, plugin)})
    _check_outputs(folder, plans, inputs)

    with locked(folder, "sweep"):
        stale = [name for name in plans if _differs(folder / "runs" / name, plans[name], overwrite)]
        subset = _subset(folder, dataset)
        trainings = [
            Training(plan, folder / "runs" / name, FitContext(), name in stale, tensorboard, subset)
            for name, plan in plans.items()
        ]
        outcomes = dict(zip(plans, _train_all(trainings), strict=True))
        runs = {name: each for name, each in outcomes.items() if isinstance(each, Run)}
        failures = {name: each for name, each in outcomes.items() if isinstance(each, str)}
        if not runs:
            raise GographError(f"every run failed; {': '.join(next(iter(failures.items())))}")
        records = ((p.settings, runs[p.name].record if p.name in runs else None) for p in points)
        table = summarise(records, list(trainings[0].plan.tasks))
        with replacing_in(folder) as draft:
            write_table(table, draft / TABLE)
            write_plot(table, draft / PLOT)
    return SweepResult(folder, table, subset, runs, failures, {p.name: p.settings for p in points})


def _check_outputs(folder: Path, names: Iterable[str], inputs: list[PathLike]) -> None:
    check_folder(folder, inputs, "sweep")
    files = [folder / name for name in (RECORD, TABLE, PLOT)]
    check_outputs(files, inputs, "sweep")
    if not kinds_of(folder) and (taken := [path for path in files if path.exists()]):
        raise GographError(f"{folder} holds {taken[0].name} but is no sweep; choose another --out")
    for name in names:
        check_folder(folder / "runs" / name, inputs, "run")


def _differs(path: Path, plan: Plan, overwrite: bool) -> bool:
    """Whether a run's folder needs `overwrite`. Without that, it raises if the folder does."""
    folder = RunFolder(path, plan.record)
    folder.is_finished(overwrite)
    return overwrite and not (folder.is_ours and folder.has_sound_model)


def _subset(folder: Path, dataset: Dataset) -> str:
    """The validation proteins to rank on. A sweep that is resumed keeps those it began with."""
    fingerprint, proteins = dataset.manifest["fingerprint"], dataset.proteins
    if (folder / RECORD).exists():
        record = read_versioned(folder / RECORD, FORMAT_VERSION, ("fingerprint", "subset"))
        if record["fingerprint"] == fingerprint:
            return str(record["subset"])
    subset = "all"
    try:
        if proteins.network and len(unsearched(proteins, np.arange(len(proteins)))):
            require_search(proteins)
    except GographError:  # a graph model could not score the proteins outside the network
        subset = "network"
    write_versioned(folder / RECORD, {"fingerprint": fingerprint, "subset": subset}, FORMAT_VERSION)
    return subset


def _train_all(trainings: list[Training]) -> list[Run | str]:
    """Each run, or why it failed. The devices form groups, and a free group takes the next run."""
    devices = jax.local_devices()
    workers = min(len(devices), len(trainings))
    free: queue.SimpleQueue[tuple[jax.Device, ...]] = queue.SimpleQueue()
    for first in range(workers):
        free.put(tuple(devices[first::workers]))

    def train(number: int) -> Run | str:
        training, group = trainings[number], free.get()
        say(f"[{number + 1}/{len(trainings)}] {training.out.name}")
        try:
            with jax.default_device(group[0]):
                return replace(training, context=replace(training.context, devices=group)).run()
        except Exception as error:
            if not (isinstance(error, GographError) or is_out_of_memory(error)):
                raise
            say(f"{training.out.name} failed: {error}")
            return str(error) or "out of memory"
        finally:
            free.put(group)

    if workers == 1:  # in this thread, where a signal reaches any method at once
        return list(map(train, range(len(trainings))))
    with ThreadPoolExecutor(workers) as threads:
        try:
            return list(threads.map(train, range(len(trainings))))
        except BaseException:
            for training in trainings:
                training.context.halt.set()  # those under way save a checkpoint and stop
            raise
