"""Protein function prediction on JAX. Every command is a function of the same name here."""

from importlib import import_module
from typing import Any

from gograph.core.errors import GographError as GographError

COMMANDS = {
    "demo": "Prepare, train, evaluate and predict on the bundled human data",
    "download": "Fetch GO, annotation, STRING and UniProt files for some species",
    "prepare": "Turn raw files into a dataset",
    "train": "Fit a method to a dataset",
    "evaluate": "Score a run, or any tool's predictions",
    "compare": "Set several runs side by side",
    "predict": "Annotate proteins with a trained model",
    "explain": "Show the evidence behind a prediction",
    "embed": "Compute ESM-2 vectors for sequences",
    "export": "Write a model for use in other tools",
}


def __getattr__(name: str) -> Any:
    """Import a workflow when it is first used, so that only those that need JAX pay for it."""
    if name not in COMMANDS:
        raise AttributeError(f"module 'gograph' has no attribute {name!r}")
    return getattr(import_module(f"gograph.workflows.{name}"), name)


def __dir__() -> list[str]:
    return [*COMMANDS, "GographError"]
