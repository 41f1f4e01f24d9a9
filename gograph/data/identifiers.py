"""Deciding which names mean one protein.

An aliases file ties names to *keys*: STRING's nodes, or one column of a map. Each name points to
at most one key, and a STRING id never points, so two STRING nodes never become one protein.
Nothing here depends on the order of files or rows. docs/formats.md states the rules for users.
"""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from enum import IntEnum
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from gograph.core.arrays import Bools, Ints, Strings, strings
from gograph.core.progress import progress
from gograph.data.coverage import CoverageReport, examples
from gograph.data.names import Names, mapped
from gograph.formats.aliases import Aliases, alias_blocks
from gograph.formats.ids import ACCESSION, STRING_ID
from gograph.formats.rows import flags, matches


class Kind(IntEnum):
    """What an alias is, from the most to the least telling."""

    ACCESSION = 0
    LOCUS = 1  # an id that people look proteins up by
    REFERENCE = 2  # any other database's id
    NAME = 3
    SYNONYM = 4
    SHARED = 5  # a structure, an enzyme class, a description: never evidence of identity


_SOURCES = (
    (Kind.SHARED, r"pdb|_ec$|_de_|descr|product|(^|_)embl$|chembl|merops|_phi$|uniref|uniparc|tax"),
    (Kind.SYNONYM, r"synonym|paralog|orfname|alias|prev"),
    (Kind.NAME, r"name|symbol|_gn$"),
    (Kind.ACCESSION, r"(uniprot|_ac|accession)$"),
    (Kind.REFERENCE, r"_dr_"),  # known only through UniProt, which merges identical paralogues
    (Kind.LOCUS, r"uniprot(kb)?.id$|_gene$|translation|primary|sgd|mgi|rgd|zfin|tair|base$"),
)
_IS_STRING_ID, _IS_ACCESSION = f"^{STRING_ID.pattern}$", f"^{ACCESSION.pattern}$"


def _kind(sources: str) -> int:
    """Before version 12, STRING lists all of an alias's sources in one cell."""
    kinds = (
        next((kind for kind, pattern in _SOURCES if re.search(pattern, source)), Kind.REFERENCE)
        for source in sources.lower().split()
    )
    return min(kinds, default=Kind.REFERENCE)


class Links(NamedTuple):
    aliases: Ints  # codes of `Names`
    keys: Ints
    kinds: Ints
    firm: Bools  # whether it can show two ids of one file to be the same protein

    def where(self, keep: Bools | Ints) -> "Links":
        return Links._make(column[keep] for column in self)


@dataclass(frozen=True, eq=False)
class Known:
    """The names that the other inputs use, as codes of `Names`, one array a file."""

    subjects: list[Ints]  # the annotated proteins, or those to annotate
    nodes: list[Ints]
    databases: dict[int, str]  # for GAF ids that are bare numbers


def marked(size: int, groups: Iterable[Ints]) -> Bools:
    mask = np.zeros(size, bool)
    for codes in groups:
        mask[codes] = True
    return mask


def _sourced(block: Aliases, names: Names, known: Known) -> Links:
    assert block.sources is not None
    kinds = mapped(block.sources, _kind)
    keep = (kinds != Kind.SHARED) & ~matches(block.second, _IS_STRING_ID)
    aliases, keys = (names.add(cells.filter(keep)) for cells in (block.second, block.first))
    links = Links(aliases, keys, kinds[keep].astype(np.int8), kinds[keep] <= Kind.REFERENCE)
    # RGD's gene 2004 is not NCBI's gene 2004, whose ids go by both GeneID and Entrez.
    numbers = np.flatnonzero(np.isin(aliases, list(known.databases)))
    sources = block.sources.filter(keep).take(numbers).to_pylist()
    fits = np.ones(len(aliases), bool)
    fits[numbers] = [
        known.databases[code].lower() in source.lower().replace("entrez", "geneid")
        for code, source in zip(aliases[numbers].tolist(), sources, strict=True)
    ]
    return links.where(fits)


def _unsourced(blocks: list[Aliases], names: Names, known: Known) -> Links:
    """A map's keys are its STRING ids, or else its network nodes, accessions or subjects."""
    sides = [pa.concat_arrays([block[side] for block in blocks]) for side in (0, 1)]
    codes = [names.add(cells) for cells in sides]
    nodes, subjects = marked(len(names), known.nodes), marked(len(names), known.subjects)
    string = [matches(cells, _IS_STRING_ID) for cells in sides]
    accession = [matches(cells, _IS_ACCESSION) for cells in sides]
    claims = [
        [mask.sum() for mask in (string[i], nodes[codes[i]], accession[i], subjects[codes[i]])]
        for i in (0, 1)
    ]
    key = int(claims[1] > claims[0])
    kinds = np.where(accession[1 - key], Kind.ACCESSION, Kind.LOCUS).astype(np.int8)
    links = Links(codes[1 - key], codes[key], kinds, string[key] | accession[key])
    return links.where(~string[1 - key])


def _miscased(names: Names) -> Links:
    """An accession typed in lower case is the accession, if that is known too."""
    spelled = pa.array(list(names.codes), pa.string())
    codes = np.flatnonzero(matches(spelled, _IS_ACCESSION) & ~flags(pc.ascii_is_upper(spelled)))
    keys = mapped(pc.ascii_upper(spelled.take(codes)), lambda name: names.codes.get(name, -1))
    kinds = np.full(len(codes), Kind.ACCESSION, np.int8)
    return Links(codes.astype(np.int32), keys, kinds, np.ones(len(codes), bool)).where(keys >= 0)


def _read_links(paths: list[Path], names: Names, known: Known) -> Links:
    parts = []
    for path in paths:
        pairs = []
        with progress(f"Reading {path.name}") as advance:
            for block in alias_blocks(path):
                if block.sources is None:
                    pairs.append(block)
                else:
                    parts.append(_sourced(block, names, known))
                advance(len(block.first))
        if pairs:
            parts.append(_unsourced(pairs, names, known))
    links = Links(*map(np.concatenate, zip(*parts, _miscased(names), strict=True)))
    return links.where(links.aliases != links.keys)


def _one_key_each(links: Links, spelled: Strings, nodes: Bools) -> tuple[Links, Ints]:
    """Each alias's key, and pairs of a chosen key and another that shares its accession."""
    best = np.full(len(spelled), Kind.SHARED, np.int8)
    np.minimum.at(best, links.aliases, links.kinds)
    links = links.where(links.kinds == best[links.aliases])
    links = links.where(np.argsort(~links.firm, kind="stable"))
    pairs = links.aliases.astype(np.int64) << 32 | links.keys
    _, first, support = np.unique(pairs, return_index=True, return_counts=True)
    links = links.where(first)
    keep = np.bincount(links.aliases)[links.aliases] == 1

    rivals = defaultdict(list)
    for i in np.flatnonzero(~keep & (links.kinds <= Kind.REFERENCE)).tolist():
        key = links.keys[i]
        rivals[links.aliases[i]].append((not nodes[key], -support[i], spelled[key], i))
    twins = []
    for candidates in rivals.values():
        if links.kinds[candidates[0][-1]] == Kind.ACCESSION:
            chosen, *others = (i for *_, i in sorted(candidates))
            twins += [(links.keys[chosen], links.keys[other]) for other in others]
            keep[chosen] = True
        else:
            (most, chosen), (next_most, _), *_ = sorted((c[1], c[-1]) for c in candidates)
            keep[chosen] = most < next_most
    return links.where(keep), np.array(twins, np.int32).reshape(-1, 2)


def _without_fusions(links: Links, files: list[Ints], size: int) -> Links:
    """Two ids that one file tells apart are not made one by a gene name that they share."""
    keep = np.ones(len(links.keys), bool)
    for codes in files:
        in_file = marked(size, [codes])
        own = np.flatnonzero(in_file[links.aliases])
        keys, ranks = links.keys[own], np.where(links.firm[own], -1, links.kinds[own])
        best = np.where(in_file, -1, Kind.SHARED)
        np.minimum.at(best, keys, ranks)
        leaders = np.bincount(keys[ranks == best[keys]], minlength=size)
        keep[own] &= links.firm[own] | ((ranks == best[keys]) & (leaders[keys] == 1))
    return links.where(keep)


@dataclass(frozen=True, eq=False)
class Groups:
    """The names, gathered into proteins."""

    spelled: Strings  # [names]
    of: Ints  # [names] each name's group
    familiar: Bools  # [names] those worth keeping as aliases
    twins: Ints  # [pairs, 2] codes: a key, and another key with the same accession


def group_names(aliases: list[Path], names: Names, known: Known, report: CoverageReport) -> Groups:
    offered = _read_links(aliases, names, known)
    spelled, size = strings(names.codes), len(names)
    links, twins = _one_key_each(offered, spelled, marked(size, known.nodes))
    links = _without_fusions(links, known.subjects + known.nodes, size)

    used = marked(size, known.subjects + known.nodes)
    refused = used & marked(size, [offered.aliases]) & ~marked(size, [links.aliases, links.keys])
    example = examples(sorted(spelled[refused]))
    report.drop("aliases that several proteins share", refused.sum(), example)

    entries = np.ones(len(links.keys), bool), (links.aliases, links.keys)
    _, groups = sparse.csgraph.connected_components(sparse.csr_array(entries, (size, size)))
    obscure = links.aliases[np.isin(links.kinds, (Kind.REFERENCE, Kind.SYNONYM))]
    return Groups(spelled, groups, used | ~marked(size, [obscure]), twins)
