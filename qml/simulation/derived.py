"""A grid of tests that resemble a user's own."""

from typing import Any

import numpy as np

from qml.arrays import MISSING, Booleans, Floats, Integers, Table
from qml.data.booklets import find_booklets, left_out_by_booklet
from qml.models.gdina import GDINA
from qml.models.posterior import as_fitted
from qml.simulation.grid import Grid
from qml.simulation.items import ITEM_SHAPES
from qml.simulation.missing import COMPLETE_SHARE


def derive_grid(model: GDINA, X: Table, **changes: Any) -> Grid:
    """Tests with the Q-matrix, size, item quality, attribute correlation and gaps of this one.

    A fit cannot say how much of its own Q-matrix is wrong, or how far the model misfits. So up to
    a fifth of the entries or items are wrong, and in half the tests mastery comes in degrees.

    Parameters
    ----------
    model : GDINA
        Fitted to the responses X.
    **changes
        Keywords of `Grid`, which take the place of the derived ones.

    Examples
    --------
    >>> test = qml.simulate(quality="high", wrong=0.1)
    >>> model = qml.GDINA(test.q_matrix).fit(test.responses)
    >>> qml.derive_grid(model, test.responses, tests=50).table["n_persons"]
    1000
    """
    as_fitted(model).over_profiles("simulation").require_binary("derive_grid", one_strategy=True)
    responses = model.fitted_.match(X)
    observed = (responses.scores != MISSING)[:, responses.columns.argsort()]
    observed = observed[observed.any(axis=1)]
    guess, top = model.class_item_probabilities_[:, [0, -1]].mean(axis=0)
    guess = min(guess, 0.9)
    item_models = {name if name in ITEM_SHAPES else "gdina" for name in model.item_models_}
    settings = {
        "tests": 300,
        "q": model.q_.entries,
        "n_persons": len(observed),
        "guess": round(guess, 3),
        "slip": round(min(1 - top, 0.9, 0.99 - guess), 3),
        "item_model": item_models.pop() if len(item_models) == 1 else "mixed",
        "distribution": "uneven",
        "correlation": round(_correlation(model.profiles_, model.class_proportions_), 3),
        "wrong": {"from": 0, "to": 0.2} if model.profiles_.shape[1] > 1 else 0,
        "error_rule": ["uniform", "mistag", "mixed"],
        "softness": [0, {"from": 0.3, "to": 1}],
    }
    return Grid(**settings | _missingness(observed)).replace(**changes)


def _correlation(profiles: Integers, proportions: Floats) -> float:
    """The mean tetrachoric correlation of the attributes, by Pearson's cosine approximation."""
    sides = [profiles.astype(float), 1.0 - profiles]
    both, first, second, neither = (
        (one.T * proportions) @ other + 1e-6 for one in sides for other in sides
    )
    odds_ratios = (both * neither / (first * second))[np.triu_indices(len(both), 1)]
    pairs = np.cos(np.pi / (1 + np.sqrt(odds_ratios)))
    return float(np.clip(pairs.mean(), 0, 0.99)) if len(pairs) else 0.0


def _missingness(observed: Booleans) -> dict[str, Any]:
    rate = 1 - observed.mean()
    if not rate:
        return {}
    if left_out_by_booklet(observed, find_booklets(observed)).mean() > rate / 2:
        return {"missing": "booklets", "missing_rate": round(min(rate, 0.9), 3)}
    rate /= 1 - COMPLETE_SHARE
    return {"missing": ["mcar", "mar"], "missing_rate": round(min(rate, 0.9), 3)}
