"""`gograph export`: write a trained model for use without gograph."""

import json
from dataclasses import replace
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from gograph.core.errors import GographError, unknown
from gograph.core.files import PathLike, check_folder, check_outputs, kinds_of, replacing_in
from gograph.core.progress import progress
from gograph.exporting.portable import FileFormat, Portable
from gograph.formats.tensors import save_tensors
from gograph.methods.config import method_to_dict
from gograph.methods.registry import Plugins, load_plugins
from gograph.methods.trained import Trained
from gograph.runs.bundle import Bundle, load_bundle

FORMAT_VERSION = 1
FORMATS = {
    "safetensors": "gograph.exporting.weights",
    "onnx": "gograph.exporting.onnx_graph",
    "stablehlo": "gograph.exporting.stablehlo",
}
DESCRIPTION, INPUTS = "model.json", "inputs.safetensors"
LARGEST_BYTES = 2_100_000_000  # protocol buffers and flatbuffers both end at 2 GiB
TOLERANCE = 1e-4  # between an export's scores and the model's own


def export(
    run: PathLike | Bundle, format: str, out: PathLike, *, plugin: Plugins = ()
) -> list[Path]:
    """Write `model.json` and a file an aspect into a folder. See docs/export.md.

    Each file is read back and run on a few proteins. Unless it gives the model's own scores,
    nothing is written.

    Args:
        run: A finished run of a graph or sequence model, its bundle, or a loaded model.
        format: "safetensors", "onnx" or "stablehlo".
        out: The folder to write to. Other files in it stay.
        plugin: Python files that define methods; see docs/extending.md.

    Returns:
        The files written.

    Example:
        >>> gograph.export("runs/fast", "onnx", "exported")
    """
    load_plugins(plugin)
    file_format, folder = _file_format(format), Path(out)
    source = getattr(run, "bundle", run)
    bundle = source if isinstance(source, Bundle) else load_bundle(source)
    if (model := bundle.method.portable(bundle.proteins)) is None:
        raise GographError(
            f"{method_to_dict(bundle.method)['method']} is not a single neural network, so it "
            "cannot be exported; export a deepgraphgo, deepgoa or deepgocnn run"
        )
    description = json.dumps(_description(bundle, model), indent=1)
    names = [DESCRIPTION, *([INPUTS] if model.reference else [])]
    names += [f"{aspect}.{format}" for aspect in bundle.models]
    _check_outputs(folder, names, description)

    with replacing_in(folder) as draft, progress("exporting", len(bundle.models)) as advance:
        (draft / DESCRIPTION).write_text(description)
        if model.reference:
            save_tensors(model.reference, draft / INPUTS)
        for aspect in bundle.models:
            _write_checked(bundle, model, aspect, file_format, draft / f"{aspect}.{format}")
            advance(1)
    return [folder / name for name in names]


def _file_format(format: str) -> FileFormat:
    if format not in FORMATS:
        raise unknown("format", format, FORMATS)
    if format == "onnx" and not (find_spec("onnx") and find_spec("onnxruntime")):
        raise GographError("--format onnx needs two packages; run `pip install onnx onnxruntime`")
    found: FileFormat = import_module(FORMATS[format]).FORMAT
    return found


def _check_outputs(folder: Path, names: list[str], description: str) -> None:
    """The only input is a run or a model, which the guard keeps without being told of it."""
    check_folder(folder, [], "export")
    check_outputs([folder / name for name in names], [], "export")
    if kinds_of(folder):
        if (folder / DESCRIPTION).read_text() != description:
            raise GographError(f"{folder} holds another model; delete it, or choose another --out")
    elif taken := [name for name in names if (folder / name).exists()]:
        raise GographError(f"{folder} holds {taken[0]} but is no export; choose another --out")


def _write_checked(
    bundle: Bundle, model: Portable, aspect: str, file_format: FileFormat, path: Path
) -> None:
    method, state, (rows, inputs) = bundle.method, bundle.models[aspect].state, model.sample()
    if isinstance(method, Trained):  # exports compute in float32
        bundle = replace(bundle, method=replace(method, precision="float32"))
    expected = bundle.scores(aspect, bundle.proteins, rows).dense()
    try:
        size = sum(tensor.nbytes for member in model.members(state) for tensor in member.values())
        if size > LARGEST_BYTES and path.suffix != ".safetensors":
            raise GographError(f"{path.name} would be over 2 GB; use --format safetensors")
        file_format.write(model, aspect, state, path)
        gap = np.abs(file_format.run(model, path, inputs) - expected).max()
        difference = "" if gap <= TOLERANCE else f"scores differ by up to {gap:.2g}"
    except (KeyError, IndexError, TypeError, ValueError) as error:
        difference = f"its weights do not fit them: {error!r}"
    if difference:
        raise GographError(
            f"the exported equations are not those of this {method_to_dict(method)['method']} "
            f"model ({difference}), so nothing was written; a method that changes the network "
            "must override `portable`"
        )


def _description(bundle: Bundle, model: Portable) -> dict[str, Any]:
    aspects = {
        aspect: {
            "threshold": fitted.threshold,
            "terms": bundle.ontology.ids[fitted.state["terms"]].tolist(),
            "names": bundle.ontology.names[fitted.state["terms"]].tolist(),
        }
        for aspect, fitted in bundle.models.items()
    }
    return {
        "format_version": FORMAT_VERSION,
        "config": method_to_dict(bundle.method),
        "ontology_release": bundle.ontology.release,
        "inputs": {name: {"dtype": t.__name__, "axes": a} for name, (t, a) in model.inputs.items()},
        "aspects": aspects,
        **model.vocabularies,
    }
