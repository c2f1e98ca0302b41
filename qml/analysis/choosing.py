"""Which model diagnoses by default: G-DINA, or skills by degrees if that predicts better.

A fifth of the answers are hidden, both models are fitted to the rest, and each is judged by its
log loss on the hidden ones. Further fifths follow until the difference is clear.
"""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning

from qml.arrays import Booleans, Floats
from qml.data.answer_log import AnswerLog
from qml.data.response_data import ResponseData
from qml.engine.measurement.scoring import StepAnswers
from qml.errors import DataWarning, InputError
from qml.models.bank import BankPosterior, check_bank, sample_bank
from qml.models.fitting import refitting
from qml.models.partial_mastery import PartialMastery
from qml.models.posterior import Posterior
from qml.parallel import at_once

MODELS = ("gdina", "partial_mastery")
NO_CHOICE = pd.DataFrame(columns=["log_loss", "gain_error", "chosen"]).rename_axis("model")

# The study models.choice set these. Of a large sample, each fold takes persons with this many
# answers in all, or with so many for each item if that is more.
_N_FOLDS, _ENOUGH_ANSWERS, _ANSWERS_AN_ITEM = 5, 15_000, 150
# In standard errors: the gain that ends the comparison, and the one that G-DINA gives way to.
_CLEAR, _LEAD = 3.0, 0.5
_SWEEPS, _PLAUSIBLE_VALUES = 300, 100


def compare_on_hidden_answers(
    by_degrees: PartialMastery, data: ResponseData, seed: int
) -> pd.DataFrame:
    """For each of the `MODELS`: its ``log_loss``, the ``gain_error``, and whether it is ``chosen``.

    There are no rows if the answers are too few to fit both models with some hidden.
    """
    generator = np.random.default_rng(seed)
    persons = generator.permutation(data.own_order())
    names = np.argsort(data.items.to_numpy(dtype=str))
    log = AnswerLog.of(data.scores)[persons]
    # The folds follow the items' names, so that the order of a file's columns changes nothing.
    folds = np.empty(len(log.items), int)
    folds[np.lexsort((np.argsort(names)[log.items], log.persons))] = (
        generator.permutation(len(folds)) % _N_FOLDS
    )
    enough = max(_ENOUGH_ANSWERS, _ANSWERS_AN_ITEM * len(names))
    size = min(len(persons), int(np.ceil(len(persons) * enough / len(folds))))
    losses, counts = np.zeros((len(MODELS), len(persons))), np.zeros(len(persons))
    table = NO_CHOICE.copy()
    for fold in range(_N_FOLDS):
        rows = (fold * size + np.arange(size)) % len(persons)
        sample = replace(data.take(persons[rows]), groups=None, administered=None, booklets=None)
        known, hidden = (
            replace(sample, scores=_only(log, is_kept)[rows])
            for is_kept in (folds != fold, folds == fold)
        )
        try:
            by_person, n_steps = _hidden_losses(by_degrees, known, hidden, generator)
        except InputError:
            continue
        losses[:, rows] += by_person * sample.frequencies
        counts[rows] += n_steps * sample.frequencies
        means, gains = losses.sum(axis=1) / counts.sum(), losses[0] - losses[1]
        gain, scales = means[0] - means[1], data.squared_weights / data.frequencies.clip(1e-12) ** 2
        error = np.sqrt(scales[persons] @ (gains - gain * counts) ** 2) / counts.sum()
        is_better = bool(gain > _LEAD * error)
        columns = {"log_loss": means, "gain_error": error, "chosen": [not is_better, is_better]}
        table = pd.DataFrame(columns, pd.Index(MODELS, name="model"))
        if abs(gain) > _CLEAR * error:
            break
    return table


def _only(log: AnswerLog, is_kept: Booleans) -> Any:
    cells = log.cells.copy()
    cells.data *= is_kept
    cells.eliminate_zeros()
    return AnswerLog(cells)


def _hidden_losses(
    by_degrees: PartialMastery,
    known: ResponseData,
    hidden: ResponseData,
    generator: np.random.Generator,
) -> tuple[Floats, Floats]:
    """Each model's loss (model, person) over the steps of the hidden answers, and their number."""
    with refitting(DataWarning), refitting(ConvergenceWarning):
        model = clone(by_degrees).set_params(missing="ignore").fit(known)
    fitted, step_q = model.fitted_, model.step_q_
    known, steps = fitted.match(known), fitted.step_answers(fitted.match(hidden))
    check_bank(fitted.q, known)

    def gdina(generator: np.random.Generator) -> Floats:
        # The sampler of the averaged diagnosis needs no EM, whatever the number of attributes.
        given = fitted.q, step_q, fitted.n_steps, known, ["gdina"] * len(step_q), "higher_order"
        draws = sample_bank(*given, generator, most_sweeps=_SWEEPS)
        posterior = BankPosterior(
            q=fitted.q, n_persons=known.size, scale=fitted.scale, step_q=step_q, draws=draws
        )
        return _losses(posterior, known, steps, generator)

    first, second = generator.spawn(2)
    losses = at_once(partial(gdina, first), partial(_losses, fitted, known, steps, second))
    return np.array(losses), np.bincount(steps.persons, minlength=len(known))


def _losses(
    fitted: Posterior, known: ResponseData, steps: StepAnswers, generator: np.random.Generator
) -> Floats:
    values = fitted.plausible_values(known, _PLAUSIBLE_VALUES, generator)
    passing = sum(one.passing(steps.persons, steps.steps) for one in values) / _PLAUSIBLE_VALUES
    losses = -np.log(np.where(steps.passed, passing, 1 - passing).clip(1e-4))
    return np.bincount(steps.persons, losses, len(known))
