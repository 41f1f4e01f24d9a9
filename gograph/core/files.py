"""Writing so that a failure leaves either the old thing or the new one, never a part."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeAlias

from platformdirs import user_cache_path

from gograph.core.errors import GographError

PathLike: TypeAlias = str | os.PathLike[str]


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
