"""Keeping a command's results from replacing what it reads."""

from collections.abc import Iterable
from pathlib import Path

from gograph.core.errors import GographError
from gograph.core.files import PathLike
from gograph.runs.bundle import BUNDLE
from gograph.runs.run import HISTORY, RECORD


def check_outputs(
    outputs: Iterable[PathLike | None], inputs: Iterable[PathLike], run: PathLike
) -> None:
    """Raise, before any work, if an output is a folder, an input, the model or another output."""
    folder = Path(run)
    model = folder / BUNDLE if (folder / BUNDLE).is_dir() else folder
    parts = (
        path for ending in ("json", "npy", "safetensors") for path in model.glob(f"*.{ending}")
    )
    stored = [folder / RECORD, folder / HISTORY, *parts]
    read = [Path(path) for path in (*inputs, *stored) if Path(path).exists()]
    written: list[Path] = []
    for path in map(Path, filter(None, outputs)):
        if path.is_dir():
            raise GographError(f"{path} is a folder; give the name of a file to write")
        if blocking := [parent for parent in path.parents if parent.is_file()]:
            raise GographError(f"{blocking[0]} is a file, so {path} cannot be written; move it")
        if path.exists() and any(map(path.samefile, read)):
            raise GographError(f"{path} is one of the inputs; write to another file")
        if path.resolve() in written:
            raise GographError(f"two results would be written to {path}; give each its own file")
        written.append(path.resolve())
