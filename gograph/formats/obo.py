"""The Gene Ontology's OBO files: `go-basic.obo` and `go.obo`.

Only a few tags matter, and one regular expression finds them ten times as fast as a general OBO
parser reads the file. Every `evaluate` of a prediction file waits for this.
"""

import re
from dataclasses import dataclass, field

import numpy as np
from scipy import sparse

from gograph.core.arrays import strings
from gograph.core.errors import GographError
from gograph.core.files import PathLike
from gograph.core.ontology import Ontology
from gograph.formats.text import blocks

NAMESPACES = {"molecular_function": 0, "biological_process": 1, "cellular_component": 2}

_TAGS = re.compile(
    r"\n(\[|is_a:|id:|name:|namespace:|relationship: *part_of |alt_id:|is_obsolete: *true"
    r"|replaced_by:|subset:|xref: *EC:|data-version:) *([^\n]*)"
)


@dataclass(slots=True)
class _Term:
    id: str = ""
    name: str = ""
    namespace: str = ""
    parents: list[str] = field(default_factory=list)
    alt_ids: tuple[str, ...] = ()
    replaced_by: str = ""
    obsolete: bool = False
    subsets: tuple[str, ...] = ()
    ec_numbers: tuple[str, ...] = ()


def _stanzas(path: PathLike) -> tuple[list[_Term], str]:
    terms, term, release = [], _Term(), ""
    for block in blocks(path):
        for tag, value in _TAGS.findall("\n" + block):
            if tag == "[":
                term = _Term()
                if value.startswith("Term]"):
                    terms.append(term)
            elif tag == "is_a:" or tag.endswith("part_of "):
                term.parents.append(value.partition(" ")[0].rstrip())
            elif tag == "id:":
                term.id = value.partition(" ")[0].rstrip()
            elif tag == "name:":
                term.name = value.rstrip()
            elif tag == "namespace:":
                term.namespace = value.rstrip()
            elif tag == "alt_id:":
                term.alt_ids += tuple(value.split()[:1])
            elif tag == "replaced_by:":
                term.replaced_by = term.replaced_by or value.partition(" ")[0].rstrip()
            elif tag == "data-version:":
                release = value.rstrip().removeprefix("releases/")
            elif tag == "subset:":
                term.subsets += tuple(value.split()[:1])
            elif tag.startswith("xref:"):
                term.ec_numbers += tuple(value.split()[:1])
            else:
                term.obsolete = True
    return terms, release


def _cut_short(path: PathLike, problem: str) -> GographError:
    return GographError(f"{path}: {problem}, so the file is cut short or edited; download it again")


def _parents(path: PathLike, live: list[_Term], known: dict[str, _Term]) -> sparse.csr_array:
    index = {term.id: i for i, term in enumerate(live)}
    children, parents = [], []
    for child, term in enumerate(live):
        for name in term.parents:
            if name not in known:
                raise _cut_short(path, f"{term.id} has the parent {name}, which is missing")
            parent = known[name]
            if parent.namespace == term.namespace and not parent.obsolete:
                children.append(child)
                parents.append(index[parent.id])
    entries = np.ones(len(parents), bool), (np.int32(children), np.int32(parents))  # type: ignore[arg-type]
    return sparse.csr_array(entries, shape=(len(live), len(live)))


def _successor(term: _Term | None, known: dict[str, _Term]) -> str:
    """The live term at the end of a chain of replacements, or ""."""
    seen = set()
    while term and term.obsolete and term.id not in seen:
        seen.add(term.id)
        term = known.get(term.replaced_by)
    return term.id if term and not term.obsolete and term.namespace in NAMESPACES else ""


def _check_ending(path: PathLike, terms: list[_Term], live: list[_Term]) -> None:
    """A last term that lost its parents would pass for a root, and be left out of every label."""
    last = terms[-1]
    if last.obsolete:
        return
    if last.namespace not in NAMESPACES and (last.id.startswith("GO:") or not last.id):
        name = last.id or f"the term after {terms[-2].id}"
        raise _cut_short(path, f"{name} has no namespace")
    roots = [term for term in live if term.namespace == last.namespace and not term.parents]
    if len(roots) > 1 and not last.parents and last.name != last.namespace:
        raise _cut_short(path, f"the last term, {last.id}, has no parent")


def read_obo(path: PathLike) -> Ontology:
    """The live terms in order of id, with `is_a` and `part_of` edges inside each namespace."""
    terms, release = _stanzas(path)
    known = {name: term for term in terms for name in term.alt_ids}
    known |= {term.id: term for term in terms if not (term.obsolete and term.id in known)}
    live = [
        term
        for name, term in sorted(known.items())
        if name == term.id and not term.obsolete and term.namespace in NAMESPACES
    ]
    if not live:
        raise GographError(f"{path} holds no GO terms; give an OBO file such as go-basic.obo")
    _check_ending(path, terms, live)
    subsets: dict[str, list[str]] = {}
    for term in live:
        for name in dict.fromkeys(term.subsets):
            subsets.setdefault(name, []).append(term.id)
    ontology = Ontology(
        ids=strings(term.id for term in live),
        names=strings(term.name for term in live),
        aspects=np.fromiter((NAMESPACES[term.namespace] for term in live), np.int8),
        parents=_parents(path, live, known),
        alt_ids={name: term.id for term in live for name in term.alt_ids},
        obsolete={name: _successor(term, known) for name, term in known.items() if term.obsolete},
        slim=np.fromiter(("goslim_generic" in term.subsets for term in live), bool),
        release=release,
        subsets=subsets,
        ec_numbers={term.id: list(term.ec_numbers) for term in live if term.ec_numbers},
    )
    _ = ontology.depth  # stops at a cycle
    return ontology
