"""The BIC of Q-matrices close to a fitted one, each by EM that sets out from that fit."""

import numpy as np

from qml.arrays import Floats, Integers, Table
from qml.data.responses import align_responses
from qml.engine.em import run_em
from qml.engine.family import FamilyModel
from qml.engine.measurement.item_set import ItemSet
from qml.engine.patterns import Patterns, binary_codes, binary_probabilities
from qml.engine.structures import STRUCTURES
from qml.models.gdina import GDINA

# With many attributes, a fit leaves nearly every class empty, and a refit can pass over those.
_MOST_CLASSES = 1024
# EM never leaves a bound that it starts on, so the start is drawn this far towards the middle.
_LOOSENING = 0.01
# From so near, a refit that needs more steps is only crawling along a level ridge.
_MOST_STEPS = 150


class Refits:
    """Saturated G-DINA fits to the responses `X` under other Q-matrices than that of `model`.

    A fresh start might end on another local optimum, which would drown the effect of one entry.
    """

    def __init__(self, model: GDINA, X: Table) -> None:
        patterns = Patterns(binary_codes(align_responses(X, model.q_).scores))
        self._model, self._patterns = model, patterns
        kept = np.sort(np.argsort(-model.class_proportions_, kind="stable")[:_MOST_CLASSES])
        self._structure = STRUCTURES["saturated"](model.profiles_[kept])
        self._proportions = _loosen(model.class_proportions_[kept], 1 / len(kept))
        factors = binary_probabilities(_loosen(model.class_item_probabilities_[:, kept], 0.5))
        self._counts = patterns.expect(factors, self._proportions[None]).counts

    def bic(self, q: Integers) -> float:
        """BIC under `q`, less the penalty for class proportions, which every Q-matrix shares."""
        items = ItemSet(q, self._structure.profiles, ["gdina"] * len(q))
        start = np.concatenate([items.maximize(self._counts, items.start(None)), self._proportions])
        problem = FamilyModel(self._patterns, items, self._structure)
        solution = run_em(problem, start, self._model.tol, _MOST_STEPS)
        return float(items.edges[-1] * np.log(self._model.n_persons_) - 2 * solution.objective)


def _loosen(values: Floats, middle: float) -> Floats:
    return values + _LOOSENING * (middle - values)
