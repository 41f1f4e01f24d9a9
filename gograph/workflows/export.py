"""Write a trained model for use without gograph."""

import json
from collections.abc import Callable
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from gograph.core.errors import GographError, unknown
from gograph.core.files import PathLike, replacing
from gograph.core.progress import progress
from gograph.exporting.portable import Portable
from gograph.exporting.stablehlo import write_stablehlo
from gograph.formats.tensors import save_tensors
from gograph.methods.base import State
from gograph.methods.config import method_to_dict
from gograph.runs.bundle import Bundle, load_bundle

FORMAT_VERSION = 1
FORMATS = ("safetensors", "onnx", "stablehlo")
LARGEST_BYTES = 2_100_000_000  # protocol buffers and flatbuffers both end at 2 GiB


def export(run: PathLike, format: str, out: PathLike) -> list[Path]:
    """Write `model.json` and a file an aspect into the folder `out`. See docs/export.md."""
    write = _writer(format)
    bundle, folder = load_bundle(run), Path(out)
    if (model := bundle.method.portable(bundle.proteins)) is None:
        raise GographError(
            f"{method_to_dict(bundle.method)['method']} is not a single neural network, so it "
            "cannot be exported; export a deepgraphgo, deepgoa or deepgocnn run"
        )
    states = {aspect: fitted.state for aspect, fitted in bundle.models.items()}
    description = json.dumps(_description(bundle, model), indent=1)
    if (folder / "model.json").exists() and (folder / "model.json").read_text() != description:
        raise GographError(f"{folder} holds another model; delete it, or choose another --out")
    for aspect in states if format != "safetensors" else []:
        if (
            sum(t.nbytes for member in model.members(states[aspect]) for t in member.values())
            > LARGEST_BYTES
        ):
            raise GographError(
                f"{aspect} is over {format}'s limit of 2 GB; use --format safetensors"
            )

    files: dict[str, Callable[[Path], Any]] = {"model.json": lambda p: p.write_text(description)}
    if model.reference:
        files["inputs.safetensors"] = partial(save_tensors, model.reference)
    files |= {
        f"{aspect}.{format}": partial(write, model, aspect, states[aspect]) for aspect in states
    }
    with progress("exporting", len(files)) as advance:
        for name, make in files.items():
            with replacing(folder / name) as draft:
                make(draft)
            advance(1)
    print("\n".join(str(folder / name) for name in files))
    return [folder / name for name in files]


def _writer(format: str) -> Callable[[Portable, str, State, Path], None]:
    if format not in FORMATS:
        raise unknown("format", format, FORMATS)
    if format == "stablehlo":
        return write_stablehlo
    if format == "safetensors":
        return _write_safetensors
    if not find_spec("onnx"):
        raise GographError("--format onnx needs the onnx package; run `pip install onnx`")
    from gograph.exporting.onnx_graph import write_onnx

    return write_onnx


def _write_safetensors(model: Portable, aspect: str, state: State, path: Path) -> None:
    members = enumerate(model.members(state))
    save_tensors({f"{i}.{name}": t for i, tensors in members for name, t in tensors.items()}, path)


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
