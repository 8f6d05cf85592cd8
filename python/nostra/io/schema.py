"""Format 2 of model files. These records are the format; the classes in memory may change freely.

A field may be added if it has a default, and a union may gain a member, until the format has been
released. After that, any change needs a new version, and a migration of the plain JSON.

`Any` stands for a value in the notation of `values.py`: a name, a label, a level or a parameter.
"""

from typing import Annotated, Any

import msgspec

Count = Annotated[int, msgspec.Meta(ge=0, le=2**31)]
Vector = list[float | None]  # null stands for NaN
Matrix = list[list[float]]


class Record(msgspec.Struct, forbid_unknown_fields=True, omit_defaults=True):
    pass


class Columns(Record):
    names: list[Any]
    named: bool
    kinds: list[str] | None = None


class Pieces(Record, tag="pieces"):
    """Polynomials between and beyond the breaks, a row of `table` each, from the constant up."""

    breaks: list[float]
    table: Matrix
    missing: float = 0.0
    special: list[tuple[float, float]] = []
    period: Annotated[float, msgspec.Meta(gt=0)] | None = None


class Categories(Record, tag="categories"):
    """A value for each label, or for each of some sorted numbers."""

    labels: list[Any]
    are_numbers: bool
    values: list[float]
    missing: float = 0.0


class Distribution(Record):
    """A column in training: categories with counts or, without counts, quantiles."""

    points: list[Any]
    are_numbers: bool
    counts: list[float] | None
    missing: float
    special: list[tuple[Any, float]] = []
    kind: str | None = None
    is_weighted: bool = False


class Function(Record):
    """A sum of curves."""

    name: Any
    level: Any
    curves: list[Pieces | Categories]
    distribution: Count  # a position in the model's `distributions`


class Surface(Record):
    """A function of two columns: a table, and for each the curve that gives its place on that."""

    names: tuple[Any, Any]
    axes: tuple[Pieces | Categories, Pieces | Categories]
    table: Matrix
    counts: Matrix  # of the training rows


class Term(Record):
    """A summand over some columns: a weight per output, and one function or one per output."""

    columns: list[Count]
    functions: list[Count]  # positions in the model's `functions` or, for a pair, its `surfaces`
    weights: list[float]


class Identity(Record, tag="identity"):
    pass


class Calibrated(Record, tag="calibrated"):
    curve: Pieces


class NearestLabel(Record, tag="nearest_label"):
    pass


class Discriminant(Record, tag="discriminant"):
    classes: list[Any]
    priors: list[float]
    means: Matrix
    calibration: list[Pieces] | None = None


class Log(Record, tag="log"):
    power: Annotated[float, msgspec.Meta(ge=1, le=2)]  # of the mean, in the variance


class Logit(Record, tag="logit"):
    """With thresholds, a cumulative logit, whose classes run from the lowest up."""

    classes: list[Any]
    thresholds: list[float] | None = None


Link = Identity | Calibrated | NearestLabel | Discriminant | Log | Logit


class Collinearity(Record):
    eigenvalues: list[float]
    independence: list[float]


class Component(Record):
    """One additive component, with an entry in each list for every term, or for all but pairs."""

    functions: list[Count]
    weights: list[float]
    df: list[Count]
    correlations: list[float]
    before: Collinearity
    after: Collinearity
    target_variance: float
    residual_variance: float


class Diagnostics(Record):
    n_samples: float | None  # null where an older file did not tell
    is_weighted: bool
    r2: Vector
    response_df: Count = 1
    components: list[Component] = []
    has_exposure: bool = False


class Noise(Record):
    """y = prediction + prediction ** power * exp(the sum of the curves) * error."""

    power: float
    curves: list[tuple[Count | None, Pieces | Categories]]  # of a column, or of the prediction
    errors: list[float]
    chances: list[float]  # that a new error lies below each
    floor: float | None


class Model(Record, tag="additive"):
    """prediction = link(intercept + unit * the sum of the terms), in each output."""

    columns: Columns
    intercept: list[float]
    unit: list[float]
    terms: list[Term]
    link: Link
    response: list[Count]  # per output, a position in `functions`
    diagnostics: Diagnostics
    functions: list[Function]
    distributions: list[Distribution]
    surfaces: list[Surface] = []
    noise: Noise | None = None
    bands: list[list[Matrix]] = []  # per column and output: lower, upper and standard error


class ScaledVariable(Record):
    """A variable of principal components. Its lists of numbers have an entry per dimension."""

    functions: list[Count]  # one or, if it is multiple nominal, one per dimension
    weight: Annotated[float, msgspec.Meta(ge=0)]
    structure: list[float]
    pattern: list[float]
    accounted: float
    missing_share: float
    centroids: list[Vector] | None  # per indicator of its basis


class Components(Record, tag="components"):
    """Principal components, on their rotated dimensions."""

    columns: Columns
    variables: list[ScaledVariable]
    spectrum: list[float]
    rotation: Matrix
    centres: list[float]
    missing: str
    normalization: str
    n_samples: float
    is_weighted: bool
    n_iter: Count
    chance: list[float]
    functions: list[Function]
    distributions: list[Distribution]


class Estimator(Record):
    """What a file holds."""

    name: str
    parameters: dict[str, Any]
    attributes: dict[str, Any]  # fitted ones that are no part of the model, such as alpha_
    model: Model | Components
