"""Flags of `gograph demo`."""

from absl import flags

from gograph.cli.command import Command

COMMAND = Command("demo")
COMMAND.flag("out", "The folder to leave the dataset and the run in (default: gograph-demo)")
COMMAND.flag("aspect", "Some of mf,bp,cc (default: all three)")
COMMAND.flag(
    "overwrite", "Replace another dataset or run that is in that folder", flags.DEFINE_bool
)
