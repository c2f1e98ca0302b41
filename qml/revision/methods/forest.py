"""The default method: forests that weigh the posteriors, and then judge each entry."""

import warnings
from collections.abc import Sequence

import numpy as np
from scipy.special import expit, logit

from qml.arrays import Floats, Integers
from qml.errors import DataWarning, ModelFileError
from qml.forests.forest import Forest
from qml.revision.evidence import FEATURE_NAMES, POSTERIORS, entry_features
from qml.revision.pooling import pool
from qml.revision.restraint import restrain
from qml.revision.rows import choose_rows
from qml.revision.shipped import find_model
from qml.revision.task import Method, Revision, Task

ERRORS = [FEATURE_NAMES.index(f"{posterior}_error") for posterior in POSTERIORS]
COLUMNS = (*FEATURE_NAMES, "error", "log_odds", *(f"{name}_lead" for name in POSTERIORS))
"""What a forest may read: the features, the odds so far, and each posterior's lead over those."""

_MISFIT = "residual_square"  # only too much of it puts a test out of range
RANGED = {
    "attributes": "number of attributes",
    "items_per_attribute": "number of items for each attribute",
    "answers_per_item": "number of answers to an item",
    "missing_share": "share of answers missing",
    "density": "share of ones in the Q-matrix",
    _MISFIT: "misfit",
}
"""The features of a whole test whose range in training is kept, and what to call them."""

_MARGIN = 1.1
_LEAST_ERROR_RATE = 0.03  # one test cannot show that an expert errs less than this
_MOST_ADJUSTMENT = 1.5  # of a retrained forest, in log-odds


class EntryForest(Method):
    """Change the entries that random forests, reading two posteriors, find probably wrong.

    The parameters are as ``qml train`` makes them. Without any, it is the shipped model.

    Parameters
    ----------
    forest : Forest, optional
        Reads each entry, and gives the factor by which to correct its odds of being wrong.
    stacking : Forest, optional
        Reads a whole test, and gives the posteriors their weights in those odds. Without it, the
        odds are the shipped model's, which `forest` only adjusts.
    ranges : dict, optional
        The lowest and highest value in training of some features. A test beyond them is warned of.
    columns : list of str
        What `forest` reads.
    strength : float
        The share of an adjustment that is made.

    See Also
    --------
    train : Adjusts the shipped model to your own simulated tests.

    Examples
    --------
    >>> test = qml.simulate(quality="high", wrong=0.05)
    >>> reviser = qml.QMatrixReviser(test.q_matrix, qml.EntryForest()).fit(test.responses)
    >>> len(reviser.changes_)
    4
    """

    def __init__(
        self,
        forest: Forest | None = None,
        stacking: Forest | None = None,
        ranges: dict[str, tuple[float, float]] | None = None,
        columns: Sequence[str] = COLUMNS,
        strength: float = 1.0,
    ) -> None:
        self.forest = forest
        self.stacking = stacking
        self.ranges = ranges
        self.columns = columns
        self.strength = strength

    def revise(self, task: Task) -> Revision:
        trained = self if self.forest is not None else shipped_forest()
        features, *others = map(entry_features, task.cuts())
        if beyond := trained._beyond_training(features[0]):
            advice = "Treat the changes with care, or retrain on tests like it with qml train."
            if trained.stacking is None:
                trained, advice = shipped_forest(), "So the shipped model decided alone."
            message = f"This test lies outside the forest's training range: {beyond}. {advice}"
            warnings.warn(message, DataWarning, stacklevel=4)
        if task.categories is None and task.owners is None:
            return trained.decide(features, task.q)
        return trained.decide(features, task.q, pool(task, *trained.by_cut([features, *others])))

    def by_cut(self, tables: Sequence[Floats]) -> tuple[Floats, Floats]:
        """From each cut's features, its `log_odds` and those of the mastery posterior alone."""
        return np.array(list(map(self.log_odds, tables))), _logit(np.array(tables)[..., ERRORS[0]])

    def decide(self, features: Floats, q: Integers, log_odds: Floats | None = None) -> Revision:
        """The revision of `q`, from its `entry_features` and, by default, their `log_odds`."""
        log_odds = self.log_odds(features) if log_odds is None else log_odds
        apparent = expit(log_odds).reshape(q.shape).clip(1e-4, 1 - 1e-4)
        errors = restrain(features, q, apparent)
        factors = _log_bayes_factors(features, log_odds).reshape(q.shape)
        # Holding back weakens the case against an entry, but is no evidence for it.
        factors -= (logit(apparent) - logit(errors)).clip(max=factors.clip(0))
        return Revision(choose_rows(q, errors), np.abs(q - errors), factors)

    def log_odds(self, features: Floats) -> Floats:
        """That each entry is wrong."""
        if self.forest is None or not set(self.columns) <= set(COLUMNS):
            raise ModelFileError("This forest was not trained on the features of this release.")
        if self.stacking is None:
            start = shipped_forest().log_odds(features)
        else:
            start = stack(features, self.stacking.predict(features.mean(axis=0, keepdims=True))[0])
        rows = with_judgement(features, start)[:, list(map(COLUMNS.index, self.columns))]
        correction = _logit(self.forest.predict(rows)[:, 1])
        if self.stacking is None:
            correction = correction.clip(-_MOST_ADJUSTMENT, _MOST_ADJUSTMENT)
        return start + self.strength * correction

    def _beyond_training(self, row: Floats) -> str:
        beyond = []
        for name, (lowest, highest) in (self.ranges or {}).items():
            value = row[FEATURE_NAMES.index(name)]
            if value > highest * _MARGIN or (value < lowest / _MARGIN and name != _MISFIT):
                limits = f"trained on {_brief(lowest)} to {_brief(highest)}"
                beyond.append(f"its {RANGED[name]} is {_brief(value)} ({limits})")
        return "; ".join(beyond)


def shipped_forest() -> EntryForest:
    return find_model("forest", 0)


def stack(features: Floats, weights: Floats) -> Floats:
    """The log-odds from a weighted sum of the posteriors' error probabilities.

    Weights that add up to more than 1 would turn a mere likelihood into a certainty.
    """
    return _logit(features[:, ERRORS] @ weights / max(weights.sum(), 1))


def with_judgement(features: Floats, log_odds: Floats) -> Floats:
    """The features, followed by the rest of `COLUMNS`."""
    leads = _logit(features[:, ERRORS]) - log_odds[:, None]
    return np.column_stack([features, expit(log_odds), log_odds, leads]).astype(np.float32)


def _log_bayes_factors(features: Floats, log_odds: Floats) -> Floats:
    """How far the answers speak against each entry itself.

    They also show how often this expert errs, which would vouch for entries that they say nothing
    about. So the odds without the answers are first brought to that rate.
    """
    prior = features[:, FEATURE_NAMES.index("prior_log_odds")]
    rate = max(expit(log_odds).mean(), _LEAST_ERROR_RATE)
    return log_odds - prior - logit(rate) + _logit(expit(prior).mean())


def _logit(probabilities: Floats) -> Floats:
    return logit(probabilities.clip(1e-3, 1 - 1e-3))


def _brief(number: float) -> str:
    return f"{number:,.0f}" if number >= 10 else f"{number:.2g}"
