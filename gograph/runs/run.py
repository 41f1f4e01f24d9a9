"""A finished run: `run.json`, `history.jsonl` and the bundle in `model/`."""

import json
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from gograph.core.errors import GographError
from gograph.core.files import PathLike, damaged, finish_replacing, read_versioned
from gograph.data.dataset import Dataset
from gograph.data.store import is_dataset, load_dataset
from gograph.runs.bundle import FORMAT_VERSION, Bundle, find_bundle, load_bundle
from gograph.training.context import Line

RECORD, HISTORY = "run.json", "history.jsonl"
# What decides a run's result, besides its settings.
IDENTITY = ("fingerprint", "aspects", "species", "exclude_species")


@dataclass(frozen=True, eq=False)
class Run:
    """A finished run. It can stand wherever its folder's path can.

    Its parts are read when they are first used.

    Attributes:
        folder: Where it is.
        record: The contents of `run.json`.
        was_finished: Whether the call that returned it found it finished, and trained nothing.
    """

    folder: Path
    record: dict[str, Any]
    was_finished: bool = False

    def __fspath__(self) -> str:
        return str(self.folder)

    def __str__(self) -> str:
        return str(self.folder)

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
        path = self.folder / HISTORY
        try:
            return [json.loads(line) for line in path.read_text().splitlines()]
        except ValueError:
            raise damaged(path, "a line of it is not JSON") from None

    def dataset(self) -> Dataset:
        """The dataset that it was trained on: where it was, or where it lay beside the run."""
        places = [Path(self.record["data"]), self.folder.resolve() / self.record["data_from_run"]]
        for place in filter(is_dataset, places):
            dataset = load_dataset(place)
            if dataset.manifest["fingerprint"] == self.fingerprint:
                return dataset
        raise GographError(
            f"{self.folder} was trained on the dataset at {places[0]}, which is gone or has "
            "changed; prepare it there again from the same files and flags"
        )


def open_run(path: PathLike) -> Run:
    """The finished run in a folder.

    Example:
        >>> open_run("runs/best").record["valid_fmax"]
    """
    folder = Path(path)
    finish_replacing(folder)
    if not (folder / RECORD).exists():
        raise GographError(f"{folder} is not a run; give the --out folder of `gograph train`")
    find_bundle(folder)
    return Run(folder, read_record(folder / RECORD))


def read_record(path: Path) -> dict[str, Any]:
    return read_versioned(path, FORMAT_VERSION, ("config", "data", "data_from_run", *IDENTITY))
