"""`gograph embed` beside transformers, ONNX Runtime and esm-cpp: whole commands, nothing cached.

python -m benchmarks.embed [--fasta FILE...] [--count 200] [--model NAME] [--tune]
python -m benchmarks.embed --count 4000 --model random-650m --peak_tflops 989   # on one H100

esm-cpp is timed if it is installed (`pip install --no-deps esm-cpp`; it asks for an older NumPy).
Its AVX-512 kernels give NaN on the 8M model in version 0.2.1; ESM_FORCE_ISA=avx2 avoids them.
"""

import argparse
import json
import random
import tempfile
import time
from importlib import resources
from importlib.util import find_spec
from itertools import product
from pathlib import Path

import numpy as np

from benchmarks import embed_contenders, harness
from benchmarks.embed_contenders import CORES
from benchmarks.harness import Figures
from gograph.esm.batches import windows
from gograph.esm.hub import checkpoint_folder
from gograph.formats.fasta import read_fasta

CONTENDERS = {
    "cpu": [
        *product(["gograph", "transformers"], ["float32", "bfloat16"]),
        *product(["onnxruntime", "esm_cpp"], ["float32", "int8"]),
    ],
    "gpu": list(product(["gograph", "transformers"], ["float32", "bfloat16"])),
}
# The (tokens a batch, workers) that --tune tries. Without it, the first is used.
SETTINGS = {
    ("cpu", "transformers"): [(1024, CORES), (1, CORES), (4096, CORES), (2048, 1)],
    ("cpu", "onnxruntime"): [(1, CORES), (1, 1)],
    ("cpu", "esm_cpp"): [(1, CORES), (1, 1)],
    ("gpu", "transformers"): [(32768, 1), (16384, 1), (65536, 1), (32768, 2)],
}
SHAPE_650M = {"hidden_size": 1280, "num_hidden_layers": 33, "intermediate_size": 5120}
MODULE = embed_contenders.__name__


def write_random_650m(folder: str) -> Figures:
    """The 650M model's shape; the weights' values do not change the time."""
    from transformers import EsmConfig, EsmModel

    tokens = {"vocab_size": 33, "pad_token_id": 1, "mask_token_id": 32, "token_dropout": True}
    config = EsmConfig(num_attention_heads=20, position_embedding_type="rotary", **tokens)
    config.update(SHAPE_650M)
    EsmModel(config, add_pooling_layer=False).save_pretrained(folder)
    return {}


def operations(sequences: list[bytes], model: Path) -> int:
    """The floating-point operations of the dense layers and of attention, without any padding."""
    config = json.loads((model / "config.json").read_bytes())
    width, hidden = config["hidden_size"], config["intermediate_size"]
    lengths = [len(window) + 2 for sequence in sequences for window in windows(sequence)]
    layer = sum(n * 4 * width * (2 * width + hidden + n) for n in lengths)
    return layer * config["num_hidden_layers"]


def timed(
    name: str, precision: str, setting: tuple[int, int] | None, sample: list[bytes], model: Path
) -> tuple[Figures, np.ndarray]:
    with tempfile.TemporaryDirectory() as folder:
        fasta, out = Path(folder) / "sample.fasta", f"{folder}/vectors.npz"
        fasta.write_bytes(b"".join(b">p%d\n%s\n" % entry for entry in enumerate(sample)))
        job = {"fasta": str(fasta), "model": str(model), "out": out, "precision": precision}
        began = time.perf_counter()
        if setting is None:
            cold = {"GOGRAPH_CACHE": folder, "JAX_COMPILATION_CACHE_DIR": f"{folder}/compiled"}
            figures = harness.apart(f"{MODULE}:gograph", cold, **job)
        else:
            job |= {"name": name, "tokens": setting[0], "workers": setting[1]}
            figures = harness.apart(f"{MODULE}:peer", harness.TORCH_MALLOC, **job)
        return figures | {"seconds": time.perf_counter() - began}, np.load(out)["vectors"]


def parse(argv: list[str] | None) -> argparse.Namespace:
    demo = resources.files("gograph") / "demo_data" / "sequences.fasta.gz"
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--fasta", nargs="+", default=[str(demo)])
    parser.add_argument("--count", type=int, default=200, help="sequences drawn at random")
    parser.add_argument("--model", default="facebook/esm2_t6_8M_UR50D", help="or random-650m")
    parser.add_argument("--only", nargs="+", help="such as gograph transformers:bfloat16")
    parser.add_argument(
        "--tune", action="store_true", help="try each peer's settings, keep the best"
    )
    parser.add_argument("--peak_tflops", type=float, help="the device's, to report a share of it")
    parser.add_argument("--out", default="results/embed.json")
    return parser.parse_args(argv)


def main(argv: list[str] | None = None) -> None:
    options, machine = parse(argv), harness.machine()
    platform = "cpu" if machine["platform"] == "cpu" else "gpu"
    contenders = [
        (name, precision)
        for name, precision in CONTENDERS[platform]
        if find_spec(name) and {name, f"{name}:{precision}"} & set(options.only or [name])
    ]
    # Distinct, since gograph would compute a repeated sequence only once.
    sequences = sorted({record.sequence for record in read_fasta(options.fasta)} - {b""})
    sample = random.Random(0).sample(sequences, min(options.count, len(sequences)))
    residues, rows, first = sum(map(len, sample)), [], None
    with tempfile.TemporaryDirectory() as folder:
        model = Path(folder)
        if options.model == "random-650m":
            harness.apart(f"{__spec__.name}:write_random_650m", folder=folder)
        else:
            given = Path(options.model)
            for file in (given if given.is_dir() else checkpoint_folder(options.model)).iterdir():
                (model / file.name).symlink_to(file.resolve())
        if any(name == "onnxruntime" for name, _ in contenders):
            harness.apart(f"{MODULE}:write_onnx", model=folder)
        teraflop = operations(sample, model) / 1e12
        for name, precision in contenders:
            settings = SETTINGS.get((platform, name), [None])[: None if options.tune else 1]
            tried = [(*timed(name, precision, each, sample, model), each) for each in settings]
            figures, vectors, setting = min(tried, key=lambda run: run[0]["steady_seconds"])
            first = vectors if first is None else first
            row = {
                "contender": name,
                "precision": precision,
                "tokens_and_workers": setting or "",
                "seconds": figures["seconds"],
                "steady_residues_a_second": round(residues / figures["steady_seconds"]),
                "steady_tflops": teraflop / figures["steady_seconds"],
                "peak_gb": figures["peak_gb"],
                "device_gb": figures.get("device_gb") or "",
                "error_from_first": float(np.linalg.norm(vectors - first) / np.linalg.norm(first)),
            }
            if options.peak_tflops:
                row["share_of_peak"] = row["steady_tflops"] / options.peak_tflops
            rows.append(row)
    harness.show(f"{len(sample):,} sequences, {residues:,} residues; steady omits start-up", rows)
    summary = {"sequences": len(sample), "residues": residues}
    harness.save(options.out, summary | {"results": rows, "machine": machine})


if __name__ == "__main__":
    main()
