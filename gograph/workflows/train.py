"""Fit a method to a dataset, and leave a run."""

import hashlib
import json
import shlex
import shutil
import time
from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import jax
import numpy as np

from gograph import metrics
from gograph.core.arrays import Ints
from gograph.core.errors import GographError
from gograph.core.files import PathLike
from gograph.core.ontology import parse_aspects
from gograph.core.proteins import Proteins
from gograph.core.task import Task
from gograph.data.dataset import Dataset
from gograph.data.sources import parse_species
from gograph.data.store import load_dataset
from gograph.homology.search import search_hits
from gograph.methods.base import Method, State
from gograph.methods.config import Overrides, load_config, method_to_dict, result_settings
from gograph.methods.trained import Trained
from gograph.ops import runtime
from gograph.runs import run as runs
from gograph.runs.bundle import BUNDLE, Bundle, Model, save_bundle
from gograph.runs.evidence import check_needs, embed_reference
from gograph.runs.reuse import reuse_runs
from gograph.training import distributed
from gograph.training.context import FitContext
from gograph.workflows.demo_data import demo_dataset

Species = str | int | Iterable[str | int]


def train(
    out: PathLike,
    data: PathLike | None = None,
    config: PathLike | Method = "deepgraphgo",
    aspect: str | Iterable[str] | None = None,
    set: Overrides = (),
    species: Species = (),
    exclude_species: Species = (),
    overwrite: bool = False,
    checkpoint_seconds: float | None = None,
    profile: PathLike | None = None,
    coordinator: str | None = None,
    processes: int | None = None,
    process_id: int | None = None,
    cluster: str | None = None,
) -> runs.Run:
    """Train into the folder `out`, or resume the same training there. See docs/training.md."""
    method = load_config(config, set)
    distributed.join(coordinator, processes, process_id, cluster)
    runtime.start()
    folder = Path(out)
    with distributed.together():
        plan = _plan(method, data, aspect, species, exclude_species)
    if any(digest != plan.digest for digest in distributed.gather(plan.digest)):
        raise GographError("the processes differ in settings or data; give them all one command")
    with ExitStack() as stack:
        distributed.on_first(lambda: stack.enter_context(runs.locked(folder)))
        finished = distributed.on_first(lambda: runs.is_finished(folder, plan.record, overwrite))
        if not finished:
            trace = Path(profile) if profile else None
            _carry_out(
                plan, folder, FitContext(checkpoint_seconds=checkpoint_seconds, profile=trace)
            )
        shutil.rmtree(folder / runs.CHECKPOINTS, ignore_errors=True)
    run = runs.Run(folder, distributed.on_first(lambda: runs.open_run(folder).record))
    if distributed.is_first():
        _report(run, finished)
    return run


@dataclass(frozen=True, eq=False)
class _Plan:
    """A run that has passed every check that takes no compute."""

    method: Method
    dataset: Dataset
    tasks: dict[str, Task]
    reused: Mapping[tuple[str, str], State]
    record: dict[str, Any]

    @property
    def digest(self) -> str:
        """Of all that decides the result. It names the checkpoints, so none can be mistaken."""
        keys = ("fingerprint", "aspects", "species", "exclude_species")
        text = json.dumps(
            [result_settings(self.method), *map(self.record.get, keys)], sort_keys=True
        )
        return hashlib.sha256(text.encode()).hexdigest()[:12]


def _plan(
    method: Method,
    data: PathLike | None,
    aspect: str | Iterable[str] | None,
    species: Species,
    exclude_species: Species,
) -> _Plan:
    data = demo_dataset() if data is None else data
    dataset = load_dataset(data)
    taxa = dataset.proteins.taxa
    only, without = _taxa(species, taxa), _taxa(exclude_species, taxa)
    keep = (np.isin(taxa, only) | (not only)) & ~np.isin(taxa, without)
    aspects = list(dataset.tasks) if aspect is None else parse_aspects(aspect)
    if missing := [name for name in aspects if name not in dataset.tasks]:
        raise GographError(
            f"{data} has no {missing[0]} labels; choose --aspect from {', '.join(dataset.tasks)}"
        )
    tasks = {name: dataset.tasks[name].among(keep) for name in aspects}
    method, reused = reuse_runs(method, dataset, tasks)
    method = method.resolve(dataset.proteins)
    check_needs(method, dataset.proteins)
    for name, task in tasks.items():
        if not (len(task.train) and len(task.valid)):
            raise GographError(
                f"the chosen species have {len(task.train)} training and {len(task.valid)} "
                f"validation proteins in {name}; add species, or leave {name} out of --aspect"
            )
    record = {
        "config": method_to_dict(method),
        "data": str(Path(data).resolve()),
        "fingerprint": dataset.manifest["fingerprint"],
        "aspects": aspects,
        "species": only,
        "exclude_species": without,
    }
    return _Plan(method, dataset, tasks, reused, record)


def _taxa(species: Species, taxa: Ints) -> list[int]:
    named = parse_species([species] if isinstance(species, int) else species) if species else []
    present = set(np.unique(taxa).tolist()) - {0}
    chosen: list[int] = []
    for each in named:
        if not (found := present & {each.taxon, each.string_taxon}):
            raise GographError(
                f"the dataset has no protein of species {each.name}; its taxa are: "
                + (", ".join(map(str, sorted(present))) or "unknown, so prepare it with --taxa")
            )
        chosen += found
    return sorted(set(chosen))


def _carry_out(plan: _Plan, folder: Path, context: FitContext) -> None:
    with distributed.together():
        proteins = embed_reference(plan.method, plan.dataset.proteins)
        rows = {name: _validation_rows(plan.method, t, proteins) for name, t in plan.tasks.items()}
        proteins = _with_hits(plan, proteins, rows)
    distributed.on_first(lambda: runs.begin(folder, plan.record, plan.digest))
    history = runs.History(folder / runs.HISTORY if distributed.is_first() else None)
    context = replace(
        context,
        folder=folder / runs.CHECKPOINTS / plan.digest,
        history=history.record,
        replay=history.replay,
        finished=plan.reused,
    )
    try:
        states, seconds = _fit(plan, proteins, context, history)
    except GographError:
        if distributed.is_first():
            runs.abandon(folder)
        raise

    def finish() -> None:
        models, fmax = {}, {}
        for name, task in plan.tasks.items():
            scores = plan.method.predict(states[name], task, proteins, rows[name])
            labels = task.valid.where(np.isin(task.valid.rows, rows[name]))
            scores = scores.in_memory()
            threshold, precision = metrics.calibration(scores, labels, task.ontology)
            models[name] = Model(task, states[name], threshold, precision)
            fmax[name] = metrics.fmax(scores, labels)
        runs.write_record(folder, plan.record | {"seconds": seconds, "valid_fmax": fmax})
        reference = plan.method.evidence_to_save(replace(proteins, hits=plan.dataset.proteins.hits))
        save_bundle(Bundle(plan.method, reference, plan.dataset.ontology, models), folder / BUNDLE)

    distributed.on_first(finish)


def _with_hits(plan: _Plan, proteins: Proteins, validation_rows: dict[str, Ints]) -> Proteins:
    """One search serves every aspect."""
    wanted = [plan.method.training_hit_rows(task, proteins) for task in plan.tasks.values()]
    wanted += [plan.method.hit_rows(proteins, rows) for rows in validation_rows.values()]
    return search_hits(proteins, np.concatenate(wanted), uses=plan.method.needs)


def _validation_rows(method: Method, task: Task, proteins: Proteins) -> Ints:
    rows = method.validation_rows(task, proteins)
    if not len(rows):
        raise GographError(
            f"no {task.aspect} validation protein has {' and '.join(sorted(method.needs))}; "
            f"prepare another split, or leave {task.aspect} out of --aspect"
        )
    return rows


def _fit(
    plan: _Plan, proteins: Proteins, context: FitContext, history: runs.History
) -> tuple[dict[str, State], dict[str, float]]:
    """Each aspect's state, and its wall time, with that of any earlier, stopped command."""
    method, tasks = plan.method, plan.tasks
    contexts = {name: context.part(aspect=name) for name in tasks}
    if isinstance(method, Trained) and jax.device_count() > 1:
        began = time.perf_counter()
        fitted = method.fit_together(list(tasks.values()), proteins, list(contexts.values()))
        states = dict(zip(tasks, fitted, strict=True))
        # The aspects overlapped, so each takes its share of the one wall time.
        scale = (time.perf_counter() - began) / (sum(history.seconds.values()) or 1)
        seconds = {name: history.seconds[name] * scale for name in tasks}
    else:
        states, seconds = {}, {}
        for name, task in tasks.items():
            began = time.perf_counter()
            states[name] = jax.device_get(method.fit(task, proteins, contexts[name]))
            seconds[name] = time.perf_counter() - began
    return states, {name: seconds[name] + history.earlier_seconds[name] for name in tasks}


def _report(run: runs.Run, already: bool) -> None:
    for aspect, seconds in run.seconds.items():
        fmax = run.record["valid_fmax"][aspect]
        print(f"{aspect}: validation Fmax {fmax:.3f}, trained in {seconds:.1f} s")
    if already:
        print(f"{run.folder} already holds this run, finished; --overwrite trains it again")
    else:
        print(f"Saved {run.folder}. Next: gograph evaluate --run {shlex.quote(str(run.folder))}")
