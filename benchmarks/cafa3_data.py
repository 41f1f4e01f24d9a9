"""CAFA3's files, and a dataset whose validation proteins resemble its targets."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

import gograph
from gograph.calibration.novelty import new_protein_weights
from gograph.core.arrays import Floats, Ints
from gograph.core.proteins import Proteins
from gograph.data.dataset import Dataset
from gograph.data.queries import append_queries
from gograph.formats.fasta import read_fasta
from gograph.homology.search import search_hits
from gograph.methods.best.held_out import annotated_together

VALIDATION = 2000  # proteins
BANDS = (1, 30, 40, 50, 60, 70, 80, 90)  # of per cent identity to the closest training protein
IDENTICAL = 99  # such a target is a training protein under another name


class Cafa3Files(NamedTuple):
    ontology: Path
    sequences: Path
    labels: Path
    taxa: Path | None
    targets: Path
    target_taxa: Path
    truth: Path

    @classmethod
    def in_folder(cls, folder: Path) -> "Cafa3Files":
        names = "go.obo train.fasta train_terms.tsv train_taxa.tsv targets.fasta target_taxa.tsv"
        return cls(*(_one(folder, f"{name}*") for name in [*names.split(), "truth.tsv"]))

    @classmethod
    def official(cls, folder: Path, scratch: Path) -> "Cafa3Files":
        """The organisers' archives, unpacked anywhere under a folder, with the GO of 2016."""
        truth, wanted = [], set()
        for aspect in ("mfo", "bpo", "cco"):
            listed = set(_one(folder, f"{aspect}_all_type1.txt").read_text().split())
            rows = _one(folder, f"leafonly_{aspect.upper()}.txt").read_text().splitlines()
            truth += [row for row in rows if row and row.split()[0] in listed]
            wanted |= listed
        records = read_fasta(sorted(folder.rglob("target.*.fasta")))
        targets = [f">{r.id}\n{r.sequence.decode()}" for r in records if r.id in wanted]
        taxa = [f"{name}\t{name[1:-7]}" for name in sorted(wanted)]  # T, the taxon, seven digits
        written = {"targets.fasta": targets, "target_taxa.tsv": taxa, "truth.tsv": truth}
        for name, lines in written.items():
            (scratch / name).write_text("\n".join(lines) + "\n")
        training = (_one(folder, f"uniprot_sprot_exp.{ending}") for ending in ("fasta", "txt"))
        train_taxa = next(folder.rglob("train_taxa.tsv*"), None)
        return cls(_one(folder, "*.obo*"), *training, train_taxa, *(scratch / n for n in written))


def _one(folder: Path, pattern: str) -> Path:
    if len(found := list(folder.rglob(pattern))) != 1:
        raise SystemExit(f"{folder} should hold one {pattern}, and has {len(found)}")
    return found[0]


def prepare(files: Cafa3Files, out: Path) -> Dataset:
    """The training set as a dataset. Of the targets only the sequences are read."""
    flags = {"annotations": files.labels, "sequences": files.sequences, "taxa": files.taxa}
    flags |= {"ontology": files.ontology, "out": out / "data", "overwrite": True}
    whole = gograph.prepare(**flags, split="none")
    valid = like_new_proteins(whole, files.targets)
    parts = np.where(np.isin(np.arange(len(whole.proteins)), valid), "valid", "train")
    rows = (f"{name}\t{part}\n" for name, part in zip(whole.proteins.ids, parts, strict=True))
    (out / "split.tsv").write_text("protein\tpart\n" + "".join(rows))
    return gograph.prepare(**flags, split_file=out / "split.tsv")


def like_new_proteins(dataset: Dataset, targets: Path) -> Ints:
    """Rows with as few labels as new proteins, and as far from the rest as the targets are."""
    reference, size = dataset.proteins, len(dataset.proteins)
    proteins, rows = append_queries(reference, read_fasta(targets))
    proteins = search_hits(proteins, np.arange(len(proteins)), reference)
    groups = annotated_together(next(iter(dataset.tasks.values())), proteins, np.arange(size))
    closest = _closest(proteins, np.append(groups, -1 - np.arange(len(proteins) - size)))
    bands, new = np.searchsorted(BANDS, closest), rows[closest[rows] < IDENTICAL]

    weights = np.ones(size)
    for aspect, task in dataset.tasks.items():
        for labels in (task.train, task.valid):
            weights[labels.rows] *= new_protein_weights(labels.matrix, task.ontology, aspect)
    weights /= np.bincount(groups)[groups]  # a whole group goes with any member that is drawn
    wanted = np.bincount(bands[new], minlength=len(BANDS) + 1)
    weights *= (wanted / np.bincount(bands[:size], weights, len(wanted)).clip(1e-9))[bands[:size]]
    count = min(VALIDATION, size // 10)
    drawn = np.random.default_rng(0).choice(size, count, replace=False, p=weights / weights.sum())
    return np.flatnonzero(np.isin(groups, groups[drawn]))


def _closest(proteins: Proteins, groups: Ints) -> Floats:
    """[proteins] the identity of the best hit outside each protein's own group, or 0."""
    hits = proteins.hits.where(groups[proteins.hits.targets] != groups[proteins.hits.owners])
    return np.where(hits.present, np.append(hits.identity, 0)[hits.offsets[:-1]], 0)
