from typing import Any

from absl import flags

from gograph.cli.command import Command


def add_scoring_flags(command: Command) -> None:
    """The flags that `evaluate` and `compare` share."""
    many = flags.DEFINE_multi_string
    command.flag("truth", "For --predictions: GAFs, or tables of protein and term", many)
    command.flag("ontology", "With --truth: the OBO file")
    command.flag("data", "The dataset to score --predictions on, or a run's if it has moved")
    command.flag(
        "known", "Earlier labels (GAFs or tables), to leave out of truth and predictions", many
    )
    command.flag("terms", "The terms that count: a list of GO ids, or an OBO file")
    command.flag("evidence", "GAF evidence codes, or all. Default: EXP,IDA,IPI,IMP,IGI,IEP,TAS,IC")
    command.flag(
        "ia", "Information accretion by term. Default on a dataset: from its training labels"
    )
    command.flag("json", "A file for the results")
    command.flag("aspect", "Some of mf,bp,cc. Default: all there are")
    command.flag("protocol", "cafa (default), cafa6, kaggle (CAFA 5's), deepgraphgo or deepgoa")
    command.flag("split", "A dataset's test (default) or valid proteins")
    command.flag(
        "subset",
        "Of those: all (default), network, homologous, neither, difficult, sequence, a band such "
        "as identity_40-60, or a taxon id. Or those annotated before: limited or partial",
    )
    command.flag("hits", "Homology hits among the dataset's proteins, in place of running DIAMOND")
    command.flag(
        "min_proteins",
        "For --protocol deepgoa, the training proteins that a term needs. Default: 25, 150 in bp",
        flags.DEFINE_integer,
    )


COMMAND = Command("evaluate")
COMMAND.flag("run", "A folder from `gograph train`")
COMMAND.flag("predictions", "Or any tool's file of protein, term and score")
add_scoring_flags(COMMAND)
COMMAND.flag("propagation", "max, fill or none, in place of the protocol's")
COMMAND.flag("step", "The distance between thresholds", flags.DEFINE_float)
COMMAND.flag(
    "max_terms", "Cap a protein's terms in an aspect, as cafaeval does", flags.DEFINE_integer
)
COMMAND.flag("roots", "Count each aspect's root as a term", flags.DEFINE_boolean)
COMMAND.flag(
    "breakdown",
    "Also by species, place in the network and identity to the training proteins",
    flags.DEFINE_boolean,
)
COMMAND.flag("bootstrap", "Resamples of the proteins, for 95% intervals", flags.DEFINE_integer)
COMMAND.flag("against", "A second run or prediction file, for a paired bootstrap test")


@COMMAND.shows
def show(results: dict[str, Any], given: dict[str, Any]) -> None:
    from gograph.report.results import print_results  # --help need not wait for it

    print_results(results, given.get("against"))
