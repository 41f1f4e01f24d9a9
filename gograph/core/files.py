"""Writing so that a failure leaves the old result or the new one, and checking what is read."""

import hashlib
import json
import os
import re
import shutil
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TypeAlias

import xxhash
from platformdirs import user_cache_path

from gograph.core.errors import GographError

PathLike: TypeAlias = str | os.PathLike[str]

SCRATCH = ".gograph-"  # begins the name of every unfinished write
_SEVERAL = "files"  # in the name of a draft of several files
_INCOMING = f"{SCRATCH}incoming"  # complete files that wait to be moved into their folder

_PARTS = r"(ontology|proteins|mf|bp|cc)(\.\w+)*\.npy|(ontology|proteins|(mf|bp|cc)\.\w+)\.json"
# For each kind of folder that gograph makes: the file that marks it, and its other names there.
_FOLDERS = {
    "dataset": ("manifest.json", _PARTS),
    "model": ("bundle.json", rf"{_PARTS}|\w+(\.\w+)*\.safetensors"),
    "run": ("run.json", r"history\.jsonl|model|checkpoints|tensorboard|\.lock"),
    "export": ("model.json", r"(inputs|mf|bp|cc)\.(safetensors|onnx|stablehlo)"),
    "sweep": ("sweep.json", r"results\.(tsv|png)"),
    "download": ("downloads.json", ""),
}


def check_outputs(
    outputs: Iterable[PathLike | None], inputs: Iterable[PathLike | None], kind: str = ""
) -> None:
    """Raise, before any work, unless every output file can be written without losing anything.

    An output may not be a folder, an input, another output, or one of the files of a dataset,
    run, model or other folder that gograph keeps.

    Args:
        outputs: The files to write. None stands for one that was not asked for.
        inputs: The files and folders that the command reads.
        kind: The kind of folder that the outputs make up, if any, such as "export". The files
            of an earlier folder of that kind may be replaced.
    """
    read = _existing(inputs)
    written: list[Path] = []
    for path in (Path(output) for output in outputs if output is not None):
        target = _check_place(path, kind)
        if path.is_dir():
            raise GographError(f"{path} is a folder; give the name of a file to write")
        if path.exists():
            if not path.is_file():
                raise GographError(f"{path} is a device or a pipe; give the name of a file")
            # In a folder of its own gograph knows which files it reads; in any other, it does not.
            folders = [parent for parent in target.parents if not kinds_of(parent)]
            if any(one.samefile(other) for one in (path, *folders) for other in read):
                raise GographError(f"{path} is one of the inputs; write to another file")
        if any(target.is_relative_to(other) or other.is_relative_to(target) for other in written):
            raise GographError(f"two results would be written to {path}; give each its own file")
        written.append(target)


def check_folder(folder: PathLike, inputs: Iterable[PathLike | None], kind: str = "") -> None:
    """Raise, before any work, unless files can be added to a folder without harm to gograph's.

    Args:
        folder: It need not exist.
        inputs: The files and folders that the command reads.
        kind: What the folder is to be: "dataset", "run", "export", "sweep" or "download". It may
            be one already, but it may not be of another kind.
    """
    path = Path(folder)
    _check_place(path, "")
    if path.exists() and not path.is_dir():
        raise GographError(f"{path} is a file; give the name of a folder to write to")
    if path.exists() and any(map(path.samefile, _existing(inputs))):
        raise GographError(f"{path} is one of the inputs; write to another folder")
    if (kinds := kinds_of(path)) and kind not in kinds:
        raise GographError(f"{path} holds a gograph {kinds[0]}; write to another folder")


def check_apart(outputs: Iterable[PathLike | None], folder: PathLike, kind: str = "") -> None:
    """Raise if an output would be in the way of a folder that the same command is yet to make."""
    place = Path(folder).resolve()
    for path in (Path(output) for output in outputs if output is not None):
        target = path.resolve()
        inside = target.relative_to(place).parts if target.is_relative_to(place) else ()
        if target == place or (kind and inside and _is_own(inside[0], kind)):
            raise GographError(f"{path} would be in the way of {folder}; write to another place")


def _is_own(name: str, kind: str) -> bool:
    marker, names = _FOLDERS[kind]
    return name == marker or bool(re.fullmatch(names, name))


def kinds_of(folder: Path) -> list[str]:
    """Whether a folder is a "dataset", a "run" and so on. A user's own `run.json` makes no run."""
    kinds = []
    for kind, (marker, _) in _FOLDERS.items():
        if os.access(folder / marker, os.R_OK) and (folder / marker).is_file():
            with (folder / marker).open("rb") as file:
                if re.match(rb'\{\s*"format_version"', file.read(64)):
                    kinds.append(kind)
    return kinds


def _existing(paths: Iterable[PathLike | None]) -> list[Path]:
    return [Path(path) for path in paths if path and Path(path).exists()]


def _check_place(path: Path, rewritten_kind: str) -> Path:
    """The checks that files and folders share. Returns the path with its links followed."""
    try:
        target = path.resolve()
    except RuntimeError:
        raise GographError(f"{path} is a loop of links; write to another place") from None
    nearest = next(part for part in (target, *target.parents) if part.exists())
    if nearest != target and not nearest.is_dir():
        raise GographError(f"{nearest} is a file, so {path} cannot be written; move it")
    for place in [nearest, nearest.parent] if nearest.is_file() else [nearest]:
        if not os.access(place, os.W_OK):
            raise GographError(f"{place} is read-only; write to another place")
    for part in (path.parent.resolve() / path.name, target, *target.parents):
        for kind in kinds_of(part.parent):
            if kind != rewritten_kind and _is_own(part.name, kind):
                raise GographError(
                    f"{path} would change the {kind} in {part.parent}; write to another place"
                )
    return target


def read_versioned(path: Path, newest: int, keys: Iterable[str] = ()) -> dict[str, Any]:
    """A JSON object that gograph wrote, with all `keys`, and a `format_version` up to `newest`."""
    try:
        record: dict[str, Any] = json.loads(path.read_bytes())
        is_newer = record["format_version"] > newest
    except FileNotFoundError:
        raise damaged(path, "it is missing") from None
    except (ValueError, KeyError, TypeError):
        raise damaged(path, "it is cut short, or not gograph's") from None
    if is_newer:
        raise GographError(
            f"{path} has format version {record['format_version']}, from a newer gograph; "
            "upgrade gograph to read it"
        )
    if missing := [key for key in keys if key not in record]:
        raise damaged(path, f"it has no {missing[0]!r}")
    return record


def write_versioned(path: Path, record: dict[str, Any], version: int) -> None:
    stamp = {"format_version": version}  # it comes first, and wins over one in the record
    with replacing(path) as draft:
        draft.write_text(json.dumps(stamp | record | stamp, indent=1) + "\n")


def damaged(path: Path, how: str) -> GographError:
    return GographError(f"{path} is damaged ({how}); copy or make it again")


def checksums(folder: Path) -> dict[str, str]:
    """A quick hash of each file in a folder, for `verify_checksums`."""
    return {path.name: _checksum(path) for path in sorted(folder.iterdir()) if path.is_file()}


def verify_checksums(folder: Path, expected: Mapping[str, str]) -> None:
    """Raise, naming the file, unless each one is as it was when `checksums` saw it."""
    for name, checksum in expected.items():
        if not (folder / name).is_file():
            raise damaged(folder / name, "it is missing")
        if _checksum(folder / name) != checksum:
            raise damaged(folder / name, "its contents have changed since it was written")


def _checksum(path: Path) -> str:
    hasher: Any = xxhash.xxh3_64
    with path.open("rb") as file:
        return hashlib.file_digest(file, hasher).hexdigest()


@contextmanager
def creating(folder: Path) -> Iterator[None]:
    """Makes a folder and its parents. If the block fails, those that are still empty go again."""
    made = [part for part in (folder, *folder.parents) if not part.exists()]
    try:
        folder.mkdir(parents=True, exist_ok=True)
        yield
    except BaseException:
        with suppress(OSError):
            for part in made:
                part.rmdir()
        raise


@contextmanager
def _scratch(folder: Path, name: str) -> Iterator[Path]:
    with creating(folder):
        scratch = Path(tempfile.mkdtemp(prefix=f"{SCRATCH}{name[:40]}-", dir=folder))
        try:
            yield scratch
        finally:
            shutil.rmtree(scratch, ignore_errors=True)


@contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """A free name to write a file at. The file becomes `path` if the block ends well."""
    target = Path(path).resolve()
    if target.exists() and not target.is_file():
        raise GographError(f"{path} is a folder, a device or a pipe; give the name of a file")
    with _scratch(target.parent, target.name) as scratch:
        draft = scratch / target.name
        yield draft
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)


@contextmanager
def replacing_in(
    folder: PathLike, earlier: Callable[[Path], Iterable[Path]] = lambda folder: ()
) -> Iterator[Path]:
    """An empty folder to write files in. If the block ends well, all of them move into `folder`.

    `folder` itself stays, as does whatever else it holds, so a shell may be in it. One rename
    decides between the old files and the new; `finish_replacing` then moves them one by one.

    Args:
        folder: It need not exist.
        earlier: Lists the files in `folder` that the new ones supersede. Those whose names are
            not used again are deleted.
    """
    target = Path(folder).resolve()
    with _scratch(target, _SEVERAL) as scratch:
        draft = scratch / "draft"
        draft.mkdir()
        yield draft
        finish_replacing(target)
        new = {target / path.relative_to(draft) for path in draft.rglob("*") if path.is_file()}
        for path in new:
            if path.is_dir() or path.parent.is_symlink() or path.parent.is_file():
                raise GographError(f"{path} is blocked by a folder, link or file; move that away")
        superseded = set(earlier(target)) - new
        try:
            draft.rename(target / _INCOMING)
            finish_replacing(target)
        except BaseException:
            finish_replacing(target)  # the moves need no space, so they seldom fail twice
            raise
        for path in superseded:
            path.unlink(missing_ok=True)


def finish_replacing(folder: Path) -> None:
    """Complete a `replacing_in` that was cut short after its deciding rename. Readers call it."""
    folder = folder.resolve()
    incoming = folder / _INCOMING
    if not incoming.is_dir():
        return
    for source in [*sorted(incoming.rglob("*"), reverse=True), incoming]:  # files before folders
        destination = folder / source.relative_to(incoming)
        # The folder may come from someone else, so no link may lead a move out of it.
        if source.resolve() != source or destination.parent.resolve() != destination.parent:
            raise damaged(incoming, "it involves a link")
        with suppress(FileNotFoundError):  # another process is finishing it too
            if source.is_dir():
                source.rmdir()
            else:
                destination.parent.mkdir(parents=True, exist_ok=True)
                source.replace(destination)


def remove_drafts(folder: Path, *names: str) -> None:
    """Delete what kills left of `replacing_in` a folder, and of `replacing` the named files in it.

    The caller must hold the folder's lock, or it might delete a draft that is being written.
    """
    for name in (_SEVERAL, *names):
        for draft in folder.glob(f"{SCRATCH}{name}-????????/"):
            shutil.rmtree(draft)


def cache_folder(name: str) -> Path:
    """A folder of the per-user cache, which `GOGRAPH_CACHE` can move."""
    folder = Path(os.environ.get("GOGRAPH_CACHE") or user_cache_path("gograph")) / name
    folder.mkdir(parents=True, exist_ok=True)
    return folder
