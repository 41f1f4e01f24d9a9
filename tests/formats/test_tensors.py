import numpy as np
import pytest

from gograph.core.errors import GographError
from gograph.formats.tensors import load_tensors, save_tensors


def test_any_state_comes_back_as_it_was(tmp_path):
    view = np.arange(6, dtype=np.float16).reshape(2, 3).T
    tree = {"a-b": {"view": view, "none": {}}, "scalar": np.float32(2), "flags": view > 2}
    save_tensors(tree, tmp_path / "state", {"step": 3})
    loaded, notes = load_tensors(tmp_path / "state")
    assert notes == {"step": 3} and loaded["a-b"]["none"] == {}
    np.testing.assert_array_equal(loaded["a-b"]["view"], view, strict=True)
    np.testing.assert_array_equal(loaded["scalar"], np.float32(2), strict=True)
    np.testing.assert_array_equal(loaded["flags"], view > 2, strict=True)


def test_a_file_cut_short_is_named(tmp_path):
    path = tmp_path / "state"
    save_tensors({"x": np.ones(100)}, path)
    path.write_bytes(path.read_bytes()[:-8])
    with pytest.raises(GographError, match="state is damaged"):
        load_tensors(path)


def test_a_zeroed_tail_is_named(tmp_path):
    path = tmp_path / "state"
    save_tensors({"x": np.ones(100)}, path)
    path.write_bytes(path.read_bytes()[:-8] + bytes(8))
    with pytest.raises(GographError, match="state is damaged"):
        load_tensors(path)


def test_the_file_has_the_permissions_of_any_other(tmp_path):
    save_tensors({"x": np.ones(1)}, tmp_path / "state")
    (tmp_path / "other").touch()
    assert (tmp_path / "state").stat().st_mode == (tmp_path / "other").stat().st_mode
