"""Write docs/api.md from the docstrings. Run it after changing one."""

import inspect
import re
from pathlib import Path
from typing import Any

import nostra
from nostra.clustering.base import TreeClusterer
from nostra.clustering.importance import AttributeImportance
from nostra.fitting.estimator import AdditiveEstimator, TableEstimator
from nostra.inference.bootstrap import BootstrapResult
from nostra.inference.components import ComponentsBootstrap
from nostra.inference.publication import Report
from nostra.model.diagnostics import FittedComponent
from nostra.model.summary import ModelSummary
from nostra.model.transformation import Quantifications, Transformation
from nostra.multivariate.estimators import HomogeneityEstimator
from nostra.multivariate.summary import ComponentsSummary
from nostra.regression import interfaces, likelihood_models
from nostra.regression.penalised import PenaltyPath

SHARED = {
    "Every estimator with transformations": TableEstimator,
    "Every regressor and classifier": AdditiveEstimator,
    "Every regressor": interfaces.Regressor,
    "Every classifier": interfaces.Classifier,
    "OptimalScalingRegressor and its CV version": interfaces.OneComponentRegressor,
    "AdditiveComponentsRegressor and its CV version": interfaces.ComponentsRegressor,
    "OptimalScalingLogit and its CV version": likelihood_models.ClassModel,
    "OptimalScalingGLM and its CV version": likelihood_models.AmountModel,
    "Generalised linear and bagged models": likelihood_models.ExposedRegressor,
    "OptimalScalingPCA and MultipleCorrespondence": HomogeneityEstimator,
    "COSA and ConsensusCOSA": TreeClusterer,
}
RESULTS = [
    Transformation,
    Quantifications,
    FittedComponent,
    ModelSummary,
    BootstrapResult,
    Report,
    ComponentsSummary,
    ComponentsBootstrap,
    PenaltyPath,
    AttributeImportance,
]


def signature(function: Any) -> str:
    parameters = [p for p in inspect.signature(function).parameters.values() if p.name != "self"]
    return str(inspect.Signature([p.replace(annotation=p.empty) for p in parameters]))


def markdown(docstring: str) -> str:
    """NumPy-style sections become lists."""
    prose, *sections = re.split(r"\n\n(\w+)\n-{3,}\n", inspect.cleandoc(docstring))
    for title, body in zip(sections[::2], sections[1::2], strict=True):
        prose += f"\n\n{title}:\n"
        for entry in re.split(r"\n(?=\S)", body):
            name, _, meaning = entry.partition("\n")
            prose += f"\n- `{name}`" + f": {' '.join(meaning.split())}" * bool(meaning)
    return prose


def members(cls: type) -> str:
    """The documented methods and properties that the class itself defines."""
    lines = []
    for name in vars(cls):
        member = inspect.unwrap(getattr(cls, name)) if not name.startswith("_") else None
        is_method = inspect.isfunction(member)
        is_routing = name.startswith("set_") and name.endswith("_request")  # scikit-learn's own
        if (is_method or isinstance(member, property)) and member.__doc__ and not is_routing:
            arguments = signature(member) if is_method else ""
            lines.append(f"- `.{name}{arguments}`: {' '.join(member.__doc__.split())}")
    return "\n".join(lines)


def entry(name: str, item: Any, *, with_signature: bool = True) -> str:
    parts = [
        f"### {name}",
        f"`{name}{signature(item)}`" if with_signature and name != "DataWarning" else "",
    ]
    parts += [markdown(item.__doc__), members(item) if inspect.isclass(item) else ""]
    return "\n\n".join(filter(None, parts))


def reference() -> str:
    parts = ["# API reference", "Written from the docstrings by `python docs/make_reference.py`."]
    for module in [nostra, nostra.plot, nostra.distributed, nostra.datasets]:
        names = sorted(module.__all__)
        parts += [f"## {module.__name__}", *(entry(n, getattr(module, n)) for n in names)]
    parts += ["## Shared methods and attributes"]
    parts += [f"### {title}\n\n{members(cls)}" for title, cls in SHARED.items()]
    parts += ["## Results", *(entry(cls.__name__, cls, with_signature=False) for cls in RESULTS)]
    return "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    Path(__file__).with_name("api.md").write_text(reference(), encoding="utf-8")
