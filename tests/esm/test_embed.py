import os
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from gograph import GographError
from gograph.core.evidence import AMINO_ACIDS, DEFAULT_EMBEDDING_MODEL, Embeddings, Sequences
from gograph.esm import embed as embedding
from gograph.esm.checkpoint import load_esm
from gograph.esm.embed import WINDOW, embed_sequences, ensure_embeddings, windows
from tests.tiny_esm import WIDTH, save_tiny_esm


def embed_all(proteins, *model):
    return ensure_embeddings(proteins, np.arange(len(proteins)), *model)


def sequences_of(*lengths, seed=0):
    rng = np.random.default_rng(seed)
    letters = np.frombuffer(f"{AMINO_ACIDS}X".encode(), np.uint8)
    return [rng.choice(letters, length).tobytes() for length in lengths]


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    return load_esm(save_tiny_esm(tmp_path_factory.mktemp("esm")))


@pytest.fixture(autouse=True)
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("GOGRAPH_CACHE", str(tmp_path / "cache"))


@pytest.fixture
def computed(monkeypatch):
    """The windows that went through the model."""
    seen, tokens = [], embedding._tokens
    monkeypatch.setattr(embedding, "_tokens", lambda b, *shape: seen.extend(b) or tokens(b, *shape))
    return seen


def published_tokens():
    transformers = pytest.importorskip("transformers")
    try:
        return transformers.AutoTokenizer.from_pretrained(DEFAULT_EMBEDDING_MODEL)
    except OSError:
        pytest.skip(f"{DEFAULT_EMBEDDING_MODEL} cannot be fetched")


def transformers_vector(model, tokenizer, pieces):
    """Unbatched and unpadded."""
    inputs = (tokenizer(piece.decode(), return_tensors="pt") for piece in pieces)
    states = [model(**tokens).last_hidden_state[0, 1:-1].detach().numpy() for tokens in inputs]
    return np.concatenate(states).mean(axis=0)


def test_published_model_matches_transformers():
    tokenizer, transformers = published_tokens(), sys.modules["transformers"]
    theirs = transformers.EsmModel.from_pretrained(
        DEFAULT_EMBEDDING_MODEL, add_pooling_layer=False
    ).eval()
    # Long enough for the rounding of the stored rotary frequencies to show.
    sequences = sequences_of(450, 510)
    expected = [transformers_vector(theirs, tokenizer, [sequence]) for sequence in sequences]
    found = embed_sequences(sequences, load_esm(DEFAULT_EMBEDDING_MODEL))
    np.testing.assert_allclose(found, expected, atol=1e-5)


def test_folders_match_transformers_at_any_length(tiny, tmp_path):
    tokenizer, transformers = published_tokens(), sys.modules["transformers"]
    theirs = transformers.EsmModel.from_pretrained(tiny.name, add_pooling_layer=False).eval()
    *short, long = sequences_of(1, 3, 62, 63, WINDOW, 2001)
    expected = [transformers_vector(theirs, tokenizer, [sequence]) for sequence in short]
    expected.append(transformers_vector(theirs, tokenizer, [long[:1000], long[1000:]]))
    np.testing.assert_allclose(embed_sequences([*short, long], tiny), expected, atol=1e-5)

    theirs.save_pretrained(tmp_path / "shards", max_shard_size="2KB")
    assert len(list((tmp_path / "shards").glob("*.safetensors"))) > 1
    resaved = load_esm(str(tmp_path / "shards"))
    np.testing.assert_allclose(embed_sequences([*short, long], resaved), expected, atol=1e-5)


@pytest.mark.parametrize("length", [1, WINDOW, WINDOW + 1, 2 * WINDOW, 35_213])
def test_windows_cover_a_sequence_evenly(length):
    (sequence,) = sequences_of(length)
    lengths = [len(piece) for piece in windows(sequence)]
    assert b"".join(windows(sequence)) == sequence
    assert min(lengths) + 1 >= max(lengths) <= WINDOW
    assert (len(lengths) - 1) * WINDOW < length


def test_a_vector_does_not_depend_on_its_batch(tiny, tmp_path, monkeypatch):
    sequences = sequences_of(*range(1, 100))
    together = embed_sequences(sequences, tiny)
    monkeypatch.setenv("GOGRAPH_CACHE", str(tmp_path / "other"))
    np.testing.assert_allclose(embed_sequences(sequences[::-9], tiny), together[::-9], atol=1e-6)


def test_each_sequence_is_computed_once_for_each_model(tiny, computed, tmp_path):
    first, second = sequences_of(20, 30)
    vectors = embed_sequences([first, first], tiny)
    again = embed_sequences([second, first], load_esm(save_tiny_esm(tmp_path / "esm")))
    assert computed == [first, second]
    np.testing.assert_array_equal(again[1], vectors[0])

    retrained = load_esm(save_tiny_esm(tmp_path / "esm", seed=1))
    assert not np.allclose(embed_sequences([first], retrained), vectors[0], atol=0.01)


def test_an_interrupted_call_resumes(tiny, computed, monkeypatch, tmp_path):
    sequences, tokens = sequences_of(*[40] * 128), embedding._tokens

    def interrupted(batch, *shape):
        if sequences[96] in batch:
            raise KeyboardInterrupt
        return tokens(batch, *shape)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(embedding, "_tokens", interrupted)
        embed_sequences(sequences, tiny)
    computed.clear()
    resumed = embed_sequences(sequences, tiny)
    assert sorted(computed) == sorted(sequences[96:])
    monkeypatch.setenv("GOGRAPH_CACHE", str(tmp_path / "other"))
    np.testing.assert_array_equal(resumed, embed_sequences(sequences, tiny))


def test_four_devices_give_the_same_vectors(tiny, tmp_path):
    sequences = sequences_of(*[40] * 150)
    (tmp_path / "in.fa").write_bytes(b"".join(b">p%d\n%s\n" % s for s in enumerate(sequences)))
    command = ["embed", "--fasta", "in.fa", "--model", tiny.name, "--out", "out.npz"]
    settings = {"JAX_NUM_CPU_DEVICES": "4", "JAX_PLATFORMS": "cpu", "GOGRAPH_CACHE": "four"}
    environment = os.environ | settings
    subprocess.run(
        [sys.executable, "-m", "gograph", *command], cwd=tmp_path, env=environment, check=True
    )
    found = np.load(tmp_path / "out.npz")["vectors"]
    np.testing.assert_allclose(found, embed_sequences(sequences, tiny), atol=1e-5)


def test_only_missing_vectors_are_made(toy, tiny, computed):
    proteins = embed_all(replace(toy.proteins, embeddings=None), tiny.name)
    made, sequences = proteins.embeddings, proteins.sequences
    np.testing.assert_array_equal(made.present, sequences.present)
    np.testing.assert_array_equal(made.vectors.any(axis=1), sequences.present)
    np.testing.assert_array_equal(made.vectors[5], embed_sequences([sequences[5]], tiny)[0])

    computed.clear()
    (new,) = sequences_of(50)
    changed = Sequences.of([new] * len(proteins))
    filled = embed_all(replace(proteins, sequences=changed), "never/loaded").embeddings
    assert computed == [new] and filled.present.all() and filled.model == tiny.name
    np.testing.assert_array_equal(filled.vectors[made.present], made.vectors[made.present])


def test_foreign_vectors_are_never_mixed_with_others(toy, tiny):
    few = np.arange(len(toy.proteins)) < 10
    foreign = replace(toy.proteins, embeddings=replace(toy.proteins.embeddings, present=few))
    assert embed_all(foreign, tiny.name) is foreign
    wide = Embeddings(np.ones((len(few), WIDTH + 1), np.float32), few, tiny.name)
    with pytest.raises(GographError, match="make them all with one model"):
        embed_all(replace(toy.proteins, embeddings=wide))
    with pytest.raises(GographError, match="neither vectors nor sequences"):
        embed_all(replace(toy.proteins, embeddings=None, sequences=None))


def test_a_wrong_model_is_named(tmp_path):
    with pytest.raises(GographError, match=r"no config\.json"):
        load_esm(str(tmp_path))
    with pytest.raises(GographError, match="neither a folder nor a model"):
        load_esm(str(tmp_path / "gone"))
    with pytest.raises(GographError, match="not an ESM-2 model"):
        load_esm(save_tiny_esm(tmp_path, position_embedding_type="absolute"))
    with pytest.raises(GographError, match="not a whole ESM-2 checkpoint"):
        load_esm(save_tiny_esm(tmp_path, num_hidden_layers=3))
    weights = Path(save_tiny_esm(tmp_path)) / "model.safetensors"
    weights.write_bytes(weights.read_bytes()[:-100])
    with pytest.raises(GographError, match="not a whole ESM-2 checkpoint"):
        load_esm(str(tmp_path))


def test_a_damaged_cache_is_named(tiny, tmp_path):
    embed_sequences([b"MKV"], tiny)
    next((tmp_path / "cache" / "embeddings").iterdir()).write_bytes(b"junk" * 100)
    with pytest.raises(GographError, match="delete it"):
        embed_sequences([b"MKV"], tiny)
