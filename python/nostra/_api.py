"""The names that `nostra` exports."""

from nostra import clustering, data
from nostra.building_blocks import isotonic, ispline_basis, nnls
from nostra.clustering import *  # noqa: F403
from nostra.data import *  # noqa: F403
from nostra.persistence import load, save
from nostra.regression.bagging import BaggedScalingRegressor
from nostra.regression.boosting import AdditiveComponentsRegressorCV
from nostra.regression.bootstrap import bootstrap
from nostra.regression.classifier import OptimalScalingClassifier
from nostra.regression.comparison import compare
from nostra.regression.components import AdditiveComponentsRegressor
from nostra.regression.levels import MonotoneSpline, Nominal, Numeric, Ordinal, Spline
from nostra.regression.notation import Component
from nostra.regression.penalised import OptimalScalingRegressorCV, penalty_path
from nostra.regression.regressor import OptimalScalingRegressor
from nostra.regression.significance import term_tests
from nostra.regression.spss import levels_from_spss

__all__ = [
    "AdditiveComponentsRegressor",
    "AdditiveComponentsRegressorCV",
    "BaggedScalingRegressor",
    "Component",
    "MonotoneSpline",
    "Nominal",
    "Numeric",
    "OptimalScalingClassifier",
    "OptimalScalingRegressor",
    "OptimalScalingRegressorCV",
    "Ordinal",
    "Spline",
    "bootstrap",
    "compare",
    "isotonic",
    "ispline_basis",
    "levels_from_spss",
    "load",
    "nnls",
    "penalty_path",
    "save",
    "term_tests",
]
__all__ += clustering.__all__
__all__ += data.__all__
