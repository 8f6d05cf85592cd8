"""A model's summary, as text or HTML."""

import textwrap
from dataclasses import dataclass
from html import escape

import numpy as np
import pandas as pd

from nostra.model.additive import AdditiveModel

# What choosing the better of two directions gains on noise, as measured on rating scales.
_DIRECTION_DF = 0.6

_WIDTH, _NAME_WIDTH = 100, 32  # characters


@dataclass(frozen=True, repr=False)
class ModelSummary:
    """Prints as text, and shows as HTML in a notebook.

    Attributes
    ----------
    facts : dict
        The size and fit of the model.
    terms : DataFrame
        A row per predictor, and then one per pair.
    """

    title: str
    facts: dict[str, str]
    terms: pd.DataFrame

    def __repr__(self) -> str:
        lines = textwrap.wrap(self.title, _WIDTH)
        for k, (name, value) in enumerate(self.facts.items()):
            fact = f"{name}: {value}"
            fits = k > 0 and len(lines[-1]) + 3 + len(fact) <= _WIDTH
            lines += [f"{lines.pop()}   {fact}"] if fits else textwrap.wrap(fact, _WIDTH)
        return "\n\n".join(["\n".join(lines), *map(_narrow, self._shown())])

    def to_html(self) -> str:
        facts = ", ".join(f"{name}: {value}" for name, value in self.facts.items())
        table = "".join(own.to_html(escape=True, border=0) for own in self._shown())
        # These classes keep notebooks from reading $ and backslashes as mathematics.
        return (
            '<div class="tex2jax_ignore mathjax_ignore">'
            f"<p><strong>{escape(self.title)}</strong><br>{escape(facts)}</p>{table}</div>"
        )

    _repr_html_ = to_html

    def _shown(self) -> list[pd.DataFrame]:
        formats = {"weight": "{:.3f}", "importance": "{:.3f}", "missing": "{:.1%}"}
        shown = {
            name: self.terms[name].map(f.format)
            for name, f in formats.items()
            if name in self.terms
        }
        return [self.terms.assign(**shown)]


def _narrow(table: pd.DataFrame) -> str:
    """The table as text. If it is too wide, long levels lose their settings and long names wrap."""
    if max(map(len, (text := table.to_string()).splitlines())) <= _WIDTH:
        return text
    cells = table.astype(str)
    if "level" in cells:
        cells["level"] = cells["level"].str.replace(r"(?s)\(.{20,}", "(…)", regex=True)
    names, rows = [], []
    for name, row in zip(table.index, cells.to_numpy().tolist(), strict=True):
        lines = textwrap.wrap(str(name), _NAME_WIDTH, subsequent_indent="  ") or [""]
        names += lines
        rows += [row] + [[""] * len(row)] * (len(lines) - 1)
    text = pd.DataFrame(rows, names, table.columns).to_string(line_width=_WIDTH - 3)
    return "\n".join(line.rstrip() for line in text.splitlines())


def adjusted_r2(model: AdditiveModel) -> float:
    """R² less what the free parameters of a one-component model would explain by chance.

    It is NaN if they leave no residual.
    """
    fit = model.diagnostics
    df = float(fit.components[0].df.sum())
    if model.link.transforms_response:
        n_open = sum(bool(term.level and term.level.chooses_direction) for term in model.terms)
        df = _chance_df(df + _DIRECTION_DF * n_open, fit.response_df)
    residual_df = fit.n_samples - 1 - df
    return 1 - (1 - fit.r2[0]) * (fit.n_samples - 1) / residual_df if residual_df > 0 else np.nan


def _chance_df(predictors: float, response: float) -> float:
    """n times the R² that is expected of noise, given the free parameters on each side.

    With a transformed response, R² is the largest squared canonical correlation. Its mean is that
    of the Tracy-Widom law, with a half taken off each count for small ones.
    """
    if min(predictors, response) <= 1:
        return predictors * max(response, 1)
    left, right = np.sqrt(predictors - 0.5), np.sqrt(response - 0.5)
    return (left + right) ** 2 - 1.2065 * (left + right) * np.cbrt(1 / left + 1 / right)


def summarise_model(title: str, model: AdditiveModel) -> ModelSummary:
    fit, response = model.diagnostics, model.response[0]
    facts = {"n": f"{fit.n_samples:,.0f}", "R²": ", ".join(f"{r2:.4f}" for r2 in fit.r2)}
    columns = {"weight": model.sizes}
    if len(fit.components) == 1 and len(fit.components[0].coef_) == len(model.terms):
        table = fit.components[0].coef_table()
        facts["adjusted R²"] = f"{adjusted_r2(model):.4f}"
        columns |= {"df": table["df"].to_numpy(), "importance": table["importance"].to_numpy()}
    elif fit.components:
        reached = (f"{1 - component.residual_variance:.4f}" for component in fit.components)
        facts["R² after each component"] = ", ".join(reached)
    return _summary(f"{title} of {response.name} ({response.level})", model, facts, columns)


def summarise_likelihood(
    title: str, model: AdditiveModel, deviance: float, null_deviance: float, df: np.ndarray | None
) -> ModelSummary:
    name = model.response[0].name
    facts = {
        "n": f"{model.diagnostics.n_samples:,.0f}",
        "deviance": f"{deviance:,.2f}",
        "null deviance": f"{null_deviance:,.2f}",
        "explained": f"{model.diagnostics.r2[0]:.1%}",
    }
    heading = f"{title} of {name} ({model.link.family})"
    if scale := model.link.describe_scores(name):
        heading += f". {scale}{' per unit of exposure' * model.diagnostics.has_exposure}"
    columns = {"weight": model.sizes * model.unit[0]}
    return _summary(heading, model, facts, columns if df is None else columns | {"df": df.round(1)})


def _summary(
    heading: str, model: AdditiveModel, facts: dict[str, str], columns: dict[str, np.ndarray]
) -> ModelSummary:
    missing = [term.transformations[0].marginal.missing for term in model.terms]
    levels = np.array(["pair" if t.is_pair else str(t.level or "several") for t in model.terms])
    columns = (
        {"level": levels} | columns | {"missing": np.array(missing) / model.diagnostics.n_samples}
    )
    if model.terms[0].transformations[0].marginal.is_weighted:
        facts = facts | {"weights": "sampling (n counts rows)"}
    return ModelSummary(heading, facts, pd.DataFrame(columns, index=model.term_header.names))
