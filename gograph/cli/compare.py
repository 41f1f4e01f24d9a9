from absl import flags

from gograph.cli.command import Command
from gograph.cli.evaluate import add_scoring_flags

COMMAND = Command("compare")
COMMAND.flag("run", "Runs of one dataset, or a glob", flags.DEFINE_multi_string, required=True)
COMMAND.flag("out", "A file for the HTML report")
add_scoring_flags(COMMAND)
COMMAND.flag("bootstrap", "Resamples of the proteins. Default: 1000", flags.DEFINE_integer)
COMMAND.flag(
    "breakdown",
    "Tables by species, place in the network and difficulty. --nobreakdown skips them",
    flags.DEFINE_boolean,
)
