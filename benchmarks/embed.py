"""`gograph embed` beside transformers with length-sorted batches: whole commands, nothing cached.

python -m benchmarks.embed [--fasta FILE...] [--count 200] [--model NAME]
"""

import argparse
import random
import tempfile
import time
from importlib import resources
from pathlib import Path

import numpy as np

from benchmarks import harness
from benchmarks.harness import Figures
from gograph.formats.fasta import read_fasta

TOKENS_A_BATCH = {"cpu": 2048, "cuda": 32768}
WINDOW = 1022


def gograph(fasta: str, model: str, out: str) -> Figures:
    from gograph import embed

    embed(fasta=fasta, model=model, out=out)
    return {}


def transformers(fasta: str, model: str, out: str) -> Figures:
    """Fused attention in float32, on the same windows, each batch padded only to its longest."""
    import torch
    from transformers import EsmModel, EsmTokenizer

    device = "cuda" if torch.cuda.is_available() else "cpu"
    vocabulary = EsmTokenizer.from_pretrained(model).get_vocab()
    network = EsmModel.from_pretrained(model, add_pooling_layer=False).to(device).eval()
    # A table is many times as fast as the tokenizer, which would starve a GPU.
    table = np.array([vocabulary.get(chr(code), 0) for code in range(128)])
    start, pad, end = (vocabulary[name] for name in ("<cls>", "<pad>", "<eos>"))
    sequences = [np.frombuffer(record.sequence, np.uint8) for record in read_fasta(fasta)]
    pieces = [
        (owner, torch.tensor([start, *table[piece], end]))
        for owner, letters in enumerate(sequences)
        for count in [-(-len(letters) // WINDOW)]
        for piece in np.split(letters, len(letters) * np.arange(1, count) // count)
    ]
    pieces.sort(key=lambda piece: len(piece[1]), reverse=True)
    sums = torch.zeros(len(sequences), network.config.hidden_size, device=device)
    with torch.inference_mode():
        while pieces:
            height = TOKENS_A_BATCH[device] // len(pieces[0][1])
            (owners, rows), pieces = zip(*pieces[:height], strict=True), pieces[height:]
            tokens = torch.nn.utils.rnn.pad_sequence(rows, True, pad).to(device)
            states = network(tokens, attention_mask=tokens != pad).last_hidden_state
            totals = (states * (tokens > max(start, pad, end))[..., None]).sum(1)
            sums.index_add_(0, torch.tensor(owners, device=device), totals)
    np.savez(out, vectors=sums.cpu().numpy() / np.array([[len(s)] for s in sequences]))
    return {}


def main(argv: list[str] | None = None) -> None:
    demo = resources.files("gograph") / "demo_data" / "sequences.fasta.gz"
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--fasta", nargs="+", default=[str(demo)])
    parser.add_argument("--count", type=int, default=200, help="sequences drawn at random")
    parser.add_argument("--model", default="facebook/esm2_t6_8M_UR50D")
    parser.add_argument("--out", default="results/embed.json")
    options = parser.parse_args(argv)
    # Distinct, since gograph would compute a repeated sequence only once.
    sequences = sorted({record.sequence for record in read_fasta(options.fasta)} - {b""})
    sample = random.Random(0).sample(sequences, min(options.count, len(sequences)))
    residues, rows, vectors = sum(map(len, sample)), [], []
    with tempfile.TemporaryDirectory() as folder:
        fasta, out = Path(folder) / "sample.fasta", f"{folder}/vectors.npz"
        fasta.write_bytes(b"".join(b">p%d\n%s\n" % entry for entry in enumerate(sample)))
        job = {"fasta": str(fasta), "model": options.model, "out": out}
        cold = {"GOGRAPH_CACHE": folder, "JAX_COMPILATION_CACHE_DIR": f"{folder}/compiled"}
        for name, env in (("gograph", cold), ("transformers", harness.TORCH_MALLOC)):
            began = time.perf_counter()
            figures = harness.apart(f"{__spec__.name}:{name}", env, **job)
            seconds = time.perf_counter() - began
            speed = {"seconds": seconds, "residues_a_second": round(residues / seconds)}
            rows.append({"contender": name} | speed | figures)
            vectors.append(np.load(out)["vectors"])
    summary = {
        "sequences": len(sample),
        "residues": residues,
        "times_as_fast": rows[1]["seconds"] / rows[0]["seconds"],
        "largest_difference": float(np.abs(vectors[0] - vectors[1]).max()),
    }
    harness.show("Embedding, start-up and compilation included", rows)
    harness.show("gograph against transformers", [summary])
    harness.save(options.out, summary | {"results": rows, "machine": harness.machine()})


if __name__ == "__main__":
    main()
