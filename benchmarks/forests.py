"""fit and predict against every peer, through a file, a pipe and Python."""

import shutil
import sys
from pathlib import Path

from measure import FORESTCLI, PEER, PYTHON, R_PEER, once, ours, print_table, timed
from tables import TABLES, loss, prepare, usual_options

PEERS = {"intelex": PEER, "sklearn": PEER, "ranger": R_PEER, "ydf": PEER}
OUR_ESTIMATORS = PEER.replace("peers/bin/python", PYTHON, 1)
PATIENCE, LEAST_PATIENCE_SECONDS = 15, 30  # a fit that is this many times slower is stopped


def measure(table):
    prepare(table)
    shutil.rmtree("store", ignore_errors=True)
    train, test = f"{table.name}.csv", f"{table.name}-test.csv"
    options = usual_options(train, table.trees, table.classify)
    fits = {"forestcli": ours(f"fit {train} --target y {options}")}
    scores = {"forestcli": ours(f"predict {table.name} {test} --bare -o predictions.csv")}
    losses = {"forestcli": loss(table, "predictions.csv")}
    piped = timed(f"cat {test} | {FORESTCLI} predict {table.name} --bare >predictions.csv")
    inner = [
        float(once(f"{OUR_ESTIMATORS} {job}").out)
        for job in (f"fit forestcli {train} {table.trees}", f"predict forestcli {test}")
    ]
    limit = max(PATIENCE * fits["forestcli"].seconds, LEAST_PATIENCE_SECONDS)
    for peer, script in PEERS.items():
        fits[peer] = timed(f"{script} fit {peer} {train} {table.trees}", limit)
        if not fits[peer].stopped:
            scores[peer] = timed(f"{script} predict {peer} {test}")
            losses[peer] = loss(table, "predictions.csv")
    sizes = [
        path.stat().st_size / 1e6
        for path in (Path(f"store/{table.name}/1.joblib"), Path("sklearn.model"))
    ]
    return fits, scores, losses, piped, inner, sizes


def fastest(runs):
    return min((runs[peer] for peer in PEERS if peer in runs), key=lambda run: run.seconds)


def forests(names):
    fit_rows, predict_rows, python_rows = [], [], []
    for table in [table for table in TABLES if table.name in names] or TABLES:
        fits, scores, losses, piped, inner, sizes = measure(table)
        cells = [
            f"{run} ({losses[name]:.4g})" if name in losses else run for name, run in fits.items()
        ]
        fit_rows.append(
            [
                f"{table.name}: {table.about}",
                table.trees,
                *cells,
                fastest(fits).over(fits["forestcli"]),
            ]
        )
        ratios = [fastest(scores).over(run) for run in (scores["forestcli"], piped)]
        predict_rows.append(
            [
                table.name,
                scores["forestcli"],
                piped,
                *(scores.get(peer, "-") for peer in PEERS),
                *ratios,
                "{:,.1f} / {:,.1f}".format(*sizes),
            ]
        )
        python_rows.append([table.name])
        for seconds, runs in zip(inner, (fits, scores), strict=True):
            best, peer = min(
                (float(run.out.split()[-1]), peer)
                for peer, run in runs.items()
                if PEERS.get(peer) == PEER and not run.stopped
            )
            python_rows[-1] += [f"{seconds:.3f}", f"{best:.3f} {peer}", f"{best / seconds:.1f}x"]
        print(*fit_rows[-1], "|", *predict_rows[-1], "|", *python_rows[-1], file=sys.stderr)
    print_table(
        "fit: seconds (test error or MSE)",
        ["Table", "Trees", "forestcli", *PEERS, "Ratio"],
        fit_rows,
    )
    heads = [
        "Table",
        "File",
        "Pipe",
        *PEERS,
        "File ratio",
        "Pipe ratio",
        "Model MB, ours / sklearn",
    ]
    print_table("predict: seconds", heads, predict_rows)
    heads = ["Table", "fit", "Fastest peer", "Ratio", "predict", "Fastest peer", "Ratio"]
    print_table("Python estimators: seconds inside the call", heads, python_rows)
