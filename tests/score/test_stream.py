"""Blocks that overlap on the threads, or are cut for many classes, give the same rows."""

import threading

import numpy as np
import polars as pl
import pytest

import forestcli
from forestcli.model import profile
from forestcli.score import batch
from forestcli.threads import Workers


def test_the_next_task_starts_before_the_last_ends():
    second_ran = threading.Event()

    def work(task, workers):
        step = second_ran.set if task else lambda: second_ran.wait(10)
        return list(workers.map(lambda _: step(), [0]))

    assert list(Workers(2).stream(work, [0, 1])) == [[True], [None]]


@pytest.mark.parametrize("jobs", [1, 3])
def test_results_keep_their_order_and_precede_a_later_error(jobs):
    def tasks():
        yield from range(20)
        raise KeyError

    found = []
    with pytest.raises(KeyError):
        for total in Workers(jobs).stream(lambda n, w: sum(w.map(abs, range(n))), tasks()):
            found.append(total)
    assert found == [n * (n - 1) // 2 for n in range(20)]


@pytest.mark.parametrize("options", [{}, {"oob": True}, {"top": 40, "class_": "a"}])
def test_cutting_a_block_changes_nothing(monkeypatch, options):
    rng = np.random.default_rng(0)
    rows = pl.DataFrame({"x": rng.random(300), "y": rng.choice(list("abc"), 300)})
    model = forestcli.fit(rows, "y", trees=30, jobs=2)
    whole = model.predict(rows, proba=True, keep="x", **options)
    monkeypatch.setattr(batch, "_MOST_SCORES", 50)
    assert model.predict(rows, proba=True, keep="x", **options).equals(whole)


def test_a_profile_made_in_parts_counts_every_value(monkeypatch):
    monkeypatch.setattr(profile, "_CELLS_PER_TASK", 100)
    rng = np.random.default_rng(0)
    values = np.column_stack([rng.normal(size=500), rng.integers(4, size=500), [np.nan] * 500])
    found = profile.Profile.of(values, np.array([0, 4, 0]), Workers(2))
    assert found.edges[0, [0, -1]].tolist() == [values[:, 0].min(), values[:, 0].max()]
    assert found.levels(1)[:4].tolist() == np.bincount(values[:, 1].astype(int)).tolist()
    again = profile.Profile.empty(found.edges, found.n_levels)
    again.add(values)
    assert (found.bins == again.bins).all() and np.isnan(found.edges[2]).all()
