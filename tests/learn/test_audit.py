"""Missing codes, sum leaks and coded classes are named, and healthy tables are not."""

import shlex

import numpy as np
import polars as pl
import pytest

import forestcli
from forestcli.data.dataset import Dataset
from forestcli.data.schema import Column, Schema
from forestcli.learn.audit import audit


def found(values, targets, target="y"):
    schema = Schema(tuple(Column(f"x{i}") for i in range(values.shape[1])), Column(target))
    data = Dataset(values.astype(float), targets.astype(float), np.arange(len(targets)))
    return " ".join(audit(schema, data))


def test_the_remedy_for_a_missing_code_works_and_spares_other_columns(cli):
    rng = np.random.default_rng(0)
    heat, balance, y = rng.normal(10, 8, 200), rng.normal(0, 400, 200), rng.gamma(2, 500, 200)
    heat[:9] = balance[20:25] = y[50:55] = -200
    pl.DataFrame({"air (C)": heat, "balance": balance, "y": y}).write_csv("a.csv")
    warning = cli("fit a.csv --target y --trees 5").err.split("warning: ")[1].splitlines()[0]
    assert list(forestcli.load("a").model.origin.warnings) == [warning]
    remedy = shlex.split(warning.split("pass ")[1].removesuffix("."))
    assert remedy == ["--na", "y=-200", "--na", "air (C)=-200"]
    assert "warning:" not in cli("fit a.csv --target y --trees 5", remedy).err


@pytest.mark.parametrize("code", [-999, -9, 999, 9999])
def test_missing_codes_are_named(code):
    rng = np.random.default_rng(0)
    values = rng.integers(18, 90, (200, 2))
    values[:5, 1] = code
    assert f"--na x1={code}." in found(values, rng.normal(size=200))


@pytest.mark.parametrize(("rows", "width"), [(60, 4), (300, 25), (300, 1000)])
def test_sums_are_named(rows, width):
    rng = np.random.default_rng(0)
    values = rng.gamma(2, 50, (rows, width)).round(2)
    total = (1.2 * values[:, 0] - values[:, 1] + values[:, 3]).round(2)
    values[:6, 1] = np.nan
    assert "'y' = 1.2 * 'x0' - 'x1' + 'x3'." in found(values, total)


def test_a_small_difference_of_large_features_is_named():
    rng = np.random.default_rng(0)
    values = rng.normal(size=(200, 12)) + 100 * rng.normal(size=(200, 1))
    assert "'y' = 'x2' - 'x7'." in found(values, values[:, 2] - values[:, 7])


def test_coded_classes_are_named_unless_the_task_is_given(cli):
    rng = np.random.default_rng(0)
    pl.DataFrame({"x": rng.normal(size=90), "y": rng.integers(3, size=90)}).write_csv("a.csv")
    assert "--task classification" in cli("fit a.csv --target y --dry-run").err
    assert "warning:" not in cli("fit a.csv --target y --dry-run --task regression").err
    assert "--task" in found(rng.normal(size=(90, 2)), rng.choice([1, 2, 2, 2, 7], 90), "Type")


@pytest.mark.parametrize("seed", range(30))
def test_healthy_numbers_raise_no_alarm(seed):
    rng = np.random.default_rng(seed)
    n = int(rng.integers(30, 400))
    values = np.column_stack(
        [
            rng.integers(-1, 20, n),
            rng.integers(100, size=n),
            rng.integers(-9, 10, n),
            rng.normal(0, 80, n).round().clip(-200, 99),
            rng.lognormal(4, 1.5, n).round().clip(max=999),
            rng.choice([-1, 0, 1], n),
            rng.normal(size=(n, int(rng.integers(2, 200)))),
        ]
    )
    nearly_linear = values[:, -1] + values[:, -2] + rng.normal(0, 0.2, n)
    for targets in (nearly_linear, rng.poisson(0.7, n), rng.integers(1, 6, n)):
        assert found(values, targets) == ""
    assert found(values, rng.integers(1, 4, n), "rating") == ""


def test_show_and_the_report_repeat_a_warning_that_fit_gives_once(cli):
    a, b = np.random.default_rng(0).integers(100, size=(2, 60))
    pl.DataFrame({"a": a, "b": b, "y": a + b}).write_csv("a.csv")
    assert cli("fit a.csv --target y --trees 10").err.count("a sum of features") == 1
    assert "'y' = 'a' + 'b'" in cli("show a").err
    assert "a sum of features" in forestcli.load("a").report()


def test_products_and_ratios_are_named():
    rng = np.random.default_rng(0)
    weight, height = rng.normal(75, 12, 300).round(1), rng.normal(172, 9, 300).round()
    count, price = rng.integers(0, 12, 300), rng.lognormal(2, 1, 300).round(2)
    values = np.column_stack([height, weight, count, price, rng.lognormal(size=(300, 20))])
    assert "'y' = 'x2' * 'x3'." in found(values, count * price)
    assert "'y' = 'x3' / 'x1'." in found(values, (price / weight).round(4))
    assert "'y' = a constant * 'x1' / 'x0'^2." in found(values, (1e4 * weight / height**2).round(1))


@pytest.mark.parametrize("seed", range(30))
def test_a_noisy_product_or_a_power_law_is_no_leak(seed):
    rng = np.random.default_rng(seed)
    n = int(rng.integers(30, 400))
    values = rng.lognormal(size=(n, int(rng.integers(2, 200))))
    a, b = values[:, :2].T
    for targets in (a * b * rng.lognormal(0, 0.1, n), a**0.3 * b**0.7, rng.lognormal(size=n)):
        assert found(values, targets) == ""
