"""One row through a loaded model, as a web handler would send it."""

import statistics
import time

from measure import print_table
from synthetic import friedman

_TREES, _ROWS, _CALLS = 100, 10_000, 200


def _milliseconds(predict, rows):
    """The median CPU time of a call, over all threads. Each call has a row of its own."""
    times = []
    for row in rows:
        start = time.process_time()
        predict(row)
        times.append(time.process_time() - start)
    return 1000 * statistics.median(times)


def _rows():
    from sklearn.ensemble import RandomForestRegressor

    import forestcli

    train, fresh = friedman("friedman", _ROWS, 0), friedman("friedman", _CALLS, 1).drop("y")
    model = forestcli.load(forestcli.fit(train, "y", trees=_TREES).save("served").label)
    peer = RandomForestRegressor(_TREES, max_features=1 / 3, min_samples_split=4, random_state=0)
    peer.fit(train.drop("y").to_numpy(), train["y"].to_numpy())
    ours = _milliseconds(model.predict, fresh.to_dicts())
    theirs = _milliseconds(peer.predict, fresh.to_numpy()[:, None])
    yield f"{ours:.2f}", f"{theirs:.2f}", f"{theirs / ours:.1f}x", "under 2 ms; at least 2x"


def serving(names):
    heads = ["forestcli, ms for a dict", "scikit-learn, ms for an array", "Ratio", "Target"]
    print_table("One row in Python", heads, _rows())
