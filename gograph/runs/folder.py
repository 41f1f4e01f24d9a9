"""A run's folder while it trains. Whatever it held stays until the new model is complete.

Each training keeps its progress in a folder of its own under `checkpoints/`, marked by a copy of
its record. Only folders so marked are ever resumed or deleted.
"""

import json
import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from gograph.core.errors import GographError
from gograph.core.files import (
    SCRATCH,
    creating,
    finish_replacing,
    kinds_of,
    remove_drafts,
    replacing_in,
    write_versioned,
)
from gograph.data.store import own_files
from gograph.methods.config import differences, method_from_dict, result_settings
from gograph.runs.bundle import BUNDLE, FORMAT_VERSION, INDEX, Bundle, load_bundle, save_bundle
from gograph.runs.history import TENSORBOARD, event_files
from gograph.runs.run import HISTORY, RECORD, read_record
from gograph.training.checkpoints import discard_damaged

CHECKPOINTS = "checkpoints"
_MARK = "record.json"


@contextmanager
def locked(folder: Path, command: str = "train") -> Iterator[None]:
    """Keeps a second command out. The system drops the lock if its holder is killed."""
    path = folder / f"{SCRATCH}lock"
    with creating(folder):
        lock = FileLock(path)
        try:
            lock.acquire(blocking=False)
        except Timeout:
            raise GographError(
                f"another `gograph {command}` is writing to {folder}; wait for it, or choose "
                "another --out"
            ) from None
        try:
            yield
        finally:
            path.unlink(missing_ok=True)
            lock.release()


class RunFolder:
    """The folder `path`, as the training that `record` describes sees it."""

    def __init__(self, path: Path, record: dict[str, Any]) -> None:
        self.path = path
        self.record = record | {"data_from_run": os.path.relpath(record["data"], path.resolve())}

    @property
    def has_model(self) -> bool:
        return (self.path / BUNDLE / INDEX).exists()

    @property
    def has_sound_model(self) -> bool:
        try:
            return bool(load_bundle(self.path))
        except GographError:
            return False

    @property
    def is_ours(self) -> bool:
        """Whether `run.json` describes this training, finished or not."""
        return self._describes_us(self.path / RECORD)

    def is_finished(self, overwrite: bool) -> bool:
        """Whether it already holds this very run. Raises if it holds one that must be kept."""
        finish_replacing(self.path)
        if not (self.path / RECORD).exists():
            names = (BUNDLE, HISTORY) if self._marked() else (BUNDLE, HISTORY, CHECKPOINTS)
            if taken := [name for name in names if (self.path / name).exists()]:
                raise GographError(
                    f"{self.path} holds {taken[0]} but is no run; choose another --out"
                )
            return False
        if overwrite and "run" in kinds_of(self.path):
            return False
        if changes := _changes(read_record(self.path / RECORD), self.record):
            raise GographError(
                f"{self.path} holds {'a finished' if self.has_model else 'an unfinished'} run that "
                f"differs: {'; '.join(changes)}. Choose another --out, or replace it with "
                "--overwrite"
            )
        return self.has_model

    def begin(self, name: str, overwrite: bool) -> Path:
        """The folder for this training's checkpoints: the one that it has, or else `name`."""
        remove_drafts(self.path, RECORD)
        if not (self.path / RECORD).exists():
            write_versioned(self.path / RECORD, self.record, FORMAT_VERSION)
        self._mark_format_1_progress()
        if earlier := self._own_progress():
            if overwrite:
                discard_damaged(earlier)
            return earlier
        progress = self.path / CHECKPOINTS / name
        write_versioned(progress / _MARK, self.record, FORMAT_VERSION)
        return progress

    def log_folder(self, progress: Path) -> Path:
        """Where the history goes: with the checkpoints, if another run's is in its place."""
        return self.path if self.is_ours and not self.has_model else progress

    def commit(self, progress: Path, results: dict[str, Any], bundle: Bundle) -> None:
        """Put the record, history and model in place together, and then drop all checkpoints."""

        def earlier(folder: Path) -> list[Path]:
            return [*own_files(folder / BUNDLE / INDEX), *event_files(folder)]

        logs = self.log_folder(progress)
        with replacing_in(self.path, earlier) as draft:
            save_bundle(bundle, draft / BUNDLE)
            write_versioned(draft / RECORD, self.record | results, FORMAT_VERSION)
            for path in [logs / HISTORY, *event_files(logs)]:
                copy = draft / path.relative_to(logs)
                copy.parent.mkdir(exist_ok=True)
                shutil.copyfile(path, copy)
        for folder in self._marked():
            self._remove(folder)

    def drop_progress(self) -> None:
        """Of a run that is finished. A kill just after `commit` leaves some behind."""
        if progress := self._own_progress():
            self._remove(progress)

    def abandon(self, progress: Path, diverged: bool) -> None:
        """After a failure, forget a training that has nothing worth resuming.

        The corrected command is then not refused as a different run.
        """
        if not diverged and any(progress.rglob("*.safetensors")):
            return
        if self.log_folder(progress) == self.path:
            for path in (*event_files(self.path), self.path / HISTORY, self.path / RECORD):
                path.unlink(missing_ok=True)
        self._remove(progress)

    def _remove(self, progress: Path) -> None:
        # The mark goes last, so that what a kill leaves is still known to be gograph's.
        for path in sorted(progress.iterdir(), key=lambda path: path.name == _MARK):
            if path.is_dir():
                shutil.rmtree(path)
            else:
                path.unlink()
        for folder in (progress, progress.parent, self.path / TENSORBOARD):
            with suppress(OSError):  # it is not there, or holds someone else's files
                folder.rmdir()

    def _marked(self) -> list[Path]:
        marks = sorted(self.path.glob(f"{CHECKPOINTS}/*/{_MARK}"))
        return [mark.parent for mark in marks if _is_digest(mark.parent.name)]

    def _own_progress(self) -> Path | None:
        return next((each for each in self._marked() if self._describes_us(each / _MARK)), None)

    def _describes_us(self, record: Path) -> bool:
        try:
            return not _changes(read_record(record), self.record)
        except GographError:  # it is missing or damaged, or names a method that is not here
            return False

    def _mark_format_1_progress(self) -> None:
        """Format 1 made no marks, and kept only the checkpoints of the run in `run.json`."""
        with suppress(ValueError, KeyError):
            record = json.loads((self.path / RECORD).read_bytes())
            if record["format_version"] == 1 and not self.has_model:
                for folder in {path.parent for path in self.path.glob(f"{CHECKPOINTS}/*/aspect-*")}:
                    if _is_digest(folder.name) and not (folder / _MARK).exists():
                        write_versioned(folder / _MARK, record, 1)


def _is_digest(name: str) -> bool:
    return bool(re.fullmatch("[0-9a-f]{12}", name))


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
