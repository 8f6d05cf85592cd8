"""The supervised estimators. Each states its parameters, and turns them into a recipe."""

from nostra.objectives.families import Tweedie
from nostra.regression.bagging import BaggedScalingRegressor
from nostra.regression.boosting import AdditiveComponentsClassifierCV, AdditiveComponentsRegressorCV
from nostra.regression.classifier import OptimalScalingClassifier
from nostra.regression.components import AdditiveComponentsRegressor
from nostra.regression.glm import OptimalScalingGLM, OptimalScalingLogit
from nostra.regression.glm_cv import OptimalScalingGLMCV, OptimalScalingLogitCV
from nostra.regression.penalised import OptimalScalingRegressorCV, penalty_path
from nostra.regression.regressor import OptimalScalingRegressor

# Every estimator is listed here, which exports it and lets model files hold it.
__all__ = [
    "AdditiveComponentsClassifierCV",
    "AdditiveComponentsRegressor",
    "AdditiveComponentsRegressorCV",
    "BaggedScalingRegressor",
    "OptimalScalingClassifier",
    "OptimalScalingGLM",
    "OptimalScalingGLMCV",
    "OptimalScalingLogit",
    "OptimalScalingLogitCV",
    "OptimalScalingRegressor",
    "OptimalScalingRegressorCV",
    "Tweedie",
    "penalty_path",
]
