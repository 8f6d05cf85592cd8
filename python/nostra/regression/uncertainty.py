"""What estimators that cross-validate can say of their own errors."""

from typing import Any

import numpy as np
import pandas as pd

from nostra.fitting.estimator import AdditiveEstimator
from nostra.fitting.grids import band_table
from nostra.model.transformation import ByColumn
from nostra.regression.likelihood_models import AmountModel


class WithBands(AdditiveEstimator):
    """A model that is the average of its folds' models."""

    @property
    def bands_(self) -> ByColumn[pd.DataFrame]:
        """Per predictor, its transformation with pointwise 95% limits, for `plot.transformations`.

        They come from the differences among the folds' curves, and show how far the curve would
        move on another sample. They leave out what smoothing and shrinkage take from the truth.
        """
        model = self.fitted_model
        if not model.bands:
            raise AttributeError("bands_ needs a fit with two or more folds. Fit the model again.")
        names, tables = model.link.output_names(model.n_outputs), []
        for term, outputs in zip(model.column_terms, model.bands, strict=True):
            own = [band_table(band, term.transformation(d)) for d, band in enumerate(outputs)]
            tables.append(pd.concat(own, keys=names) if len(own) > 1 else own[0])
        return ByColumn(model.header, tables)


class WithIntervals(AmountModel):
    """A regressor that knows the errors of its held-out rows."""

    def predict_interval(self, X: Any, confidence: float = 0.9, exposure: Any = None) -> np.ndarray:
        """Rows by 2: limits that hold a new observation of y with this probability.

        They are wider where the held-out errors were larger. The probability holds over new rows
        like those of training, under their weights, and only roughly for each kind of row.
        """
        table, model = self.read_new(X), self.fitted_model
        if model.link.predicts_labels:
            raise ValueError(
                "This model predicts labels, which have no intervals. For their probabilities, "
                "use AdditiveComponentsClassifierCV."
            )
        if model.noise is None:
            raise ValueError("This model was saved without its held-out errors. Fit it again.")
        return model.noise.interval(table, self.predict(table, exposure), confidence)
