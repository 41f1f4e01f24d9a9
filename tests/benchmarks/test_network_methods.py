import pytest

from benchmarks import network_methods
from gograph.data.store import save_dataset


@pytest.mark.parametrize(("preset", "stage"), [("clusdca", "SVD"), ("deepnf", "SVMs")])
def test_the_plain_versions_time_each_stage(toy, tmp_path, preset, stage):
    save_dataset(toy, tmp_path / "data")
    where = {"data": tmp_path / "data", "taxon": 9606, "aspect": "mf"}
    stages = network_methods.plain(preset, ["dimension=8"], **where)["stages"]
    assert all(stages[name] > 0 for name in ("dense walks", "sparse walks", stage))
