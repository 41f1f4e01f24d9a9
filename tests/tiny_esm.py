"""A random ESM-2 in Hugging Face's layout, small enough to compile in a moment."""

import json

import numpy as np
from safetensors.numpy import save_file

from gograph.core.evidence import AMINO_ACIDS
from gograph.esm.checkpoint import BLOCK_NAMES

WIDTH = 12


def save_tiny_esm(folder, seed=0, **config):
    rng = np.random.default_rng(seed)
    shapes = {"hidden": (20, WIDTH), "hidden_out": (WIDTH, 20)}
    layers = {"encoder.emb_layer_norm_after": (WIDTH,)} | {
        f"encoder.layer.{layer}.{theirs}": (WIDTH,)
        if ours.endswith("norm")
        else shapes.get(ours, (WIDTH, WIDTH))
        for layer in range(2)
        for ours, theirs in BLOCK_NAMES.items()
    }
    arrays = {"embeddings.word_embeddings.weight": rng.normal(size=(33, WIDTH))}
    for name, shape in layers.items():
        arrays[f"{name}.weight"] = rng.normal(len(shape) == 1, 0.4, shape)
        arrays[f"{name}.bias"] = rng.normal(0, 0.2, shape[0])
    settings = {
        "model_type": "esm",
        "position_embedding_type": "rotary",
        "vocab_size": 33,
        "pad_token_id": 1,
        "mask_token_id": 32,
        "hidden_size": WIDTH,
        "intermediate_size": 20,
        "num_hidden_layers": 2,
        "num_attention_heads": 3,
        "layer_norm_eps": 1e-5,
        "token_dropout": True,
    }
    folder.mkdir(exist_ok=True)
    (folder / "config.json").write_text(json.dumps(settings | config))
    save_file({k: v.astype(np.float32) for k, v in arrays.items()}, folder / "model.safetensors")
    return str(folder)


def sequences_of(*lengths, seed=0):
    rng = np.random.default_rng(seed)
    letters = np.frombuffer(f"{AMINO_ACIDS}X".encode(), np.uint8)
    return [rng.choice(letters, length).tobytes() for length in lengths]
