"""`gograph download`: the public files for some species, ready for `prepare`."""

import datetime
import json
import shlex
from collections.abc import Iterable
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from gograph.core.errors import GographError
from gograph.core.files import PathLike, replacing
from gograph.data.fetch import fetch
from gograph.data.sources import ONTOLOGY, Source, parse_species, sources_of
from gograph.data.store import checksum

RECORD = "downloads.json"
FORMAT_VERSION = 1


def download(
    *,
    species: str | Iterable[str | int],
    out: PathLike,
    mirror: str | None = None,
    overwrite: bool = False,
) -> dict[str, list[Path]]:
    """Fetches what `out` lacks, and prints the `prepare` command. Returns that call's arguments."""
    chosen, folder = parse_species(species), Path(out)
    if mirror and urlsplit(mirror).scheme not in ("http", "https"):
        raise GographError(f"--mirror must start with http:// or https://, not {mirror!r}")
    record = _read_record(folder)

    def obtain(source: Source) -> bool:
        path, url = folder / source.name, _mirrored(source.url, mirror)
        if path.exists() and not overwrite:
            if record.get(source.name, {}).get("sha256") != checksum(path):
                raise GographError(
                    f"{path} is not the file that {RECORD} records; move it away, or add "
                    "--overwrite to fetch every file afresh"
                )
            print(f"Kept     {path}")
        elif fetch(url, path):
            today, size = datetime.date.today().isoformat(), path.stat().st_size
            entry = {"url": url, "date": today, "bytes": size, "sha256": checksum(path)}
            record[source.name] = entry
            with replacing(folder / RECORD) as draft:
                content = {"format_version": FORMAT_VERSION, "files": record}
                draft.write_text(json.dumps(content, indent=2) + "\n")
            print(f"Fetched  {path} ({size / 1e6:,.1f} MB)")
        else:
            print(f"Missing  {path}: there is nothing at {url}")
            return False
        return True

    if not obtain(ONTOLOGY):
        raise GographError("the ontology is not at its address; see geneontology.org, or --mirror")
    arguments = {"ontology": [folder / ONTOLOGY.name]}
    for one in chosen:
        if not (found := [source for source in sources_of(one) if obtain(source)]):
            raise GographError(f"no source has files for {one.name}; check its NCBI taxon id")
        if not any(source.flag == "annotations" for source in found):
            print(f"No GAF was found for {one.name}; its proteins will have no labels.")
        for source in found:
            for flag in source.flag.split():
                arguments.setdefault(flag, []).append(folder / source.name)
    print(f"\nNext:\n{_command(arguments, folder)}")
    return arguments


def _mirrored(url: str, mirror: str | None) -> str:
    """The address with its scheme and host replaced."""
    return f"{mirror.rstrip('/')}/{url.split('/', 3)[3]}" if mirror else url


def _read_record(folder: Path) -> dict[str, Any]:
    path = folder / RECORD
    if not path.exists():
        return {}
    try:
        content = json.loads(path.read_text())
        if content["format_version"] > FORMAT_VERSION:
            raise GographError(f"{path} was written by a newer gograph; upgrade this one")
        return content["files"]
    except (ValueError, KeyError, TypeError):
        raise GographError(f"{path} is damaged; delete it, and add --overwrite") from None


def _command(arguments: dict[str, list[Path]], folder: Path) -> str:
    flags = arguments | {"out": [folder / "dataset"]}
    flags.setdefault("annotations", [Path("YOUR_ANNOTATIONS.gaf")])
    # An absolute path cannot be taken for a flag, and works from any folder.
    lines = [
        shlex.join([f"--{flag}", *(str(path.absolute()) for path in paths)])
        for flag, paths in flags.items()
    ]
    return " \\\n  ".join(["gograph prepare", *lines])
