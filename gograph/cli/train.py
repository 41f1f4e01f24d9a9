from absl import flags

from gograph.cli.command import Command

COMMAND = Command("train")
COMMAND.flag("out", "The run's folder. The same command resumes a stopped run", required=True)
COMMAND.flag("data", "A dataset from `gograph prepare`. Default: the bundled human data")
COMMAND.flag("config", "A preset's name or a TOML file. Default: deepgraphgo")
COMMAND.flag("aspect", "Some of mf,bp,cc. Default: every aspect that has labels")
COMMAND.flag("set", "key=value, to change a setting", flags.DEFINE_multi_string)
COMMAND.flag("species", "Learn only from these names or taxon ids, as in human,10090")
COMMAND.flag("exclude_species", "Learn from all but these")
COMMAND.flag("overwrite", "Replace the run that --out holds", flags.DEFINE_boolean)
COMMAND.flag(
    "checkpoint_seconds",
    "Time between checkpoints. Default: 5, and 1 more for every 10 MB of training state",
    flags.DEFINE_float,
)
COMMAND.flag("profile", "A folder for a profiler trace of a few training steps")
COMMAND.flag("cluster", "slurm or tpu: find the other hosts of this job")
COMMAND.flag("coordinator", "HOST:PORT of process 0, to train on several hosts")
COMMAND.flag("processes", "How many processes train together", flags.DEFINE_integer)
COMMAND.flag("process_id", "Which of them this is, from 0", flags.DEFINE_integer)
