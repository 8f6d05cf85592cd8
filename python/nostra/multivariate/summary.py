"""SPSS's model summary, with the loadings and the variance accounted for in each variable."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from nostra.model.summary import ModelSummary
from nostra.multivariate.components import Components, cronbach_alpha


@dataclass(frozen=True, repr=False)
class ComponentsSummary(ModelSummary):
    """Prints as text, and shows as HTML in a notebook.

    Attributes
    ----------
    dimensions : DataFrame
        Each dimension's eigenvalue, share of the variance and Cronbach's alpha, and their total. In
        the total's alpha, a multiple nominal variable counts by its mean over the dimensions.
    terms : DataFrame
        Each variable's level, weight, loadings, variance accounted for (`vaf`) and missing share.
    """

    dimensions: pd.DataFrame

    def _shown(self) -> list[pd.DataFrame]:
        three, share = "{:.3f}".format, "{:.1%}".format
        dimensions = self.dimensions.map(three).assign(
            variance=self.dimensions["variance"].map(share)
        )
        terms = self.terms.assign(
            **self.terms.drop(columns=["level", "weight", "missing"]).map(three),
            weight=[f"{weight:g}" if weight else "not active" for weight in self.terms["weight"]],
            missing=self.terms["missing"].map(share),
        )
        return [
            dimensions,
            terms.drop(columns="weight") if (self.terms["weight"] == 1).all() else terms,
        ]


def summarise_components(title: str, fitted: Components) -> ComponentsSummary:
    m, k = fitted.n_variables, fitted.n_dimensions
    accounted, multiple = fitted.accounted, fitted.multiple
    reliable = fitted.variable_weights @ np.where(multiple, accounted / k, accounted)
    dimensions = {
        "eigenvalue": [*fitted.eigenvalues, fitted.explained.sum()],
        "variance": np.append(fitted.explained, fitted.explained.sum()) / m,
        "cronbach_alpha": cronbach_alpha(np.append(fitted.eigenvalues, reliable), m),
    }
    terms = fitted.frame(fitted.pattern / fitted.spread)
    terms.insert(0, "weight", fitted.variable_weights)
    terms.insert(0, "level", [str(term.level) for term in fitted.terms])
    terms["vaf"] = accounted
    terms["missing"] = fitted.missing_shares
    facts = {
        "n": f"{fitted.n_samples:,.0f}",
        "active variables": f"{np.count_nonzero(fitted.variable_weights):,}",
        "missing": fitted.missing,
        "normalization": fitted.normalization,
    }
    table = pd.DataFrame(dimensions, index=[*fitted.dimension_names, "total"])
    return ComponentsSummary(title, facts, terms, table)
