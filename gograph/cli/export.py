from pathlib import Path
from typing import Any

from gograph.cli.command import Command

COMMAND = Command("export")
COMMAND.flag("run", "A finished run of a graph or sequence model, or its bundle", required=True)
COMMAND.flag("format", "safetensors, onnx or stablehlo", required=True)
COMMAND.flag("out", "The folder to write the model and its vocabularies to", required=True)


@COMMAND.shows
def show(files: list[Path], given: dict[str, Any]) -> None:
    print(*files, sep="\n")
