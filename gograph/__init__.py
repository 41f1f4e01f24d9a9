"""Protein function prediction on JAX. Every command is a function of the same name here.

Each function is imported when it is first used, so that only those that need JAX pay for it.
See docs/python.md.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from gograph.core.errors import GographError as GographError

COMMANDS = {
    "demo": "Prepare, train, evaluate and predict on the bundled human data",
    "download": "Fetch GO, annotation, STRING and UniProt files for some species",
    "prepare": "Turn raw files into a dataset",
    "train": "Fit a method to a dataset",
    "sweep": "Train a grid of settings and seeds, and rank them",
    "evaluate": "Score a run, or any tool's predictions",
    "compare": "Set several runs side by side",
    "predict": "Annotate proteins with a trained model",
    "explain": "Show the evidence behind a prediction",
    "embed": "Compute ESM-2 vectors for sequences",
    "export": "Write a model for use in other tools",
    "info": "Say what a dataset, run or model holds",
}
# The functions that are not commands, and their modules.
FUNCTIONS = {
    "batches": "gograph.workflows.batches",
    "load": "gograph.annotation.model",
    "load_plugins": "gograph.methods.registry",
}

if TYPE_CHECKING:  # editors and type checkers read this branch, and Python runs the other
    from gograph import metrics as metrics
    from gograph.annotation.model import load as load
    from gograph.methods.registry import load_plugins as load_plugins
    from gograph.workflows.batches import batches as batches
    from gograph.workflows.compare import compare as compare
    from gograph.workflows.demo import demo as demo
    from gograph.workflows.download import download as download
    from gograph.workflows.embed import embed as embed
    from gograph.workflows.evaluate import evaluate as evaluate
    from gograph.workflows.explain import explain as explain
    from gograph.workflows.export import export as export
    from gograph.workflows.info import info as info
    from gograph.workflows.predict import predict as predict
    from gograph.workflows.prepare import prepare as prepare
    from gograph.workflows.sweep import sweep as sweep
    from gograph.workflows.train import train as train
else:

    def __getattr__(name: str) -> Any:
        if name == "metrics":
            return import_module("gograph.metrics")
        if name not in COMMANDS | FUNCTIONS:
            raise AttributeError(f"module 'gograph' has no attribute {name!r}")
        return getattr(import_module(FUNCTIONS.get(name, f"gograph.workflows.{name}")), name)


def __dir__() -> list[str]:
    return [*COMMANDS, *FUNCTIONS, "metrics", "GographError"]
