import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from gograph import GographError
from gograph.core.evidence import DEFAULT_EMBEDDING_MODEL, Embeddings, Sequences
from gograph.esm import embed as embedding
from gograph.esm.batches import WINDOW
from gograph.esm.checkpoint import load_esm
from gograph.esm.embed import embed_sequences, ensure_embeddings
from tests.tiny_esm import WIDTH, save_tiny_esm, sequences_of


def embed_all(proteins, *model):
    return ensure_embeddings(proteins, np.arange(len(proteins)), *model)


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    return load_esm(save_tiny_esm(tmp_path_factory.mktemp("esm")))


@pytest.fixture(autouse=True)
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("GOGRAPH_CACHE", str(tmp_path / "cache"))


@pytest.fixture
def computed(monkeypatch):
    """The windows that went through the model."""
    seen, make_batch = [], embedding.make_batch

    def recording(rows, height):
        seen.extend(window for row in rows for window in row)
        return make_batch(rows, height)

    monkeypatch.setattr(embedding, "make_batch", recording)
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


def transformers_parts(model, tokenizer, pieces):
    """The parts that `3,5,mean,max` names, and the last is over all the windows."""
    inputs = (tokenizer(piece.decode(), return_tensors="pt") for piece in pieces)
    outputs = [model(**tokens, output_hidden_states=True) for tokens in inputs]

    def residues(states):
        return np.concatenate([each[0, 1:-1].detach().numpy() for each in states], dtype=float)

    parts = []
    for layer in (3, 5):
        states = residues(output.hidden_states[layer] for output in outputs)
        centred = states - states.mean(axis=1, keepdims=True)
        parts.append((centred / np.sqrt(states.var(axis=1, keepdims=True) + 1e-5)).mean(axis=0))
    final = residues(output.last_hidden_state for output in outputs)
    return np.concatenate([*parts, final.mean(axis=0), final.max(axis=0)])


def test_published_model_matches_transformers():
    tokenizer, transformers = published_tokens(), sys.modules["transformers"]
    theirs = transformers.EsmModel.from_pretrained(
        DEFAULT_EMBEDDING_MODEL, add_pooling_layer=False
    ).eval()
    # Long enough for the rounding of the stored rotary frequencies to show.
    sequences = short, long = sequences_of(70, 1030)
    pieces = [short], [long[:515], long[515:]]
    expected = np.array([transformers_parts(theirs, tokenizer, each) for each in pieces])
    esm = load_esm(f"{DEFAULT_EMBEDDING_MODEL}:3,5,mean,max")
    np.testing.assert_allclose(embed_sequences(sequences, esm), expected, atol=3e-5)
    # The float32 vectors are cached by now, and must not be served as these.
    error = embed_sequences(sequences, esm, "bfloat16") - expected
    assert 1e-4 < np.linalg.norm(error) / np.linalg.norm(expected) < 1e-2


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


def test_layers_past_the_last_one_pooled_are_not_run(tmp_path):
    esm = load_esm(f"{save_tiny_esm(tmp_path)}:1")
    assert (esm.width, len(esm.params["blocks"]["query"]["kernel"])) == (WIDTH, 1)
    assert load_esm(f"{tmp_path}: MAX, 1").name == f"{tmp_path.resolve()}:max,1"


@pytest.mark.parametrize("pooling", ["", "0", "-1", "2", "mean,mean", "cls", "1,"])
def test_a_wrong_pooling_is_named(tiny, pooling):
    with pytest.raises(GographError, match=r"not understood|has 2 layers"):
        load_esm(f"{tiny.name}:{pooling}")


def test_a_colon_in_a_folder_is_no_pooling(tmp_path):
    folder = save_tiny_esm(tmp_path / "esm:1")
    assert load_esm(folder).module.pooling.parts == ("mean",)
    assert load_esm(f"{folder}:max").module.pooling.parts == ("max",)


def test_a_vector_does_not_depend_on_its_batch(tiny, tmp_path, monkeypatch, on_cpu):
    sequences = sequences_of(*range(1, 200))
    together = embed_sequences(sequences, tiny)
    monkeypatch.setenv("GOGRAPH_CACHE", str(tmp_path / "other"))
    monkeypatch.setattr(embedding, "BLOCK_SEQUENCES", 7)
    np.testing.assert_array_equal(embed_sequences(sequences[::-9], tiny), together[::-9])


def test_each_sequence_is_computed_once_for_each_model(tiny, computed, tmp_path):
    first, second = sequences_of(20, 30)
    vectors = embed_sequences([first, first], tiny)
    again = embed_sequences([second, first], load_esm(save_tiny_esm(tmp_path / "esm")))
    assert computed == [first, second]
    np.testing.assert_array_equal(again[1], vectors[0])

    retrained = load_esm(save_tiny_esm(tmp_path / "esm", seed=1))
    assert not np.allclose(embed_sequences([first], retrained), vectors[0], atol=0.01)


def test_an_interrupted_call_resumes(tiny, computed, monkeypatch, tmp_path, on_cpu):
    sequences, make_batch = sequences_of(*[62] * 128), embedding.make_batch

    def interrupted(rows, height):
        if rows and sequences[96] in rows[0]:
            raise KeyboardInterrupt
        return make_batch(rows, height)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(embedding, "make_batch", interrupted)
        embed_sequences(sequences, tiny)
    computed.clear()
    resumed = embed_sequences(sequences, tiny)
    assert sorted(computed) == sorted(sequences[96:])
    monkeypatch.setenv("GOGRAPH_CACHE", str(tmp_path / "other"))
    np.testing.assert_array_equal(resumed, embed_sequences(sequences, tiny))


@pytest.mark.parametrize(("suffix", "precision"), [("", "float32"), (":mean", "auto")])
def test_a_bare_name_stays_in_float32(toy, tiny, monkeypatch, suffix, precision):
    asked = []
    monkeypatch.setattr(embedding, "embed_sequences", lambda *call: asked.append(call[2]) or 0)
    made = embed_all(replace(toy.proteins, embeddings=None), tiny.name + suffix).embeddings
    assert (asked, made.model) == ([precision], tiny.name + suffix)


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
