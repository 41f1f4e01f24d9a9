"""The accelerators' programs, as far as a CPU can check them, and the CPU's own attention."""

from types import SimpleNamespace

import jax
import numpy as np
import pytest
from scipy.special import softmax

from gograph.esm import devices
from gograph.esm.attention import exp2, fused_attention, masked_attention, tiled_attention
from gograph.esm.batches import make_batch, pack
from gograph.esm.checkpoint import load_esm
from gograph.esm.devices import ACCELERATOR_ROWS, arithmetic_for, resolve_precision
from gograph.esm.embed import device_params, embed_sequences, pooled_states
from gograph.esm.model import ESM2
from gograph.esm.pooling import Pooling
from gograph.ops.mesh import data_mesh
from tests.tiny_esm import save_tiny_esm, sequences_of

CPU, TPU = SimpleNamespace(platform="cpu"), SimpleNamespace(platform="tpu")
H100, T4, AMD = (
    SimpleNamespace(platform="gpu", compute_capability=name) for name in ("9.0", "7.5", "gfx90a")
)


def test_exp2_is_as_exact_as_float32():
    powers = np.float32([*np.linspace(-100, 0, 100_001), -1e-30, -1e-8])
    np.testing.assert_allclose(jax.jit(exp2)(powers), 2 ** powers.astype(float), rtol=3e-7)
    assert 0 <= exp2(np.float32(-1e30)) < 1e-30


def test_tiled_attention_is_the_softmax_of_each_window():
    rows = pack(sequences_of(1, 62, 63, 126, 300, 700, 1022))
    batch, rng = make_batch(rows, len(rows)), np.random.default_rng(0)
    queries, keys, values = rng.normal(size=(3, *batch.tokens.shape, 2, 4)).astype(np.float32)
    # One head's logits are near -400, whose exponentials are 0 unless the largest is taken off.
    queries[..., 0, 0], keys[..., 0, 0] = 20, keys[..., 0, 0] - 40
    found = np.asarray(jax.jit(tiled_attention)(queries, keys, values, batch))
    for row, window in zip(*np.nonzero(batch.lengths), strict=True):
        at = row, batch.owners[row] == window
        weights = softmax(np.einsum("qhd,khd->hqk", queries[at], keys[at], dtype=float) / 2, -1)
        expected = np.einsum("hqk,khd->qhd", weights, values[at])
        np.testing.assert_allclose(found[at], expected, atol=3e-4)


def test_the_accelerators_arithmetic_gives_the_same_vectors(tmp_path, monkeypatch):
    esm = load_esm(f"{save_tiny_esm(tmp_path)}:1,mean,max")
    sequences = sequences_of(3, 70, 500, 1100)
    monkeypatch.setenv("GOGRAPH_CACHE", str(tmp_path / "cpu"))
    expected = embed_sequences(sequences, esm)
    monkeypatch.setenv("GOGRAPH_CACHE", str(tmp_path / "accelerator"))
    monkeypatch.setattr("gograph.esm.embed.arithmetic_for", lambda _, *a: arithmetic_for(TPU, *a))
    monkeypatch.setattr("gograph.esm.embed.schedule_for", lambda _: devices.Schedule(2, 1))
    np.testing.assert_allclose(embed_sequences(sequences, esm), expected, atol=2e-5)
    error = embed_sequences(sequences, esm, "bfloat16") - expected
    assert np.linalg.norm(error) < 0.02 * np.linalg.norm(expected)


@pytest.mark.parametrize(("device", "platform"), [(H100, "cuda"), (TPU, "tpu")])
def test_the_650m_shape_lowers_for_accelerators(device, platform, monkeypatch):
    # JAX asks the installed cuDNN for its version while it traces, and there may be none.
    cudnn = "jax._src.cudnn.fused_attention_stablehlo"
    monkeypatch.setattr(f"{cudnn}.check_cudnn_version", lambda: 91_000)
    arithmetic = arithmetic_for(device, "bfloat16", 64)
    module = ESM2(33, 1280, 33, 20, 5120, 1e-5, True, Pooling((20, "mean", "max")), arithmetic)
    batch = make_batch([], ACCELERATOR_ROWS)
    params = jax.eval_shape(lambda: module.init(jax.random.key(0), batch)["params"])
    traced = pooled_states.trace(module, data_mesh(jax.devices()[:1]), params, batch)
    text = traced.lower(lowering_platforms=(platform,)).as_text()
    assert ("__cudnn$fmha" in text) == (platform == "cuda")
    assert "-> tensor<32768x5120xbf16>" in text


def test_accelerators_hold_the_kernels_in_bfloat16(tmp_path):
    esm = load_esm(save_tiny_esm(tmp_path))
    module = esm.module.clone(arithmetic=arithmetic_for(TPU, "bfloat16", 4))
    hidden = device_params(module, esm.params)["blocks"]["hidden"]
    assert (hidden["kernel"].dtype.name, hidden["bias"].dtype.name) == ("bfloat16", "float32")


def test_each_device_gets_what_it_has(tmp_path, monkeypatch):
    found = [resolve_precision("auto", device) for device in (H100, TPU, T4, AMD)]
    assert found == ["bfloat16", "bfloat16", "float32", "float32"]
    assert arithmetic_for(H100, "bfloat16", 16).attention is fused_attention
    for call in (H100, "float32", 16), (H100, "bfloat16", 4), (T4, "bfloat16", 16):
        assert arithmetic_for(*call).attention is masked_attention

    monkeypatch.setattr(devices, "_CPU_INFO", tmp_path / "cpuinfo")
    assert resolve_precision("auto", CPU) == "float32"
    for flags, precision in ("avx2 f16c", "float32"), ("avx2 avx512_bf16 sha_ni", "bfloat16"):
        (tmp_path / "cpuinfo").write_text(f"flags : {flags}\n")
        assert resolve_precision("auto", CPU) == precision
