import shlex
from typing import TYPE_CHECKING, Any

from absl import flags

from gograph.cli.cluster import add_cluster_flags
from gograph.cli.command import Command

if TYPE_CHECKING:
    from gograph.runs.run import Run

COMMAND = Command("train")
COMMAND.flag("out", "The run's folder. The same command resumes a stopped run", required=True)
COMMAND.flag("data", "A dataset from `gograph prepare`. Default: the bundled human data")
COMMAND.flag("config", "A preset's name or a TOML file. Default: deepgraphgo")
COMMAND.flag("aspect", "Some of mf,bp,cc. Default: every aspect that has labels")
COMMAND.flag("set", "key=value, to change a setting", flags.DEFINE_multi_string)
COMMAND.flag("seed", "Short for --set seed=N", flags.DEFINE_integer)
COMMAND.flag("epochs", "Short for --set epochs=N", flags.DEFINE_integer)
COMMAND.flag("species", "Learn only from these names or taxon ids, as in human,10090")
COMMAND.flag("exclude_species", "Learn from all but these")
COMMAND.flag(
    "overwrite", "Replace the run in --out, once the new one is done", flags.DEFINE_boolean
)
COMMAND.flag(
    "checkpoint_seconds",
    "Time between checkpoints. Default: 5, and 1 more for every 10 MB of training state",
    flags.DEFINE_float,
)
COMMAND.flag("tensorboard", "Also log every epoch to OUT/tensorboard", flags.DEFINE_boolean)
COMMAND.flag("out_of_fold", "A file for the scores of the dataset's test fold, for stacking")
COMMAND.flag("profile", "A folder for a profiler trace of a few training steps")
add_cluster_flags(COMMAND)


@COMMAND.shows
def show(run: "Run", given: dict[str, Any]) -> None:
    from gograph.training.distributed import is_first

    if not is_first():
        return
    for aspect, seconds in run.seconds.items():
        print(
            f"{aspect}: validation Fmax {_figures(run.record, aspect)}, trained in {seconds:.1f} s"
        )
    if "out_of_fold" in given:
        print(f"Wrote {given['out_of_fold']}")
    if run.was_finished:
        print(f"{run} already holds this run, finished; --overwrite trains it again")
    else:
        print(f"Saved {run}. Next: gograph evaluate --run {shlex.quote(str(run))}")


def _figures(record: dict[str, Any], aspect: str) -> str:
    """First the figure on proteins that no setting changes, since that one ranks runs."""
    own = f"{record['valid_fmax'][aspect]:.3f}"
    if "fixed_fmax" not in record:  # a run of format 1
        return own
    fixed, count = record["fixed_fmax"][aspect], record["fixed_proteins"][aspect]
    text = f"{fixed:.3f} on all {count:,} proteins"
    if record["fixed_subset"][aspect] == "network":
        text = f"{fixed:.3f} on the {count:,} proteins in the network"
    if (own, record["valid_proteins"][aspect]) != (f"{fixed:.3f}", count):
        text += (
            f" ({own} on the {record['valid_proteins'][aspect]:,} that this method validates on)"
        )
    return text
