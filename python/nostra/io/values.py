"""Names, labels and parameters as JSON.

JSON's own values stand for themselves. Any other is an object whose "type" is one of those listed
here, so reading builds nothing else, and runs no code.
"""

import datetime
import inspect
import math
from collections.abc import Callable, Mapping
from dataclasses import fields, is_dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn import model_selection

from nostra import levels, multivariate, regression
from nostra.levels.notation import Component
from nostra.levels.rules import DeclaredLevels

_MEMBERS = vars(regression) | vars(multivariate)
ESTIMATORS = {name: own for name, own in _MEMBERS.items() if hasattr(own, "fit")}
_SETTINGS = {name: getattr(levels, name) for name in levels.__all__} | {
    "Component": Component,
    "Tweedie": regression.Tweedie,
}
_SPLITTERS = {
    name: cls for name, cls in vars(model_selection).items() if hasattr(cls, "get_n_splits")
}
_CLASSES = _SETTINGS | ESTIMATORS | _SPLITTERS
_DICTS = {"dict": dict, "DeclaredLevels": DeclaredLevels}
_DTYPES = {"f": "float64", "i": "int64", "u": "int64", "b": "bool"}
_BIT_GENERATORS = {
    name: getattr(np.random, name) for name in ["PCG64", "PCG64DXSM", "MT19937", "Philox", "SFC64"]
}

# Values that are written as text, with the way back.
_TEXTS: dict[str, Callable[[str], Any]] = {
    "float": float,
    "Timestamp": pd.Timestamp,
    "Timedelta": pd.Timedelta,
    "datetime": datetime.datetime.fromisoformat,
    "date": datetime.date.fromisoformat,
}


def encode(value: Any) -> Any:
    kind = type(value).__name__
    if isinstance(value, np.generic):
        return encode(pd.Timestamp(value) if kind == "datetime64" else value.item())
    if isinstance(value, float):
        return value if math.isfinite(value) else {"type": "float", "text": repr(value)}
    if value is None or isinstance(value, bool | int | str):
        return value
    if isinstance(value, pd.Series):
        return encode(value.to_dict())
    if isinstance(value, list | range | set | pd.Index) or (
        kind == "ndarray" and value.dtype.kind in "OU"
    ):
        return [encode(item) for item in value]
    if isinstance(value, tuple):
        return {"type": "tuple", "items": encode(list(value))}
    if isinstance(value, Mapping):
        pairs = [encode(list(pair)) for pair in value.items()]
        return {"type": kind if kind in _DICTS else "dict", "items": pairs}
    if isinstance(value, np.ndarray) and value.dtype.kind in _DTYPES:
        items = value.ravel().tolist()
        items = items if np.isfinite(value).all() else encode(items)
        dtype = "uint64" if value.dtype == np.uint64 else _DTYPES[value.dtype.kind]
        return {"type": dtype, "shape": list(value.shape), "items": items}
    if kind in _TEXTS:
        return {"type": kind, "text": value.isoformat()}
    if isinstance(value, pd.Period):
        return {"type": "Period", "text": str(value), "frequency": value.freqstr}
    if isinstance(value, pd.Interval):
        return {"type": "Interval", "items": encode([value.left, value.right, value.closed])}
    if isinstance(value, np.random.RandomState):
        return {"type": "RandomState", "state": encode(value.get_state())}
    if isinstance(value, np.random.Generator):
        return {"type": "Generator", "state": encode(value.bit_generator.state)}
    if (arguments := _arguments(value, kind)) is not None:
        return {"type": kind, "fields": encode_fields(arguments)}
    raise TypeError(
        f"A model file cannot hold {value!r}. If it is a parameter, replace it with set_params."
    )


def encode_fields(values: Mapping[str, Any]) -> dict[str, Any]:
    return {name: encode(values[name]) for name in sorted(values)}


def _arguments(value: Any, kind: str) -> dict[str, Any] | None:
    """What the value's class must be called with to make it again."""
    if _SETTINGS.get(kind) is type(value) and is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in fields(value)}
    if ESTIMATORS.get(kind) is type(value):
        return value.get_params(deep=False)
    if _SPLITTERS.get(kind) is type(value):
        given = vars(value) | getattr(value, "cvargs", {})
        return {name: given[name] for name in inspect.signature(type(value)).parameters}
    return None


def decode(tree: Any) -> Any:
    if isinstance(tree, list):
        return [decode(item) for item in tree]
    if not isinstance(tree, dict):
        return tree
    kind = tree["type"]
    if kind in (*_DTYPES.values(), "uint64"):
        items = tree["items"]
        items = decode(items) if dict in set(map(type, items)) else items
        return np.array(items, dtype=kind).reshape(tree["shape"])
    if kind in _TEXTS:
        return _TEXTS[kind](tree["text"])
    if kind == "tuple":
        return tuple(decode(tree["items"]))
    if kind in _DICTS:
        return _DICTS[kind](decode(tree["items"]))
    if kind == "Period":
        return pd.Period(tree["text"], tree["frequency"])
    if kind == "Interval":
        return pd.Interval(*decode(tree["items"]))
    if kind == "RandomState":
        random = np.random.RandomState()
        random.set_state(decode(tree["state"]))
        return random
    if kind == "Generator":
        state = decode(tree["state"])
        bits = _BIT_GENERATORS[state["bit_generator"]]()
        bits.state = state
        return np.random.Generator(bits)
    return _CLASSES[kind](**decode_fields(tree["fields"]))


def decode_fields(trees: Mapping[str, Any]) -> dict[str, Any]:
    return {name: decode(tree) for name, tree in trees.items()}
