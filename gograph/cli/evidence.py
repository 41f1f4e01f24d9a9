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
    command.flag("taxon", "The NCBI taxon id, for headers without OX=", flags.DEFINE_integer)
