"""Trees against rpart's recorded results."""

from pathlib import Path

import numpy as np
import pytest
from support import REFERENCE, reference, write

from forestcli.data.encode import read_dataset
from forestcli.data.options import ReadOptions
from forestcli.explain.outline import cart_candidates, outline

CASES = sorted(path.stem for path in (REFERENCE / "rpart").glob("*_*.json"))
TIES = reference("rpart/ties.json")
OPTIONS = {
    "min_leaf": "min-bucket",
    "max_competitors": "max-compete",
    "max_surrogates": "max-surrogate",
    "use_surrogates": "use-surrogate",
}


def close(expected):
    return pytest.approx(expected, rel=1e-9, abs=1e-12)


def fit_case(cli, case):
    lines = (REFERENCE / "rpart" / case["data"]).read_text().splitlines()
    write(
        "data.csv",
        "\n".join(
            f"{line},{fold}" for line, fold in zip(lines, ["fold", *case["folds"]], strict=True)
        ),
    )
    words = [
        "--target",
        case["target"],
        "--task",
        case["method"],
        "--features",
        ",".join(case["predictors"]),
    ]
    for name, value in (case["options"] | {"categorical": list(case["levels"])}).items():
        rows = value if name == "loss" else [value if isinstance(value, list) else [value]]
        if text := ";".join(",".join(map(str, row)) for row in rows):
            words += ["--" + OPTIONS.get(name, name.replace("_", "-")), text]
    return cli("fit data.csv --model tree --folds fold --name case", words)


def described(model, candidate):
    cut = candidate.cut
    column = model.schema.features[cut.split.feature]
    found = {"var": column.name, "count": candidate.count}
    if cut.split.by_level:
        found |= {
            name: [column.levels[i] for i in sorted(side.levels)]
            for name, side in zip(("left", "right"), cut.split.sides, strict=True)
        }
    else:
        found |= {
            "threshold": close(cut.threshold),
            "below_goes": ("left", "right")[cut.split.low_side],
        }
    if candidate.role == "surrogate":
        return found | {"agree": close(candidate.agree), "adj": close(candidate.adj)}
    return found | {"improve": close(candidate.improve)}


def check_nodes(model, case, ties):
    def settled(number):
        return not any(number >> shift in ties.get("branches", ()) for shift in range(31))

    entries = [e for e in outline(model) if settled(e.id)]
    nodes = [n for n in case["nodes"] if settled(n["id"])]
    assert [entry.id for entry in entries] == [node["id"] for node in nodes]
    cart = model.predictor
    candidates = cart_candidates(model, cart)
    for entry, node in zip(entries, nodes, strict=True):
        assert [entry.n, entry.weight, entry.risk] == close([node["n"], node["wt"], node["dev"]])
        assert "branches" in ties or cart.complexity[entry.index] == close(node["complexity"])
        if not model.schema.classes:
            assert entry.values[0] == close(node["yval"])
            assert "events" not in node or cart.class_counts[entry.index] == close([node["events"]])
        else:
            assert model.schema.classes[int(entry.answer)] == node["yval"]
            found = [*entry.values, *cart.class_counts[entry.index], cart.node_shares[entry.index]]
            assert found == close([*node["probs"], *node["counts"], node["node_prob"]])
        assert entry.is_leaf == (node["var"] is None)
        if not entry.is_leaf:
            splits = [described(model, candidate) for candidate in candidates[entry.index]]
            middle = sum(candidate.role != "surrogate" for candidate in candidates[entry.index])
            assert splits[0] == node["primary"]
            assert splits[middle:] == node["surrogates"]
            assert (
                entry.id in ties.get("competitors", ()) or splits[1:middle] == node["competitors"]
            )


def check_table(model, rows, case, ties):
    table = model.predictor.table
    for name in ("cp", "nsplit", "rel_error"):
        assert getattr(table, name).tolist() == close([row[name] for row in rows])
    for name in (
        ("xerror", "xstd") if len(case["cp_table"]) > 1 and "cross_validation" not in ties else ()
    ):
        expected = (
            case["cv_rescored"][name][: len(rows)]
            if "cv_rescored" in case
            else [row[name] for row in rows]
        )
        assert getattr(table, name).tolist() == close(expected)


def check_importance(found, rows):
    assert list(found.json["importance"].items()) == [
        (row["var"], close(row["value"])) for row in rows
    ]


def reached(model, values):
    ids = {entry.index: entry.id for entry in outline(model)}
    return [ids[node] for node in model.trees.final_nodes(0, values)]


def without_cross_validation(text, n_rows):
    lines = text.split("\n")
    head = next((i for i, line in enumerate(lines) if "xerror" in line), None)
    for i in range(head, head + n_rows + 1) if head else ():
        lines[i] = " ".join(lines[i].split()[:-2])
    return "\n".join(lines)


def check_case(cli, store, case, ties, texts):
    printed = fit_case(cli, case).out
    model = store.load("case").model
    assert (model.origin.rows, model.origin.dropped_rows) == (case["n_used"], case["n_dropped"])
    check_nodes(model, case, ties)
    if "branches" in ties:
        return
    check_table(model, case["cp_table"], case, ties)
    check_importance(cli("summary case --format json"), case["importance"])

    values = read_dataset("data.csv", ReadOptions(), model.schema).values
    masked = np.where((np.indices(values.shape).sum(axis=0) + 2) % 3 == 0, np.nan, values)
    assert reached(model, values) == case["predictions"]["node"]
    assert reached(model, masked) == case["predictions"]["masked_node"]
    predicted = cli("predict case data.csv --bare")
    if model.schema.classes:
        assert [row["prediction"] for row in predicted.rows] == case["predictions"]["value"]
    else:
        column = "predicted_rate" if model.schema.exposure else "prediction"
        assert predicted.numbers(column) == close(case["predictions"]["value"])

    pruned_text = cli(f"prune case --cp {case['pruned']['cp']}").out
    pruned = store.load("case-pruned").model
    assert [entry.id for entry in outline(pruned)] == case["pruned"]["node_ids"]
    assert reached(pruned, values) == case["pruned"]["node"]
    check_table(pruned, case["pruned"]["cp_table"], case, ties)
    check_importance(cli("summary case-pruned --format json"), case["pruned"]["importance"])

    assert cli("show case").out == printed
    found = {
        "print": printed,
        "pruned": pruned_text,
        "printcp": cli("printcp case").out,
        "summary": cli("summary case").out,
    }
    for name in found.keys() - set(ties.get("texts", ())):
        ours, theirs = found[name], Path(f"{texts}.{name}.txt").read_text()
        if "cv_rescored" in case:
            ours, theirs = (
                without_cross_validation(text, len(case["cp_table"])) for text in (ours, theirs)
            )
        assert ours == theirs


@pytest.mark.parametrize("name", CASES)
def test_agrees_with_rpart(cli, store, name):
    check_case(
        cli, store, reference(f"rpart/{name}.json"), TIES.get(name, {}), REFERENCE / "rpart" / name
    )
