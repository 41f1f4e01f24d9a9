"""The human data in the package, as a dataset."""

from importlib.metadata import version
from pathlib import Path

from filelock import FileLock

from gograph.core.files import cache_folder
from gograph.core.progress import say
from gograph.data.store import is_dataset
from gograph.workflows.prepare import prepare

FOLDER = Path(__file__).parent.parent / "demo_data"


def demo_dataset() -> Path:
    """The demo data as a dataset, prepared into the user's cache when it is first asked for."""
    folder = cache_folder("demo") / version("gograph")
    with FileLock(f"{folder}.lock"):
        if not is_dataset(folder):
            say(f"Preparing the bundled demo data in {folder}")
            prepare_demo(folder, overwrite=False)
    return folder


def prepare_demo(out: Path, overwrite: bool) -> None:
    prepare(
        ontology=FOLDER / "go.obo.gz",
        annotations=FOLDER / "annotations.gaf.gz",
        network=FOLDER / "network.tsv.gz",
        features=FOLDER / "pfam.tsv.gz",
        sequences=FOLDER / "sequences.fasta.gz",
        split="random",
        out=out,
        overwrite=overwrite,
    )
