"""What must be right without any option: the positive class, safe cells, extreme numbers."""

import numpy as np
import pytest
from support import AIR, write


def two_classes(no, yes, share, n=300, seed=0):
    """Synthetic rows whose class is yes when x is high."""
    x = np.random.default_rng(seed).random(n)
    cut = np.quantile(x, 1 - share)
    return write("t.csv", "x,y\n" + "".join(f"{v:.4f},{yes if v > cut else no}\n" for v in x))


@pytest.mark.parametrize("share", [0.2, 0.49, 0.51, 0.8])
@pytest.mark.parametrize(
    ("no", "yes"), [("0", "1"), ("FALSE", "TRUE"), ("no", "Yes"), ("N", "Y"), ("-1", "1")]
)
def test_one_true_or_yes_is_the_positive_class_however_common(cli, no, yes, share):
    assert "--positive" not in cli("fit", two_classes(no, yes, share), "--target y --trees 9").err
    new = write("new.csv", "x\n0.01\n0.99\n")
    low, high = cli("predict t", new, "--threshold 0.99 --reasons 1").rows
    assert (low["prediction"], high["prediction"]) == (no, yes)
    assert "(-" in low["reason_1"]
    assert "(+" in high["reason_1"]


def test_of_other_classes_the_rarer_is_positive_and_chance_cannot_flip_it(cli, store):
    def positive(share_of_a):
        said = cli("fit", two_classes("b", "a", share_of_a), "--target y --trees 2").err
        name = "ab"[store.load("t").model.task.positive]
        assert f"speak of the class '{name}'" in said
        return name

    assert [positive(share) for share in (0.2, 0.48, 0.52, 0.8)] == ["a", "b", "b", "b"]


@pytest.mark.parametrize("name", ["=1+1", "+x", "-x", "@x", "plain"])
def test_no_cell_that_we_compose_begins_a_formula(cli, name):
    rng = np.random.default_rng(0)
    rows = [
        f"{a:.2f},{b:.2f},{(abs(a + 5) < 1) + b / 9:.2f}" for a, b in rng.normal(-5, 2, (200, 2))
    ]
    data = write("t.csv", "\n".join([f"{name},b,y", *rows]))
    cli("fit", data, "--target y --trees 9 --mtry all")
    cli("fit", data, "--target y --model tree --name cart")
    composed = {
        "predict t t.csv --reasons 2": "reason_1",
        "rules t": "condition",
        "rules cart": "condition",
        "rules t --stage patterns": "condition",
        "show cart": "split",
        "summary cart": "left",
        "fit t.csv --target y --dry-run": "detail",
        f"importance t --group={name},b": "feature",
    }
    for command, column in composed.items():
        cells = [row[column] for row in cli(command, "--format csv").rows]
        assert cells
        assert not [cell for cell in cells if cell.startswith(tuple("=+-@"))], command


@pytest.mark.parametrize("kind", ["huge feature", "infinite feature", "tiny feature"])
def test_extreme_numbers_go_through_every_command(cli, kind):
    rng = np.random.default_rng(0)
    a, b = rng.normal(size=(2, 120))
    y = a + b
    if kind == "huge feature":
        a = np.sign(a) * rng.uniform(1e307, 1.79e308, 120)
    elif kind == "infinite feature":
        a[a > 1] = np.inf
    else:
        a *= 1e-310
    np.savetxt("t.csv", np.column_stack([a, b, y]), "%.17g", ",", header="a,b,y", comments="")
    cli("fit t.csv --target y --trees 9")
    for command in ("pdp t --smooth", "rules t", "evaluate t t.csv --baseline", "interact t"):
        column = {"pdp": "prediction", "rules": "err", "evaluate": "value", "interact": "h2"}
        figures = cli(command, "--format csv").numbers(column[command.split()[0]])
        assert len(figures) > 1 and np.isfinite(figures).all() and np.ptp(figures) > 0
    cli("report t -o r.html")


@pytest.mark.parametrize("model", ["forest", "tree"])
def test_a_target_too_small_to_square_is_refused(cli, model):
    def fit(scale, status):
        write("t.csv", "x,y\n" + "".join(f"{i},{i * scale}\n" for i in range(60)))
        return cli(f"fit t.csv --target y --model {model}", status=status)

    assert "Rescale it" in fit(1e-310, 1).err
    assert "only a root" not in fit(1e-90, 0).err


def test_the_largest_leaf_size_gives_a_root(cli):
    found = cli("fit", AIR, "--target Ozone --model tree --min-bucket 1000000000 --format csv")
    assert [row["split"] for row in found.rows] == ["root"]
    assert "only a root" in found.err
