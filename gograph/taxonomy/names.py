"""From what people call an organism to its NCBI taxon id."""

import re
from functools import cache

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from gograph.core.errors import GographError
from gograph.taxonomy.tree import DATA, lineage, taxon_name, taxon_rank, taxon_tree

# The short words for model organisms: each one's taxon, as GO and UniProt have it, and UniProt's
# mnemonic. They come before NCBI's names, so "arabidopsis" is A. thaliana and not the genus.
SPECIES_WORDS = {
    "human": (9606, "HUMAN"),
    "mouse": (10090, "MOUSE"),
    "rat": (10116, "RAT"),
    "pig": (9823, "PIG"),
    "cow": (9913, "BOVIN"),
    "chicken": (9031, "CHICK"),
    "xenopus": (8355, "XENLA"),
    "zebrafish": (7955, "DANRE"),
    "fly": (7227, "DROME"),
    "worm": (6239, "CAEEL"),
    "dictyostelium": (44689, "DICDI"),
    "arabidopsis": (3702, "ARATH"),
    "maize": (4577, "MAIZE"),
    "rice": (39947, "ORYSJ"),
    "yeast": (559292, "YEAST"),
    "pombe": (284812, "SCHPO"),
    "candida": (237561, "CANAL"),
    "ecoli": (83333, "ECOLI"),
    "bacillus": (224308, "BACSU"),
    "salmonella": (99287, "SALTY"),
    "pseudomonas": (208964, "PSEAE"),
    "putida": (160488, "PSEPK"),
    "syringae": (223283, "PSESM"),
    "helicobacter": (85962, "HELPY"),
    "streptococcus": (170187, "STRPN"),
    "mycoplasma": (243273, "MYCGE"),
    "methanocaldococcus": (243232, "METJA"),
    "sulfolobus": (273057, "SACS2"),
}
_WORDS = {
    key: taxon for word, (taxon, code) in SPECIES_WORDS.items() for key in (word, code.lower())
}
_ID = re.compile(r"(?:ncbitaxon|taxon|taxid|txid)?[: =]?([0-9]+)")
_SHOWN = 5  # candidates in a message


def find_taxon(name_or_id: str | int) -> int:
    """The NCBI taxon id for a name or an id.

    Args:
        name_or_id: A scientific, former or common name in any case, a word of `SPECIES_WORDS`
            or its UniProt mnemonic, or an id. A merged id gives the one that replaced it. A
            strain that is not in the table gives its species, or for "Vibrio sp. X1" its genus.

    Raises:
        GographError: If no taxon, or more than one, goes by it.

    Example:
        >>> find_taxon("Zea mays"), find_taxon("maize"), find_taxon("4577")
        (4577, 4577, 4577)
    """
    name = " ".join(str(name_or_id).lower().replace("_", " ").split())
    if number := _ID.fullmatch(name):
        if path := lineage(int(number[1])):
            return path[-1]
        raise GographError(
            f"{name_or_id} is no taxon id in NCBI's taxonomy of September 2024; check it, or "
            "give the organism's genus or family"
        )
    if name in _WORDS:
        return _WORDS[name]
    found = _named(name) or _of_isolate(name) or _abbreviated(name)
    # A genus and its subgenus, or a species and its subspecies, often share a name.
    found = [taxon for taxon in found if not set(lineage(taxon)[:-1]).intersection(found)]
    if len(found) == 1:
        return found[0]
    if found:
        raise GographError(f"{name_or_id!r} names several taxa; give one's id: {_listed(found)}")
    near = _similar(name)
    raise GographError(
        f"no taxon is named {name_or_id!r}; give a scientific name or an NCBI taxon id"
        + (f", such as {_listed(near)}" if near else "")
    )


@cache
def _synonyms() -> pa.Table:
    return pq.ParquetFile(DATA / "synonyms.parquet").read()


def _scientific() -> pa.Table:
    return pa.table({"name": taxon_tree().names, "taxon": taxon_tree().taxa})


def _taxa(table: pa.Table, chosen: pa.Array) -> list[int]:
    return sorted(set(table["taxon"].filter(chosen).to_pylist()))


def _named(name: str) -> list[int]:
    """The taxa with this scientific name, or failing that with this other name."""
    for table in (_scientific(), _synonyms()) if name else ():
        if found := _taxa(table, pc.equal(pc.ascii_lower(table["name"]), name)):
            return found
    return []


def _matching(table: pa.Table, pattern: str) -> list[int]:
    return _taxa(table, pc.match_substring_regex(table["name"], pattern, ignore_case=True))


def _of_isolate(name: str) -> list[int]:
    """The species, or for "genus sp." the genus, of a name that ends in a strain's number."""
    words = name.replace("sp.", "sp").split()
    if words[1:2] == ["sp"]:
        return _named(words[0])
    numbered = any(letter.isdigit() for letter in "".join(words[2:]))
    return _named(" ".join(words[:2])) if numbered else []


def _abbreviated(name: str) -> list[int]:
    """The species that a name such as "z. mays" may stand for."""
    short = re.fullmatch(r"([a-z])\. ?([a-z]+)", name)
    return _matching(_scientific(), f"^{short[1]}[a-z]+ {short[2]}$") if short else []


def _similar(name: str) -> list[int]:
    """What a user may have meant: the name's first words alone, or a longer common name."""
    words = re.findall(r"[a-z]+", name)
    for count in (2, 1):
        if found := _named(" ".join(words[:count])):
            return found
    return _matching(_synonyms(), f" {' '.join(words)}$") if words else []


def _listed(taxa: list[int]) -> str:
    def described(taxon: int) -> str:
        phyla = [above for above in lineage(taxon)[:-1] if taxon_rank(above) == "phylum"]
        return f"{taxon} ({', '.join(map(taxon_name, [taxon, *phyla]))})"

    return ", ".join(map(described, taxa[:_SHOWN])) + (", …" if len(taxa) > _SHOWN else "")
