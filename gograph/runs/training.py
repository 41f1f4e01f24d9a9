"""Carrying a plan out in a run's folder: evidence, fitting, validation and saving."""

import threading
import time
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import jax
import numpy as np

from gograph.core.arrays import Ints
from gograph.core.errors import GographError
from gograph.core.files import replacing_in
from gograph.core.proteins import Proteins
from gograph.homology.search import search_hits
from gograph.methods.base import State
from gograph.methods.trained import Trained
from gograph.runs.bundle import Bundle, DivergedError, load_bundle
from gograph.runs.evidence import embed_reference, fit_decoy_filter
from gograph.runs.folder import RunFolder, locked
from gograph.runs.history import EventLog, History, event_files
from gograph.runs.plan import Plan
from gograph.runs.run import Run, open_run
from gograph.runs.validation import fixed_rows, own_rows, validate
from gograph.training import distributed
from gograph.training.context import FitContext

_searching = threading.Lock()  # runs side by side would each make the same search


@dataclass(frozen=True, eq=False)
class Training:
    """On several hosts, every process carries it out and the first one keeps the files."""

    plan: Plan
    out: Path
    context: FitContext
    overwrite: bool = False
    tensorboard: bool = False
    subset: str = "network"  # of the validation proteins, for the figure that ranks runs

    @property
    def folder(self) -> RunFolder:
        return RunFolder(self.out, self.plan.record)

    def run(self) -> Run:
        """Train, resume, or find the run finished."""
        with ExitStack() as stack:
            distributed.on_first(lambda: stack.enter_context(locked(self.out)))
            finished = distributed.on_first(lambda: self.folder.is_finished(self.overwrite))
            if finished:
                distributed.on_first(self._revisit)
            else:
                self._train()
            return Run(self.out, distributed.on_first(lambda: open_run(self.out).record), finished)

    def _revisit(self) -> None:
        try:
            load_bundle(self.out)
        except GographError as error:
            raise GographError(f"{error}, with --overwrite") from None
        self.folder.drop_progress()
        if self.tensorboard and not event_files(self.out):
            with replacing_in(self.out) as draft, closing(EventLog(draft)) as events:
                for line in open_run(self.out).history:
                    events.add(line)

    def _train(self) -> None:
        plan, folder, first = self.plan, self.folder, distributed.is_first()
        with distributed.together(), _searching:
            proteins, rows = self._evidence()
        progress = Path(
            distributed.on_first(lambda: str(folder.begin(plan.digest, self.overwrite)))
        )
        try:
            logs = folder.log_folder(progress) if first else None
            with closing(History(logs, self.tensorboard)) as history:
                states, seconds = self._fit(proteins, progress, history)
            distributed.on_first(lambda: self._save(states, seconds, proteins, rows, progress))
        except Exception as error:
            if first:
                folder.abandon(progress, isinstance(error, DivergedError))
            raise

    def _evidence(self) -> tuple[Proteins, dict[str, tuple[Ints, Ints]]]:
        """The proteins with vectors and hits, and each aspect's own and fixed validation rows."""
        method, tasks = self.plan.method, self.plan.tasks
        proteins = embed_reference(method, self.plan.dataset.proteins)
        rows = {
            name: (own_rows(method, task, proteins), fixed_rows(task, proteins, self.subset))
            for name, task in tasks.items()
        }
        # One search serves every aspect.
        wanted = [method.training_hit_rows(task, proteins) for task in tasks.values()]
        wanted += [method.hit_rows(proteins, np.union1d(*pair)) for pair in rows.values()]
        return search_hits(proteins, np.concatenate(wanted), uses=method.needs), rows

    def _fit(
        self, proteins: Proteins, progress: Path, history: History
    ) -> tuple[dict[str, State], dict[str, float]]:
        """Each aspect's state, and its wall time, with that of any earlier, stopped command."""
        method, tasks = self.plan.method, self.plan.tasks
        context = replace(
            self.context,
            folder=progress,
            history=history.record,
            replay=history.replay,
            finished=self.plan.reused,
        )
        contexts = {name: context.part(aspect=name) for name in tasks}
        if isinstance(method, Trained):
            began = time.perf_counter()
            fitted = method.fit_together(list(tasks.values()), proteins, list(contexts.values()))
            states = dict(zip(tasks, fitted, strict=True))
            # The aspects may have overlapped, so each takes its share of the one wall time.
            scale = (time.perf_counter() - began) / (sum(history.seconds.values()) or 1)
            seconds = {name: history.seconds[name] * scale for name in tasks}
        else:
            states, seconds = {}, {}
            for name, task in tasks.items():
                began = time.perf_counter()
                states[name] = jax.device_get(method.fit(task, proteins, contexts[name]))
                seconds[name] = time.perf_counter() - began
        return states, {name: seconds[name] + history.earlier_seconds[name] for name in tasks}

    def _save(
        self,
        states: dict[str, State],
        seconds: dict[str, float],
        proteins: Proteins,
        rows: dict[str, tuple[Ints, Ints]],
        progress: Path,
    ) -> None:
        method, dataset = self.plan.method, self.plan.dataset
        results: dict[str, dict[str, Any]] = {"seconds": seconds}
        models, split = {}, dataset.manifest.get("settings", {}).get("split", {}).get("kind", "")
        for name, task in self.plan.tasks.items():
            models[name], figures = validate(
                method, states[name], task, proteins, *rows[name], split
            )
            for key, value in figures.items():
                results.setdefault(key, {})[name] = value
        reference = method.evidence_to_save(replace(proteins, hits=dataset.proteins.hits))
        decoy_filter = fit_decoy_filter(method, proteins)
        bundle = Bundle(method, reference, dataset.ontology, models, decoy_filter)
        self.folder.commit(progress, results, bundle)
