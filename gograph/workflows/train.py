"""`gograph train`: fit a method to a dataset, and leave a run."""

from collections.abc import Iterable
from pathlib import Path

from gograph.core.errors import GographError
from gograph.core.files import PathLike, check_apart, check_folder, check_outputs
from gograph.data.dataset import Dataset
from gograph.methods.base import Method
from gograph.methods.config import Overrides
from gograph.methods.registry import Plugins, load_plugins
from gograph.ops import runtime
from gograph.runs.out_of_fold import write_out_of_fold
from gograph.runs.plan import Species, make_plan
from gograph.runs.run import Run
from gograph.runs.training import Training
from gograph.training import distributed
from gograph.training.context import FitContext
from gograph.workflows.training_inputs import input_paths, open_dataset, open_method


def train(
    out: PathLike,
    data: PathLike | Dataset | None = None,
    config: PathLike | Method | Run = "deepgraphgo",
    aspect: str | Iterable[str] | None = None,
    set: Overrides = (),
    species: Species = (),
    exclude_species: Species = (),
    overwrite: bool = False,
    checkpoint_seconds: float | None = None,
    profile: PathLike | None = None,
    coordinator: str | None = None,
    processes: int | None = None,
    process_id: int | None = None,
    cluster: str | None = None,
    *,
    seed: int | None = None,
    epochs: int | None = None,
    tensorboard: bool = False,
    out_of_fold: PathLike | None = None,
    plugin: Plugins = (),
) -> Run:
    """Train into a folder, or resume the same training there. See docs/training.md.

    Args:
        out: The run's folder.
        data: A dataset or its folder. By default, the bundled human data. A dataset that was
            made or changed in memory is first stored in the user's cache.
        config: A preset's name, a TOML file, a method, or a run whose settings to use.
        aspect: Some of "mf,bp,cc". By default, all that have labels.
        set: Settings to change, as `{"k": 10}` or `["k=10"]`.
        species: Learn and validate only on these taxa, by name or NCBI id.
        exclude_species: Learn and validate on all but these.
        overwrite: Replace the run that `out` holds, once the new one is complete.
        checkpoint_seconds: The time between checkpoints. By default it grows with the model.
        profile: A folder for a profiler trace of a few training steps.
        coordinator: HOST:PORT of process 0, to train on several hosts.
        processes: How many processes train together.
        process_id: Which of them this is, from 0.
        cluster: "slurm" or "tpu", in place of the three before.
        seed: Short for that setting in `set`.
        epochs: Short for that setting in `set`.
        tensorboard: Also log every epoch to `out`/tensorboard.
        out_of_fold: A file for the run's scores on the dataset's test proteins.
        plugin: Python files that define methods; see docs/extending.md.

    Returns:
        The finished run.

    Example:
        >>> run = gograph.train("runs/fast", "data", "deepgraphgo-fast", "mf", epochs=2)
        >>> run.record["valid_fmax"]["mf"]
    """
    load_plugins(plugin)
    method = open_method(config, set, seed=seed, epochs=epochs)
    if checkpoint_seconds is not None and not checkpoint_seconds >= 0:
        raise GographError(f"--checkpoint_seconds must be 0 or more, not {checkpoint_seconds}")
    distributed.join(coordinator, processes, process_id, cluster)
    runtime.start()
    with distributed.together():
        plan = make_plan(method, open_dataset(data), aspect, species, exclude_species)
    distributed.require_same(**{"settings or data": plan.digest})
    if out_of_fold is not None and not plan.tasks.keys() & plan.dataset.test.keys():
        raise GographError("--out_of_fold needs test proteins; prepare the dataset with --folds")
    inputs = input_paths(plan, config, plugin)
    distributed.on_first(lambda: _check_outputs(out, profile, out_of_fold, inputs))

    trace = Path(profile) if profile else None
    context = FitContext(checkpoint_seconds=checkpoint_seconds, profile=trace)
    run = Training(plan, Path(out), context, overwrite, tensorboard).run()
    if out_of_fold is not None:
        distributed.on_first(lambda: write_out_of_fold(run.bundle, plan.dataset, out_of_fold))
    return run


def _check_outputs(
    out: PathLike, profile: PathLike | None, out_of_fold: PathLike | None, inputs: list[PathLike]
) -> None:
    check_folder(out, inputs, "run")
    check_outputs([out_of_fold], inputs)
    check_apart([profile, out_of_fold], out, "run")
    if profile:
        check_folder(profile, inputs)
        check_apart([out_of_fold], profile)
