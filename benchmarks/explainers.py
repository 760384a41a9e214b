"""Single trees and explanations against their peers, and every other command against the fit."""

import shutil
from pathlib import Path

from measure import FORESTCLI, HERE, PEER, PYTHON, R_PEER, once, ours, print_table, timed
from tables import TABLES, friedman_file, prepare, usual_options

PATIENCE = 1.25  # a peer is stopped once it has missed the target by this much


def against(job, arguments, peer, command, target, patient=True):
    run = ours(arguments)
    theirs = timed(command, None if patient else max(PATIENCE * target * run.seconds, 15))
    return [job, run, peer, theirs, theirs.over(run), f"{target}x"]


def peers(names):
    data, few = friedman_file(10_000), friedman_file(200, 2)
    once(f"{FORESTCLI} fit {data} --target y --trees 100 --name deep")
    once(f"{PEER} fit sklearn {data} 100")
    once(f"{R_PEER} fit ranger {data} 100")
    tall, every_row = friedman_file(200_000), "--sample all --format csv"
    rows = [
        (
            "Tree, 200,000 x 20, 10 folds",
            f"fit {tall} --target y --model tree",
            "rpart with fread",
            f"{R_PEER} rpart {tall}",
            3,
        ),
        (
            "PD of all features",
            f"pdp deep {every_row}",
            "scikit-learn, brute force",
            f"{PEER} explain pdp {data}",
            40,
            False,
        ),
        (
            "PD of all features",
            f"pdp deep {every_row}",
            "Woodelf",
            f"{PEER} explain woodelf {data}",
            10,
            False,
        ),
        (
            "Overall H, all rows",
            f"interact deep {every_row}",
            "iml, 30 rows",
            f"{R_PEER} iml {data}",
            1,
            False,
        ),
        (
            "Permutation importance",
            "importance deep",
            "scikit-learn, one repeat",
            f"{PEER} explain importance {data}",
            10,
        ),
        (
            "SHAP, 200 rows, one thread",
            f"explain deep {few} --method shap --jobs 1 --format csv",
            "shap",
            f"{PEER} explain shap {few}",
            3,
        ),
    ]
    print_table(
        "Trees and explanations",
        ["Job", "forestcli", "Peer", "Seconds", "Ratio", "Target"],
        (against(*row) for row in rows),
    )


def commands(names):
    chosen = [
        table
        for table in TABLES
        if table.name in (names or ("satellite", "letter", "friedman", "wide", "categorical"))
    ]
    jobs = [
        "importance m",
        "pdp m",
        "interact m",
        "interact m --pairs",
        "rules m",
        "printcp m",
        "prune m",
        "show m",
        "summary m",
    ]
    jobs += [
        "explain m {test} --row 1 --method shap",
        "predict m {test} --bare --reasons 3",
        "evaluate m {test}",
        "evaluate m {test} --baseline",
    ]
    jobs += ["report m -o report.html", "export m --to json"]
    columns = []
    for table in chosen:
        prepare(table)
        shutil.rmtree("store", ignore_errors=True)
        options = usual_options(f"{table.name}.csv", table.trees, table.classify)
        columns.append([once(f"{FORESTCLI} fit {table.name}.csv --target y {options} --name m")])
        for job in jobs:
            run = once(f"{FORESTCLI} {job.format(test=table.name + '-test.csv')} >/dev/null")
            columns[-1].append(f"{run}{' s' * ('sample of' in run.err)}")
    labels = [f"`{job.replace(' m', '', 1).replace('{test}', 'TEST')}`" for job in ["fit m", *jobs]]
    print_table(
        "Every command: seconds (s: it sampled, and said so)",
        ["Command", *(t.name for t in chosen)],
        zip(labels, *columns, strict=True),
    )


def bridges(names):
    data, vehicle = friedman_file(100_000), Path("vehicle.csv")
    header, *lines = (
        (HERE.parent / "tests/reference/forest/data/vehicle.csv").read_text().splitlines()
    )
    vehicle.write_text("\n".join([header, *(line for i, line in enumerate(lines) if i % 10 < 7)]))
    once(f"{FORESTCLI} fit {vehicle} --target Class")
    listed, start = ours("rules vehicle"), ours("show vehicle")
    fit = f"fit {data} --target y {usual_options(data, 20)} --name m"
    once(f"{PEER} fit sklearn {friedman_file(10_000)} 500")
    unwrap = 'import joblib; joblib.dump(joblib.load("sklearn.model")[0], "saved.joblib")'
    once(f"peers/bin/python -c '{unwrap}'")
    classes = next(table for table in TABLES if table.name == "shuttle")
    prepare(classes)
    rows = [
        (
            "`rules` on Vehicle, less the start-up of `show` (inTrees' recorded time: 8.5)",
            f"{listed.seconds - start.seconds:.2f}",
        ),
        ("`fit`, 100,000 x 20, 20 trees", ours(fit)),
        ("The same with `--engine sklearn`", ours(f"{fit} --engine sklearn")),
        ("The same with `--tune`", ours(f"fit {data} --target y --trees 20 --name m --tune")),
        ("The same with `--cluster`, two local workers", on_a_cluster(fit)),
        ("`export --to sql`, that forest pruned to 4,000 splits a tree", pruned_to_sql("m")),
        (
            "`import`, 500 trees on 10,000 x 20",
            ours(f"import saved.joblib --data {friedman_file(10_000)} --target y"),
        ),
        ("`fit --balance` on shuttle", ours("fit shuttle.csv --target y --balance")),
    ]
    print_table("Rules, engines and bridges", ["Job", "Seconds"], rows)


def pruned_to_sql(name):
    once(f"{FORESTCLI} prune {name} --splits 4000")
    return ours(f"export {name}-pruned --to sql")


def on_a_cluster(fit):
    script = f"""
import sys
sys.path.insert(0, {str(HERE)!r})
from distributed import LocalCluster
from measure import ours
if __name__ == "__main__":
    local = dict(host="127.0.0.1", dashboard_address=None)
    with LocalCluster(n_workers=2, threads_per_worker=1, **local) as cluster:
        print(ours({fit!r} + " --cluster " + cluster.scheduler_address))
"""
    Path("cluster.py").write_text(script)
    return once(f"{PYTHON} cluster.py").out.strip()
