"""The migration from format 1 to format 2, on plain JSON.

Format 1 wrote objects as {"type": class, "fields": {...}}. It numbered each such record as it was
finished, with its fields in alphabetical order, and wrote a repeat as {"type": "same", "number":
n}. Parameters and fitted attributes were fields of the estimator, side by side.
"""

import math
from typing import Any

Tree = Any

_NUMBERED = frozenset(
    """Numeric Nominal Ordinal Spline MonotoneSpline Flexible Component Header Categories Piecewise
    Lookup Marginal Transformation Band Collinearity FittedComponent Response AdditiveModel
    DiscriminantModel""".split()  # noqa: SIM905
)


def migrate(tree: Tree) -> Tree:
    tree = _without_references(tree, [])
    parameters, attributes = _split_fields(tree["fields"])
    model, migration = attributes.pop("model_"), _Migration()
    if "spread_" in attributes:
        attributes["spread_"] = [_band(own["fields"]) for own in attributes["spread_"]]
    convert = migration.classifier if model["type"] == "DiscriminantModel" else migration.regressor
    return {
        "name": tree["type"],
        "parameters": {name: _parameter(own) for name, own in parameters.items()},
        "attributes": attributes,
        "model": convert(model["fields"]),
    }


def _without_references(tree: Tree, records: list[Tree]) -> Tree:
    """The same tree, with each repeat replaced by the record itself."""
    if isinstance(tree, list):
        return [_without_references(item, records) for item in tree]
    if not isinstance(tree, dict) or "shape" in tree:
        return tree
    if tree["type"] == "same":
        return records[tree["number"]]
    if "fields" not in tree:
        return {key: _without_references(item, records) for key, item in tree.items()}
    fields = {
        name: _without_references(item, records) for name, item in sorted(tree["fields"].items())
    }
    record = {"type": tree["type"], "fields": fields}
    if tree["type"] in _NUMBERED:
        records.append(record)
    return record


def _split_fields(fields: Tree) -> tuple[Tree, Tree]:
    fitted = {name: own for name, own in fields.items() if name.endswith("_")}
    return {name: own for name, own in fields.items() if name not in fitted}, fitted


def _parameter(tree: Tree) -> Tree:
    """An estimator that is a parameter keeps its own parameters. Its fit is never used."""
    if isinstance(tree, dict) and "model_" in tree.get("fields", ()):
        return tree | {"fields": _split_fields(tree["fields"])[0]}
    return tree


def _rows(array: Tree) -> list[Tree]:
    (_, width), items = array["shape"], array["items"]
    return [items[start : start + width] for start in range(0, len(items), width)]


def _labels(labels: Tree) -> tuple[list[Tree], bool]:
    return (labels["items"], True) if isinstance(labels, dict) else (labels, False)


def _band(fields: Tree) -> Tree:
    items = [item for name in ("lower", "upper", "sd") for item in fields[name]["items"]]
    return {"type": "float64", "shape": [3, len(items) // 3], "items": items}


def _curve(curve: Tree) -> Tree:
    fields = curve["fields"]
    if curve["type"] == "Piecewise":
        own = {
            "type": "pieces",
            "breaks": fields["breaks"]["items"],
            "table": _rows(fields["table"]),
        }
    else:
        labels, are_numbers = _labels(fields["categories"]["fields"]["labels"])
        own = {
            "type": "categories",
            "labels": labels,
            "are_numbers": are_numbers,
            "values": fields["table"]["items"],
        }
    return own | {"missing": fields["missing"]}


def _collinearity(record: Tree) -> Tree:
    return {name: array["items"] for name, array in record["fields"].items()}


class _Migration:
    def __init__(self) -> None:
        self._functions: list[Tree] = []
        self._distributions: list[Tree] = []
        self._places: dict[int, int] = {}  # by the identity of a record, which repeats share

    def regressor(self, fields: Tree) -> Tree:
        response = fields["response"]["fields"]
        link = {"type": "identity"}
        if response["calibration"] is not None:
            link = {"type": "calibrated", "curve": _curve(response["calibration"])}
        elif isinstance(response["transformation"]["fields"]["marginal"]["fields"]["points"], list):
            link = {"type": "nearest_label"}
        components = [self._component(own["fields"]) for own in fields["components"]]
        return self._model(fields, [[weight] for weight in fields["weights"]["items"]]) | {
            "intercept": [response["intercept"]],
            "unit": [response["unit"]],
            "link": link,
            "response": [self._function(response["transformation"])],
            "diagnostics": {
                "n_samples": fields["n_samples"],
                "is_weighted": False,
                "r2": [fields["r2"]],
                "components": components,
            },
        }

    def classifier(self, fields: Tree) -> Tree:
        """Its probabilities stay Gaussian, as they were when it was saved."""
        classes, priors, r2 = fields["classes"], fields["priors"]["items"], fields["r2"]["items"]
        means = _rows(fields["means"])
        # The weights were scaled so that a score has variance 1 within classes. Its whole variance,
        # 1 plus that of the class means, was R² before.
        spreads = [
            1 + sum(p * m * m for p, m in zip(priors, own, strict=True))
            for own in zip(*means, strict=True)
        ]
        unit = [
            math.sqrt(spread / own) if own > 1e-12 else 1.0
            for spread, own in zip(spreads, r2, strict=True)
        ]
        model = self._model(
            fields,
            [[w / u for w, u in zip(own, unit, strict=True)] for own in _rows(fields["weights"])],
        )
        counted = (own for own in self._distributions if own["counts"] is not None)
        n_samples = next((round(sum(own["counts"]) + own["missing"]) for own in counted), None)
        counts = [prior * (n_samples or 1) for prior in priors]
        self._distributions.append(
            {"points": classes, "are_numbers": False, "counts": counts, "missing": 0}
        )
        for scores in zip(*_rows(fields["class_scores"]), strict=True):
            curve = {
                "type": "categories",
                "labels": classes,
                "are_numbers": False,
                "values": list(scores),
            }
            place = len(self._distributions) - 1
            self._functions.append(
                {"name": "y", "level": None, "curves": [curve], "distribution": place}
            )
        return model | {
            "intercept": [0.0] * len(r2),
            "unit": unit,
            "link": {"type": "discriminant", "classes": classes, "priors": priors, "means": means},
            "response": list(range(len(self._functions)))[-len(r2) :],
            "diagnostics": {"n_samples": n_samples, "is_weighted": False, "r2": r2},
        }

    def _model(self, fields: Tree, weights: list[list[float]]) -> Tree:
        terms = [
            {"columns": [j], "functions": [self._function(own)], "weights": weight}
            for j, (own, weight) in enumerate(zip(fields["transformations"], weights, strict=True))
        ]
        return {
            "type": "additive",
            "columns": fields["header"]["fields"],
            "terms": terms,
            "functions": self._functions,
            "distributions": self._distributions,
        }

    def _component(self, fields: Tree) -> Tree:
        return {
            "functions": list(map(self._function, fields["transformations"])),
            "weights": fields["coef_"]["items"],
            "df": fields["df"]["items"],
            "correlations": fields["correlations"]["items"],
            "before": _collinearity(fields["before"]),
            "after": _collinearity(fields["after"]),
            "target_variance": fields["target_variance"],
            "residual_variance": fields["residual_variance"],
        }

    def _function(self, record: Tree) -> int:
        if id(record) not in self._places:
            fields = record["fields"]
            curves, distribution = (
                list(map(_curve, fields["curves"])),
                self._distribution(fields["marginal"]),
            )
            self._places[id(record)] = len(self._functions)
            self._functions.append(
                {
                    "name": fields["name"],
                    "level": fields["level"],
                    "curves": curves,
                    "distribution": distribution,
                }
            )
        return self._places[id(record)]

    def _distribution(self, record: Tree) -> int:
        if id(record) not in self._places:
            fields = record["fields"]
            (points, are_numbers), counts = _labels(fields["points"]), fields["counts"]
            self._places[id(record)] = len(self._distributions)
            self._distributions.append(
                {
                    "points": points,
                    "are_numbers": are_numbers,
                    "counts": counts and counts["items"],
                    "missing": fields["missing"],
                }
            )
        return self._places[id(record)]
