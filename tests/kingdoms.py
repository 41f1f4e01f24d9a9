"""A small `blast-knn` model of animal, plant and bacterial proteins, on a few real GO terms."""

import os
from functools import cache
from pathlib import Path
from tempfile import mkdtemp

import numpy as np
from scipy import sparse

import gograph
from gograph.core.arrays import strings
from gograph.core.evidence import AMINO_ACIDS, Hits, Sequences
from gograph.core.ontology import ASPECTS
from gograph.core.proteins import Proteins
from gograph.core.task import Labels, Task
from gograph.data.dataset import Dataset
from gograph.data.store import save_dataset
from gograph.formats.obo import read_obo

MF, BP, CC = "GO:0003674", "GO:0008150", "GO:0005575"
BINDING, PROTEIN_BINDING, DIMER = "GO:0005488", "GO:0005515", "GO:0042803"
CATALYSIS, KINASE, HEXOKINASE = "GO:0003824", "GO:0016301", "GO:0004396"
DEVELOPMENT, NERVES, PHOTOSYNTHESIS = "GO:0032502", "GO:0007399", "GO:0015979"
TRANSLATION, CYTOPLASM, MITOCHONDRION = "GO:0006412", "GO:0005737", "GO:0005739"
CHLOROPLAST, COMPLEX, PROTEASOME = "GO:0009507", "GO:0032991", "GO:0000502"
TERMS = {  # name and parent
    MF: ("molecular_function", None),
    BINDING: ("binding", MF),
    PROTEIN_BINDING: ("protein binding", BINDING),
    DIMER: ("protein homodimerization activity", PROTEIN_BINDING),
    CATALYSIS: ("catalytic activity", MF),
    KINASE: ("kinase activity", CATALYSIS),
    HEXOKINASE: ("hexokinase activity", KINASE),
    BP: ("biological_process", None),
    DEVELOPMENT: ("developmental process", BP),
    NERVES: ("nervous system development", DEVELOPMENT),
    PHOTOSYNTHESIS: ("photosynthesis", BP),
    TRANSLATION: ("translation", BP),
    CC: ("cellular_component", None),
    CYTOPLASM: ("cytoplasm", CC),
    MITOCHONDRION: ("mitochondrion", CYTOPLASM),
    CHLOROPLAST: ("chloroplast", CYTOPLASM),
    COMPLEX: ("protein-containing complex", CC),
    PROTEASOME: ("proteasome complex", COMPLEX),
}
# Each kingdom's first protein is the one that `hits` points to.
ANIMAL, PLANT, BACTERIUM = "P10000", "P10008", "P10016"
KINGDOMS = {
    9606: [PROTEIN_BINDING, NERVES, MITOCHONDRION, PROTEASOME],
    3702: [HEXOKINASE, PHOTOSYNTHESIS, CHLOROPLAST],
    562: [DIMER, TRANSLATION, CYTOPLASM],
}


def obo_text(terms=TERMS, release="2020-01-01"):
    def root(term):
        return root(terms[term][1]) if terms[term][1] else term

    stanzas = (
        f"[Term]\nid: {term}\nname: {name}\nnamespace: {terms[root(term)][0]}\n"
        + (f"is_a: {parent}\n" if parent else "")
        for term, (name, parent) in terms.items()
    )
    return f"format-version: 1.2\ndata-version: releases/{release}\n\n" + "\n".join(stanzas)


def residues(seed, length=60):
    return "".join(np.random.default_rng(seed).choice(list(AMINO_ACIDS), length))


@cache
def kingdoms_run():
    folder = Path(mkdtemp(dir=os.environ["GOGRAPH_CACHE"]))
    (folder / "go.obo").write_text(obo_text())
    ontology, taxa = read_obo(folder / "go.obo"), np.repeat(np.int32(list(KINGDOMS)), 8)
    rows = np.arange(len(taxa))
    bits = np.full(len(rows), 100, np.float32)
    proteins = Proteins(
        ids=strings(f"P{10000 + row}" for row in rows),
        taxa=taxa,
        reference=len(rows),
        sequences=Sequences.of([residues(1000 + row).encode() for row in rows]),
        hits=Hits.of(
            np.arange(len(rows) + 1), np.int32(rows // 8 * 8 + (rows % 8 == 0)), bits, bits
        ),
    )
    direct = np.array([np.isin(ontology.ids, KINGDOMS[taxon]) for taxon in taxa])
    tasks = {}
    for number, aspect in enumerate(ASPECTS):
        own = sparse.csr_array(direct & (ontology.aspects == number))
        labels = Labels(rows, ontology.propagate(own))
        tasks[aspect] = Task(
            aspect, ontology, labels.where(rows % 8 < 6), labels.where(rows % 8 > 5)
        )
    save_dataset(Dataset(ontology, proteins, tasks, {}, {}), folder / "data")
    return gograph.train(folder / "run", folder / "data", "blast-knn")


def queries(folder, hits, identity=40):
    """The `fasta` and `hits` files for `{query: {reference protein: bits}}`."""
    fasta, table = folder / "queries.faa", folder / "hits.tsv"
    fasta.write_text("".join(f">{name}\n{residues(at)}\n" for at, name in enumerate(hits)))
    table.write_text(
        "".join(
            f"{name.split()[0]}\t{target}\t{identity}\t30\t0\t0\t1\t30\t1\t30\t1e-20\t{bits}\n"
            for name, targets in hits.items()
            for target, bits in targets.items()
        )
    )
    return {"fasta": fasta, "hits": table}


def terms_in(table):
    """`{protein or gene: {term: score}}` from what `load(...).predict` returns."""
    found = {}
    for name, term, score in zip(
        *(column.to_pylist() for column in table.columns[:3]), strict=True
    ):
        found.setdefault(name, {})[term] = score
    return found
