import shutil

import numpy as np
import pytest

from gograph import GographError
from tests import inputs as go
from tests.inputs import gaf, hit, labels_of, prepare, random_protein, table, write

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


def parts_of(dataset):
    return np.array([next(iter(labels_of(dataset, name)), "") for name in NAMES])


# Proteins 0 to 119 are in families of 2 to 12; each of the rest is alone.
FAMILY = np.append(np.repeat(np.arange(24), np.tile([2, 2, 3, 4, 7, 12], 4)), np.arange(24, 104))


def chained_hits(identity=55):
    """Each protein hits only the next of its family, and all hit the first one weakly."""
    links = [
        (a, b) for a, b, same in zip(NAMES, NAMES[1:], np.diff(FAMILY) == 0, strict=False) if same
    ]
    weak = "".join(hit(name, NAMES[0], 40, identity=30) for name in NAMES[2:])
    return weak + "".join(hit(*link, 99, identity=identity) for link in links)


def families_split(parts):
    return sum(len(set(parts[family == FAMILY])) > 1 for family in set(FAMILY))


def test_given_hits_keep_families_whole_and_the_parts_at_their_shares(tmp_path):
    seen = set()
    for seed in range(3):
        dataset = prepare(tmp_path, LABELS, hits=chained_hits(), split=None, seed=seed)
        parts = parts_of(dataset)
        assert not families_split(parts)
        assert sizes(dataset, "mf") == pytest.approx([160, 20, 20], abs=1)
        assert sizes(dataset, "cc") == pytest.approx([16, 2, 2], abs=1)
        assert {"valid", "test"} <= set(parts[:120])  # not only the proteins that are alone
        seen.add(tuple(parts))
    assert len(seen) == 3
    assert dataset.manifest["settings"]["split"]["kind"] == "cluster"
    looser = prepare(tmp_path, LABELS, hits=chained_hits(), split="cluster", identity=60)
    assert families_split(parts_of(looser))
    with pytest.raises(GographError, match=r"too few clusters.*--identity.*--split random"):
        prepare(tmp_path, LABELS, hits=chained_hits(), split="cluster", identity=25)


def test_sequences_are_clustered_by_default_or_prepare_stops(tmp_path, monkeypatch):
    rng = np.random.default_rng(0)
    ancestors = [random_protein(rng, 4 if family == 5 else 120) for family in range(104)]

    def relative(family):
        changed = rng.random(120) < (0 if family == 5 else 0.12)
        return "".join(
            "A" if new else old for old, new in zip(ancestors[family], changed, strict=False)
        )

    fasta = "".join(f">{name}\n{relative(f)}\n" for name, f in zip(NAMES, FAMILY, strict=True))
    if shutil.which("diamond"):
        dataset = prepare(tmp_path, LABELS, sequences=fasta, split=None)
        assert not families_split(parts_of(dataset))
        assert "104 clusters" in dataset.manifest["notes"][-1]
        assert dataset.proteins.hits is None  # the quick search is no evidence for methods
    monkeypatch.setenv("PATH", "")
    with pytest.raises(GographError, match=r"DIAMOND.*--hits.*--split random"):
        prepare(tmp_path, LABELS, sequences=fasta, split=None)
    assert families_split(parts_of(prepare(tmp_path, LABELS, sequences=fasta, split="random")))


@pytest.mark.parametrize("split", ["cluster", "random"])
def test_folds_test_every_protein_once(tmp_path, split):
    options = {"hits": chained_hits(), "split": split, "folds": 4, "aspect": "mf"}
    folds = [parts_of(prepare(tmp_path, LABELS, fold=fold, **options)) for fold in range(4)]
    assert ((np.array(folds) == "test").sum(0) == 1).all()
    for parts in folds:
        counts = [(parts == name).sum() for name in ("train", "valid", "test")]
        assert counts == pytest.approx([135, 15, 50], abs=1)
        assert bool(families_split(parts)) == (split == "random")


def test_a_split_file_is_followed(tmp_path):
    parts = np.array(["train", "train", "valid", "test"] * 50)[np.arange(200) // 10]
    spelled = {"train": "Training", "valid": "val", "test": "TEST"}
    rows = [("id", "split"), *zip(NAMES[1:], map(spelled.get, parts[1:]), strict=True)]
    file = write(tmp_path / "split.csv", table(*rows, ("other", "test"), separator=","))
    dataset = prepare(tmp_path, LABELS, split_file=file)
    assert parts_of(dataset).tolist() == ["", *parts[1:]]
    assert [entry["count"] for entry in dataset.manifest["dropped"].values()] == [1, 1]

    write(file, table(*zip(NAMES, ["train"] * 100 + ["test"] * 100, strict=True)))
    assert sizes(prepare(tmp_path, LABELS, split_file=file, aspect="mf"), "mf") == [95, 5, 100]
    for rows, message in [
        ([(NAMES[0], "train"), (NAMES[0], "test")], "P00000, in train and test"),
        ([("other", "train")], "lists no labelled protein"),
        (
            [("protein", "split"), (NAMES[0], "train"), (NAMES[1], "holdout")],
            "train, valid or test",
        ),
    ]:
        with pytest.raises(GographError, match=message):
            prepare(tmp_path, LABELS, split_file=write(file, table(*rows)))
    with pytest.raises(GographError, match="leave out --split"):
        prepare(tmp_path, LABELS, split_file=file, split="random")


def test_the_labels_of_an_aspect_that_is_not_learnt_are_still_known(tmp_path):
    task = prepare(tmp_path, LABELS, aspect="mf").tasks["mf"]
    nucleus = task.known.rows[task.known.matrix[:, [task.ontology.index[go.NUCLEUS]]].nonzero()[0]]
    assert set(nucleus) == set(range(0, 200, 10)).intersection(task.train.rows)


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
        ("", {"aspect": "mf,cc"}, "no annotation is in cc"),
        ("", {"split": "cluster"}, "needs --sequences or --hits.*--split random"),
        ("", {"split": "random", "identity": 40}, "--identity is for --split cluster"),
        ("", {"identity": 0.5}, "in per cent"),
        ("", {"fold": 1}, "--fold needs --folds"),
        ("", {"folds": 5, "fold": 5}, "--fold must be at most 4"),
        ("", {"folds": 5, "fractions": "0.8,0.2"}, "leave out --fractions"),
        ("", TIME | {"folds": 5}, "--folds is for --split cluster or random"),
    ],
    ids=range(20),
)
def test_splits_that_cannot_be_made(tmp_path, annotations, options, message):
    with pytest.raises(GographError, match=message):
        prepare(tmp_path, annotations, **options)
    assert not (tmp_path / "data").exists()
