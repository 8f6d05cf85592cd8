"""The table that an article needs: effects, intervals, tests and counts."""

from collections.abc import Hashable
from itertools import count
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from nostra.data.table import read_table
from nostra.design.dataset import roles_of
from nostra.design.memory import MemoryRows
from nostra.fitting.estimator import AdditiveEstimator, require_recipe
from nostra.fitting.recipe import Recipe, warn_unconverged
from nostra.fitting.resampling import Bootstrap, map_seeded
from nostra.inference import nulls
from nostra.inference.contrasts import Contrasts
from nostra.inference.linearised import Linearised, Test, rao_scott
from nostra.inference.publication import Report, one_line, p_text
from nostra.inference.term_tests import term_tests
from nostra.model.additive import AdditiveModel
from nostra.objectives.solution import Solution
from nostra.regression.bagging import BaggedScalingRegressor
from nostra.regression.classifier import OptimalScalingClassifier
from nostra.runtime.parameters import check_integer, check_number, draw_seed
from nostra.runtime.threads import threads


class _Spread(NamedTuple):
    """The arrays are outputs by lines. An interval is its centre, give or take so many errors."""

    centres: np.ndarray
    errors: np.ndarray
    df: float
    method: str
    lacks_maximum: bool = False


def report(
    model: AdditiveEstimator,
    X: Any,
    y: Any,
    sample_weight: Any = None,
    groups: Any = None,
    strata: Any = None,
    reference: Any = None,
    *,
    exposure: Any = None,
    labels: Any = None,
    confidence: float = 0.95,
    n_resamples: int = 200,
    n_permutations: int = 1999,
    random_state: Any = 0,
    n_jobs: int | None = None,
) -> Report:
    """Each category's effect against a reference, with intervals, tests and unweighted counts.

    A numeric predictor's effect is that of its upper quartile against its lower. A logit gives odds
    ratios, and a log link rate ratios. A pair has the effects that its columns' own do not explain.

    Standard errors are linearised, as in survey software. Shrinkage, a penalty or a monotone level
    biases an estimate, so its interval is that of the fit without them, and need not be centred on
    it. A transformed response, several components, or few rows a parameter call for the bootstrap.

    Parameters
    ----------
    model : regressor, logit or generalised linear model
        Its settings are used and, if it is fitted, only its columns of X.
    sample_weight, exposure : array, optional
        As in `fit`. A model that was fitted with them needs them here too.
    groups, strata : array, optional
        A survey's sampling units and strata. Groups may also be subjects with several rows.
    reference : dict, optional
        By column, the category to compare with; by default the first. For a numeric column, two
        values to compare, of which the nearest that occur are used.
    labels : dict, optional
        By column, the name to print. By default, the variable labels that `read_spss` keeps.
    n_resamples, n_permutations : int
        For the bootstrap and for `term_tests`, where they are needed.
    """
    check_number("confidence", confidence, 0, 1, above=True)
    check_integer("n_resamples", n_resamples, 2)
    check_integer("n_permutations", n_permutations, 1)
    if isinstance(model, OptimalScalingClassifier):
        raise TypeError("Discriminant scores have no effects to report. Use OptimalScalingLogit.")
    bagged = model if isinstance(model, BaggedScalingRegressor) else None
    estimator = require_recipe(model if bagged is None else bagged.base, "report")
    recipe, seed = estimator.recipe(), draw_seed(random_state)
    with threads(n_jobs):
        roles = roles_of(y, exposure)
        rows = recipe.encode(model.read_again(X, roles, sample_weight, groups, strata))
        whole = recipe.solve(rows)
        whole.warn()
        if not whole.converged:
            warn_unconverged()
        fitted = whole.model() if bagged is None else bagged.fitted_model
        contrasts = Contrasts(fitted, rows, reference)
        effects = contrasts.effects(fitted)
        if linear := Linearised.of(recipe, whole, rows):
            spread = _linearised(linear, contrasts)
        else:
            resampled = _resample(recipe, rows, contrasts, n_resamples, seed)
            spread = _bootstrapped(effects, resampled, rows)
        if recipe.is_one_converged_component:
            design = {"sample_weight": sample_weight, "groups": groups, "strata": strata}
            predictors = read_table(X, fitted.header)
            tests = term_tests(
                estimator,
                predictors,
                y,
                n_permutations,
                exposure=exposure,
                random_state=random_state,
                **design,
            )[["df", "p_value", "test"]]
        else:
            tests = _bootstrap_tests(spread, resampled, contrasts.terms)
        overall = (
            linear.overall_test()
            if linear
            else _overall_test(recipe, whole, rows, tests, n_permutations, seed)
        )

    names = {**_variable_labels(y), **_variable_labels(X), **(labels or {})}
    table = _table(fitted, contrasts, effects, spread, confidence, names)
    table = table.join(tests.reset_index(drop=True), on="position").drop(columns="position")
    facts = {"n": int(rows.design.n_samples), "explained": float(fitted.diagnostics.r2[0])}
    summary = pd.Series(facts | dict(zip(["test", *Test._fields[1:]], overall, strict=True)))
    title = _title(fitted, one_line(_label(fitted.response[0].name, names)))
    note = _note(fitted, table, summary, spread, effects, rows)
    return Report(table, summary, _measure(fitted), title, note, confidence)


def _linearised(linear: Linearised, contrasts: Contrasts) -> _Spread:
    centres, errors = linear.estimate(contrasts.in_bases(linear.bases(contrasts.probes())))
    method = "linearised (sandwich)" if linear.is_sandwich else "model-based"
    return _Spread(
        centres, errors, linear.residual_df, f"{method} standard errors", linear.lacks_maximum
    )


def _resample(
    recipe: Recipe, rows: MemoryRows, contrasts: Contrasts, n_resamples: int, seed: int
) -> np.ma.MaskedArray:
    """Resamples by outputs by lines. A line is masked in a resample that lacks its category."""
    sampler, quicker = Bootstrap(rows.dataset), recipe.for_resampling()

    def refit(random: np.random.Generator) -> np.ndarray:
        weights = sampler.draw(random).weights
        return contrasts.effects(quicker.solve(rows.reweighted(weights)).model(), weights)

    return np.ma.masked_invalid(list(map_seeded(refit, n_resamples, seed, "Resamples")))


def _bootstrapped(effects: np.ndarray, resampled: np.ma.MaskedArray, rows: MemoryRows) -> _Spread:
    errors = resampled.std(axis=0, ddof=1).filled(np.nan)
    errors[errors == 0] = np.nan  # an effect that a penalty always removes is not thereby known
    df = min(Bootstrap(rows.dataset).degrees_of_freedom, len(resampled) - 1)
    return _Spread(effects, errors, df, f"the standard errors of {len(resampled)} resamples")


def _bootstrap_tests(
    spread: _Spread, resampled: np.ma.MaskedArray, terms: np.ndarray
) -> pd.DataFrame:
    """For each term, the test that all the effects that are reported of it are 0."""
    tests = []
    for term in np.unique(terms):
        own = (terms == term) & (spread.errors > 0)
        errors = spread.errors[own]
        deviations = (resampled - resampled.mean(axis=0)).filled(0)[:, own] / errors
        variances = np.linalg.eigvalsh(deviations.T @ deviations / (len(resampled) - 1))
        statistic = ((spread.centres[own] / errors) ** 2).sum()
        test = rao_scott("bootstrap", statistic, variances[variances > 1e-9], spread.df)
        is_shown = np.isfinite(spread.centres[:, terms == term]).any()
        tests.append((test.df, test.p_value if is_shown else np.nan, test.name))
    return pd.DataFrame(tests, columns=["df", "p_value", "test"])


def _overall_test(
    recipe: Recipe, whole: Solution, rows: MemoryRows, tests: pd.DataFrame, most: int, seed: int
) -> Test:
    """Permute a transformed response, if the rows allow. Otherwise, combine the terms' tests."""
    units, df = nulls.exchangeable(rows), tests["df"].sum()
    if units is None or not (whole.transforms_response and recipe.is_one_converged_component):
        least = tests["p_value"].min()
        return Test("Bonferroni", np.nan, df, min(least * len(tests), 1.0))
    term, random = rows.design.role_variables["y"].term, np.random.default_rng(seed)
    y, quicker = units.block.arrays[term], recipe.for_resampling()
    tables = (units.with_array(term, random.permutation(y)) for _ in count())
    r2 = 1 - quicker.solve(units).losses[0]
    shuffled = (1 - quicker.solve(table).losses[0] for table in tables)
    return Test("permutation", r2, df, nulls.sequential_p(shuffled, r2 - 1e-9, most))


def _variable_labels(source: Any) -> dict[Hashable, str]:
    return getattr(source, "attrs", {}).get("column_names_to_labels", {})


def _label(name: Hashable, labels: dict[Hashable, str]) -> str:
    return str(labels.get(name) or name)


def _measure(model: AdditiveModel) -> str:
    link = model.link
    if link.takes_exposure:
        is_rate = model.diagnostics.has_exposure or link.family == "Poisson"
        return "Rate ratio" if is_rate else "Ratio of means"
    return "Difference" if link.describe_scores("") is None else "Odds ratio"


def _title(model: AdditiveModel, response: str) -> str:
    scores = model.link.describe_scores(response) or f"mean of {response}"
    return "Effects on the " + scores.removeprefix("Log of the ").removeprefix("Log ")


def _table(
    model: AdditiveModel,
    contrasts: Contrasts,
    effects: np.ndarray,
    spread: _Spread,
    confidence: float,
    labels: dict[Hashable, str],
) -> pd.DataFrame:
    lines, names = pd.DataFrame(contrasts.lines), model.header.names
    terms = [model.terms[t] for t in contrasts.terms]
    shared = {
        "position": contrasts.terms,
        "term": [term.name for term in terms],
        "label": [" × ".join(_label(names[j], labels) for j in term.columns) for term in terms],
        "category": lines["category"],
        "n": lines["n"].astype(int),
    }
    on_scale = np.asarray if _measure(model) == "Difference" else np.exp
    margin, parts = stdtrit(spread.df, (1 + confidence) / 2), []
    # The first class of a multinomial logit is the one that the others are compared with.
    for d in range(-max(model.n_outputs - 1, 1), 0):
        effect, centre = effects[d], spread.centres[d]
        error = np.where(lines["is_reference"] | np.isnan(effect), np.nan, spread.errors[d])
        least = min(margin, 1) * error  # on each side of an estimate that is off the centre
        with np.errstate(over="ignore"):
            columns = {
                "estimate": on_scale(effect),
                "lower": on_scale(np.minimum(centre - margin * error, effect - least)),
                "upper": on_scale(np.maximum(centre + margin * error, effect + least)),
                "standard_error": error,
            }
        part = pd.DataFrame(shared | columns).join(lines[["is_reference", "span"]])
        if model.n_outputs > 1:
            part.insert(0, "outcome", model.link.output_names(model.n_outputs)[d])
        parts.append(part)
    return pd.concat(parts, ignore_index=True)


def _note(
    model: AdditiveModel,
    table: pd.DataFrame,
    overall: pd.Series,
    spread: _Spread,
    effects: np.ndarray,
    rows: MemoryRows,
) -> str:
    dataset, p_value = rows.dataset, p_text(overall["p_value"])
    fit = "R²" if _measure(model) == "Difference" else "deviance explained"
    design = {
        "weights": dataset.weights is not None and dataset.copies is None,
        "clusters": dataset.groups is not None,
        "strata": dataset.strata is not None,
    }
    allowed = " and ".join(name for name, is_used in design.items() if is_used)
    allowed = allowed.replace(" and ", ", ", allowed.count(" and ") - 1)
    is_off_centre = np.abs(spread.centres - effects[-len(spread.centres) :]) > 0.01 * spread.errors
    sentences = [
        f"n = {overall['n']:,}; {fit} = {overall['explained']:.3f}; overall p "
        f"{p_value.replace('<', '< ') if '<' in p_value else '= ' + p_value} ({overall['test']}).",
        "Counts are unweighted." * design["weights"],
        "Differences are in standard deviations of the transformed response."
        * model.link.transforms_response,
        f"Intervals use {spread.method}{f', which allow for {allowed}' * bool(allowed)}.",
        "They are those of the fit without shrinkage or order constraints, so not centred."
        * bool((is_off_centre & (spread.errors > 0)).any() and not spread.lacks_maximum),
        "No maximum-likelihood fit was found, as when a category has no events, so they are rough."
        * spread.lacks_maximum,
        f"Each p tests a whole term ({' or '.join(table['test'].unique())}).",
        "A variable's own effect is averaged over those that it interacts with."
        * (len(model.terms) > len(model.column_terms)),
    ]
    return " ".join(filter(None, sentences))
