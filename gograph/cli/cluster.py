"""The flags of the commands that can run on several hosts."""

from absl import flags

from gograph.cli.command import Command


def add_cluster_flags(command: Command) -> None:
    command.flag("cluster", "slurm or tpu: find the other hosts of this job")
    command.flag("coordinator", "HOST:PORT of process 0, to work on several hosts")
    command.flag("processes", "How many processes work together", flags.DEFINE_integer)
    command.flag("process_id", "Which of them this is, from 0", flags.DEFINE_integer)
