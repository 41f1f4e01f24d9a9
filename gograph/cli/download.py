import shlex
from pathlib import Path
from typing import Any

from absl.flags import DEFINE_boolean

from gograph.cli.command import Command

COMMAND = Command("download")
COMMAND.flag("species", "Names or NCBI taxon ids, such as human,yeast,4577")
COMMAND.flag(
    "swissprot", "Swiss-Prot's proteins with experimental GO terms, of all species", DEFINE_boolean
)
COMMAND.flag("out", "The folder for the files; those already there are kept", required=True)
COMMAND.flag("mirror", "A server to ask in place of the public ones, for the same paths")
COMMAND.flag("overwrite", "Fetch every file afresh, to get the current releases", DEFINE_boolean)


@COMMAND.shows
def _show(files: dict[str, list[Path]], given: dict[str, Any]) -> None:
    """Prints the `prepare` command that reads the files."""
    folder = Path(given["out"])
    labelled = {folder, *(path.parent for path in files.get("annotations", []))}
    for species in sorted({path.parent for paths in files.values() for path in paths} - labelled):
        print(f"No GAF was found for {species.name}; its proteins will have no labels.")
    flags = files | {"out": [folder / "dataset"]}
    flags.setdefault("annotations", [Path("YOUR_ANNOTATIONS.gaf")])
    # An absolute path cannot be taken for a flag, and works from any folder.
    lines = [
        shlex.join([f"--{flag}", *(str(path.absolute()) for path in paths)])
        for flag, paths in flags.items()
    ]
    print("\nNext:\n" + " \\\n  ".join(["gograph prepare", *lines]))
