"""predict --top beside plain predict, and explain --summary and --similar beside the fit."""

import numpy as np
import polars as pl
from measure import FORESTCLI, cpu_seconds, once, print_table, with_peak


def customers(n, seed):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(10, n)).round(3)
    margin = 1.5 * x[0] + x[1] * x[2] + np.abs(x[3])
    return pl.DataFrame({f"x{i}": column for i, column in enumerate(x)}).with_columns(
        id=pl.format("customer-number-{}", pl.int_range(n)),
        spend=margin + rng.normal(size=n),
        left=rng.random(n) < 1 / (1 + np.exp(4 - margin)),
    )


def cpu(arguments):
    """Seconds on one thread, and whether the command took a sample."""
    before = cpu_seconds()
    run = once(f"{FORESTCLI} {arguments} --jobs 1 > /dev/null")
    return cpu_seconds() - before, "on a sample" in run.err


def figures(target, options):
    features = ",".join(f"x{i}" for i in range(10))
    fit, _ = cpu(f"fit lists.csv --target {target} --features {features} {options}")
    row = [f"{target}, `{options}`", f"{fit:.1f}"]
    for job in ("--summary", "--summary --method shap", "--similar 5"):
        seconds, sampled = cpu(f"explain lists {job} --format csv")
        row.append(f"{seconds:.1f} (sample)" if sampled else f"{seconds:.1f}")
    plain, top = (cpu(f"predict lists lists-new.csv {job}")[0] for job in ("", "--top 1000"))
    return *row, f"{plain:.1f}", f"{top / plain:.2f}x"


def lists(_):
    customers(20_000, 0).write_csv("lists.csv")
    new = customers(1_000_000, 1)
    new.write_csv("lists-new.csv")
    new.head(200_000).write_csv("lists-few.csv")
    models = [
        ("left", "--trees 200"),
        ("spend", "--trees 100"),
        ("left", "--model boost"),
        ("left", "--model tree"),
    ]
    heads = ["Model", "fit", "`--summary`", "with SHAP", "`--similar 5`", "predict", "`--top 1000`"]
    print_table("Lists, in seconds of CPU", heads, (figures(*model) for model in models))
    peaks = (
        (rows, with_peak(f"{FORESTCLI} predict lists {name} --top 1000 -o top.csv")[1] // 10**6)
        for rows, name in (("200,000", "lists-few.csv"), ("1,000,000", "lists-new.csv"))
    )
    print_table("Peak memory of --top 1000", ["Rows", "MB"], peaks)
