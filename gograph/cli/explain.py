"""Flags of `gograph explain`."""

from typing import Any

from absl import flags

from gograph.cli.command import Command
from gograph.cli.evidence import evidence_flags

COMMAND = Command("explain")
COMMAND.flag("run", "A run's folder, or the model folder copied out of one (default: built in)")
COMMAND.flag(
    "protein", "The id of one of the model's proteins, or of one in --fasta", required=True
)
COMMAND.flag(
    "term",
    "A GO id (default: the best of the protein's most specific terms in each aspect)",
    flags.DEFINE_multi_string,
)
COMMAND.flag("out", "Also write this HTML page, with each term's place in the GO graph")
COMMAND.flag("fasta", "Sequences, if the protein is new to the model", flags.DEFINE_multi_string)
evidence_flags(COMMAND)


@COMMAND.shows
def show(explanations: Any, given: dict[str, Any]) -> None:
    from gograph.report.explanation import print_explanations  # not needed for --help

    print_explanations(explanations)
    if "out" in given:
        print(f"The page is {given['out']}")
