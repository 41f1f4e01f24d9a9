import dataclasses
import json

import numpy as np
import pytest
from scipy import sparse

from gograph import GographError
from gograph.core.task import aspect_task
from gograph.data import store
from tests.toy import toy_dataset


def assert_same(found, expected):
    if dataclasses.is_dataclass(expected):
        assert type(found) is type(expected)
        for field in dataclasses.fields(expected):
            assert_same(getattr(found, field.name), getattr(expected, field.name))
    elif sparse.issparse(expected):
        assert_same(found.toarray(), expected.toarray())
    elif isinstance(expected, np.ndarray):
        np.testing.assert_array_equal(found, expected, strict=True)
    elif isinstance(expected, dict):
        assert found.keys() == expected.keys()
        for key in expected:
            assert_same(found[key], expected[key])
    else:
        assert found == expected


@pytest.fixture
def toy(toy):
    """With the other aspects' labels in each task, as a stored dataset has them."""
    training = {aspect: task.train for aspect, task in toy.tasks.items()}
    tasks = {a: aspect_task(a, toy.ontology, training, task.valid) for a, task in toy.tasks.items()}
    return dataclasses.replace(toy, tasks=tasks)


def test_a_dataset_comes_back_as_it_was(toy, tmp_path):
    manifest = store.save_dataset(toy, tmp_path / "data")
    assert_same(store.load_dataset(tmp_path / "data"), dataclasses.replace(toy, manifest=manifest))


def test_the_fingerprint_follows_the_contents_alone(toy, tmp_path):
    noted = dataclasses.replace(toy, manifest={"notes": ["from elsewhere"]})
    other_test = dataclasses.replace(toy, test=toy_dataset(1).test)
    first, same, other = (
        store.save_dataset(dataset, tmp_path / "data")["fingerprint"]
        for dataset in (toy, noted, other_test)
    )
    assert first == same != other


def test_changing_a_loaded_array_leaves_the_file_alone(toy, tmp_path):
    store.save_dataset(toy, tmp_path)
    store.load_dataset(tmp_path).proteins.network.weights[:] = 0
    assert_same(store.load_dataset(tmp_path).proteins, toy.proteins)


def test_newer_damaged_and_absent_datasets_are_refused(toy, tmp_path):
    folder = tmp_path / "data"
    with pytest.raises(GographError, match="not a dataset"):
        store.load_dataset(folder)
    manifest = store.save_dataset(toy, folder)
    weights = folder / "proteins.network.weights.npy"
    weights.write_bytes(weights.read_bytes()[:200])
    with pytest.raises(GographError, match="damaged"):
        store.load_dataset(folder)
    (folder / "manifest.json").write_text(json.dumps(manifest | {"format_version": 99}))
    with pytest.raises(GographError, match=r"version 99.*upgrade"):
        store.load_dataset(folder)


def test_a_change_to_any_file_is_refused_by_name(toy, tmp_path):
    for name in store.save_dataset(toy, tmp_path)["checksums"]:
        sound = (tmp_path / name).read_bytes()
        (tmp_path / name).write_bytes(sound[:-1] + bytes([sound[-1] ^ 1]))
        with pytest.raises(GographError, match=f"{name} is damaged"):
            store.load_dataset(tmp_path)
        (tmp_path / name).unlink()
        with pytest.raises(GographError, match=f"{name} is damaged .it is missing"):
            store.load_dataset(tmp_path)
        (tmp_path / name).write_bytes(sound)


def test_later_labels_come_back_and_go_when_the_dataset_is_replaced(toy, tmp_path):
    later = {"gained": {"bp": toy.test["mf"]}, "earlier": {"cc": toy.test["bp"]}}
    dataset = dataclasses.replace(toy, **later)
    manifest = store.save_dataset(dataset, tmp_path)
    assert_same(store.load_dataset(tmp_path), dataclasses.replace(dataset, manifest=manifest))
    (tmp_path / "proteins.umap.npy").write_text("mine")
    listed = store.save_dataset(toy, tmp_path)["checksums"]
    assert {f.name for f in tmp_path.iterdir()} == {*listed, "manifest.json", "proteins.umap.npy"}


def test_a_file_that_appeared_meanwhile_is_not_replaced(toy, tmp_path):
    store.check_dataset_folder(tmp_path, overwrite=False)
    (tmp_path / "ontology.json").write_text("mine")
    with pytest.raises(GographError, match=r"holds ontology\.json"):
        store.save_dataset(toy, tmp_path)
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"ontology.json": "mine"}
