"""Well-known formats, so that a file which a reader does not take is refused by its name."""

import re

from gograph.core.errors import GographError
from gograph.core.files import PathLike

# A format, the start of a line that gives it away, and what to give in its place.
_FORMATS = (
    ("GPAD", r"!gpad?-version|(\S*\t){3}GO:\d{7}\t\S*\tECO:", "the GAF of the same release"),
    ("GPI", r"!gpi-version", "the GAF of the same release"),
    ("a GAF", r"!gaf-version", ""),
    (
        "InterProScan's GFF3",
        r"##interproscan-version|[^\t]+\t[^\t]+\tprotein_match\t\d",
        "its TSV (interproscan.sh -f tsv)",
    ),
    ("GFF or GTF", r"##gff-version|([^\t]+\t){3}\d+\t\d+\t[^\t]+\t[-+.]\t[.012]\t\w+[= ]", ""),
    ("an OBO ontology", r"format-version: |\[Term\]$", ""),
    ("a web page", r"<!DOCTYPE html|<html[ >]", "the file itself, downloaded again"),
    ("XML", r"<\?xml ", "the same tool's tab-separated output"),
    ("JSON", r'[\[{]$|\[?\{ *"[^"]+" *:', "the same tool's tab-separated output"),
    ("a Git LFS pointer", r"version https://git-lfs", "the file itself (git lfs pull)"),
    ("GenBank", r"LOCUS {3,}\S+ +\d+ (bp|aa)", "its proteins as FASTA"),
    ("UniProt's text format", r"ID   \S+ +(Un)?reviewed;", "UniProt's FASTA or TSV export"),
    ("BLAST's pairwise report", r"T?BLAST[PNX] \d+\.\d|Query= ", "its table (-outfmt 6)"),
    ("HMMER's report", r"# hmm(search|scan) :: ", "its table (--tblout or --domtblout)"),
    ("BioGRID's TAB format", r"#?BioGRID Interaction ID\t", "BioGRID's MITAB download"),
    (
        "UniProt's idmapping_selected.tab",
        r"[A-Z\d]{6,10}\t[A-Z\d]+_[A-Z\d]+\t([^\t]*\t){5}UniRef100_",
        "the same species' idmapping.dat",
    ),
)
_FASTA = re.compile(r"^>.*\n[A-Z*-]+$", re.IGNORECASE | re.MULTILINE)


def refuse_foreign(path: PathLike, lines: list[str], what: str, accepted: str) -> None:
    """Stops if a file's first lines show it to be in a format that is no table of `what`."""
    found = [("FASTA", "")] if _FASTA.search("\n".join(lines)) else []
    for name, start, instead in _FORMATS:
        if any(re.match(start, line, re.IGNORECASE) for line in lines):
            found.append((name, instead))
    if found:
        name, instead = found[0]
        raise GographError(
            f"{path} is {name}, which is not read as {what}; give {instead or accepted}"
        )
