"""Writes synthetic.csv: made-up invoices, as an accounting system might export them."""

from pathlib import Path

import numpy as np
import polars as pl

SEED = 2025
INVOICES, CUSTOMERS = 2000, 250


def invoices() -> pl.DataFrame:
    rng = np.random.default_rng(SEED)
    sector = rng.choice(["building", "health", "retail", "software"], CUSTOMERS)
    staff = np.ceil(rng.lognormal(3.5, 1.0, CUSTOMERS)).astype(int)
    habit = rng.normal(0, 1.2, CUSTOMERS)  # in no column: a model can only memorise it

    customer = rng.integers(CUSTOMERS, size=INVOICES)
    day = np.sort(rng.integers(365, size=INVOICES))
    issued = np.datetime64("2025-01-01") + day
    items = rng.integers(1, 40, INVOICES)
    amount = items * rng.lognormal(3.5, 0.5, INVOICES)
    payment = rng.choice(["card", "debit", "transfer"], INVOICES, p=[0.25, 0.25, 0.5])
    returns = rng.poisson(items * np.where(sector[customer] == "retail", 0.08, 0.02))
    log_odds = (
        -3.6
        + habit[customer]
        + 1.5 * (sector[customer] == "building")
        + 2.2 * (payment == "transfer") * (amount > 500)
        + 0.8 * np.minimum(returns, 3)
    )
    late = rng.random(INVOICES) < 1 / (1 + np.exp(-log_odds))
    reminded = issued + rng.integers(31, 40, INVOICES)
    return pl.DataFrame(
        {
            "invoice_id": [f"INV-{10001 + i}" for i in range(INVOICES)],
            "customer_id": [f"C{100 + number}" for number in customer],
            "issued": issued,
            "sector": sector[customer],
            "staff": staff[customer],
            "payment": np.where(rng.random(INVOICES) < 0.03, None, payment).tolist(),
            "amount": [f"${value:,.2f}" for value in amount],
            "items": items,
            "returns": returns,
            "reminded": np.where(late, reminded, np.datetime64("NaT", "D")),
            "late": np.where(late, "yes", "no"),
        }
    )


if __name__ == "__main__":
    invoices().write_csv(Path(__file__).with_name("synthetic.csv"))
