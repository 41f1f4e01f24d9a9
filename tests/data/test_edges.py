import numpy as np
import pytest

from gograph.data import edges
from gograph.data.coverage import CoverageReport
from gograph.data.names import Names
from tests.inputs import table, write

SIZE = 40


@pytest.mark.parametrize(("batch", "cap", "fixed"), [(1 << 21, 99, 0), (16, 5, 0), (16, 99, 25)])
def test_the_network_matches_a_dense_oracle(tmp_path, monkeypatch, batch, cap, fixed):
    """Several names share a row, some have none, and the files have different channels."""
    monkeypatch.setattr(edges, "BATCH", batch)
    rng = np.random.default_rng(0)
    row_of_name = rng.integers(-1, SIZE, 60)
    dense = np.zeros((SIZE + 1, SIZE + 1, 3), int)  # the weight, and two channels
    store = edges.EdgeStore(tmp_path, names := Names(), CoverageReport("labelled"))
    for number, channels in enumerate([["fusion", "experiments"], ["experimental"], []]):
        rows = [["protein1", "protein2", *channels, "combined_score"]]
        for a, b in rng.integers(60, size=(200, 2)):
            scores = rng.integers(1, 6, 1 + len(channels)) * 200
            rows.append([f"n{a}", f"n{b}", *scores[:0:-1], scores[0]])
            for pair in (row_of_name[a], row_of_name[b]), (row_of_name[b], row_of_name[a]):
                dense[pair][: len(scores)] = np.maximum(dense[pair][: len(scores)], scores)
        store.read(write(tmp_path / f"{number}.txt", table(*rows, separator=" ")))
    row_of = row_of_name[[int(name[1:]) for name in names.codes]]
    network, pairs = store.network(row_of, SIZE, cap, fixed=fixed)

    dense = dense[:SIZE, :SIZE]
    dense[np.arange(SIZE), np.arange(SIZE)] = dense[:fixed] = 0
    assert network.channel_names.tolist() == ["experimental", "fusion"]
    assert pairs == np.count_nonzero(dense[..., 0]) // 2
    assert (network.present == dense.any((1, 2))).all()
    for row, (weights, *channels) in enumerate(dense.transpose(0, 2, 1)):
        kept = np.argsort(-weights, kind="stable")[: min(cap, np.count_nonzero(weights))]
        own = slice(network.offsets[row], network.offsets[row + 1])
        assert network.neighbours[own].tolist() == kept.tolist()
        np.testing.assert_allclose(network.weights[own], weights[kept] / 1000, rtol=1e-6)
        np.testing.assert_array_equal(network.channels[own], np.transpose(channels)[kept])
