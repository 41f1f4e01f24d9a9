import shutil
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
from scipy import sparse

from gograph import GographError
from gograph.core import alignments
from gograph.core.alignments import Alignments, best_first
from gograph.core.arrays import strings
from gograph.core.evidence import Sequences, Signatures
from gograph.core.proteins import Proteins
from gograph.data.gather import with_hits
from gograph.data.queries import append_queries
from gograph.formats.fasta import Record
from gograph.homology import database, diamond
from gograph.homology.search import search_hits
from tests.inputs import hit, random_protein, write

needs_diamond = pytest.mark.skipif(not shutil.which("diamond"), reason="DIAMOND is not installed")


def proteins_of(*sequences, ids=None):
    ids = strings(ids or (f"p{row}" for row in range(len(sequences))))
    letters = Sequences.of([sequence.encode() for sequence in sequences])
    return Proteins(ids, np.zeros(len(ids), np.int32), len(ids), sequences=letters)


def hits_for(proteins, rows, reference=None):
    return search_hits(proteins, rows, reference).hits_of(rows)


def lists(hits):
    return [part.tolist() for part in np.split(hits.targets, hits.offsets[1:-1])]


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("GOGRAPH_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def searched(monkeypatch):
    """Stands in for DIAMOND, scoring by the shared prefix, and lists the queries it is given."""
    seen = []

    def search(queries, targets, *_):
        seen.extend(queries)
        shared = [[sum(q[:n] == t[:n] for n in range(1, 5)) for t in targets] for q in queries]
        pairs = np.nonzero(shared)
        bits = np.float32(shared)[pairs]
        return Alignments(*np.int32(pairs), bits, bits, -bits, *np.int32([bits, bits]))

    monkeypatch.setattr(diamond, "search", search)
    monkeypatch.setattr(diamond, "version", lambda: "1")
    monkeypatch.setattr(diamond, "require_diamond", lambda: None)
    return seen


FAMILY = "MKVL", "MKVA", "MAAA", "", "WWWW"


def test_no_sequence_is_searched_twice_whatever_its_name_or_row(searched):
    assert lists(hits_for(proteins_of(*FAMILY), np.array([1, 3, 4, 1]))) == [[0, 2], [], [], [0, 2]]
    renamed = proteins_of(*FAMILY[::-1], ids="abcde")
    assert lists(hits_for(renamed, np.array([3, 4]))) == [[4, 2], [3, 2]]
    assert sorted(searched) == [b"MKVA", b"MKVL", b"WWWW"]


def test_a_changed_reference_is_searched_again(searched):
    hits_for(proteins_of("MKVL", "MKVA"), np.array([0]))
    assert lists(hits_for(proteins_of("MKVL", "WKVA"), np.array([0]))) == [[]]
    assert searched == [b"MKVL"] * 2


def test_an_interrupted_search_keeps_only_whole_batches(searched, monkeypatch):
    monkeypatch.setattr(database, "BATCH", 1)
    sequences = [f"M{a}{b}" for a in "ACD" for b in "EFG"]
    proteins, search = proteins_of(*sequences), diamond.search

    def interrupted(*arguments):
        if len(searched) == 4:
            raise KeyboardInterrupt
        return search(*arguments)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(diamond, "search", interrupted)
        hits_for(proteins, np.arange(9))
    assert hits_for(proteins, np.arange(9)).present.all()
    assert sorted(searched) == [sequence.encode() for sequence in sequences]


def test_a_damaged_cache_is_named(searched, cache):
    hits_for(proteins_of(*FAMILY), np.arange(2))
    (file,) = cache.rglob("*.sqlite")
    file.write_bytes(file.read_bytes()[:100])
    with pytest.raises(GographError, match=f"{file.name} cannot be used.*delete it"):
        hits_for(proteins_of(*FAMILY), np.arange(2))


def test_another_version_of_diamond_searches_again(searched, monkeypatch):
    hits_for(proteins_of(*FAMILY), np.arange(1))
    monkeypatch.setattr(diamond, "version", lambda: "2")
    hits_for(proteins_of(*FAMILY), np.arange(1))
    assert searched == [b"MKVL"] * 2


def test_a_method_cannot_read_hits_that_were_not_searched_for(searched):
    proteins = search_hits(proteins_of(*FAMILY), np.arange(2))
    with pytest.raises(GographError, match="p2 has not been searched"):
        proteins.hits_of(np.arange(3))


def test_searches_at_the_same_time_share_their_work(searched):
    with ThreadPoolExecutor(4) as threads:
        results = threads.map(lambda _: hits_for(proteins_of(*FAMILY), np.arange(2)), range(4))
        assert [lists(hits) for hits in results] == [[[1, 2], [0, 2]]] * 4
    assert len(searched) == 2


def test_new_proteins_are_searched_for_in_the_reference_alone(searched, tmp_path):
    given = with_hits(proteins_of(*FAMILY), write(tmp_path / "hits", hit("p0", "p4", 50)))
    records = [Record("new", b"MKVL"), Record("p3", b"MKVW"), Record("newer", b"MKVL")]
    proteins, rows = append_queries(given, records)
    assert rows.tolist() == [5, 3, 6]
    assert lists(hits_for(proteins, np.array([5, 0, 6]), given)) == [[0, 1, 2], [4], [0, 1, 2]]
    assert searched == [b"MKVL"]


def test_a_later_file_adds_to_the_stored_hits(toy, tmp_path):
    before = lists(toy.proteins.hits)
    outsider = next(row for row in range(1, 240) if row not in before[0])
    text = hit("P00000", f"P{outsider:05d}", 1) + hit("P00000", f"P{before[0][-1]:05d}", 999)
    after = lists(with_hits(toy.proteins, write(tmp_path / "hits", text)).hits)
    assert after == [[before[0][-1], *before[0][:-1], outsider], *before[1:]]
    with pytest.raises(GographError, match=r"no target .* it has other, the reference P00000"):
        with_hits(toy.proteins, write(tmp_path / "hits", hit("P00000", "other", 50)))


def test_best_hits_among_given_ones(toy):
    among, rows = toy.proteins.network.present, np.arange(239, -1, -1)
    expected = [next((t for t in own if among[t]), -1) for own in lists(toy.proteins.hits)]
    assert toy.proteins.hits_of(rows).best(among).tolist() == expected[::-1]


def test_sorting_by_ranges_changes_nothing(toy, monkeypatch):
    monkeypatch.setattr(alignments, "SORTED_AT_ONCE", 50)
    rows = Alignments.of(toy.proteins.hits)
    order = np.random.default_rng(0).permutation(len(rows.bits))
    parts = [Alignments(*(c[half] for c in rows)) for half in (order[::2], order[1::2])]
    assert lists(best_first(parts, 240)) == lists(toy.proteins.hits)


def test_what_is_missing_is_said_at_once(toy, monkeypatch):
    monkeypatch.setenv("PATH", "")
    assert search_hits(toy.proteins, np.arange(240)) is toy.proteins
    with pytest.raises(GographError, match=r"DIAMOND is not installed.*apt install.*--hits"):
        search_hits(toy.proteins.without("hits"), np.arange(1))
    with pytest.raises(GographError, match="no sequences"):
        search_hits(toy.proteins.without("hits", "sequences"), np.arange(1))


def test_a_failing_diamond_is_reported_and_nothing_is_cached(tmp_path, monkeypatch, cache):
    write(tmp_path / "bin/diamond", "#!/bin/sh\necho 'Error: no space'\nexit 1\n").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    with pytest.raises(GographError, match=r"status 1 \(Error: no space\)"):
        hits_for(proteins_of(*FAMILY), np.arange(2))
    with pytest.raises(GographError, match="status 1"):
        hits_for(proteins_of(*FAMILY), np.arange(2))


@needs_diamond
def test_diamond_finds_the_best_hit_behind_200_better_ones():
    rng = np.random.default_rng(0)
    query = random_protein(rng, 90)
    crowd = [query + random_protein(rng, 3) for _ in range(diamond.MAX_TARGETS + 5)]
    others = [query[:60] + random_protein(rng, 30), random_protein(rng), "AAAGGGTTTCCC", "MK"]
    ids = ["--out", "a b", "=1", "<b>", "'", *map(str, range(len(crowd)))]
    proteins = proteins_of(query, *others, *crowd, ids=ids)
    hits = hits_for(proteins, np.arange(5))
    assert hits.present.tolist() == [True, True, False, False, False]
    assert min(lists(hits)[0]) >= 5
    assert hits.identity[0] == 100
    assert (hits.query_spans[0], hits.target_spans[0]) == (90, 90) and hits.log_evalues[0] < -40
    carried = sparse.csr_array(np.arange(len(ids))[:, None] == 1)
    proteins = replace(proteins, signatures=Signatures(strings(["PF00001"]), carried))
    proteins = search_hits(proteins, np.array([0, 2]), uses=["signatures"])
    assert proteins.best_hit_rows(np.array([0, 2]), "signatures").tolist() == [1, -1]
