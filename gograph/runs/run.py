"""A run on disk: `run.json`, `history.jsonl`, checkpoints while it trains, and then its bundle."""

import json
import os
import shutil
import threading
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from gograph.core.errors import GographError
from gograph.core.files import PathLike, read_versioned, write_versioned
from gograph.data.dataset import Dataset
from gograph.data.store import load_dataset
from gograph.methods.config import differences, method_from_dict, result_settings
from gograph.runs.bundle import BUNDLE, FORMAT_VERSION, Bundle, load_bundle
from gograph.training.context import Line

RECORD, HISTORY, CHECKPOINTS = "run.json", "history.jsonl", "checkpoints"


@dataclass(frozen=True, eq=False)
class Run:
    """A finished run. Its parts are read when they are first used."""

    folder: Path
    record: dict[str, Any]  # run.json

    @cached_property
    def bundle(self) -> Bundle:
        return load_bundle(self.folder)

    @property
    def config(self) -> dict[str, Any]:
        """The method's name and all its settings."""
        return dict(self.record["config"])

    @property
    def fingerprint(self) -> str:
        """The dataset's."""
        return str(self.record["fingerprint"])

    @property
    def seconds(self) -> dict[str, float]:
        """The wall time of fitting each aspect, compilation and validation included."""
        return dict(self.record["seconds"])

    @cached_property
    def history(self) -> list[Line]:
        return [json.loads(line) for line in (self.folder / HISTORY).read_text().splitlines()]

    def dataset(self) -> Dataset:
        """The dataset that it was trained on: where it was, or where it lay beside the run."""
        places = [Path(self.record["data"]), self.folder.resolve() / self.record["data_from_run"]]
        for place in places:
            if (place / "manifest.json").exists():
                dataset = load_dataset(place)
                if dataset.manifest["fingerprint"] == self.fingerprint:
                    return dataset
        raise GographError(
            f"{self.folder} was trained on the dataset at {places[0]}, which is gone or has "
            "changed; prepare it there again from the same files and flags"
        )


def open_run(path: PathLike) -> Run:
    folder = Path(path)
    if not (folder / RECORD).exists():
        raise GographError(f"{folder} is not a run; give the --out folder of `gograph train`")
    if not (folder / BUNDLE).exists():
        raise GographError(f"{folder} has not finished training; run its `gograph train` again")
    return Run(folder, read_versioned(folder / RECORD, FORMAT_VERSION))


def write_record(folder: Path, record: dict[str, Any]) -> None:
    located = {"data_from_run": os.path.relpath(record["data"], folder.resolve())}
    write_versioned(folder / RECORD, record | located, FORMAT_VERSION)


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Keeps a second `train` out. The system drops the lock if its holder is killed."""
    folder.mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder / ".lock")
    try:
        lock.acquire(blocking=False)
    except Timeout:
        raise GographError(
            f"another `gograph train` is writing to {folder}; wait for it, or choose another --out"
        ) from None
    try:
        yield
    finally:
        lock.release()


def is_finished(folder: Path, record: dict[str, Any], overwrite: bool) -> bool:
    """Whether the folder already holds this very run. Raises if it holds one that must be kept."""
    if not (folder / RECORD).exists():
        ours = (BUNDLE, HISTORY, CHECKPOINTS, "manifest.json")
        if taken := [name for name in ours if (folder / name).exists()]:
            raise GographError(f"{folder} holds {taken[0]} but is no run; choose another --out")
        return False
    old, finished = read_versioned(folder / RECORD, FORMAT_VERSION), (folder / BUNDLE).exists()
    if overwrite:
        return False
    if changes := _changes(old, record):
        raise GographError(
            f"{folder} holds {'a finished' if finished else 'an unfinished'} run that differs: "
            f"{'; '.join(changes)}. Choose another --out, or replace it with --overwrite"
        )
    return finished


def begin(folder: Path, record: dict[str, Any], digest: str) -> None:
    """Make the folder this run's. Its own checkpoints stay, so `--overwrite` can resume too."""
    if (folder / RECORD).exists():
        stale = [*folder.glob(f".{BUNDLE}.*/"), *folder.glob(f".{RECORD}.*/")]
        stale += [path for path in folder.glob(f"{CHECKPOINTS}/*/") if path.name != digest]
        for path in stale:
            shutil.rmtree(path)
        if (folder / BUNDLE).exists():  # in one step, as half a bundle would pass for a whole one
            shutil.rmtree((folder / BUNDLE).rename(folder / f".{BUNDLE}.old"))
    write_record(folder, record)
    (folder / HISTORY).write_text("")


def abandon(folder: Path) -> None:
    """Forget a run that failed with nothing saved, so that the corrected command is not refused."""
    if not any(path.is_file() for path in (folder / CHECKPOINTS).rglob("*")):
        shutil.rmtree(folder / CHECKPOINTS, ignore_errors=True)
        (folder / HISTORY).unlink(missing_ok=True)
        (folder / RECORD).unlink(missing_ok=True)


def _changes(old: dict[str, Any], new: dict[str, Any]) -> list[str]:
    changes = list(
        differences(*(result_settings(method_from_dict(run["config"])) for run in (old, new)))
    )
    if old["fingerprint"] != new["fingerprint"]:
        changes.append(f"its dataset, {old['data']}, had other contents than {new['data']} has")
    for key, flag in [("aspects", "aspect"), ("species",) * 2, ("exclude_species",) * 2]:
        if old[key] != new[key]:
            was, now = (",".join(map(str, record[key])) or "unset" for record in (old, new))
            changes.append(f"--{flag} was {was} and is now {now}")
    return changes


class History:
    """`history.jsonl`, and the seconds that its lines account for.

    Checkpoints hold their own epochs' lines. A resumed run starts the file afresh and replays
    them, so every epoch stands once however the run was stopped.
    """

    def __init__(self, path: Path | None) -> None:
        self._path, self._lock = path, threading.Lock()
        self.seconds: dict[str, float] = defaultdict(float)  # by aspect
        self.earlier_seconds: dict[str, float] = defaultdict(float)

    def record(self, line: Line) -> None:
        self._add(line, self.seconds)

    def replay(self, line: Line) -> None:
        self._add(line, self.earlier_seconds)

    def _add(self, line: Line, seconds: dict[str, float]) -> None:
        with self._lock:
            seconds[line["aspect"]] += sum(line[key] for key in line if key.endswith("_seconds"))
            if self._path:
                with self._path.open("a") as file:
                    file.write(json.dumps(line) + "\n")
