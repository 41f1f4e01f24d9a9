"""Builds the four tables of gograph.taxonomy.constraints, and checks them on held-out proteins.

    python scripts/build_constraints.py --go GO_TAXON_FOLDER --labels train_terms.tsv.gz \\
        --taxa train_taxa.tsv.gz --ontology go-2021.obo.gz go-2016.obo.gz

GO_TAXON_FOLDER has GO's `only_in_taxon.tsv.gz`, `never_in_taxon.tsv.gz` and
`go-taxon-groupings.obo.gz`. The labels are propagated in every ontology given, so that the table
serves models of any of those releases.
"""

import argparse
import gzip
import re
from collections import defaultdict
from itertools import pairwise
from pathlib import Path

import numpy as np
from scipy import sparse

from gograph.core.arrays import Bools, Ints, strings
from gograph.core.ontology import Ontology
from gograph.formats.obo import read_obo
from gograph.taxonomy import lineage, taxon_name
from gograph.taxonomy.clades import CLADES, CladeCounts, clade_of
from gograph.taxonomy.constraints import (
    NEVER,
    ONLY,
    OVERRULING,
    SEEN,
    Constraints,
    Restriction,
    TaxonConstraints,
    excluded,
)
from gograph.taxonomy.tree import ANIMALS, ARCHAEA, BACTERIA, DATA, FUNGI, PLANTS

ANIMAL_TERM = 50  # proteins, all of animals, that rule a term out for the unsampled clades too
ANIMAL_WORD = 60  # the same for a word of terms' names, such as "neuron"
CONTRADICTED = 50  # proteins, enough to doubt one of GO's constraints
FREQUENT = 20  # a term of so many proteins is listed itself, for ontologies that lack its parents
HELD_OUT = 5  # one protein, or species, in so many
SMALL_SPECIES = 500
# Parasites act on their hosts' nerves and blood, so such terms say nothing about whose a word is.
BETWEEN_ORGANISMS = re.compile(r"host|symbio|other organism|vir(al|us)")
# Names that say whose a term is, whatever the labels say: some plant proteins carry animal terms
# that were general when they were annotated, such as "organ development".
ANIMAL_NAMES = re.compile(
    r"\b(animal|neuron|axon\b|mesaxon|nerv[eo]|brain|muscle|blood|epitheli|leukocyte"
    r"|lymphocyte|[TB] cell|interleukin|cytokine\b|larva)|synap(se|tic)\b"
)
EUKARYOTE_NAMES = re.compile(
    r"^membrane-bounded organelle$|^organelle membrane|\b(organellar|mitochondri|mitotic|meiotic"
    r"|chloroplast|plastid|Golgi|endoplasmic|lysosom|peroxisom|endosom|nuclear|nucleus|nucleol)"
)
# Flowering plants and the higher fungi, which supply the labels, have lost their cilia. Algae,
# mosses, chytrids and most protists have not.
CILIA = re.compile(r"\bcili(ary|um(?! or))|intraciliary|centriol|axonem")
WITHOUT_CILIA = (3398, 451864, BACTERIA, ARCHAEA)  # Magnoliopsida, Dikarya, and prokaryotes
REGULATION = re.compile(r"(?:positive |negative )?regulation of (.*)")


def rows_of(path: Path) -> list[list[str]]:
    lines = gzip.decompress(path.read_bytes()).decode().splitlines()[1:]
    return [[cell.strip() for cell in line.split("\t")] for line in lines if line.strip()]


def asserted_constraints(folder: Path) -> Constraints:
    groupings = gzip.decompress((folder / "go-taxon-groupings.obo.gz").read_bytes()).decode()
    unions = {
        found[1]: re.findall(r"union_of: NCBITaxon:(\d+)", stanza)
        for stanza in groupings.split("[Term]")
        if (found := re.search(r"\nid: NCBITaxon_Union:(\d+)", stanza))
    }
    table = defaultdict(list)
    for relation in (ONLY, NEVER):
        for term, _, taxon, *_ in rows_of(folder / f"{relation}.tsv.gz"):
            number = re.split("[:_]", taxon)[-1]
            members = unions[number] if "Union" in taxon else [number]
            taxa = tuple(sorted(lineage(int(member))[-1] for member in members))
            table[Restriction(relation, taxa)].append(term)
    return table


def credible(table: Constraints, labels: sparse.csr_array, taxa: Ints, go: Ontology) -> Constraints:
    """Without a row that excludes nearly all of its term's many proteins, and so must be a slip."""
    holders, kept = labels.T.tocsr(), defaultdict(list)
    for rule, terms in table.items():
        for term in terms:
            held = taxa[holders[[go.index[term]]].indices] if term in go.index else taxa[:0]
            cellular = list(filter(clade_of, held.tolist()))
            if len(cellular) >= CONTRADICTED and np.mean(list(map(rule.applies, cellular))) > 0.9:
                print(f"Left out: {term} {go.names[go.index[term]]}, {rule}")
            else:
                kept[rule].append(term)
    return kept


def merged(ontologies: list[Ontology]) -> Ontology:
    """All the releases' terms, each with the name and the parents of the first that has it."""
    entries = {}
    for each in ontologies[::-1]:
        above = np.split(each.ids[each.parents.indices], each.parents.indptr[1:-1])
        entries |= zip(each.ids, zip(each.names, each.aspects, above, strict=True), strict=True)
    index = {term: i for i, term in enumerate(entries)}
    names, aspects, above = zip(*entries.values(), strict=True)
    edges = np.array([(i, index[up]) for i, parents in enumerate(above) for up in parents]).T
    parents = sparse.csr_array((np.ones(edges.shape[1], bool), edges), (len(index),) * 2)
    no_slim = np.zeros(len(index), bool)
    return Ontology(strings(index), strings(names), np.array(aspects), parents, {}, {}, no_slim, "")


def propagated(pairs: list[list[str]], proteins: dict[str, int], go: Ontology) -> sparse.csr_array:
    rows = np.array([proteins[protein] for protein, _ in pairs])
    terms = go.find(term for _, term in pairs)
    entries = terms[terms >= 0] >= 0, (rows[terms >= 0], terms[terms >= 0])
    return go.propagate(sparse.csr_array(entries, (len(proteins), len(go))))


def in_terms_of(labels: sparse.csr_array, source: Ontology, target: Ontology) -> sparse.csr_array:
    columns = target.find(source.ids)[labels.indices]
    return sparse.csr_array((labels.data, columns, labels.indptr), (labels.shape[0], len(target)))


def words_of(go: Ontology) -> sparse.csr_array:
    """[terms, words] the words, and pairs of words, in each term's name."""
    vocabulary, entries = {}, []
    for term, name in enumerate(go.names):
        words = [] if BETWEEN_ORGANISMS.search(name) else re.findall(r"[a-z]+", name.lower())
        for word in {*words, *pairwise(words)}:
            entries.append((term, vocabulary.setdefault(word, len(vocabulary))))
    return sparse.csr_array((np.ones(len(entries), bool), np.array(entries).T))


def named_constraints(go: Ontology) -> Constraints:
    patterns = {
        Restriction(ONLY, (ANIMALS,)): ANIMAL_NAMES,
        Restriction(NEVER, (BACTERIA, ARCHAEA)): EUKARYOTE_NAMES,
        Restriction(NEVER, WITHOUT_CILIA): CILIA,
    }
    own = {
        i: name
        for i, name in zip(go.ids, go.names, strict=True)
        if not BETWEEN_ORGANISMS.search(name)
    }
    return {rule: [i for i in own if names.search(own[i])] for rule, names in patterns.items()}


def learn(
    labels: sparse.csr_array, taxa: Ints, go: Ontology, fixed: Constraints
) -> tuple[Constraints, Constraints]:
    """The constraints that labels add to the `fixed` ones, and the terms seen in each clade."""
    counts = [CladeCounts.of(labels.multiply(go.aspects == a).tocsr() > 0, taxa) for a in range(3)]
    common, occurs = {}, {}
    for clade in CLADES:
        common[clade] = np.any([each.occurs(clade, OVERRULING) for each in counts], axis=0)
        common[clade] &= ~excluded(fixed, go, clade)
        # A few sporulating bacteria look like strays under "anatomical structure development".
        occurs[clade] = np.any([each.occurs(clade) for each in counts], axis=0)
        occurs[clade] |= common[clade] @ go.ancestors
    # Most terms are too rare to judge one by one, but together they show which words are animals'.
    words = words_of(go)
    animal = words @ CladeCounts.of(labels @ words, taxa).confined_to(ANIMALS, ANIMAL_WORD)
    animal |= np.any([each.confined_to(ANIMALS, ANIMAL_TERM) for each in counts], axis=0)
    by_name = {name: term for term, name in enumerate(go.names)}
    regulated = [found and by_name.get(found[1]) for found in map(REGULATION.match, go.names)]
    regulated = np.array([term if other is None else other for term, other in enumerate(regulated)])

    def with_regulation(ruled_out: Bools, seen: Bools) -> Bools:
        """What does not happen is not regulated either."""
        closed = go.ancestors @ (ruled_out & ~go.roots)
        return go.ancestors @ ((closed | closed[regulated]) & ~seen & ~go.roots)

    outside = np.any([occurs[clade] for clade in CLADES if clade != ANIMALS], axis=0)
    frequent = labels.sum(axis=0) >= FREQUENT
    cilia = go.ancestors @ np.array([bool(CILIA.search(name)) for name in go.names])
    only_animal = with_regulation(animal & ~cilia, outside)
    learnt, seen = {Restriction(ONLY, (ANIMALS,)): go.ids[only_animal].tolist()}, {}
    for clade in (ANIMALS, PLANTS, FUNGI, BACTERIA, ARCHAEA):
        absent = np.any([each.absent_from(clade) for each in counts], axis=0) & ~cilia
        already = excluded(fixed, go, clade)
        never = with_regulation(absent | already, occurs[clade])
        already |= only_animal & (clade != ANIMALS)
        learnt[Restriction(NEVER, (clade,))] = go.ids[never & (frequent | ~already)].tolist()
        seen[Restriction(SEEN, (clade,))] = go.ids[common[clade]].tolist()
    return learnt, seen


def topmost(table: Constraints, ontologies: list[Ontology], frequent: set[str]) -> Constraints:
    """Without the rare terms that inherit their constraint from a parent in every release."""
    kept = {}
    for rule, terms in table.items():
        ids, kept[rule] = set(terms), frequent.intersection(terms)
        for go in ontologies:
            listed = np.array([term in ids for term in go.ids])
            kept[rule].update(go.ids[listed & ~(go.parents @ listed)])
    return {rule: sorted(terms) for rule, terms in kept.items()}


def write(name: str, table: Constraints) -> None:
    lines = {
        f"{term}\t{rule.relation}\t{','.join(map(str, rule.taxa))}\n"
        for rule, terms in table.items()
        for term in terms
    }
    text = "term\trelation\ttaxa\n" + "".join(sorted(lines))
    (DATA / f"{name}.tsv.gz").write_bytes(gzip.compress(text.encode(), mtime=0))
    print(f"{name}: {len(lines):,} rows")


def print_losses(truth: sparse.csr_array, taxa: Ints, constraints: TaxonConstraints) -> None:
    """The share of true labels that is ruled out, by clade."""
    lost, labels = constraints.ruled_out(truth, taxa).sum(axis=1), truth.sum(axis=1)
    clades = np.array([clade_of(taxon) for taxon in taxa.tolist()])
    groups = {taxon_name(clade): clades == clade for clade in CLADES[:4]} | {"all": clades > 0}
    for name, rows in groups.items():
        print(f"  {name}: {lost[rows].sum() / labels[rows].sum():.2%} of {labels[rows].sum():,}")


def main(go: Path, labels: Path, taxa: Path, ontology: list[Path]) -> None:
    releases = [read_obo(path) for path in ontology]
    whole, asserted = merged(releases), asserted_constraints(go)
    names, numbers = zip(*rows_of(taxa), strict=True)
    proteins, species = {name: row for row, name in enumerate(names)}, np.array(numbers, int)
    pairs = rows_of(labels)
    truths = [propagated(pairs, proteins, each) for each in releases]
    parts = [in_terms_of(*each, whole) for each in zip(truths, releases, strict=True)]
    matrix = sum(parts[1:], parts[0])

    asserted = credible(asserted, matrix, species, whole)
    frequent = set(whole.ids[matrix.sum(axis=0) >= FREQUENT])
    named = topmost(named_constraints(whole), releases, frequent)
    fixed = {rule: asserted.get(rule, []) + named.get(rule, []) for rule in asserted | named}

    def tables(kept: Bools) -> dict[str, Constraints]:
        learnt, seen = learn(matrix[np.flatnonzero(kept)], species[kept], whole, fixed)
        return {
            "asserted": asserted,
            "named": named,
            "learnt": topmost(learnt, releases, frequent),
            "seen": seen,
        }

    for name, table in tables(np.ones(len(species), bool)).items():
        write(name, table)
    distinct, which, sizes = np.unique(species, return_inverse=True, return_counts=True)
    rng = np.random.default_rng(0)
    small = (sizes < SMALL_SPECIES) & (rng.integers(HELD_OUT, size=len(distinct)) == 0)
    held_out = {
        "proteins": rng.integers(HELD_OUT, size=len(species)) == 0,
        f"species, of those with under {SMALL_SPECIES} proteins": small[which],
    }
    for name, held in held_out.items():
        rows, without = np.flatnonzero(held), tables(~held)
        for path, release, truth in zip(ontology, releases, truths, strict=True):
            print(f"Held-out {name}, in {path.name}:")
            print_losses(truth[rows], species[rows], TaxonConstraints(release, tables=without))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--go", type=Path, required=True)
    parser.add_argument("--labels", type=Path, required=True)
    parser.add_argument("--taxa", type=Path, required=True)
    parser.add_argument("--ontology", type=Path, nargs="+", required=True, help="newest first")
    main(**vars(parser.parse_args()))
