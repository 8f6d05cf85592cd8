"""Saving and loading fitted estimators.

A file holds `format`, `version`, a `sha256` of its `model`, and the `model`: an `Estimator` record
of `schema.py`. An older version is first brought up to date, one migration after another.
"""

import hashlib
import json
import os
import uuid
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from sklearn.utils.validation import check_is_fitted

from nostra.data.table import Table
from nostra.io import format_1, schema
from nostra.io.components import components_record, read_components
from nostra.io.records import model_record, read_model, require
from nostra.io.values import ESTIMATORS, decode_fields, encode_fields
from nostra.model.unseen import IGNORE
from nostra.multivariate.estimators import HomogeneityEstimator

FORMAT_VERSION = 2
_MIGRATIONS = {1: format_1.migrate}  # each leads from its version to the next

# What building a model from a malformed tree can raise.
_MALFORMED = (
    ValueError,
    TypeError,
    LookupError,
    AttributeError,
    ArithmeticError,
    RecursionError,
    msgspec.MsgspecError,
)


def save(model: Any, path: str | os.PathLike[str]) -> None:
    """Write a fitted estimator to a JSON file, which appears whole or not at all."""
    if type(model) not in ESTIMATORS.values():
        raise TypeError(f"save takes one of {', '.join(ESTIMATORS)}; got {type(model).__name__}.")
    check_is_fitted(model)
    fitted = {name: own for name, own in vars(model).items() if name.endswith("_")}
    write = components_record if isinstance(model, HomogeneityEstimator) else model_record
    fitted_model = write(fitted.pop("model_"))
    parameters = encode_fields(model.get_params(deep=False))
    record = schema.Estimator(type(model).__name__, parameters, encode_fields(fitted), fitted_model)
    body = _canonical(json.loads(msgspec.json.encode(record)))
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
    if type(version) is not int or not 1 <= version <= FORMAT_VERSION:
        raise ValueError(
            f"{path} has format version {version!r}, and this release reads versions up to "
            f"{FORMAT_VERSION}. If the file is newer, upgrade nostra."
        )
    try:
        tree = document["model"]
        require(_digest(_canonical(tree)) == document["sha256"], "it does not match its checksum")
        for older in range(version, FORMAT_VERSION):
            tree = _MIGRATIONS[older](tree)
        return _read_estimator(msgspec.convert(tree, schema.Estimator))
    except _MALFORMED as error:
        raise ValueError(f"{path} was altered or damaged: {error}.") from None


def _read_estimator(record: schema.Estimator) -> Any:
    estimator = ESTIMATORS[record.name](**decode_fields(record.parameters))
    is_fitted = all(name.endswith("_") and name[0] != "_" for name in record.attributes)
    require(is_fitted, "it holds an attribute that no fit sets")
    has_components = isinstance(estimator, HomogeneityEstimator)
    require(
        has_components == isinstance(record.model, schema.Components),
        "its model is of another kind",
    )
    own = record.model
    model = read_components(own) if isinstance(own, schema.Components) else read_model(own)
    vars(estimator).update(decode_fields(record.attributes), model_=model)
    _ = estimator.policy
    with np.errstate(all="raise", under="ignore"):
        blank = Table(model.header, np.full((1, len(model.header.names)), np.nan))
        require(np.isfinite(model.scores(blank, IGNORE)).all(), "it cannot predict")
        model.additive.predict(blank, IGNORE)
    return estimator


def _canonical(tree: Any) -> str:
    return json.dumps(tree, separators=(",", ":"), sort_keys=True, allow_nan=False)


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()
