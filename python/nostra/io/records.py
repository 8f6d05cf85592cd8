"""From a fitted model to the records of the schema, and back.

Reading checks that the parts fit together, so that a bad file fails here and not in use.
"""

from collections.abc import Callable, Sequence
from typing import Any, Generic, TypeVar

import numpy as np

from nostra.data.categories import Categories
from nostra.data.table import Header
from nostra.io import schema
from nostra.io.values import decode, encode
from nostra.levels.level import Level
from nostra.levels.notation import MAX_COMPONENTS
from nostra.model import links
from nostra.model.additive import AdditiveModel, Diagnostics, FittedTerm
from nostra.model.diagnostics import Collinearity, FittedComponent
from nostra.model.interaction import Interaction
from nostra.model.noise import Noise, Spread
from nostra.model.transformation import Marginal, Transformation
from nostra.scaling.curves import Axis, Curve, Lookup, Piecewise, Surface

Item = TypeVar("Item")
Written = TypeVar("Written")


def require(condition: Any, fault: str) -> None:
    if not condition:
        raise ValueError(fault)


class _Pool(Generic[Item, Written]):
    """Writes each object once, however many parts of the model share it."""

    def __init__(self, write: Callable[[Item], Written]) -> None:
        self._write, self._places = write, dict[Item, int]()
        self.records: list[Written] = []

    def places(self, items: Sequence[Item]) -> list[int]:
        for item in items:
            if item not in self._places:
                self._places[item] = len(self.records)
                self.records.append(self._write(item))
        return [self._places[item] for item in items]


class FunctionWriter:
    """Collects the `functions` and `distributions` of a model's record."""

    def __init__(self) -> None:
        self.functions = _Pool(self._function)
        self.distributions = _Pool(self._distribution)

    def _function(self, own: Transformation) -> schema.Function:
        (distribution,) = self.distributions.places([own.marginal])
        curves = list(map(_curve_record, own.curves))
        return schema.Function(encode(own.name), encode(own.level), curves, distribution)

    @staticmethod
    def _distribution(own: Marginal) -> schema.Distribution:
        counts = None if own.counts is None else own.counts.tolist()
        special = [(encode(code), count) for code, count in own.special.items()]
        return schema.Distribution(
            *_labels_record(own.points),
            counts,
            float(own.missing),
            special,
            None if own.kind == "number" else own.kind,
            own.is_weighted,
        )


def read_functions(
    functions: Sequence[schema.Function], distributions: Sequence[schema.Distribution]
) -> list[Transformation]:
    marginals = list(map(_read_marginal, distributions))
    read = [
        Transformation(
            decode(f.name),
            decode(f.level),
            list(map(_read_curve, f.curves)),
            marginals[f.distribution],
        )
        for f in functions
    ]
    require(
        all(own.level is None or isinstance(own.level, Level) for own in read),
        "it holds an unknown level",
    )
    return read


def _labels_record(labels: list[Any] | np.ndarray) -> tuple[list[Any], bool]:
    return (labels.tolist(), True) if isinstance(labels, np.ndarray) else (encode(labels), False)


def _read_labels(labels: list[Any], are_numbers: bool) -> list[Any] | np.ndarray:
    if not are_numbers:
        return decode(labels)
    numbers = np.array(labels, dtype=float)
    require(numbers.ndim == 1 and (np.diff(numbers) >= 0).all(), "its values are out of order")
    return numbers


def _read_marginal(own: schema.Distribution) -> Marginal:
    counts = None if own.counts is None else np.array(own.counts)
    has_counts = (
        len(own.counts) == len(own.points)
        if own.counts is not None
        else own.are_numbers and own.points
    )
    require(has_counts, "its counts do not match its categories")
    special = {decode(code): count for code, count in own.special}
    return Marginal(
        _read_labels(own.points, own.are_numbers),
        counts,
        own.missing,
        special,
        own.kind or "number",
        own.is_weighted,
    )


def pieces_record(curve: Piecewise) -> schema.Pieces:
    special = [(code, float(value)) for code, value in curve.special.items()]
    return schema.Pieces(
        curve.breaks.tolist(), curve.table.tolist(), float(curve.missing), special, curve.period
    )


def read_pieces(own: schema.Pieces) -> Piecewise:
    breaks, table = np.array(own.breaks), np.array(own.table)
    is_sound = (
        len(breaks)
        and table.size
        and len(table) == len(breaks) + 1
        and (np.diff(breaks) >= 0).all()
    )
    require(is_sound, "it holds a malformed curve")
    return Piecewise(breaks, table, own.missing, dict(own.special), own.period)


def _curve_record(curve: Curve) -> schema.Pieces | schema.Categories:
    if isinstance(curve, Piecewise):
        return pieces_record(curve)
    assert isinstance(curve, Lookup)
    return schema.Categories(
        *_labels_record(curve.categories.labels), curve.table.tolist(), float(curve.missing)
    )


def _read_curve(own: schema.Pieces | schema.Categories) -> Axis:
    if isinstance(own, schema.Pieces):
        return read_pieces(own)
    require(len(own.values) == len(own.labels), "it holds a malformed curve")
    return Lookup(
        Categories(_read_labels(own.labels, own.are_numbers)), np.array(own.values), own.missing
    )


def _surface_record(own: Transformation) -> schema.Surface:
    assert isinstance(own, Interaction)
    first, second = map(_curve_record, own.surface.axes)
    names, table = (encode(own.names[0]), encode(own.names[1])), own.surface.table
    return schema.Surface(names, (first, second), table.tolist(), own.counts.tolist())


def _read_surface(own: schema.Surface) -> Transformation:
    table, counts = np.array(own.table), np.array(own.counts)
    require(table.size and table.shape == counts.shape, "it holds a malformed surface")
    surface = Surface(tuple(map(_read_curve, own.axes)), table)
    return Interaction.of(decode(list(own.names)), surface, counts)


def _noise_record(own: Noise) -> schema.Noise:
    curves = [(column, _curve_record(curve)) for column, curve in own.spread.curves]
    errors, chances = own.errors.tolist(), own.chances.tolist()
    return schema.Noise(own.spread.power, curves, errors, chances, own.floor)


def _read_noise(own: schema.Noise, n_columns: int) -> Noise:
    has_columns = all(column is None or column < n_columns for column, _ in own.curves)
    require(has_columns and 0 < len(own.errors) == len(own.chances), "its noise is malformed")
    spread = Spread(own.power, [(column, _read_curve(curve)) for column, curve in own.curves])
    return Noise(spread, np.array(own.errors), np.array(own.chances), own.floor)


def _link_record(link: links.Link) -> schema.Link:
    match link:
        case links.Identity():
            return schema.Identity()
        case links.Calibrated(curve):
            return schema.Calibrated(pieces_record(curve))
        case links.NearestLabel():
            return schema.NearestLabel()
        case links.Discriminant(labels, priors, means, calibration):
            curves = None if calibration is None else list(map(pieces_record, calibration))
            return schema.Discriminant(encode(labels), priors.tolist(), means.tolist(), curves)
        case links.Log(power):
            return schema.Log(power)
        case links.CumulativeLogit(labels, thresholds):
            return schema.Logit(encode(labels), thresholds.tolist())
        case links.Logit(labels):
            return schema.Logit(encode(labels))
    raise TypeError(f"A model file cannot hold the link {link!r}.")


def _read_link(link: schema.Link, response: list[Transformation]) -> links.Link:
    match link:
        case schema.Identity():
            return links.Identity()
        case schema.Calibrated(curve):
            return links.Calibrated(read_pieces(curve))
        case schema.NearestLabel():
            return links.NearestLabel(response[0])
        case schema.Discriminant(classes, priors, means, calibration):
            require(
                len(classes) == len(priors) == len(means), "its classes do not match their means"
            )
            curves = None if calibration is None else list(map(read_pieces, calibration))
            return links.Discriminant(decode(classes), np.array(priors), np.array(means), curves)
        case schema.Log(power):
            return links.Log(power)
        case schema.Logit(classes, None):
            require(len(classes) == max(len(response), 2), "its classes do not match its outputs")
            return links.Logit(decode(classes))
        case schema.Logit(classes, list(thresholds)):
            is_sound = len(classes) == len(thresholds) + 1 and (np.diff(thresholds) > 0).all()
            require(is_sound, "its thresholds do not match its classes")
            return links.CumulativeLogit(decode(classes), np.array(thresholds))
    raise ValueError("it holds an unknown link")


def columns_record(header: Header) -> schema.Columns:
    return schema.Columns(encode(header.names), header.named, header.kinds)


def read_columns(own: schema.Columns) -> Header:
    require(
        own.kinds is None or len(own.kinds) == len(own.names), "its kinds do not match its columns"
    )
    return Header(decode(own.names), own.named, own.kinds)


def model_record(model: AdditiveModel) -> schema.Model:
    writer, fit = FunctionWriter(), model.diagnostics
    places, surfaces = writer.functions.places, _Pool(_surface_record)
    pools = [surfaces if term.is_pair else writer.functions for term in model.terms]

    def collinearity(own: Collinearity) -> schema.Collinearity:
        return schema.Collinearity(own.eigenvalues.tolist(), own.independence.tolist())

    terms = [
        schema.Term(list(t.columns), pool.places(t.transformations), t.weights.tolist())
        for t, pool in zip(model.terms, pools, strict=True)
    ]
    components = [
        schema.Component(
            [pool.places([t])[0] for t, pool in zip(own.transformations, pools, strict=False)],
            own.coef_.tolist(),
            own.df.tolist(),
            own.correlations.tolist(),
            collinearity(own.before),
            collinearity(own.after),
            float(own.target_variance),
            float(own.residual_variance),
        )
        for own in fit.components
    ]
    return schema.Model(
        columns_record(model.header),
        model.intercept.tolist(),
        model.unit.tolist(),
        terms,
        _link_record(model.link),
        places(model.response),
        schema.Diagnostics(
            fit.n_samples,
            bool(fit.is_weighted),
            fit.r2.tolist(),
            fit.response_df,
            components,
            fit.has_exposure,
        ),
        writer.functions.records,
        writer.distributions.records,
        surfaces.records,
        None if model.noise is None else _noise_record(model.noise),
        [band.tolist() for band in model.bands],
    )


def read_model(record: schema.Model) -> AdditiveModel:
    header, fit, n_outputs = read_columns(record.columns), record.diagnostics, len(record.intercept)
    functions = read_functions(record.functions, record.distributions)
    lists: list[Sequence[Any]] = [
        record.unit,
        record.response,
        fit.r2,
        *(term.weights for term in record.terms),
    ]
    require(n_outputs and all(len(own) == n_outputs for own in lists), "its outputs do not match")
    require(
        len(fit.components) <= MAX_COMPONENTS, f"it has more than {MAX_COMPONENTS:,} components"
    )
    require(record.terms, "it has no terms")
    surfaces = list(map(_read_surface, record.surfaces))
    pools = [surfaces if len(own.columns) == 2 else functions for own in record.terms]

    def term(own: schema.Term, pool: list[Transformation]) -> FittedTerm:
        has_columns = len(own.columns) in (1, 2) and max(own.columns) < len(header.names)
        require(
            has_columns and len(own.functions) in (1, n_outputs),
            "its terms do not match its columns",
        )
        return FittedTerm(
            tuple(own.columns), [pool[k] for k in own.functions], np.array(own.weights)
        )

    terms = list(map(term, record.terms, pools))

    def component(own: schema.Component) -> FittedComponent:
        count = len(own.functions)

        def per_term(values: Sequence[float]) -> np.ndarray:
            is_sound = len(values) == count and count in (len(header.names), len(terms))
            require(is_sound, "its components do not match its terms")
            return np.array(values)

        before, after = (
            Collinearity(per_term(side.eigenvalues), per_term(side.independence))
            for side in (own.before, own.after)
        )
        return FittedComponent(
            Header([term.name for term in terms[:count]], header.named),
            per_term(own.weights),
            [pool[k] for k, pool in zip(own.functions, pools, strict=False)],
            per_term(own.df),
            per_term(own.correlations),
            before,
            after,
            own.target_variance,
            own.residual_variance,
        )

    components = list(map(component, fit.components))
    response, r2 = [functions[k] for k in record.response], np.array(fit.r2, dtype=float)
    return AdditiveModel(
        header,
        np.array(record.intercept),
        np.array(record.unit),
        terms,
        _read_link(record.link, response),
        response,
        Diagnostics(
            fit.n_samples or np.nan,
            fit.is_weighted,
            r2,
            fit.response_df,
            components,
            fit.has_exposure,
        ),
        None if record.noise is None else _read_noise(record.noise, len(header.names)),
        list(map(np.array, record.bands)),
    )
