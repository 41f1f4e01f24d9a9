"""`gograph download`: the public files for some species or for Swiss-Prot, ready for `prepare`."""

import datetime
import gzip
from collections.abc import Iterable
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from gograph.core.errors import GographError
from gograph.core.files import (
    PathLike,
    check_folder,
    check_outputs,
    read_versioned,
    replacing,
    write_versioned,
)
from gograph.core.progress import say
from gograph.data import sources
from gograph.data.annotations import EXPERIMENTAL, HIGH_THROUGHPUT
from gograph.data.fetch import fetch
from gograph.data.sources import Source, Species
from gograph.data.store import checksum
from gograph.formats.swissprot import split_swissprot

RECORD = "downloads.json"
FORMAT_VERSION = 1


def download(
    *,
    species: str | Iterable[str | int] | None = None,
    out: PathLike,
    mirror: str | None = None,
    overwrite: bool = False,
    swissprot: bool = False,
) -> dict[str, list[Path]]:
    """Fetches GO, and whatever else `out` lacks of the files asked for.

    Args:
        species: Names or NCBI taxon ids, as a list or as "human,yeast,4577". Each gets its GAF,
            STRING's network and aliases, and UniProt's sequences and InterPro entries.
        out: The folder for the files. Those already there are kept.
        mirror: A server to ask for the same paths, in place of the public ones.
        overwrite: Fetch every file afresh.
        swissprot: Fetch the Swiss-Prot proteins that have experimental GO terms, with those terms.

    Returns:
        The files, as keyword arguments for `prepare`.

    Example:
        >>> files = gograph.download(species="yeast", out="raw")
        >>> dataset = gograph.prepare(**files, out="data")
    """
    if species is None and not swissprot:
        raise GographError("download needs --species, such as human,yeast,4577, or --swissprot")
    chosen = [] if species is None else sources.parse_species(species)
    if mirror and urlsplit(mirror).scheme not in ("http", "https"):
        raise GographError(f"--mirror must start with http:// or https://, not {mirror!r}")
    check_folder(out, [], "download")
    folder = _Downloads(Path(out), mirror, overwrite)

    if not folder.obtain(sources.ONTOLOGY):
        raise GographError("the ontology is not at its address; see geneontology.org, or --mirror")
    found = [sources.ONTOLOGY]
    if swissprot:
        found += _swissprot(folder)
    for one in chosen:
        if not (
            own := [*_annotations(folder, one), *filter(folder.obtain, sources.evidence_of(one))]
        ):
            raise GographError(f"no source has files for {one.name}; check its NCBI taxon id")
        found += own
    arguments: dict[str, list[Path]] = {}
    for source in found:
        for flag in source.flags:
            arguments.setdefault(flag, []).append(folder.path / source.name)
    return arguments


class _Downloads:
    """A folder of files, and the record of where each came from."""

    def __init__(self, path: Path, mirror: str | None, overwrite: bool) -> None:
        self.path, self.mirror, self.overwrite = path, mirror, overwrite
        self.record: dict[str, Any] = {}
        self.fresh: set[str] = set()  # the files written by this command
        if (path / RECORD).exists():
            self.record = read_versioned(path / RECORD, FORMAT_VERSION, ["files"])["files"]

    def has(self, source: Source) -> bool:
        """Whether the file is there to keep. Stops at one that `download` did not write."""
        path = self.path / source.name
        check_outputs([path], [], "download")
        if source.name in self.fresh:
            return True
        if self.overwrite or not path.exists():
            return False
        if self.record.get(source.name, {}).get("sha256") != checksum(path):
            raise GographError(
                f"{path} is not the file that {RECORD} records; move it away, or add "
                "--overwrite to fetch every file afresh"
            )
        say(f"Kept     {path}")
        return True

    def obtain(self, source: Source) -> bool:
        """Whether the file is now in the folder."""
        if self.has(source):
            return True
        path, url = self.path / source.name, source.url
        if self.mirror:
            url = f"{self.mirror.rstrip('/')}/{url.split('/', 3)[3]}"
        if not fetch(url, path, compress=source.compress):
            say(f"Missing  {path}: there is nothing at {url}")
            return False
        self.add(source.name, url=url)
        say(f"Fetched  {path} ({path.stat().st_size / 1e6:,.1f} MB)")
        return True

    def add(self, name: str, **origin: str) -> None:
        path, today = self.path / name, datetime.date.today().isoformat()
        size = path.stat().st_size
        self.record[name] = origin | {"date": today, "bytes": size, "sha256": checksum(path)}
        self.fresh.add(name)
        write_versioned(self.path / RECORD, {"files": self.record}, FORMAT_VERSION)


def _annotations(folder: _Downloads, species: Species) -> list[Source]:
    """GO's GAF for the species, or else EBI's, or else none."""
    source = sources.go_annotations(species)
    if source and folder.obtain(source):
        return [source]
    if folder.obtain(sources.PROTEOME_INDEX):
        source = sources.proteome_annotations(species, folder.path / sources.PROTEOME_INDEX.name)
        if source and folder.obtain(source):
            return [source]
    say(f"Neither GO nor EBI has a GAF for taxon {species.taxon}; one of its strains may have one")
    return []


def _swissprot(folder: _Downloads) -> list[Source]:
    """Swiss-Prot's release, and the two files for `prepare` that are made from it."""
    release = sources.SWISSPROT
    if not folder.obtain(release):
        raise GographError("Swiss-Prot is not at its address; see uniprot.org, or --mirror")
    made = [
        Source("swissprot/annotations.gaf.gz", release.url, ("annotations",)),
        Source("swissprot/sequences.fasta.gz", release.url, ("sequences",)),
    ]
    digest = folder.record[release.name]["sha256"]
    kept = [folder.has(s) and folder.record[s.name].get("made_from") == digest for s in made]
    if not all(kept):
        with (
            replacing(folder.path / made[0].name) as gaf_draft,
            replacing(folder.path / made[1].name) as fasta_draft,
            gzip.open(gaf_draft, "wt", 3, "utf-8") as gaf,
            gzip.open(fasta_draft, "wt", 3, "utf-8") as fasta,
        ):
            evidence = EXPERIMENTAL + HIGH_THROUGHPUT
            split_swissprot(folder.path / release.name, evidence, fasta, gaf)
        for source in made:
            folder.add(source.name, made_from=digest)
            say(f"Made     {folder.path / source.name}")
    return made
