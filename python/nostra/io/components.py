"""From fitted principal components to their record in the schema, and back."""

import numpy as np

from nostra.io import schema
from nostra.io.records import FunctionWriter, columns_record, read_columns, read_functions, require
from nostra.model.additive import FittedTerm
from nostra.multivariate.components import MISSING_VALUES, Components


def components_record(fitted: Components) -> schema.Components:
    writer = FunctionWriter()
    variables = [
        schema.ScaledVariable(
            writer.functions.places(term.transformations),
            float(fitted.variable_weights[j]),
            term.weights.tolist(),
            fitted.pattern[j].tolist(),
            float(fitted.accounted[j]),
            float(fitted.missing_shares[j]),
            None if (centroids := fitted.centroids[j]) is None else centroids.tolist(),
        )
        for j, term in enumerate(fitted.terms)
    ]
    return schema.Components(
        columns_record(fitted.header),
        variables,
        fitted.spectrum.tolist(),
        fitted.rotation.tolist(),
        fitted.centres.tolist(),
        fitted.missing,
        fitted.normalization,
        fitted.n_samples,
        bool(fitted.is_weighted),
        fitted.n_iter,
        fitted.chance.tolist(),
        writer.functions.records,
        writer.distributions.records,
    )


def read_components(record: schema.Components) -> Components:
    header, variables, k = read_columns(record.columns), record.variables, len(record.centres)
    functions = read_functions(record.functions, record.distributions)
    require(len(variables) == len(header.names), "its variables do not match its columns")
    widths = {len(row) for own in variables for row in own.centroids or []}
    widths |= {len(row) for own in variables for row in [own.structure, own.pattern]}
    require(
        0 < k == len(record.rotation) <= len(record.spectrum)
        and widths | set(map(len, record.rotation)) == {k}
        and all(len(own.functions) in (1, k) for own in variables),
        "its dimensions do not match",
    )
    fitted = Components(
        header=header,
        terms=[
            FittedTerm((j,), [functions[place] for place in own.functions], np.array(own.structure))
            for j, own in enumerate(variables)
        ],
        variable_weights=np.array([own.weight for own in variables]),
        pattern=np.array([own.pattern for own in variables]),
        accounted=np.array([own.accounted for own in variables]),
        missing_shares=np.array([own.missing_share for own in variables]),
        centroids=[
            None if own.centroids is None else np.array(own.centroids, dtype=float)
            for own in variables
        ],
        spectrum=np.array(record.spectrum),
        rotation=np.array(record.rotation),
        centres=np.array(record.centres),
        missing=record.missing,
        normalization=record.normalization,
        n_samples=record.n_samples,
        is_weighted=record.is_weighted,
        n_iter=record.n_iter,
        chance=np.array(record.chance),
    )
    require(fitted.missing in MISSING_VALUES and fitted.n_variables > 0, "it cannot score rows")
    return fitted
