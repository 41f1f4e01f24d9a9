"""The flags that tell `predict` and `explain` about new proteins."""

from absl import flags

from gograph.cli.command import Command


def evidence_flags(command: Command) -> None:
    several = flags.DEFINE_multi_string
    command.flag("features", "New proteins' signatures: InterProScan output or a table", several)
    command.flag("network", "New proteins' edges: STRING links or an edge list", several)
    command.flag("aliases", "Joins the ids in those files: STRING aliases or a map", several)
    command.flag("hits", "Tabular hits against the model's proteins, in place of running DIAMOND")
    command.flag("embeddings", "New proteins' vectors, in place of computing them")
    command.flag("taxon", "The organism, by name or NCBI id, for proteins whose header names none")
    command.flag("taxa", "A table of protein and NCBI taxon id, for several organisms", several)
    command.flag("translate", "--fasta holds coding sequences: translate them", flags.DEFINE_bool)
