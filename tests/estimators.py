"""One of each estimator, with the settings that the files of format 1 were saved with."""

import pandas as pd
from sklearn.base import clone, is_classifier
from sklearn.model_selection import RepeatedKFold

import nostra
from nostra import Component, MonotoneSpline, Ordinal
from oracles import survey

ESTIMATORS = {
    "regressor": nostra.OptimalScalingRegressor(
        {"age": MonotoneSpline(knots=[40]), 1: Ordinal(bins=4)}, "monotone"
    ),
    "penalised": nostra.OptimalScalingRegressorCV(
        cv=RepeatedKFold(n_splits=2, n_repeats=2, random_state=0), alphas=5
    ),
    "components": nostra.AdditiveComponentsRegressor(
        [Component("numeric"), Component(n_sweeps=2)], missing="mode"
    ),
    "boosted": nostra.AdditiveComponentsRegressorCV(),
    "bagged": nostra.BaggedScalingRegressor(
        nostra.OptimalScalingRegressor(), 3, 0.7, random_state=0
    ),
    "classifier": nostra.OptimalScalingClassifier(),
}


def fitted(name):
    X, y = survey(gaps=True)
    model = clone(ESTIMATORS[name])
    return model.fit(X, pd.qcut(y, 3, ["a", "b", "c"]) if is_classifier(model) else y), X
