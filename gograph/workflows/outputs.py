"""Keeping a command's results from replacing what it reads."""

from collections.abc import Iterable
from pathlib import Path

from gograph.artifacts.bundle import BUNDLE
from gograph.core.errors import GographError
from gograph.core.files import PathLike
from gograph.workflows.runs import HISTORY, RECORD


def check_outputs(
    outputs: Iterable[PathLike | None], inputs: Iterable[PathLike], run: PathLike
) -> None:
    """Raise, before any work, if an output is a folder, an input, the model or another output."""
    folder = Path(run)
    model = folder / BUNDLE if (folder / BUNDLE).is_dir() else folder
    stored = [
        folder / RECORD,
        folder / HISTORY,
        *model.glob("*.json"),
        *model.glob("*.safetensors"),
    ]
    read = [Path(path) for path in (*inputs, *stored) if Path(path).exists()]
    written: list[Path] = []
    for path in map(Path, filter(None, outputs)):
        if path.is_dir():
            raise GographError(f"{path} is a folder; give the name of a file to write")
        if path.exists() and any(map(path.samefile, read)):
            raise GographError(f"{path} is one of the inputs; write to another file")
        if path.resolve() in written:
            raise GographError(f"two results would be written to {path}; give each its own file")
        written.append(path.resolve())
