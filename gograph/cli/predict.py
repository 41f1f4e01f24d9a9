"""Flags of `gograph predict`."""

from typing import Any

from absl import flags

from gograph.cli.cluster import add_cluster_flags
from gograph.cli.command import Command
from gograph.cli.evidence import evidence_flags

COMMAND = Command("predict")
COMMAND.flag("run", "A run's folder, or the model folder copied out of one (default: built in)")
COMMAND.flag("out", "The file to write; .gz compresses it. Routes go beside it", required=True)
COMMAND.flag("proteins", "A list of ids of the model's own proteins, to annotate")
COMMAND.flag("fasta", "Protein sequences to annotate", flags.DEFINE_multi_string)
evidence_flags(COMMAND)
COMMAND.flag("aspect", "Some of mf,bp,cc (default: all that the model has)")
COMMAND.flag("format", "table (default), summary, gff3, gaf, gmt, gene2go or cafa")
COMMAND.flag("gff", "The genome's GFF3 or GTF. Results are then by gene, over its isoforms")
COMMAND.flag("genes", "Or a table of protein and gene, to the same end")
COMMAND.flag("ontology", "An OBO file. Results are given in this release of GO")
COMMAND.flag(
    "min_score",
    "The least score to write (default: each aspect's validation threshold; 0.01 for cafa)",
    flags.DEFINE_float,
)
COMMAND.flag("specific", "Only the most specific terms, and no vague ones", flags.DEFINE_bool)
COMMAND.flag(
    "min_ic",
    "The least information content, in bits: 4 drops terms of over 1 in 16 training proteins",
    flags.DEFINE_float,
)
COMMAND.flag("max_terms", "The most terms a protein (default for cafa: 1500)", flags.DEFINE_integer)
COMMAND.flag("report", "Also write this HTML page: coverage, routes, GO slim, a searchable table")
COMMAND.flag("author", "For cafa: the team's name. Adds the AUTHOR, MODEL, KEYWORDS and END lines")
COMMAND.flag("model_number", "With --author: the MODEL line (default 1)", flags.DEFINE_integer)
COMMAND.flag("keywords", "With --author: the KEYWORDS line (default: machine learning)")
add_cluster_flags(COMMAND)


@COMMAND.shows
def show(result: Any, given: dict[str, Any]) -> None:
    if result is not None:  # of several processes, only the first has one
        print(result)
