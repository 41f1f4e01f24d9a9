"""`gograph prepare`: raw files in, a dataset out."""

import dataclasses
import datetime
import tempfile
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from gograph.core.errors import GographError
from gograph.core.files import PathLike
from gograph.core.ontology import ASPECTS, parse_aspects
from gograph.data.annotations import EXPERIMENTAL, AnnotationReader, Annotations, parse_evidence
from gograph.data.assemble import Inputs, assemble
from gograph.data.coverage import CoverageReport
from gograph.data.dataset import Dataset
from gograph.data.deepgraphgo_folder import read_authors_folder, require_disjoint
from gograph.data.edges import MAX_EDGES, EdgeStore
from gograph.data.names import Names
from gograph.data.splits import PARTS, choose_split, make_tasks, strata_of
from gograph.data.store import check_dataset_folder, checksum, save_dataset
from gograph.formats.obo import read_obo
from gograph.formats.signatures import signature_blocks
from gograph.formats.text import Paths, expand

_ONE_FILE = ("ontology", "embeddings", "hits", "taxa")


def prepare(
    *,
    ontology: Paths,
    out: PathLike,
    annotations: Paths = None,
    network: Paths = None,
    aliases: Paths = None,
    features: Paths = None,
    sequences: Paths = None,
    embeddings: PathLike | None = None,
    hits: PathLike | None = None,
    taxa: PathLike | None = None,
    deepgraphgo: PathLike | None = None,
    split: str | None = None,
    valid_from: str | datetime.date | None = None,
    test_from: str | datetime.date | None = None,
    fractions: str | Iterable[float] | None = None,
    seed: int = 0,
    aspect: str | Iterable[str] = ASPECTS,
    evidence: str | Iterable[str] = EXPERIMENTAL,
    keep_protein_binding: bool = False,
    max_edges: int = MAX_EDGES,
    overwrite: bool = False,
) -> Dataset:
    """Joins the files into a dataset at `out`, prints an account of it, and returns it."""
    files = _files(
        ontology=ontology,
        annotations=annotations,
        network=network,
        aliases=aliases,
        features=features,
        sequences=sequences,
        embeddings=embeddings,
        hits=hits,
        taxa=taxa,
    )
    if deepgraphgo and any((annotations, network, split, valid_from, test_from, fractions)):
        raise GographError(
            "the --deepgraphgo folder has its own labels, network and split; leave out "
            "--annotations, --network and the flags of a split"
        )
    if not deepgraphgo and not annotations:
        raise GographError("prepare needs --annotations, or the authors' folder as --deepgraphgo")
    if max_edges < 1:
        raise GographError(f"--max_edges must be 1 or more, not {max_edges}")
    rule = None if deepgraphgo else choose_split(split, valid_from, test_from, fractions, seed)
    aspects, codes = parse_aspects(aspect), parse_evidence(evidence)
    check_dataset_folder(out, overwrite, [deepgraphgo, *chain(*files.values())])

    dag, names, report = read_obo(files["ontology"][0]), Names(), CoverageReport("labelled")
    asked = None if evidence is EXPERIMENTAL else codes
    reader = AnnotationReader(dag, names, report, asked, keep_protein_binding)
    with tempfile.TemporaryDirectory(prefix="gograph-edges-") as scratch:
        inputs = Inputs(
            names,
            EdgeStore(scratch, names, report),
            annotations=[reader.read(path) for path in files["annotations"]],
            databases=reader.databases,
            aliases=files["aliases"],
            sequences=list(files["sequences"]),
            signatures={path: signature_blocks(path) for path in files["features"]},
            embeddings=next(iter(files["embeddings"]), None),
            hits=next(iter(files["hits"]), None),
            taxa=next(iter(files["taxa"]), None),
        )
        if deepgraphgo:
            parts, files["deepgraphgo"] = read_authors_folder(Path(deepgraphgo), inputs, reader)
        reader.require_some(Annotations.joined(inputs.annotations))
        for path in files["network"]:
            inputs.edges.read(path)
        proteins, labelled, pairs = assemble(inputs, max_edges, report)

    if rule:
        nodes = proteins.network.present if proteins.network else np.zeros(len(proteins), bool)
        parts = rule.assign(labelled, strata_of(labelled, dag, nodes), report)
    else:
        require_disjoint(labelled, parts, dag.aspects, proteins.ids)
    tasks, test = make_tasks(labelled, parts, dag, aspects, rule)
    species, sizes = np.unique(proteins.taxa, return_counts=True)
    manifest = {
        "counts": {"network_edges": pairs},
        "taxa": dict(zip(map(str, species), sizes.tolist(), strict=True)),
        "ontology_release": dag.release,
        "settings": {
            "split": rule.describe() if rule else {"kind": "given"},
            "evidence": codes,
            "keep_protein_binding": keep_protein_binding,
            "max_edges": max_edges,
        },
        "coverage": report.coverage(),
        "dropped": report.dropped,
        "notes": report.notes,
        "sources": {flag: list(map(_source, paths)) for flag, paths in files.items() if paths},
    }
    dataset = Dataset(dag, proteins, tasks, test, manifest)
    dataset = dataclasses.replace(dataset, manifest=save_dataset(dataset, out, overwrite))
    print(*report.lines(), *_summary(dataset), f"Wrote {out}", sep="\n")
    return dataset


def _files(**patterns: Paths) -> dict[str, list[Path]]:
    files = {flag: expand(pattern) for flag, pattern in patterns.items()}
    for flag in _ONE_FILE:
        if len(files[flag]) > 1:
            raise GographError(f"--{flag} takes one file, but {patterns[flag]} matches several")
    return files


def _source(path: Path) -> dict[str, Any]:
    return {"path": str(path), "bytes": path.stat().st_size, "sha256": checksum(path)}


def _summary(dataset: Dataset) -> Iterator[str]:
    counts, network = dataset.manifest["counts"], dataset.proteins.network
    yield f"{counts['proteins']:,} proteins" + (
        f"; the network has {counts['network_proteins']:,} and {counts['network_edges']:,} edges"
        if network
        else ""
    )
    heading = "(in network)" if network else ""
    yield f"{heading:<12}" + "".join(f"{part:>18}" for part in PARTS) + f"{'terms':>9}"
    for aspect, task in dataset.tasks.items():
        cells = []
        for labels in (task.train, task.valid, dataset.test.get(aspect)):
            inside = f" ({network.present[labels.rows].sum():,})" if network and labels else ""
            cells.append(f"{len(labels or ()):,}{inside}")
        yield f"  {aspect:<10}" + "".join(f"{c:>18}" for c in cells) + f"{len(task.terms):>9,}"
