"""Predictions by gene or by term: GMT, topGO's gene2go, and the row-a-gene summary."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from itertools import starmap

import numpy as np

from gograph.core.arrays import Ints, offsets_of, strings
from gograph.core.files import PathLike
from gograph.core.ontology import Ontology
from gograph.core.predictions import Predictions
from gograph.formats.lines import cell, output, separator_for

SUMMARY_COLUMNS = ("terms", "ec", "molecular_function", "biological_process", "cellular_component")


def _grouped(block: Predictions) -> Iterator[tuple[str, Ints]]:
    """Every protein of a block, with its terms by aspect and then by falling score."""
    ends = offsets_of(block.counts.sum(axis=1))[1:]
    return zip(block.ids, np.split(block.by_aspect().term, ends)[:-1], strict=True)


def terms_by_protein(block: Predictions) -> dict[str, list[str]]:
    """The GO ids of those that have any."""
    ids = block.ontology.ids
    return {name: ids[terms].tolist() for name, terms in _grouped(block) if len(terms)}


@contextmanager
def gene2go_writer(path: PathLike) -> Iterator[Callable[[Predictions], None]]:
    """A gene, a tab, and its terms with commas between, as topGO's `readMappings` reads them."""

    def write(block: Predictions) -> None:
        lines = (f"{name}\t{','.join(terms)}\n" for name, terms in terms_by_protein(block).items())
        stream.write("".join(lines).encode())

    with output(path) as stream:
        yield write


@contextmanager
def gmt_writer(path: PathLike, ontology: Ontology) -> Iterator[Callable[[Predictions], None]]:
    """A term, its name, and its genes. Every pair waits in memory, at eight bytes."""
    names: list[str] = []
    genes: list[Ints] = [np.zeros(0, np.int32)]
    terms: list[Ints] = [np.zeros(0, np.int32)]

    def add(block: Predictions) -> None:
        genes.append(block.protein + np.int32(len(names)))
        terms.append(block.term)
        names.extend(block.ids)

    yield add
    term, ids = np.concatenate(terms), strings(names)
    members = np.concatenate(genes)[np.argsort(term, kind="stable")]
    offsets = offsets_of(np.bincount(term, minlength=len(ontology)))
    with output(path) as stream:
        for each in np.flatnonzero(np.diff(offsets)):
            held = ids[members[offsets[each] : offsets[each + 1]]]
            line = "\t".join([ontology.ids[each], ontology.names[each], *held])
            stream.write(f"{line}\n".encode())


@contextmanager
def summary_writer(
    path: PathLike, ontology: Ontology, subject: str, ec_numbers: Mapping[str, list[str]]
) -> Iterator[Callable[[Predictions], None]]:
    """A row for every gene or protein, which `subject` names, even one with no terms."""
    separator, above = separator_for(path), ontology.ancestors

    @cache
    def enzymes(term: int) -> set[str]:
        implied = ontology.ids[above.indices[above.indptr[term] : above.indptr[term + 1]]]
        return {number for each in implied for number in ec_numbers.get(each, ())}

    def row(name: str, terms: Ints) -> str:
        numbers = _fullest(set().union(*map(enzymes, terms.tolist())))
        names = ("; ".join(ontology.names[terms[ontology.aspects[terms] == a]]) for a in range(3))
        cells = name, ",".join(ontology.ids[terms]), ",".join(numbers), *names
        return separator.join(cell(text, separator) for text in cells) + "\n"

    with output(path) as stream:
        stream.write(f"{separator.join((subject, *SUMMARY_COLUMNS))}\n".encode())
        yield lambda block: stream.write("".join(starmap(row, _grouped(block))).encode())


def _fullest(numbers: set[str]) -> list[str]:
    """Four-part EC numbers, without a class such as 2.7.-.- if one of its members is there."""
    stems = {number.rstrip(".-") for number in numbers}
    kept = sorted(stem for stem in stems if not any(o.startswith(f"{stem}.") for o in stems))
    return [stem + ".-" * (3 - stem.count(".")) for stem in kept]
