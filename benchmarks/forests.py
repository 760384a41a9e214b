"""fit and predict against every peer, through a file, a pipe and Python."""

import shutil
import sys
from dataclasses import dataclass, field
from pathlib import Path
from statistics import geometric_mean

from measure import FORESTCLI, PEER, PYTHON, R_PEER, Failed, once, ours, print_table, timed
from tables import TABLES, brier_score, loss, prepare, usual_options

PEERS = {"intelex": PEER, "sklearn": PEER, "ranger": R_PEER, "ydf": PEER}
OUR_ESTIMATORS = PEER.replace("peers/bin/python", PYTHON, 1)
PATIENCE, LEAST_PATIENCE_SECONDS = 15, 30  # a peer that is this many times slower is stopped


@dataclass
class Race:
    """One job on one table: our run, the peers' runs, and the loss of each."""

    ours: object
    inside_python: float
    piped: object = None
    peers: dict = field(default_factory=dict)
    losses: dict = field(default_factory=dict)

    def enter(self, peer, arguments):
        """Returns whether the peer finished."""
        limit = max(PATIENCE * self.ours.seconds, LEAST_PATIENCE_SECONDS)
        try:
            self.peers[peer] = timed(f"{PEERS[peer]} {arguments}", limit)
        except Failed as failure:
            print(failure, file=sys.stderr)
            return False
        return not self.peers[peer].stopped

    @property
    def fastest(self):
        return min(self.peers.values(), key=lambda run: run.seconds)

    def cells(self):
        runs, cells = {"forestcli": self.ours} | self.peers, []
        for name in ("forestcli", *PEERS):
            run = runs.get(name, "-")
            cells.append(f"{run} ({self.losses[name]:.4g})" if name in self.losses else run)
        return [*cells, self.fastest.over(self.ours)]

    def python_cell(self):
        """The Python peers print the seconds inside their call."""
        times = [
            (float(run.out.split()[-1]), peer)
            for peer, run in self.peers.items()
            if PEERS[peer] == PEER and not run.stopped
        ]
        if not times:
            return f"{self.inside_python:.3f}"
        best, peer = min(times)
        return f"{self.inside_python:.3f} / {best:.3f} {peer}: {best / self.inside_python:.1f}x"


def inside_python(job, arguments):
    return float(once(f"{OUR_ESTIMATORS} {job} forestcli {arguments}").out)


def measure(table):
    prepare(table)
    shutil.rmtree("store", ignore_errors=True)
    Path("sklearn.model").unlink(missing_ok=True)
    train, test = f"{table.name}.csv", f"{table.name}-test.csv"
    options = usual_options(train, table.trees, table.classify)
    fit = Race(
        ours(f"fit {train} --target y {options}"), inside_python("fit", f"{train} {table.trees}")
    )
    fitted = [peer for peer in PEERS if fit.enter(peer, f"fit {peer} {train} {table.trees}")]
    races, jobs = {"fit": fit}, [("predict", "", loss)]
    if table.classify:
        jobs.append(("proba", "--proba", brier_score))
    for job, option, judge in jobs:
        predict = f"predict {table.name} --bare {option}"
        race = races[job] = Race(
            ours(f"{predict} {test} -o predictions.csv"),
            inside_python(job, test),
            timed(f"cat {test} | {FORESTCLI} {predict} >predictions.csv"),
        )
        race.losses["forestcli"] = judge(table, "predictions.csv")
        for peer in fitted:
            # For probabilities, ranger must grow a different kind of forest.
            if (job, peer) != ("proba", "ranger") and race.enter(peer, f"{job} {peer} {test}"):
                race.losses[peer] = judge(table, "predictions.csv")
    fit.losses = races["predict"].losses
    return races


def megabytes(path):
    return f"{path.stat().st_size / 1e6:,.1f}" if path.exists() else "-"


def print_ratios(results):
    rows = []
    for job, target in (("fit", "4x and 3x"), ("predict", "5x and 3x"), ("proba", "5x and 3x")):
        ratios = {
            name: races[job].fastest.seconds / races[job].ours.seconds
            for name, races in results.items()
            if job in races and name != "iris"
        }
        if ratios:
            least = min(ratios, key=ratios.get)
            mean = geometric_mean(ratios.values())
            rows.append([job, f"{mean:.2f}x", f"{ratios[least]:.2f}x, {least}", target])
    heads = ["Job", "Geometric mean", "Least", "Targets"]
    print_table("The fastest peer over forestcli, from 5,000 rows", heads, rows)


def forests(names):
    results, rows = {}, {"fit": [], "predict": [], "proba": [], "python": []}
    for table in [table for table in TABLES if table.name in names] or TABLES:
        races = results[table.name] = measure(table)
        models = Path(f"store/{table.name}/1.joblib"), Path("sklearn.model")
        for job, race in races.items():
            if job == "fit":
                row = [f"{table.name}: {table.about}", table.trees, *race.cells()]
                row.append(" / ".join(map(megabytes, models)))
            else:
                row = [table.name, *race.cells(), race.piped, race.fastest.over(race.piped)]
            rows[job].append(row)
            print(job, *row, file=sys.stderr)
        cells = [races[job].python_cell() if job in races else "-" for job in list(rows)[:3]]
        rows["python"].append([table.name, *cells])
    print_ratios(results)
    runs = ["forestcli", *PEERS, "Ratio"]
    heads = ["Table", "Trees", *runs, "Model MB, ours / sklearn"]
    print_table("fit: seconds (test error or MSE)", heads, rows["fit"])
    heads = ["Table", *runs, "Through a pipe", "Its ratio"]
    print_table("predict: seconds (test error or MSE)", heads, rows["predict"])
    print_table("predict --proba: seconds (Brier score)", heads, rows["proba"])
    heads = ["Table", "fit", "predict", "predict_proba"]
    print_table(
        "Python estimators: seconds inside the call, ours / fastest peer", heads, rows["python"]
    )
