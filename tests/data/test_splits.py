import pytest

from gograph import GographError
from tests import inputs as go
from tests.inputs import gaf, labels_of, prepare, table

TIME = {"valid_from": "2016-01-01", "test_from": "2017-01-01"}
NAMES = [f"P{number:05d}" for number in range(200)]
# Every protein has an MF label, and one in ten a CC label too.
LABELS = [table(*([n, go.KINASE] for n in NAMES), *([n, go.NUCLEUS] for n in NAMES[::10]))]


def sizes(dataset, aspect):
    return [dataset.manifest["counts"][aspect][part] for part in ("train", "valid", "test")]


def test_the_earliest_kept_row_in_any_aspect_places_a_protein(tmp_path):
    rows = [
        *(gaf("early", go.BINDING, 20151231), gaf("early", go.CATALYSIS, 20160101)),
        *(gaf("middle", go.BINDING, 20160101), gaf("middle", go.CATALYSIS, 20161231)),
        *(gaf("middle", go.KINASE, 20170101), gaf("late", go.BINDING, 20170101)),
        *(gaf("late", go.CATALYSIS, "2024-01-01"), gaf("late", go.KINASE, 20000101, "IEA")),
        *(gaf("known", go.NUCLEUS, 20000101), gaf("known", go.KINASE, 20180101)),
        gaf("undated", go.KINASE, ""),
    ]
    dataset = prepare(tmp_path, "".join(rows), aspect="mf", **TIME)
    assert labels_of(dataset, "early") == {"train": {go.BINDING}}
    assert labels_of(dataset, "middle") == {"valid": {go.BINDING, go.CATALYSIS}}
    assert labels_of(dataset, "late") == {"test": {go.BINDING, go.CATALYSIS}}
    assert labels_of(dataset, "known") == labels_of(dataset, "undated") == {}
    assert dataset.manifest["counts"]["mf"]["terms"] == 1
    assert dataset.manifest["dropped"]["annotations with no date"]["count"] == 1


@pytest.mark.parametrize(
    ("options", "mf", "cc"),
    [
        ({}, [160, 20, 20], [16, 2, 2]),
        ({"fractions": "0.8,0.2"}, [160, 40, 0], [16, 4, 0]),
        ({"fractions": (0.5, 0.2, 0.3), "seed": 4}, [100, 40, 60], [10, 4, 6]),
        ({"split": "none"}, [190, 10, 0], [19, 1, 0]),
    ],
)
def test_random_splits_give_each_aspect_its_shares(tmp_path, options, mf, cc):
    dataset = prepare(tmp_path, LABELS, **options)
    assert sizes(dataset, "mf") == mf
    assert sizes(dataset, "cc") == pytest.approx(cc, abs=1)
    assert all(len(labels_of(dataset, name)) == 1 for name in NAMES[::10])
    assert ("mf" in dataset.test) == bool(mf[2])


def test_the_seed_decides_the_split(tmp_path):
    first, same, other = (set(prepare(tmp_path, LABELS, seed=s).test["mf"].rows) for s in (1, 1, 2))
    assert first == same
    assert len(first & other) < 10


@pytest.mark.parametrize(
    ("annotations", "options", "message"),
    [
        ("", TIME | {"test_from": "2019-01-01"}, "mf with no test .* 2010-01-01 to 2017-06-01"),
        (gaf("a", go.NUCLEUS), TIME, "cc with no validation proteins.*--aspect"),
        (gaf("a", go.NUCLEUS), {}, "cc with no .* only 1 proteins"),
        (LABELS, TIME, "no date"),
        ("", {"split": "time"}, "needs --valid_from"),
        ("", TIME | {"test_from": "01/02/2017"}, "YYYY-MM-DD, not '01/02/2017'"),
        ("", TIME | {"test_from": "2015-01-01"}, "must be before"),
        ("", TIME | {"split": "random"}, "are for --split time"),
        ("", {"split": "randm"}, "did you mean 'random'"),
        ("", {"fractions": "0.8,0.1"}, "add up to 1"),
        ("", {"fractions": "0.8,0,0.2"}, "positive shares"),
        ("", {"aspect": "bp"}, "no annotation is in bp"),
    ],
    ids=range(12),
)
def test_splits_that_cannot_be_made(tmp_path, annotations, options, message):
    with pytest.raises(GographError, match=message):
        prepare(tmp_path, annotations, **options)
    assert not (tmp_path / "data").exists()
