"""Writing so that a failure leaves either the old thing or the new one, never a part."""

import json
import os
import re
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeAlias

from platformdirs import user_cache_path

from gograph.core.errors import GographError

PathLike: TypeAlias = str | os.PathLike[str]

# The file that marks a folder as gograph's, and the names there that gograph writes.
_STORED = {
    "run.json": re.compile(r"run\.json|history\.jsonl|model|checkpoints|\.lock"),
    "proteins.json": re.compile(
        r"(manifest|bundle|ontology|proteins|mf|bp|cc)(\.\w+)*\.(json|npy|safetensors)"
    ),
}


def check_outputs(outputs: Iterable[PathLike | None], inputs: Iterable[PathLike | None]) -> None:
    """Raise, before any work, unless every output file can be written without losing anything.

    An output may not be a folder, an input, another output, or part of any dataset, run or model.
    """
    read = [Path(path) for path in inputs if path and Path(path).exists()]
    written: set[Path] = set()
    for path in map(Path, filter(None, outputs)):
        target = path.resolve()
        if path.is_dir():
            raise GographError(f"{path} is a folder; give the name of a file to write")
        if blocking := [parent for parent in path.parents if parent.is_file()]:
            raise GographError(f"{blocking[0]} is a file, so {path} cannot be written; move it")
        if path.exists() and any(map(path.samefile, read)):
            raise GographError(f"{path} is one of the inputs; write to another file")
        for part in (target, *target.parents):
            for marker, names in _STORED.items():
                if names.fullmatch(part.name) and (part.parent / marker).exists():
                    raise GographError(
                        f"{path} would change the dataset, run or model in {part.parent}; "
                        "write to another place"
                    )
        if target in written:
            raise GographError(f"two results would be written to {path}; give each its own file")
        written.add(target)


def read_versioned(path: Path, newest: int) -> dict[str, Any]:
    """A JSON object that gograph wrote, if its `format_version` is at most `newest`."""
    try:
        record: dict[str, Any] = json.loads(path.read_bytes())
        is_newer = record["format_version"] > newest
    except (ValueError, KeyError, TypeError):
        raise GographError(f"{path} is damaged or not gograph's; copy or make it again") from None
    if is_newer:
        raise GographError(f"{path} was written by a newer gograph; upgrade gograph to read it")
    return record


def write_versioned(path: Path, record: dict[str, Any], version: int) -> None:
    with replacing(path) as draft:
        draft.write_text(json.dumps({"format_version": version} | record, indent=1) + "\n")


@contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """A free name to make a file or folder at; it becomes `path` if the block ends well."""
    target = Path(path).resolve()
    if target.exists() and not (target.is_file() or target.is_dir()):
        raise GographError(f"{path} is a device or a pipe; give the name of a file to write")
    target.parent.mkdir(parents=True, exist_ok=True)
    scratch = Path(tempfile.mkdtemp(prefix=f".{target.name}.", dir=target.parent))
    try:
        draft = scratch / target.name
        yield draft
        if draft.is_dir() and target.is_dir():
            target.rename(scratch / f"{target.name}.old")
        draft.replace(target)
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def cache_folder(name: str) -> Path:
    """A folder of the per-user cache, which `GOGRAPH_CACHE` can move."""
    folder = Path(os.environ.get("GOGRAPH_CACHE") or user_cache_path("gograph")) / name
    folder.mkdir(parents=True, exist_ok=True)
    return folder
