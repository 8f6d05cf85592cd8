"""Saving and loading prediction models as versioned JSON.

A file holds `format`, `version`, a `sha256` of its `model`, and the `model`: a tree of JSON values
in which an object with the key "type" stands for one of the classes listed here. Nothing else can
be built, so loading runs no code. The fields of these classes are part of the format.
"""

import hashlib
import inspect
import json
import math
import os
import uuid
from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import Any

import numpy as np
from sklearn import model_selection
from sklearn.utils.validation import check_is_fitted

from nostra.data.categories import Categories
from nostra.data.table import Header
from nostra.regression import levels
from nostra.regression.bagging import BaggedScalingRegressor
from nostra.regression.boosting import AdditiveComponentsRegressorCV
from nostra.regression.classifier import DiscriminantModel, OptimalScalingClassifier
from nostra.regression.components import AdditiveComponentsRegressor
from nostra.regression.curves import Curve, Lookup, Piecewise
from nostra.regression.diagnostics import Collinearity, FittedComponent
from nostra.regression.model import AdditiveModel, Response
from nostra.regression.notation import MAX_COMPONENTS, Component
from nostra.regression.penalised import OptimalScalingRegressorCV
from nostra.regression.regressor import OptimalScalingRegressor
from nostra.regression.resampling import Band
from nostra.regression.rules import DeclaredLevels
from nostra.regression.transformation import Marginal, Transformation

FORMAT_VERSION = 1

# What building a model from a malformed tree can raise.
_MALFORMED = (ValueError, TypeError, LookupError, AttributeError, ArithmeticError, RecursionError)


def _by_name(*classes: Any) -> dict[str, Any]:
    return {cls.__name__: cls for cls in classes}


_ESTIMATORS = _by_name(
    OptimalScalingRegressor,
    OptimalScalingRegressorCV,
    AdditiveComponentsRegressor,
    AdditiveComponentsRegressorCV,
    BaggedScalingRegressor,
    OptimalScalingClassifier,
)
_RECORDS = _by_name(
    *(levels.Numeric, levels.Nominal, levels.Ordinal, levels.Spline, levels.MonotoneSpline),
    *(levels.Flexible, Component, Header, Categories, Piecewise, Lookup, Marginal, Transformation),
    *(Band, Collinearity, FittedComponent, Response, AdditiveModel, DiscriminantModel),
)
_SPLITTERS = {
    name: cls for name, cls in vars(model_selection).items() if hasattr(cls, "get_n_splits")
}
_DICTS = _by_name(dict, DeclaredLevels)
_DTYPES = {"f": "float64", "i": "int64", "u": "int64", "b": "bool"}


def save(model: Any, path: str | os.PathLike[str]) -> None:
    """Write a fitted regressor or classifier to a JSON file, which appears whole or not at all."""
    if type(model) not in _ESTIMATORS.values():
        raise TypeError(f"save takes one of {', '.join(_ESTIMATORS)}; got {type(model).__name__}.")
    check_is_fitted(model)
    body = _canonical(_Writer().encode(model))
    head = {"format": "nostra", "version": FORMAT_VERSION, "sha256": _digest(body)}
    target = Path(path).resolve()
    draft = target.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        with draft.open("x", encoding="ascii") as file:
            file.write(f'{json.dumps(head)[:-1]}, "model": {body}}}\n')
            file.flush()
            os.fsync(file.fileno())
        if target.exists():
            draft.chmod(target.stat().st_mode)
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def load(path: str | os.PathLike[str]) -> Any:
    """Read a model that `save` wrote. A damaged, altered or newer file raises ValueError."""
    try:
        document = json.loads(Path(path).read_bytes())
    except (ValueError, RecursionError) as error:
        raise ValueError(f"{path} is truncated, or is not a model file: {error}") from None
    if not isinstance(document, dict) or document.get("format") != "nostra":
        raise ValueError(f"{path} is not a model file of nostra.")
    version = document.get("version")
    if version != FORMAT_VERSION or type(version) is not int:
        raise ValueError(
            f"{path} has format version {version!r}, and this release reads version "
            f"{FORMAT_VERSION}. If the file is newer, upgrade nostra."
        )
    try:
        if _digest(_canonical(document["model"])) != document["sha256"]:
            raise ValueError("it does not match its checksum")
        model = _Reader().decode(document["model"])
        _verify(model)
    except _MALFORMED as error:
        raise ValueError(f"{path} was altered or damaged: {error}.") from None
    return model


def _canonical(tree: Any) -> str:
    return json.dumps(tree, separators=(",", ":"), sort_keys=True, allow_nan=False)


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


class _Writer:
    """Numbers each record as it is finished; a record met again is written as that number."""

    def __init__(self) -> None:
        self._numbers: dict[int, int] = {}

    def encode(self, value: Any) -> Any:
        kind = type(value).__name__
        if isinstance(value, np.generic):
            return self.encode(value.item())
        if isinstance(value, float) and not math.isfinite(value):
            return {"type": "float", "text": repr(value)}
        if value is None or isinstance(value, bool | int | float | str):
            return value
        if isinstance(value, list | range):
            return [self.encode(item) for item in value]
        if isinstance(value, tuple):
            return {"type": "tuple", "items": self.encode(list(value))}
        if isinstance(value, Mapping):
            pairs = [self.encode(list(pair)) for pair in value.items()]
            return {"type": kind if kind in _DICTS else "dict", "items": pairs}
        if isinstance(value, np.ndarray) and value.dtype.kind in _DTYPES:
            items = value.ravel().tolist()
            items = items if np.isfinite(value).all() else self.encode(items)
            return {"type": _DTYPES[value.dtype.kind], "shape": list(value.shape), "items": items}
        if isinstance(value, np.random.RandomState):
            return {"type": "RandomState", "state": self.encode(value.get_state())}
        if _RECORDS.get(kind) is type(value) and is_dataclass(value):
            if id(value) in self._numbers:
                return {"type": "same", "number": self._numbers[id(value)]}
            tree = self._object(kind, {f.name: getattr(value, f.name) for f in fields(value)})
            self._numbers[id(value)] = len(self._numbers)
            return tree
        if _ESTIMATORS.get(kind) is type(value):
            fitted = {name: item for name, item in vars(value).items() if name.endswith("_")}
            return self._object(kind, value.get_params(deep=False) | fitted)
        if _SPLITTERS.get(kind) is type(value):
            given = vars(value) | getattr(value, "cvargs", {})
            return self._object(
                kind, {name: given[name] for name in inspect.signature(type(value)).parameters}
            )
        raise TypeError(
            f"A model file cannot hold {value!r}. If it is a parameter, replace it with set_params."
        )

    def _object(self, kind: str, values: dict[str, Any]) -> dict[str, Any]:
        return {
            "type": kind,
            "fields": {name: self.encode(values[name]) for name in sorted(values)},
        }


class _Reader:
    def __init__(self) -> None:
        self._records: list[Any] = []

    def decode(self, tree: Any) -> Any:
        if isinstance(tree, list):
            return [self.decode(item) for item in tree]
        if not isinstance(tree, dict):
            return tree
        kind = tree["type"]
        if kind in _DTYPES.values():
            items = tree["items"]
            items = self.decode(items) if dict in set(map(type, items)) else items
            return np.array(items, dtype=kind).reshape(tree["shape"])
        if kind == "float":
            return float(tree["text"])
        if kind == "tuple":
            return tuple(self.decode(tree["items"]))
        if kind in _DICTS:
            return _DICTS[kind](self.decode(tree["items"]))
        if kind == "same":
            return self._records[tree["number"]]
        if kind == "RandomState":
            random = np.random.RandomState()
            random.set_state(self.decode(tree["state"]))
            return random
        values = {name: self.decode(item) for name, item in sorted(tree["fields"].items())}
        if kind in _RECORDS:
            self._records.append(_RECORDS[kind](**values))
            return self._records[-1]
        if kind in _SPLITTERS:
            return _SPLITTERS[kind](**values)
        fitted = {
            name: values.pop(name) for name in list(values) if name.endswith("_") and name[0] != "_"
        }
        estimator = _ESTIMATORS[kind](**values)
        vars(estimator).update(fitted)
        return estimator


def _verify(estimator: Any) -> None:
    """Check that the parts fit together, so that a bad file fails here and not in use."""
    if type(estimator) not in _ESTIMATORS.values():
        raise ValueError("it holds no estimator")
    model = estimator.model_
    components = getattr(model, "components", [])
    if len(components) > MAX_COMPONENTS:
        raise ValueError(f"it has more than {MAX_COMPONENTS:,} components")
    size = len(model.header.names)
    parts = [
        (model.weights, model.transformations),
        *((c.coef_, c.transformations) for c in components),
    ]
    for weights, transformations in {id(part[1]): part for part in parts}.values():
        if not len(weights) == len(transformations) == size or not np.isfinite(weights).all():
            raise ValueError("its weights do not match its columns")
        if not all(_is_sound(curve) for own in transformations for curve in own.curves):
            raise ValueError("it holds a malformed curve")
    with np.errstate(all="raise", under="ignore"):
        estimator.predict(np.full((1, size), np.nan))


def _is_sound(curve: Curve) -> bool:
    if isinstance(curve, Piecewise):
        fits = curve.table.ndim == 2 and len(curve.table) == len(curve.breaks) + 1
        fits &= bool((curve.breaks[1:] >= curve.breaks[:-1]).all())
    else:
        fits = curve.table.shape == (len(curve.categories),)
    return bool(fits and np.isfinite(curve.table).all() and math.isfinite(curve.missing))
