"""Rewrite what a format 1 file holds as format 2. It works on the stored JSON and arrays alone."""

from typing import Any

import numpy as np

from forestcli.arrays import Array

Json = dict[str, Any]


def from_format_1(value: Json, arrays: dict[str, Array]) -> Json:
    """Adds to arrays the few that format 1 did not have."""
    migration = _Migration(arrays)
    convert = migration.training if value["part"] == "Training" else migration.model
    return convert(value["fields"])


def _record(name: str, fields: Json, **renamed: str) -> Json:
    """renamed maps a key of format 1 to its key in format 2."""
    return {"record": name} | {renamed.get(key, key): part for key, part in fields.items()}


def _without(fields: Json, *keys: str) -> Json:
    return {key: part for key, part in fields.items() if key not in keys}


class _Migration:
    def __init__(self, arrays: dict[str, Array]) -> None:
        self._arrays = arrays

    def _read(self, reference: Json) -> Array:
        return self._arrays[reference["array"]]

    def _added(self, array: Array) -> Json:
        path = f"migrated.{len(self._arrays)}"
        self._arrays[path] = np.ascontiguousarray(array)
        return {"array": path}

    def _unless_empty(self, reference: Json) -> Json | None:
        return reference if self._read(reference).size else None

    def training(self, fields: Json) -> Json:
        data, holdout = (
            part and _record("rows", part["fields"], rows="numbers")
            for part in (fields["data"], fields["holdout"])
        )
        bags = self._unless_empty(fields["bags"])
        return _record("training", {"rows": data, "bags": bags, "holdout": holdout})

    def model(self, fields: Json) -> Json:
        schema, origin = fields["schema"]["schema"], fields["origin"]["fields"]
        columns = {
            "features": [_record("column", column) for column in schema["features"]],
            "target": _record("column", schema["target"]),
        }
        intervals = fields["intervals"] and self._intervals(fields["intervals"]["fields"])
        return {
            "record": "model",
            "columns": _record("columns", schema | columns),
            "task": self._task(fields, schema["target"], origin),
            "predictor": self._predictor(fields, origin),
            "origin": _record("origin", _without(origin, "class_shares", "pruned_at", "tuning")),
            "profile": _record("profile", fields["profile"]["fields"], n_levels="levels"),
            "intervals": intervals,
        }

    def _intervals(self, fields: Json) -> Json:
        """Format 1 kept only the residuals' sizes. Mirrored about a zero, they rank as they did."""
        sizes = self._read(fields["scores"])
        scores = self._added(np.concatenate([-sizes[::-1], [0.0], sizes]))
        noise = self._nodes(fields["noise"]["fields"])
        return _record("intervals", fields | {"noise": noise, "scores": scores})

    def _task(self, fields: Json, target: Json, origin: Json) -> Json:
        if not target["levels"]:
            return {"record": "regression", "target": target["name"]}
        return {
            "record": "classification",
            "target": target["name"],
            "classes": target["levels"],
            "shares": origin["class_shares"],
            "positive": fields["positive"],
            "class_weights": self._unless_empty(fields["emphasis"]),
        }

    def _nodes(self, fields: Json) -> Json:
        if self._read(fields["fallback"]).size:
            return _record("nodes with surrogates", fields, n_classes="classes")
        plain = _without(fields, "values", "surrogates", "surrogate_starts", "fallback")
        return _record("nodes", plain, n_classes="classes")

    def _predicted(self, labels: Json, values: Json) -> Json:
        return self._unless_empty(labels) or self._added(self._read(values)[:, 0])

    def _predictor(self, fields: Json, origin: Json) -> Json:
        own, settings = fields["predictor"]["fields"], fields["settings"]
        if fields["predictor"]["part"] == "RuleList":
            predicted = self._predicted(own["labels"], own["values"])
            return _record("rule list", _without(own, "labels") | {"predicted": predicted})
        shared = {"nodes": self._nodes(own), "pruned_at": origin["pruned_at"]}
        if fields["cart"]:
            return self._cart(fields["cart"]["fields"], own, settings["fields"]) | shared
        if not settings:
            return _record("plain tree", shared)
        oob = fields["oob"] and _record("oob", fields["oob"]["fields"])
        if oob:
            oob["confusion"] = self._unless_empty(oob["confusion"])
        settings = _record("forest settings", settings["fields"])
        return _record(
            "forest", shared | {"settings": settings, "oob": oob, "tuning": origin["tuning"]}
        )

    def _cart(self, cart: Json, nodes: Json, settings: Json) -> Json:
        table = _record("cp table", cart["table"]["fields"])
        if not self._read(table["xerror"]).size:
            unmeasured = np.full(len(self._read(table["cp"])), np.nan)
            table["xerror"] = table["xstd"] = self._added(unmeasured)
        changed = {
            "settings": _record("cart settings", settings),
            "predicted": self._predicted(cart["labels"], nodes["values"]),
            "cp_table": table,
        }
        kept = _without(cart, "labels", "table")
        return _record(
            "cart", kept | changed, class_weights="class_counts", n_surrogates="surrogates"
        )
