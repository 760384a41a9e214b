"""On large tables: the forest that trials choose, against randomForest's settings."""

import shutil
from pathlib import Path

from measure import FORESTCLI, cpu_seconds, once, print_table
from tables import TABLES, Table, loss, prepare, usual_options

DECEMBER = Table("december", "300,326 x 9 flights to November, tested on December", 0, False)
EXPORT = """
f <- subset(as.data.frame(nycflights13::flights), !is.na(arr_delay))
f <- with(f, data.frame(y = arr_delay, month, day, weekday = as.POSIXlt(time_hour)$wday,
  sched_dep_time, sched_arr_time, carrier, origin, dest, distance))
write.csv(f[f$month < 12, ], "december.csv", row.names = FALSE)
write.csv(f[f$month == 12, ], "december-test.csv", row.names = FALSE)
"""
USUAL = ("shuttle", "diamonds", "friedman", "classes-2")


def measure(table, options):
    shutil.rmtree("store", ignore_errors=True)
    start = cpu_seconds()
    report = once(f"{FORESTCLI} fit {table.name}.csv --target y --name m --format csv {options}")
    seconds = cpu_seconds() - start
    found = dict(line.split(",") for line in report.out.splitlines())
    once(f"{FORESTCLI} predict m {table.name}-test.csv --bare -o predictions.csv")
    return [
        " / ".join(found[name] for name in ("trees", "mtry", "min_node_size")),
        f"{seconds:.1f}",
        f"{Path('store/m/1.joblib').stat().st_size / 1e6:,.0f}",
        f"{loss(table, 'predictions.csv'):.4g}",
    ]


def large(names):
    Path("december.R").write_text(EXPORT)
    once("peers/bin/Rscript december.R")
    rows = []
    for table in [DECEMBER, *TABLES]:
        if table.name in (names or (DECEMBER.name, *USUAL)):
            prepare(table)
            usual = usual_options(f"{table.name}.csv", 500, table.classify)
            rows.append([f"{table.name}: {table.about}", "chosen", *measure(table, "")])
            rows.append(["", "randomForest's", *measure(table, usual)])
    heads = ["Table", "Settings", "Trees / mtry / node size", "CPU seconds", "MB", "Test loss"]
    print_table("Defaults on large tables", heads, rows)
