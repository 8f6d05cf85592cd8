"""A boosted likelihood, and the model that it gives."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from nostra._core import boost
from nostra._core import design as core
from nostra.design.rows import Block, EncodedRows, Fold
from nostra.model.additive import AdditiveModel, Diagnostics, FittedTerm
from nostra.objectives.boosting.constants import Constants, fit_constants
from nostra.objectives.boosting.least_squares import BoostedCurves, used_components
from nostra.objectives.boosting.pairs import FoundPairs, Start
from nostra.objectives.boosting.scoring import Scored, Scoring, against_first, boosted_intercepts
from nostra.objectives.families import Outcome
from nostra.objectives.likelihood import Likelihood, LikelihoodSolution
from nostra.objectives.newton import Maximum
from nostra.objectives.schedule import Schedule
from nostra.objectives.solution import FoldFits
from nostra.scaling.curves import Curve


@dataclass(frozen=True, eq=False, kw_only=True)
class BoostedLikelihood(LikelihoodSolution):
    folds: list[Fold]
    scored: Scored
    rises: np.ndarray  # components by predictors by outputs
    pairs: FoundPairs | None = None

    @classmethod
    def fit(
        cls,
        rows: EncodedRows,
        whole: core.Sample,
        folds: list[Fold],
        objective: Likelihood,
        outcome: Outcome,
        detail: boost.Detail,
        report: Callable[[], object],
    ) -> Self:
        scoring = Scoring(rows, whole, folds, outcome, report)
        scored = scoring.run(detail)
        components, rises, _ = scored.terms
        if not outcome.has_dispersion:  # a classifier shows no components
            components, rises = components.sum(axis=0)[None], rises.sum(axis=0)[None]
        used = used_components(list(components))
        stages = [scoring.constants(c, scored.held_out.values) for c in components[used].cumsum(0)]
        total, nothing = against_first(components[used].sum(axis=0)), np.zeros(0)
        solution = cls(
            rows=rows,
            sample=whole,
            schedule=Schedule(),
            variables=rows.design.variables * len(used),
            coefficients=[outcome.outputs(against_first(components[m])) for m in used],
            losses=[stage.loss / (scored.null_loss or 1) for stage in stages],
            is_regularised=True,
            objective=objective,
            outcome=outcome,
            maximum=Maximum(nothing, total, nothing, 0.0, scored.sweeps, True, False, nothing),
            folds=folds,
            scored=scored,
            rises=np.array([outcome.outputs(against_first(rises[m])) for m in used]),
        )
        return solution.settled(stages[-1], scored.held_out.loss, scored.sweeps)

    def settled(self, constants: Constants, held_out_loss: float, sweeps: int) -> Self:
        """The solution with these constants, and the attributes that follow from them."""
        weight = self.sample.total_weight
        maximum = self.maximum._replace(constants=constants.values, loss=weight * constants.loss)
        attributes = {
            "deviance_": 2 * maximum.loss,
            "null_deviance_": 2 * weight * self.scored.null_loss,
            "cv_error_": held_out_loss * (2 if self.outcome.has_dispersion else 1),
            "n_iter_": sweeps,
        }
        return replace(self, maximum=maximum, attributes=attributes)

    def fold_fits(self) -> FoldFits:
        folds = [self.outcome.outputs(c) for c in against_first(self.scored.terms.folds)]
        if self.pairs is None:
            return FoldFits(self.folds, np.array(folds))
        offset = self.outcome.observe(self.pairs.block, None).offset
        scores = self.pairs.held_out - (0 if offset is None else offset[:, None])
        return FoldFits(self.folds, np.array(folds), scores)

    def start_of_pairs(self, block: Block) -> Start:
        y, offset, *_ = self.outcome.observe(block, None)
        family, folds = self.outcome.to_core(), self.scored.terms.folds
        constants = self.scored.held_out.values
        shift = boosted_intercepts(constants, folds.shape[-1])
        shift = shift if offset is None else shift + offset[:, None]

        def scores(fold: int) -> np.ndarray:
            curves = self.rows.curves(self.sample, self.design.predictor_terms, folds[fold])
            return curves.sums(block.arrays) + shift

        return Start(family, y, constants[family.outputs :], scores, shift)

    def with_pairs(self, pairs: FoundPairs) -> Self:
        paired = replace(self, pairs=pairs, further=pairs.component)
        sums = paired.term_sums(pairs.block)[:, -self.outcome.to_core().outputs :]
        constants = fit_constants(
            self.rows,
            self.sample,
            self.outcome,
            lambda block: [(block.weights, sums.__getitem__)],
            self.maximum.constants,
        )
        sweeps = self.scored.sweeps + pairs.sweeps
        return paired.settled(constants, pairs.loss, sweeps)

    def row_losses(self, block: Block) -> np.ndarray:
        scores = self.scorer.scores(block)
        if self.pairs is not None:
            scores += self.pairs.component.sums(block)[:, -scores.shape[1] :]
        return self.scorer.losses(self.outcome.observe(block, None).y, scores)

    @cached_property
    def _outputs(self) -> list[BoostedCurves]:
        """Each output's curves. Their components are described against their own sum."""
        return [
            BoostedCurves(
                rows=self.rows,
                sample=self.sample,
                schedule=self.schedule,
                variables=self.variables,
                coefficients=[c[:, [output]] for c in self.coefficients],
                response=self.total[:, [output]],
                losses=self.losses,
                rises=self.rises[..., output],
            )
            for output in range(len(self.intercept))
        ]

    def user_curves(self, output: int = 0) -> list[tuple[int, Curve]]:
        return self._outputs[output].user_curves()

    def model(self) -> AdditiveModel:
        design, count = self.design, len(self.intercept)
        outputs = [own.terms_and_components() for own in self._outputs]
        terms = [
            FittedTerm(
                own[0].columns,
                [term.transformation(0) for term in own],
                np.concatenate([term.weights for term in own]),
            )
            for own in zip(*(terms for terms, _ in outputs), strict=True)
        ]
        diagnostics = Diagnostics(
            design.n_samples,
            self.rows.is_weighted,
            np.full(count, 1 - self.losses[-1]),
            components=outputs[0][1] if self.outcome.has_dispersion else [],
            has_exposure="exposure" in design.summaries,
        )
        response = self.response_transformations()
        model = AdditiveModel(
            design.header, self.intercept, np.ones(count), terms, self.link, response, diagnostics
        )
        if self.pairs is None:
            return model
        loss = self.attributes["deviance_"] / (self.attributes["null_deviance_"] or 1)
        return self.pairs.component.join(model, self.pairs.block, self._describer.lines(), loss)
