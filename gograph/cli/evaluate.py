from absl import flags

from gograph.cli.command import Command


def add_scoring_flags(command: Command) -> None:
    """The flags that `evaluate` and `compare` share."""
    command.flag("json", "A file for the results")
    command.flag("aspect", "Some of mf,bp,cc. Default: all there are")
    command.flag("protocol", "cafa (default), kaggle, deepgraphgo or deepgoa")
    command.flag("split", "A run's test (default) or valid proteins")
    command.flag(
        "subset",
        "Of those: all (default), network, homologous, neither, difficult, sequence, or a taxon id",
    )
    command.flag("hits", "Homology hits among the dataset's proteins, in place of running DIAMOND")
    command.flag("data", "Where the run's dataset is now, if it has moved")
    command.flag(
        "min_proteins",
        "For --protocol deepgoa, the training proteins that a term needs. Default: 25, 150 in bp",
        flags.DEFINE_integer,
    )


COMMAND = Command("evaluate")
COMMAND.flag("run", "A folder from `gograph train`")
COMMAND.flag("predictions", "Or any tool's file of protein, term and score")
COMMAND.flag("truth", "With --predictions: a table of protein and term")
COMMAND.flag("ontology", "With --predictions: the OBO file")
COMMAND.flag("ia", "Information accretion by term. Default for a run: from its training labels")
add_scoring_flags(COMMAND)
COMMAND.flag("propagation", "max, fill or none, in place of the protocol's")
COMMAND.flag("step", "The distance between thresholds", flags.DEFINE_float)
COMMAND.flag(
    "max_terms", "Cap a protein's terms in an aspect, as cafaeval does", flags.DEFINE_integer
)
COMMAND.flag("roots", "Count each aspect's root as a term", flags.DEFINE_boolean)
COMMAND.flag(
    "breakdown", "Also by species, place in the network and difficulty", flags.DEFINE_boolean
)
COMMAND.flag("bootstrap", "Resamples of the proteins, for 95% intervals", flags.DEFINE_integer)
COMMAND.flag("against", "A second run or prediction file, for a paired bootstrap test")
