from typing import Any

from absl import flags

from gograph.cli.command import Command
from gograph.cli.evaluate import add_scoring_flags

COMMAND = Command("compare")
COMMAND.flag("run", "Runs of one dataset, or a glob", flags.DEFINE_multi_string)
COMMAND.flag(
    "predictions", "Other tools' files of protein, term and score", flags.DEFINE_multi_string
)
COMMAND.flag("protein", "Also show this protein's terms under every method, beside its truth")
COMMAND.flag("out", "A file for the HTML report")
add_scoring_flags(COMMAND)
COMMAND.flag("bootstrap", "Resamples of the proteins. Default: 1000", flags.DEFINE_integer)
COMMAND.flag(
    "breakdown",
    "Tables by species, place in the network and identity. --nobreakdown skips them",
    flags.DEFINE_boolean,
)


@COMMAND.shows
def show(results: dict[str, Any], given: dict[str, Any]) -> None:
    from gograph.report.comparison import print_comparison  # --help need not wait for it

    print_comparison(results)
