"""G-DINA for item banks: too many attributes to list the profiles, or a log too large to widen."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from qml.arrays import Booleans, Floats, Integers, Table
from qml.data.answer_log import AnswerLog
from qml.data.limits import check_limit
from qml.data.q_matrix import QMatrix
from qml.data.response_data import ResponseData
from qml.engine.averaging import ParameterDraws
from qml.engine.bank import sample_bank
from qml.engine.chains.persons import cell_edges
from qml.engine.chains.population import ABILITY_WEIGHTS
from qml.engine.propagation import Answers, propagate
from qml.errors import InputError, LimitError
from qml.models.fitted import FittedModel
from qml.profiles import MAX_PROFILE_ATTRIBUTES, all_profiles, in_binary

WHY_LEFT_OUT = (
    "needs a list of every profile, which a model of an item bank (more than "
    f"{MAX_PROFILE_ATTRIBUTES} attributes, or a log too large to widen) does not have"
)
MAX_REDUCED_CLASSES, MAX_ITEM_SIZE, MAX_MASTERIES = 2**16, 10, 100_000_000

# Every draw counts where the items' probabilities spread so widely, and fewer where they are surer.
_WIDE_SPREAD, _FEWEST_DRAWS = 0.08, 4
_STRUCTURES = {"independent": "independent", "uniform": "uniform"} | dict.fromkeys(
    ["saturated", "auto", "higher_order"], "higher_order"
)


def is_bank(q: QMatrix, data: ResponseData) -> bool:
    """Whether a test is past what a list of profiles can serve."""
    return len(q.attributes) > MAX_PROFILE_ATTRIBUTES or isinstance(data.scores, AnswerLog)


def check_bank(q: QMatrix, data: ResponseData) -> None:
    """Refuse, before any work, a bank past the limits."""
    sizes, remedy = q.entries.sum(axis=1, dtype=np.int64), "Give items fewer attributes."
    check_limit(sizes.max(), MAX_ITEM_SIZE, "attributes in one item of a bank", remedy)
    check_limit((2**sizes).sum(), MAX_REDUCED_CLASSES, "reduced classes in a bank's items", remedy)
    _check_masteries(q, data)
    if data.groups is not None:
        raise LimitError(f"A fit with groups {WHY_LEFT_OUT}.")


def bank_structure(model: Any) -> str:
    """The structure of a GDINA as a bank has it. Options that need profiles are refused."""
    refused = {
        "structure": str(model.structure) not in _STRUCTURES,
        "diagnosis": model.diagnosis == "plug_in",
        "missing": model.missing == "informative",
        "prior": model.prior is not None,
    }
    for option in filter(refused.get, refused):
        raise InputError(f"{option}={getattr(model, option)!r} {WHY_LEFT_OUT}.")
    return _STRUCTURES[model.structure]


def draw_bank(
    q: QMatrix,
    data: ResponseData,
    item_models: Sequence[str],
    structure: str,
    generator: np.random.Generator,
) -> ParameterDraws:
    """Sample the parameters, with items and attributes in the order of their names."""
    items, attributes = (np.argsort(at.to_numpy(dtype=str)) for at in (q.items, q.attributes))
    log, entries = AnswerLog.of(data.scores).take(items), q.entries[np.ix_(items, attributes)]
    names = [item_models[item] for item in items]
    success, rates = sample_bank(log, data.frequencies, entries, names, structure, generator)
    # The draws of an item that nobody answered are the prior's alone, and must have no say.
    success[:, data.unanswered_items[items].repeat(np.diff(cell_edges(entries)))] = 0.5
    return ParameterDraws(items, attributes, success, rates, np.nan)


class BankModel(FittedModel):
    """The view of a bank. It has marginal mastery, and refuses whatever needs the profiles."""

    lists_profiles = False

    def __init__(
        self, q: QMatrix, draws: ParameterDraws, structure: str, kept: Booleans | None = None
    ) -> None:
        self._draws, self._structure = draws, structure
        self._entries = q.entries[np.ix_(draws.items, draws.attributes)]
        known = {"q": q, "draws": lambda: draws, "kept": kept, "has_prior": True}
        vars(self).update(known, skips=None, strategies=())

    def __getattr__(self, name: str) -> Any:
        if name in FittedModel.__dataclass_fields__:
            raise LimitError(f"This {WHY_LEFT_OUT}. Use predict_proba and the tables of a report.")
        raise AttributeError(name)

    def __repr__(self) -> str:
        return "BankModel({} items, {} attributes)".format(*self._entries.shape)

    def match(
        self,
        X: Table,
        sample_weight: Any = None,
        administered: Table | None = None,
        groups: Any = None,
    ) -> ResponseData:
        data = super().match(X, sample_weight, administered, groups)
        _check_masteries(self.q, data)
        return data

    def mastery(self, data: ResponseData) -> Floats:
        return self._diagnose(data)[0]

    def abilities(self, data: ResponseData) -> Floats:
        return self._diagnose(data)[1]

    @property
    def has_ability(self) -> bool:
        return self._structure == "higher_order"

    @property
    def mastery_rates(self) -> Floats:
        rates = self._draws.rates.mean(axis=0, dtype=float) @ ABILITY_WEIGHTS
        return rates[np.argsort(self._draws.attributes)]

    @property
    def max_score(self) -> int:
        return 1

    def by_reduced_class(self, item: int) -> Floats:
        return self._draws.success[:, self._cells[item]].mean(axis=0, dtype=float)

    def item_table(self) -> pd.DataFrame:
        """The posterior means and standard deviations of each guess and slip."""
        ends = np.array([cells[[0, -1]] for cells in self._cells]).T
        guess, slip = self._draws.success[:, ends[0]], 1 - self._draws.success[:, ends[1]]
        columns = {
            "guess": guess.mean(axis=0),
            "guess_se": guess.std(axis=0, ddof=1),
            "slip": slip.mean(axis=0),
            "slip_se": slip.std(axis=0, ddof=1),
            "discrimination": (1 - slip - guess).mean(axis=0),
        }
        return pd.DataFrame(columns, self.q.items, dtype=float)

    def given(self, log: AnswerLog, quick: bool = False) -> tuple[Floats, Floats]:
        """Mastery, and the first two moments of ability. `quick` takes the posterior means."""
        draws, log = self._draws, log.take(self._draws.items)
        share = min(1, (np.median(draws.success.std(axis=0)) / _WIDE_SPREAD) ** 2)
        n_draws = max(_FEWEST_DRAWS, round(share * len(draws.success)))
        used = np.linspace(0, len(draws.success) - 1, n_draws).round().astype(int)
        success, rates = (
            part.mean(axis=0, keepdims=True) if quick else part[used]
            for part in (draws.success, draws.rates)
        )
        answers = Answers(log.cells.indptr, log.items, log.scores)
        mastery, moments = propagate(answers, self._entries, success, rates)
        return mastery[:, np.argsort(draws.attributes)], moments

    def _diagnose(self, data: ResponseData) -> tuple[Floats, Floats]:
        mastery, moments = self.given(AnswerLog.of(data.scores))
        mastery[~data.answered] = moments[~data.answered] = np.nan
        return mastery, moments

    @cached_property
    def _cells(self) -> list[Integers]:
        """Where each item's reduced classes stand in a draw, all in the Q-matrix's order."""
        firsts = cell_edges(self._entries)[np.argsort(self._draws.items)]
        ranks, cells = np.argsort(self._draws.attributes), []
        for first, row in zip(firsts, self.q.entries, strict=True):
            order = np.argsort(ranks[row == 1])
            cells.append(first + in_binary(all_profiles(len(order))[:, order]))
        return cells


def _check_masteries(q: QMatrix, data: ResponseData) -> None:
    size, remedy = len(data) * len(q.attributes), "Fit a sample, then score the rest in parts."
    check_limit(size, MAX_MASTERIES, "probabilities (persons × attributes)", remedy)
