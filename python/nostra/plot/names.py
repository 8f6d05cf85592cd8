"""Names and numbers as short, literal text. Those that are drawn together stay distinct."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

_MOST_LINES = 4


def text(value: Any, limit: int = 28) -> str:
    return wrapped([value], limit)[0]


def wrapped(values: Iterable[Any], width: int = 28) -> list[str]:
    """Names on lines of about `width` characters. Only those that need many lines are shortened."""
    return ["\n".join(_lines(name, width)) for name in texts(values, _MOST_LINES * width)]


def _lines(name: str, width: int) -> list[str]:
    """Break after spaces and underscores, and within a word only if it is far too long."""
    lines = [""]
    for word in re.findall(rf"(?:\\\$|[^ _]){{1,{3 * width // 2}}}[ _]*|[ _]+", name):
        if lines[-1] and len(lines[-1] + word.rstrip()) > width:
            lines.append("")
        lines[-1] += word
    return [line.rstrip() for line in lines]


def texts(values: Iterable[Any], limit: int = 28) -> list[str]:
    """Names of about `limit` characters at most; longer only where that tells them apart."""
    values = list(values)
    if all(isinstance(value, float) for value in values):
        return numbers(values)
    names = [" ".join(str(value).split()) for value in values]
    return [name.replace("$", r"\$") for name in _shorten(names, limit)]


def numbers(values: Sequence[float]) -> list[str]:
    """With enough digits to show a hundredth of the smallest gap between them."""
    gap = np.diff(np.unique(values)).min(initial=np.inf)
    for digits in range(7, 18):
        names = [f"{value + 0:.{digits}g}" for value in values]
        if (np.abs(np.array(names, dtype=float) - values) <= gap / 100).all():
            break
    return names


def _shorten(names: list[str], limit: int) -> list[str]:
    """Long names that end alike are shortened together. Any that still clash stay whole."""
    short, families = {name: name for name in names}, defaultdict(list)
    for name in short:
        if len(name) > limit:
            families[name[-(limit // 3) :]].append(name)
    for family in families.values():
        short.update(zip(family, _differences(family, limit), strict=True))
    counts = Counter(short.values())
    return [short[name] if counts[short[name]] == 1 else name for name in names]


def _differences(names: list[str], limit: int) -> list[str]:
    """The words in which the names differ, after as much of their common start as fits."""
    words = [re.findall(r"[^\W_]+|.", name) for name in names]
    start = _n_shared(words)
    end = _n_shared([own[start:][::-1] for own in words])
    if len(names) == 1 or not (start or end):
        tail = limit // 3
        return [f"{name[: limit - tail - 1]}…{name[-tail:]}" for name in names]
    middles = _shorten(["".join(own[start : len(own) - end]) for own in words], limit)
    head, room = "".join(words[0][:start]), max(limit - max(map(len, middles)) - 2, 8)
    head = head if len(head) <= room + 1 else f"{head[:room]}…"
    return [head + middle + "…" * bool(end) for middle in middles]


def _n_shared(words: list[list[str]]) -> int:
    """How many words all the names start with."""
    are_same = [len(set(own)) == 1 for own in zip(*words, strict=False)]
    return [*are_same, False].index(False)
