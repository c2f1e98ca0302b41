"""What an estimator does about gaps: ignore them, or take skips as evidence."""

import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from qml.arrays import MISSING, Booleans, Floats, Integers
from qml.data.responses import Responses
from qml.engine.em import Solution, run_em
from qml.engine.family import FamilyModel
from qml.engine.patterns import RIGHT
from qml.engine.skipping import SkippingModel, deficits, weigh_skips
from qml.errors import DataWarning, LimitError
from qml.models.base import DiagnosisModel
from qml.models.delivery import learn_delivery, offered_items

MISSING_OPTIONS = ("auto", "ignore", "informative")

# "auto" wants both a clear effect (p < .0005) and one large enough to matter in a huge sample.
_CLEAR_STATISTIC, _SMALLEST_EFFECT = 20.0, 0.15


class MissingAnswersModel(DiagnosisModel):
    """A diagnosis model of binary items with the option `missing`.

    A subclass solves its problem with gaps ignored and hands the solution to `_model_skips`. It
    passes its posteriors through `_weigh_skips`.

    Attributes
    ----------
    missing_ : {"ignore", "informative"}
        Which treatment was used.
    missing_reason_ : str
        Why, in a sentence.
    skip_log_odds_ : array of shape (n_items, n_profiles), or None if gaps were ignored
        The log-odds that a person with the profile skips the item, up to a constant.
    delivery_ : dict, or None if gaps were ignored
        The booklets and the test's order, by which a new person's skips are told from other gaps.
    """

    missing: str
    skip_log_odds_: Floats | None
    delivery_: dict[str, Any] | None

    def _model_skips(
        self,
        problem: FamilyModel,
        solution: Solution,
        responses: Responses,
        order: Integers,
        weights: Floats | None,
        administered: Booleans | None,
    ) -> Solution:
        """The solution of `problem` to keep, with that problem's objective: the answers' alone.

        `q_` and `profiles_` must be set. The problem holds the items in the given `order`.
        """
        self.missing_, self.skip_log_odds_, self.delivery_ = "ignore", None, None
        if self.missing == "ignore":
            return self._ignoring(solution, "as asked")
        if responses.scores.min() != MISSING:
            return self._ignoring(solution, "because there are none")
        observed = responses.scores != MISSING
        delivery = learn_delivery(responses, self.q_.items, administered, weights)
        offered = offered_items(delivery, observed, administered)
        if not (offered & ~observed)[slice(None) if weights is None else weights > 0].any():
            return self._ignoring(solution, "because all are items not given or not reached")

        chances = problem.measurement.factors(problem.split(solution.parameters)[0])[:, RIGHT]
        lacking = deficits(self.q_.entries[order], self.profiles_, chances)
        try:
            joint = SkippingModel(problem, solution.parameters, lacking, offered[:, order], weights)
        except LimitError as error:
            if self.missing == "informative":
                raise
            warnings.warn(f"Gaps were ignored. {error}", DataWarning, stacklevel=3)
            return self._ignoring(solution, "because a model of them would be too large")
        reason = "as asked"
        if self.missing == "auto":
            statistic, effect = joint.test()
            evidence = f"(score statistic {statistic:,.1f}, first log-odds ratio {effect:.2f})"
            if statistic < _CLEAR_STATISTIC or effect < _SMALLEST_EFFECT:
                return self._ignoring(solution, f"because skips barely follow mastery {evidence}")
            reason = f"because persons skip the items that they have not mastered {evidence}"
        self.missing_, self.delivery_ = "informative", delivery
        self.missing_reason_ = f"Skipped items count as evidence, {reason}."
        return self._solve_jointly(joint, order)

    def _ignoring(self, solution: Solution, reason: str) -> Solution:
        self.missing_reason_ = f"Gaps are ignored, {reason}."
        return solution

    def _solve_jointly(self, joint: SkippingModel, order: Integers) -> Solution:
        solution = run_em(joint, joint.start(None), self.tol, self.max_iter)
        if self.converged_ and not solution.converged:
            warnings.warn(
                f"The model of skipping stopped at max_iter={self.max_iter}. Raise max_iter.",
                ConvergenceWarning,
                stacklevel=4,
            )
        self.converged_, self.n_iter_ = solution.converged, solution.n_steps
        self.skip_log_odds_ = joint.log_odds(solution.parameters)[np.argsort(order)]
        parameters = joint.split(solution.parameters)[0]
        _, objective = joint.answers.step(parameters)
        return solution._replace(parameters=parameters, objective=objective)

    def _weigh_skips(
        self,
        blocks: Iterator[tuple[slice, Floats, Floats]],
        responses: Responses,
        administered: Booleans | None,
    ) -> Iterator[tuple[slice, Floats, Floats]]:
        """The blocks of `_posterior_blocks`, with skips in the posterior but not the likelihood."""
        for rows, posterior, log_likelihoods in blocks:
            if self.skip_log_odds_ is not None and self.delivery_ is not None:
                observed = responses.scores[rows] != MISSING
                given = None if administered is None else administered[rows]
                offered = offered_items(self.delivery_, observed, given)
                skipped = offered & ~observed
                posterior = weigh_skips(posterior, skipped, offered, self.skip_log_odds_)
            yield rows, posterior, log_likelihoods
