"""Where the public files are."""

import difflib
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

from gograph.core.errors import GographError, unknown
from gograph.data.go_species import MNEMONICS
from gograph.formats.text import blocks
from gograph.taxonomy import SPECIES_WORDS, find_taxon


class Species(NamedTuple):
    name: str  # of its folder
    taxon: int  # as GO and UniProt have it


class Source(NamedTuple):
    name: str  # its path in the download folder
    url: str
    flags: tuple[str, ...] = ()  # of `prepare`
    compress: bool = False  # whether it arrives as plain text, and is stored with gzip


_GAF = "https://current.geneontology.org/annotations/gaf/{mnemonic}-uniprot.gaf.gz"
_PROTEOMES = "https://ftp.ebi.ac.uk/pub/databases/GO/goa/proteomes/{name}"
_STRING = "https://stringdb-downloads.org/download/{kind}.v12.0/{taxon}.{kind}.v12.0.txt.gz"
_UNIPROT = (
    "https://rest.uniprot.org/uniprotkb/stream?query={query}&format=tsv"
    "&compressed=true&fields=accession,organism_id,sequence,xref_interpro"
)
# KW-1185 marks the entries of a reference proteome.
_ENTRIES = "organism_id:{taxon} AND (reviewed:true OR (keyword:KW-1185 AND fragment:false))"
_STRING_TAXA = {559292: 4932, 83333: 511145}  # where STRING numbers a species otherwise

ONTOLOGY = Source("go-basic.obo", "https://purl.obolibrary.org/obo/go/go-basic.obo", ("ontology",))
PROTEOME_INDEX = Source("proteome2taxid", _PROTEOMES.format(name="proteome2taxid"))
SWISSPROT = Source(
    "swissprot/uniprot_sprot.dat.gz",
    "https://ftp.uniprot.org/pub/databases/uniprot/current_release/knowledgebase/complete/"
    "uniprot_sprot.dat.gz",
)


def parse_species(species: str | Iterable[str | int]) -> list[Species]:
    """Species by name, by UniProt's mnemonic, or by taxon id, as "a,b" or as a list."""
    given = species.split(",") if isinstance(species, str) else species
    taxa = [_taxon(name) for item in given if (name := str(item).strip())]
    if not taxa:
        raise GographError("--species names no species; give some, such as human,yeast,4577")
    from_string = {theirs: ours for ours, theirs in _STRING_TAXA.items()}
    words = {taxon: word for word, (taxon, _) in SPECIES_WORDS.items()}
    taxa = [from_string.get(taxon, taxon) for taxon in taxa]
    return [Species(words.get(taxon, str(taxon)), taxon) for taxon in dict.fromkeys(taxa)]


def _taxon(name: str) -> int:
    if name.isascii() and name.isdigit():
        return int(name)  # it may be newer than the taxonomy that ships with gograph
    by_mnemonic = {mnemonic: taxon for taxon, mnemonic in MNEMONICS.items()}
    try:
        return by_mnemonic.get(name.upper()) or find_taxon(name)
    except GographError:
        if difflib.get_close_matches(name.lower(), SPECIES_WORDS, cutoff=0.8):
            raise unknown("species (or give its taxon id)", name.lower(), SPECIES_WORDS) from None
        raise


def go_annotations(species: Species) -> Source | None:
    """GO's own GAF, if the species is one that it publishes."""
    if species.taxon not in MNEMONICS:
        return None
    return _annotations(species, _GAF.format(mnemonic=MNEMONICS[species.taxon]))


def proteome_annotations(species: Species, index: Path) -> Source | None:
    """EBI's GAF for the species' proteome. Its `index` has rows of organism, taxon and file."""
    rows = (line.split("\t") for block in blocks(index) for line in block.splitlines())
    names = [row[2].strip() for row in rows if len(row) > 2 and row[1] == str(species.taxon)]
    if not names:
        return None
    url = _PROTEOMES.format(name=quote(min(names), safe=""))
    return _annotations(species, url)._replace(compress=not url.endswith(".gz"))


def _annotations(species: Species, url: str) -> Source:
    return Source(f"{species.name}/annotations.gaf.gz", url, ("annotations",))


def evidence_of(species: Species) -> list[Source]:
    """STRING's network and aliases, and UniProt's sequences with their InterPro entries."""
    taxon = _STRING_TAXA.get(species.taxon, species.taxon)
    links, aliases = (
        _STRING.format(kind=f"protein.{kind}", taxon=taxon)
        for kind in ("links.detailed", "aliases")
    )
    entries = _UNIPROT.format(query=quote(_ENTRIES.format(taxon=species.taxon), safe=":()"))
    return [
        Source(f"{species.name}/links.txt.gz", links, ("network",)),
        Source(f"{species.name}/aliases.txt.gz", aliases, ("aliases",)),
        Source(f"{species.name}/uniprot.tsv.gz", entries, ("sequences", "features")),
    ]
