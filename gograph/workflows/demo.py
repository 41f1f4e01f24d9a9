"""The whole path from raw files to a trained and tested model, on the human data in the package."""

from collections.abc import Iterable
from pathlib import Path

from gograph.core.files import PathLike, check_folder
from gograph.core.ontology import ASPECTS, parse_aspects
from gograph.core.progress import say
from gograph.data.store import is_dataset, load_dataset
from gograph.report.results import Results
from gograph.workflows.demo_data import FOLDER, demo_dataset, prepare_demo
from gograph.workflows.evaluate import evaluate
from gograph.workflows.train import train

OUT = "gograph-demo"


def demo(
    out: PathLike = OUT, aspect: str | Iterable[str] = ASPECTS, overwrite: bool = False
) -> dict[str, Results]:
    """Prepare the bundled human data, train a small DeepGraphGO on it, and test that.

    Args:
        out: The folder to leave the dataset in, as `data`, and the runs, as `run` and `naive`.
        aspect: Some of "mf,bp,cc".
        overwrite: Replace another dataset or run that is there.

    Returns:
        The test metrics of "demo" and of "naive", as `evaluate` gives them.

    Example:
        >>> gograph.demo(aspect="mf")["demo"]["mf"]["fmax"]
    """
    check_folder(out, [])
    folder, aspects = Path(out), parse_aspects(aspect)
    data = folder / "data"
    say(f"[1/3] Preparing the bundled human data (its credits: {FOLDER / 'CREDITS.md'})")
    if not (is_dataset(data) and _fingerprint(data) == _fingerprint(demo_dataset())):
        prepare_demo(data, overwrite)
    say("[2/3] Training the `demo` preset, and term frequencies (`naive`) to set beside it")
    run = train(folder / "run", data, "demo", aspects, overwrite=overwrite)
    naive = train(folder / "naive", data, "naive", aspects, overwrite=overwrite)
    say("[3/3] Evaluating both on the test proteins")
    return {"demo": evaluate(run), "naive": evaluate(naive)}


def _fingerprint(folder: Path) -> str:
    return str(load_dataset(folder).manifest["fingerprint"])
