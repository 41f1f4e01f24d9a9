"""ESM-2 checkpoints in Hugging Face's layout, as a Flax module and its parameters."""

import hashlib
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import jax
import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load_file

from gograph.core.arrays import Floats, Tree
from gograph.core.errors import GographError
from gograph.esm.hub import CONFIG, checkpoint_folder
from gograph.esm.model import ESM2
from gograph.esm.pooling import Pooling, split_model_name

BLOCK_NAMES = {
    "attention_norm": "attention.LayerNorm",
    "query": "attention.self.query",
    "key": "attention.self.key",
    "value": "attention.self.value",
    "attention_out": "attention.output.dense",
    "hidden_norm": "LayerNorm",
    "hidden": "intermediate.dense",
    "hidden_out": "output.dense",
}


@dataclass(frozen=True, eq=False)
class Pretrained:
    name: str  # loads the same model again, from any working folder
    module: ESM2
    params: Tree

    @property
    def width(self) -> int:
        """Of a protein's vector."""
        return self.module.width * len(self.module.pooling.parts)

    @property
    def digest(self) -> str:
        """Identifies the weights, wherever they came from and however they were stored."""
        module = self.module
        digest = hashlib.sha256(repr((module.heads, module.epsilon, module.token_dropout)).encode())
        for array in jax.tree.leaves(self.params):
            digest.update(np.ascontiguousarray(array).data)
        return digest.hexdigest()[:32]


def load_esm(model: str) -> Pretrained:
    """From a folder with `config.json` and safetensors weights, or by name from the hub.

    Either may be followed by a colon and a pooling, as in `facebook/esm2_t6_8M_UR50D:3,mean`.
    """
    model, pooling = split_model_name(model)
    local = Path(model).is_dir()
    folder = Path(model).resolve() if local else checkpoint_folder(model)
    files = sorted(folder.glob("*.safetensors"))
    if not files or not (folder / CONFIG).is_file():
        raise GographError(
            f"{model} has no config.json with *.safetensors weights (*.bin is not read); "
            "load it with transformers, write it with save_pretrained, and give that folder"
        )
    try:
        module = _module(json.loads((folder / CONFIG).read_bytes()), model, pooling or Pooling())
        stored = {name: array for file in files for name, array in load_file(file).items()}
        params = _params({name.removeprefix("esm."): a for name, a in stored.items()}, module)
    except (KeyError, ValueError, SafetensorError) as error:
        raise GographError(
            f"{model} is not a whole ESM-2 checkpoint ({error!r}); download it again"
        ) from None
    name = str(folder) if local else model
    return Pretrained(f"{name}:{pooling}" if pooling else name, module, params)


def _module(config: dict[str, Any], model: str, pooling: Pooling) -> ESM2:
    kind = config.get("model_type"), config.get("position_embedding_type")
    if kind != ("esm", "rotary") or config.get("emb_layer_norm_before"):
        raise GographError(
            f"{model} is not an ESM-2 model; "
            "compute other models' vectors elsewhere and give them to `prepare --embeddings`"
        )
    layers = config["num_hidden_layers"]
    if max(pooling.layers, default=0) >= layers:
        raise GographError(
            f"{model} has {layers} layers, so it cannot pool {pooling}; name layers below "
            f"{layers}, and the last one as mean or max"
        )
    return ESM2(
        vocabulary=config["vocab_size"],
        width=config["hidden_size"],
        layers=layers,
        heads=config["num_attention_heads"],
        hidden=config["intermediate_size"],
        epsilon=config["layer_norm_eps"],
        token_dropout=config["token_dropout"],
        pooling=pooling,
    )


def _params(stored: dict[str, Floats], module: ESM2) -> Tree:
    def layer(name: str) -> dict[str, Floats]:
        weight, bias = stored[f"{name}.weight"], stored[f"{name}.bias"]
        return {"scale" if weight.ndim == 1 else "kernel": weight.T, "bias": bias}

    blocks = [
        {ours: layer(f"encoder.layer.{i}.{theirs}") for ours, theirs in BLOCK_NAMES.items()}
        for i in range(module.depth)
    ]
    # Versions of transformers keep the rotary frequencies under different names, or leave them out.
    half = module.width // module.heads // 2
    kept = (array for name, array in stored.items() if name.endswith(".inv_freq"))
    params = {
        "tokens": {"embedding": stored["embeddings.word_embeddings.weight"]},
        "frequencies": next(kept, 10_000 ** (-np.arange(half) / half)),
        "blocks": jax.tree.map(lambda *arrays: np.stack(arrays), *blocks),
        "norm": layer("encoder.emb_layer_norm_after"),
    }
    return jax.tree.map(lambda array: np.asarray(array, np.float32), params)
