"""ESM-2's mean vectors from gograph and from its peers, on the same windows."""

import json
import os
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
from safetensors.numpy import load_file

from benchmarks.harness import Figures
from gograph.esm.batches import END, FIRST_LETTER, LETTERS, PAD, START, windows
from gograph.formats.fasta import read_fasta

# From [batch, tokens], padded, to [batch, width] sums over the residues.
Network = Callable[[np.ndarray], np.ndarray]
CORES = len(os.sched_getaffinity(0))


def gograph(fasta: str, model: str, out: str, precision: str) -> Figures:
    import jax

    from gograph import embed
    from gograph.esm.embed import Embedder

    untimed, seconds = Embedder.embed, []

    def timed(self: Embedder, *arguments: Any) -> np.ndarray:
        self._program  # noqa: B018 (compiles, which belongs to start-up)
        began = time.perf_counter()
        vectors = untimed(self, *arguments)
        seconds.append(time.perf_counter() - began)
        return vectors

    Embedder.embed = timed
    embed(fasta, out, model, precision=precision)
    memory = jax.local_devices()[0].memory_stats() or {}
    return {"steady_seconds": sum(seconds), "device_gb": memory.get("peak_bytes_in_use", 0) / 1e9}


def peer(
    name: str, fasta: str, model: str, out: str, precision: str, tokens: int, workers: int
) -> Figures:
    """`workers` threads share the cores, each with a length-sorted batch of up to `tokens`."""
    network = PEERS[name](Path(model), precision, max(CORES // workers, 1))
    # A table is many times as fast as a tokenizer, which would starve a GPU.
    table = np.array([FIRST_LETTER + LETTERS.find(chr(code)) for code in range(128)])
    sequences = [record.sequence for record in read_fasta(fasta)]
    began = time.perf_counter()
    pieces = [(owner, window) for owner, each in enumerate(sequences) for window in windows(each)]
    pieces.sort(key=lambda piece: len(piece[1]), reverse=True)
    batches, start = [], 0
    while start < len(pieces):
        height = max(tokens // (len(pieces[start][1]) + 2), 1)
        batches.append([window for _, window in pieces[start : start + height]])
        start += height

    def run(batch: list[bytes]) -> np.ndarray:
        rows = np.full((len(batch), len(batch[0]) + 2), PAD)
        for row, window in zip(rows, batch, strict=True):
            row[: len(window) + 2] = np.r_[START, table[np.frombuffer(window, np.uint8)], END]
        return network(rows)

    with ThreadPoolExecutor(workers) as pool:
        by_window = np.concatenate(list((pool.map if workers > 1 else map)(run, batches)))
    sums = np.zeros((len(sequences), by_window.shape[1]), np.float32)
    np.add.at(sums, [owner for owner, _ in pieces], by_window)
    seconds = time.perf_counter() - began
    np.savez(out, vectors=sums / np.array([[len(sequence)] for sequence in sequences]))
    return {"steady_seconds": seconds}


def transformers(model: Path, precision: str, threads: int) -> Network:
    """With PyTorch's fused attention."""
    import torch
    from transformers import EsmModel

    torch.set_num_threads(threads)
    device = "cuda" if torch.cuda.is_available() else "cpu"
    esm = EsmModel.from_pretrained(model, add_pooling_layer=False, dtype=getattr(torch, precision))
    esm.to(device).eval()

    @torch.inference_mode()
    def network(rows: np.ndarray) -> np.ndarray:
        tokens = torch.from_numpy(rows).to(device)
        states = esm(tokens, attention_mask=tokens != PAD).last_hidden_state.float()
        return (states * (tokens >= FIRST_LETTER)[..., None]).sum(1).cpu().numpy()

    return network


def onnxruntime(model: Path, precision: str, threads: int) -> Network:
    """One window at a time: with no padding to mask, the runtime uses its flash attention."""
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    session = onnxruntime.InferenceSession(model / f"{precision}.onnx", options)

    def network(rows: np.ndarray) -> np.ndarray:
        return session.run(None, {"tokens": rows})[0][:, 1:-1].sum(1)

    return network


def write_onnx(model: str) -> Figures:
    """Adds the graphs to a model's folder, built from the runtime's own fused operators."""
    import onnx
    from onnx import TensorProto, helper, numpy_helper
    from onnxruntime.quantization import quantize_dynamic

    folder = Path(model)
    config = json.loads((folder / "config.json").read_bytes())
    stored = {k.removeprefix("esm."): v for k, v in load_file(folder / "model.safetensors").items()}
    nodes, constants, heads = [], [], config["num_attention_heads"]

    def constant(array: np.ndarray) -> str:
        constants.append(numpy_helper.from_array(np.ascontiguousarray(array), f"c{len(constants)}"))
        return constants[-1].name

    def node(kind: str, *inputs: str, **attributes: Any) -> str:
        nodes.append(helper.make_node(kind, inputs, [f"n{len(nodes)}"], **attributes))
        return nodes[-1].output[0]

    def dense(name: str, inputs: str) -> str:
        product = node("MatMul", inputs, constant(stored[f"{name}.weight"].T))
        return node("Add", product, constant(stored[f"{name}.bias"]))

    def norm(name: str, inputs: str) -> str:
        weights = (constant(stored[f"{name}.{part}"]) for part in ("weight", "bias"))
        return node("LayerNormalization", inputs, *weights, epsilon=config["layer_norm_eps"])

    frequencies = next(array for name, array in stored.items() if name.endswith("inv_freq"))
    angles = np.arange(1024, dtype=np.float32)[:, None] * frequencies
    rotary = [constant(a) for a in (np.zeros(1, np.int64), np.cos(angles), np.sin(angles))]
    fused = {"domain": "com.microsoft"}
    scale = 0.88 if config["token_dropout"] else 1
    states = node("Gather", constant(stored["embeddings.word_embeddings.weight"] * scale), "tokens")
    for layer in (f"encoder.layer.{number}" for number in range(config["num_hidden_layers"])):
        normed = norm(f"{layer}.attention.LayerNorm", states)
        *turned, values = (
            dense(f"{layer}.attention.self.{name}", normed) for name in ("query", "key", "value")
        )
        turned = [node("RotaryEmbedding", each, *rotary, **fused) for each in turned]
        mixed = node("MultiHeadAttention", *turned, values, num_heads=heads, **fused)
        states = node("Add", states, dense(f"{layer}.attention.output.dense", mixed))
        hidden = dense(f"{layer}.intermediate.dense", norm(f"{layer}.LayerNorm", states))
        hidden = node("Gelu", hidden, **fused)
        states = node("Add", states, dense(f"{layer}.output.dense", hidden))
    states = norm("encoder.emb_layer_norm_after", states)
    inputs = [helper.make_tensor_value_info("tokens", TensorProto.INT64, [1, "length"])]
    shape = [1, "length", config["hidden_size"]]
    outputs = [helper.make_tensor_value_info(states, TensorProto.FLOAT, shape)]
    graph = helper.make_graph(nodes, "esm", inputs, outputs, constants)
    versions = [helper.make_opsetid("", 17), helper.make_opsetid("com.microsoft", 1)]
    exact = folder / "float32.onnx"
    onnx.save(helper.make_model(graph, opset_imports=versions, ir_version=9), exact)
    options = {"DefaultTensorType": TensorProto.FLOAT}
    quantize_dynamic(exact, folder / "int8.onnx", ["MatMul"], True, extra_options=options)
    return {}


def esm_cpp(model: Path, precision: str, threads: int) -> Network:
    """One window at a time: its batched calls return logits, and no states."""
    os.environ["ESM_NUM_THREADS"] = str(threads)
    from esm_cpp import Model

    own = threading.local()  # a model's workspace serves one call at a time

    def network(rows: np.ndarray) -> np.ndarray:
        if not hasattr(own, "esm"):
            own.esm = Model.load_from_safetensors(str(model / "model.safetensors"))
            if precision == "int8":
                own.esm.quantize_weights()
        _, states = own.esm.forward_with_hidden_states(rows[0].astype(np.int32))
        return states[-1][None, 1:-1].sum(1)

    return network


PEERS = {"transformers": transformers, "onnxruntime": onnxruntime, "esm_cpp": esm_cpp}
