from absl.flags import DEFINE_boolean

from gograph.cli.command import Command

COMMAND = Command("download")
COMMAND.flag("species", "Names or NCBI taxon ids, such as human,yeast,4577", required=True)
COMMAND.flag("out", "The folder for the files; those already there are kept", required=True)
COMMAND.flag("mirror", "A server to ask in place of the public ones, for the same paths")
COMMAND.flag("overwrite", "Fetch every file afresh, to get the current releases", DEFINE_boolean)
