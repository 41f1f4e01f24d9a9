"""What can be measured: a trained model, or any tool's list of predictions."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Protocol, TypeAlias

import pyarrow as pa

from gograph.core.errors import GographError
from gograph.core.files import PathLike
from gograph.formats.score_table import table_scores
from gograph.formats.scores import ScoreRows, read_scores

if TYPE_CHECKING:
    from gograph.runs.bundle import Bundle
    from gograph.runs.run import Run


class ModelHolder(Protocol):
    """What `gograph.train` and `gograph.load` return."""

    @property
    def folder(self) -> Path | None: ...

    @property
    def bundle(self) -> "Bundle": ...


RunLike: TypeAlias = PathLike | ModelHolder
PredictionsLike: TypeAlias = PathLike | pa.Table


@dataclass(frozen=True, eq=False)
class ModelPredictor:
    name: str  # for messages
    bundle: "Bundle"
    run: "Run | None"  # None for a model that was copied out of its run


@dataclass(frozen=True, eq=False)
class ListPredictor:
    source: Path | pa.Table

    @property
    def path(self) -> Path | None:
        return self.source if isinstance(self.source, Path) else None

    def __str__(self) -> str:
        return str(self.path or "the table of predictions")

    def read(self) -> ScoreRows:
        return read_scores(self.path) if self.path else table_scores(self.source)


Predictor: TypeAlias = ModelPredictor | ListPredictor


def model_predictor(given: RunLike) -> ModelPredictor:
    # Imported here so that scoring a file does not wait for Flax and the training stack.
    from gograph.runs.bundle import BUNDLE, load_bundle
    from gograph.runs.run import RECORD, open_run

    if isinstance(given, pa.Table) or (
        isinstance(given, str | os.PathLike) and Path(given).is_file()
    ):
        name = "a table" if isinstance(given, pa.Table) else given
        raise GographError(f"{name} is not a run; give another tool's scores as --predictions")
    folder: Path | None
    if isinstance(given, str | os.PathLike):
        folder, bundle = Path(given), load_bundle(given)
    else:
        folder, bundle = given.folder, given.bundle
    if folder is None:
        return ModelPredictor("the given model", bundle, None)
    home = folder.parent if folder.name == BUNDLE and not (folder / RECORD).exists() else folder
    return ModelPredictor(str(folder), bundle, open_run(home) if (home / RECORD).exists() else None)


def list_predictor(given: PredictionsLike) -> ListPredictor:
    return ListPredictor(given if isinstance(given, pa.Table) else Path(given))


def any_predictor(given: RunLike | PredictionsLike) -> Predictor:
    """A folder is a run, and a file holds predictions."""
    if isinstance(given, str | os.PathLike):
        return model_predictor(given) if Path(given).is_dir() else list_predictor(given)
    return list_predictor(given) if isinstance(given, pa.Table) else model_predictor(given)


def path_of(given: object) -> PathLike | None:
    """Where an argument lies on disk; None for one that is only in memory."""
    return given if isinstance(given, str | os.PathLike) else getattr(given, "folder", None)
