"""Where the public files for a species are."""

from collections.abc import Iterable
from typing import NamedTuple

from gograph.core.errors import GographError, unknown


class Species(NamedTuple):
    name: str
    taxon: int  # as GO and UniProt have it
    mnemonic: str = ""  # UniProt's, which names GO's annotation file
    string_taxon: int = 0  # where STRING uses another


class Source(NamedTuple):
    flag: str  # of `prepare`; several are separated by spaces
    name: str  # its path in the download folder
    url: str


SPECIES = (
    Species("human", 9606, "HUMAN"),
    Species("mouse", 10090, "MOUSE"),
    Species("rat", 10116, "RAT"),
    Species("pig", 9823, "PIG"),
    Species("cow", 9913, "BOVIN"),
    Species("chicken", 9031, "CHICK"),
    Species("xenopus", 8355, "XENLA"),
    Species("zebrafish", 7955, "DANRE"),
    Species("fly", 7227, "DROME"),
    Species("worm", 6239, "CAEEL"),
    Species("dictyostelium", 44689, "DICDI"),
    Species("arabidopsis", 3702, "ARATH"),
    Species("maize", 4577, "MAIZE"),
    Species("rice", 39947, "ORYSJ"),
    Species("yeast", 559292, "YEAST", 4932),
    Species("pombe", 284812, "SCHPO"),
    Species("candida", 237561, "CANAL"),
    Species("ecoli", 83333, "ECOLI", 511145),
    Species("bacillus", 224308, "BACSU"),
    Species("salmonella", 99287, "SALTY"),
    Species("pseudomonas", 208964, "PSEAE"),
    Species("putida", 160488, "PSEPK"),
    Species("syringae", 223283, "PSESM"),
    Species("helicobacter", 85962, "HELPY"),
    Species("streptococcus", 170187, "STRPN"),
    Species("mycoplasma", 243273, "MYCGE"),
    Species("methanocaldococcus", 243232, "METJA"),
    Species("sulfolobus", 273057, "SACS2"),
)

ONTOLOGY = Source("ontology", "go-basic.obo", "https://purl.obolibrary.org/obo/go/go-basic.obo")
_GAF = "https://current.geneontology.org/annotations/gaf/{mnemonic}-uniprot.gaf.gz"
_STRING = "https://stringdb-downloads.org/download/{kind}.v12.0/{taxon}.{kind}.v12.0.txt.gz"
_UNIPROT = (
    "https://rest.uniprot.org/uniprotkb/stream?query=organism_id:{taxon}&format=tsv"
    "&compressed=true&fields=accession,organism_id,sequence,xref_interpro"
)


def parse_species(species: str | Iterable[str | int]) -> list[Species]:
    """Species by name, by UniProt's mnemonic, or by taxon id, as "a,b" or as a list."""
    known = {str(key).lower(): entry for entry in SPECIES for key in entry if key}
    found = []
    for given in species.split(",") if isinstance(species, str) else species:
        name = str(given).strip().lower()
        if name in known:
            found.append(known[name])
        elif name.isascii() and name.isdigit():
            found.append(Species(name, int(name)))
        elif name:
            raise unknown("species (or give its taxon id)", name, (s.name for s in SPECIES))
    if not found:
        raise GographError("--species names no species; give some, such as human,yeast,4577")
    return list(dict.fromkeys(found))


def sources_of(species: Species) -> list[Source]:
    """GO names its files by mnemonic, so a species known only by taxon id has no GAF here."""
    taxon = species.string_taxon or species.taxon
    files = [
        ("network", "links.txt.gz", _STRING.format(kind="protein.links.detailed", taxon=taxon)),
        ("aliases", "aliases.txt.gz", _STRING.format(kind="protein.aliases", taxon=taxon)),
        ("sequences features", "uniprot.tsv.gz", _UNIPROT.format(taxon=species.taxon)),
    ]
    if species.mnemonic:
        files.insert(0, ("annotations", "annotations.gaf.gz", _GAF.format(**species._asdict())))
    return [Source(flag, f"{species.name}/{name}", url) for flag, name, url in files]
