"""`gograph prepare`: raw files in, a dataset out."""

import dataclasses
import datetime
import tempfile
from collections.abc import Iterable
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from gograph.core.arrays import Ints
from gograph.core.errors import GographError
from gograph.core.files import PathLike
from gograph.core.ontology import Ontology, parse_aspects
from gograph.core.proteins import Proteins
from gograph.core.ranges import COUNT
from gograph.data.annotations import EXPERIMENTAL, AnnotationReader, Annotations, parse_evidence
from gograph.data.assemble import Inputs, assemble
from gograph.data.coverage import CoverageReport
from gograph.data.dataset import Dataset
from gograph.data.deepgraphgo_folder import read_authors_folder, require_disjoint
from gograph.data.edges import MAX_EDGES, EdgeStore
from gograph.data.names import Names
from gograph.data.split_flags import SplitFlags
from gograph.data.splits import Division, Labelled, SeededSplit, Split
from gograph.data.store import check_dataset_folder, checksum, save_dataset
from gograph.data.tasks import DatasetLabels, dataset_labels
from gograph.formats.obo import read_obo
from gograph.formats.signatures import signature_blocks
from gograph.formats.text import Paths, expand
from gograph.homology.clusters import require_clustering, sequence_clusters

_ONE_FILE = ("ontology", "embeddings", "hits", "taxa", "split_file")


def prepare(
    *,
    ontology: Paths | Ontology,
    out: PathLike,
    annotations: Paths = None,
    later: Paths = None,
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
    identity: float | None = None,
    folds: int | None = None,
    fold: int | None = None,
    split_file: PathLike | None = None,
    seed: int = 0,
    aspect: str | Iterable[str] | None = None,
    evidence: str | Iterable[str] | None = None,
    keep_protein_binding: bool = False,
    max_edges: int = MAX_EDGES,
    overwrite: bool = False,
) -> Dataset:
    """Join raw files into a dataset. An argument for several files takes paths, globs or a list.

    Args:
        ontology: An OBO file, or another dataset's `ontology`.
        out: The folder to write.
        annotations: GAFs, or tables of protein and term.
        later: The annotations of a later release. What they add is the test set.
        network: STRING links files or edge lists.
        aliases: Files that map one kind of id to another.
        features: Signatures, such as InterProScan's output.
        sequences: FASTA files or UniProt exports.
        embeddings: One vector a protein.
        hits: Tabular homology hits among the proteins, in place of running DIAMOND.
        taxa: A table of protein and taxon.
        deepgraphgo: The DeepGraphGO authors' data folder, with its labels, network and split.
        split: "time", "cluster", "random" or "none". By default "time" if dates are given, else
            "cluster" if there are sequences or hits, else "random".
        valid_from: The first day of validation.
        test_from: The first day of test.
        fractions: The shares of training, validation and, if wanted, test. 0.8,0.1,0.1 by default.
        identity: The per cent identity from which two proteins share a cluster. 50 by default.
        folds: The number of folds, for cross-validation.
        fold: The one that is the test set, from 0.
        split_file: A table of protein and part (train, valid or test), in place of `split`.
        seed: For the splits that draw at random.
        aspect: Some of "mf,bp,cc". By default all that have labels.
        evidence: The evidence codes that count in a GAF, or "all". By default the experimental.
        keep_protein_binding: Keep a GAF's rows for GO:0005515.
        max_edges: The most edges to store for a protein.
        overwrite: Replace a dataset that is at `out`.

    Returns:
        The dataset. Its `manifest` has the counts, each file's coverage and what was dropped.

    Example:
        >>> dataset = gograph.prepare(
        ...     ontology="go.obo", annotations="2023.gaf", later="2025.gaf", out="data"
        ... )
    """
    files = _files(
        ontology=None if isinstance(ontology, Ontology) else ontology,
        annotations=annotations,
        later=later,
        network=network,
        aliases=aliases,
        features=features,
        sequences=sequences,
        embeddings=embeddings,
        hits=hits,
        taxa=taxa,
        split_file=split_file,
    )
    table = next(iter(files["split_file"]), None)
    flags = SplitFlags(split, valid_from, test_from, fractions, identity, folds, fold, table)
    if deepgraphgo and (annotations or later or network or flags.given):
        raise GographError(
            "the --deepgraphgo folder has its own labels, network and split; leave out "
            "--annotations, --later, --network and the flags of a split"
        )
    if not deepgraphgo and not annotations:
        raise GographError("prepare needs --annotations, or the authors' folder as --deepgraphgo")
    COUNT.check("--max_edges", max_edges)
    homology = bool(sequences or hits)
    rule = None if deepgraphgo else flags.choose(seed, homology=homology, later=bool(later))
    wanted = None if aspect is None else parse_aspects(aspect)
    codes = None if evidence is None else parse_evidence(evidence)
    check_dataset_folder(out, overwrite, [deepgraphgo, *chain(*files.values())])
    if isinstance(rule, SeededSplit) and rule.identity and not hits:
        require_clustering()

    dag = ontology if isinstance(ontology, Ontology) else read_obo(files["ontology"][0])
    names, report = Names(), CoverageReport("labelled")
    reader = AnnotationReader(dag, names, report, codes, keep_protein_binding)
    with tempfile.TemporaryDirectory(prefix="gograph-edges-") as scratch:
        earlier = [reader.read(path) for path in files["annotations"]]
        inputs = Inputs(
            names,
            EdgeStore(scratch, names, report),
            annotations=earlier + [reader.read(path) for path in files["later"]],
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
        reader.require_some(Annotations.joined(earlier if later else inputs.annotations))
        for path in files["network"]:
            inputs.edges.read(path)
        proteins, labelled, pairs = assemble(inputs, max_edges, report)

    described: dict[str, Any]
    if rule is None:
        require_disjoint(labelled, parts, dag.aspects, proteins.ids)
        division, described = Division.of(labelled, parts), {"kind": "given"}
    elif later:
        is_later = np.arange(len(labelled.terms)) >= sum(len(each.terms) for each in earlier)
        before, after = labelled.where(~is_later), labelled.where(is_later)
        division = _divided(rule, before, proteins, dag, report).followed_by(after, before)
        described = {"kind": "releases", "validation": rule.describe()}
    else:
        division, described = _divided(rule, labelled, proteins, dag, report), rule.describe()
    labels = dataset_labels(division, dag, wanted, rule)
    if later:
        _require_gains(labels)

    species, sizes = np.unique(proteins.taxa, return_counts=True)
    manifest = {
        "counts": {"network_edges": pairs} | labels.knowledge_counts(),
        "taxa": dict(zip(map(str, species), sizes.tolist(), strict=True)),
        "ontology_release": dag.release,
        "settings": {
            "split": described,
            "evidence": codes or list(EXPERIMENTAL),
            "keep_protein_binding": keep_protein_binding,
            "max_edges": max_edges,
        },
        "coverage": report.coverage(),
        "dropped": report.dropped,
        "notes": report.notes,
        "account": list(report.lines()),
        "sources": {flag: list(map(_source, paths)) for flag, paths in files.items() if paths},
    }
    dataset = Dataset(dag, proteins, manifest=manifest, **labels._asdict())
    return dataclasses.replace(dataset, manifest=save_dataset(dataset, out, overwrite))


def _divided(
    rule: Split,
    annotations: Annotations,
    proteins: Proteins,
    ontology: Ontology,
    report: CoverageReport,
) -> Division:
    clusters: Ints = np.arange(len(proteins))
    if isinstance(rule, SeededSplit) and rule.identity:
        clusters = sequence_clusters(proteins, np.unique(annotations.proteins), rule.identity)
    return rule.divide(Labelled(annotations, proteins, ontology, clusters), report)


def _require_gains(labels: DatasetLabels) -> None:
    """Stops if a later release adds nothing to an aspect."""
    if idle := [name for name in labels.tasks if name not in labels.test | labels.gained]:
        raise GographError(
            f"--later adds no {' or '.join(idle)} label to --annotations; check that it is the "
            "later of the two releases, or leave that out of --aspect"
        )


def _files(**patterns: Paths) -> dict[str, list[Path]]:
    files = {flag: expand(pattern) for flag, pattern in patterns.items()}
    for flag in _ONE_FILE:
        if len(files[flag]) > 1:
            raise GographError(f"--{flag} takes one file, but {patterns[flag]} matches several")
    return files


def _source(path: Path) -> dict[str, Any]:
    return {"path": str(path), "bytes": path.stat().st_size, "sha256": checksum(path)}
