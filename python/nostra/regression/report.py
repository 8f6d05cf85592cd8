"""A model's summary, as text or HTML."""

from dataclasses import dataclass
from html import escape

import numpy as np
import pandas as pd

from nostra.regression.model import AdditiveModel


@dataclass(frozen=True, repr=False)
class ModelSummary:
    """Prints as text, and shows as HTML in a notebook.

    Attributes
    ----------
    facts : dict
        The size and fit of the model.
    terms : DataFrame
        A row per predictor.
    """

    title: str
    facts: dict[str, str]
    terms: pd.DataFrame

    def __repr__(self) -> str:
        facts = "   ".join(f"{name}: {value}" for name, value in self.facts.items())
        return f"{self.title}\n{facts}\n\n{self._formatted().to_string()}"

    def to_html(self) -> str:
        facts = ", ".join(f"{name}: {value}" for name, value in self.facts.items())
        table = self._formatted().to_html(escape=True, border=0)
        # These classes keep notebooks from reading $ and backslashes as mathematics.
        return (
            '<div class="tex2jax_ignore mathjax_ignore">'
            f"<p><strong>{escape(self.title)}</strong><br>{escape(facts)}</p>{table}</div>"
        )

    _repr_html_ = to_html

    def _formatted(self) -> pd.DataFrame:
        formats = {"weight": "{:.3f}", "importance": "{:.3f}", "missing": "{:.1%}"}
        shown = {
            name: self.terms[name].map(f.format)
            for name, f in formats.items()
            if name in self.terms
        }
        return self.terms.assign(**shown)


def adjusted_r2(r2: float, n_samples: float, df: float) -> float:
    """R² less what `df` parameters would explain by chance; NaN if they leave no residual."""
    residual_df = n_samples - df - 1
    return 1 - (1 - r2) * (n_samples - 1) / residual_df if residual_df > 0 else np.nan


def summarise_model(title: str, model: AdditiveModel) -> ModelSummary:
    response = model.response.transformation
    facts = {"n": f"{model.n_samples:,.0f}", "R²": f"{model.r2:.4f}"}
    columns = {
        "level": [str(t.level or "several") for t in model.transformations],
        "weight": model.weights,
    }
    if len(model.components) == 1:
        table = model.components[0].coef_table()
        facts["adjusted R²"] = f"{adjusted_r2(model.r2, model.n_samples, table['df'].sum()):.4f}"
        columns |= {"df": table["df"].to_numpy(), "importance": table["importance"].to_numpy()}
    elif model.components:
        reached = (f"{1 - component.residual_variance:.4f}" for component in model.components)
        facts["R² after each component"] = ", ".join(reached)
    columns["missing"] = [t.marginal.missing / model.n_samples for t in model.transformations]
    heading = f"{title} of {response.name} ({response.level})"
    return ModelSummary(heading, facts, pd.DataFrame(columns, index=model.header.names))
