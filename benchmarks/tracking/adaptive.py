"""`qml.next_items` replayed on real tests of 40 or more items, against a random half of the items.

python -m benchmarks tracking.adaptive [TEST ...]

Of the persons who answered every item, some are replayed, and the model is fitted to the others.
Agreement is with the verdicts from all the answers. With "a quarter on average", `sure` is the
strictest of `SURE` that asks for no more; the agreement has no say in that choice.
"""

import sys
from typing import Any

import numpy as np
import pandas as pd

import qml
from benchmarks.inputs import SHARED, read_test
from benchmarks.markdown import print_table, rate

TESTS = ("spatial_rotation", "roar_pa", "sat_subjects", "npi40", "mcmi", "aced", "trog")
MODELS = {"G-DINA": qml.GDINA, "partial mastery": qml.PartialMastery}
N_REPLAYED, N_FITTED, N_HALVES = 200, 1000, 10
SURE = (0.6, 0.65, 0.7, 0.75, 0.8, 0.85, 0.9, 0.95, 0.99, 0.999)


def replay(model: Any, X: pd.DataFrame, n_turns: int, **settings: Any) -> pd.DataFrame:
    """The answers that were asked for, one at a time."""
    asked, going = X * np.nan, X.index
    for _ in range(n_turns):
        items = qml.next_items(model, asked.loc[going], **settings)[1].dropna()
        for person, item in items.items():
            asked.loc[person, item] = X.loc[person, item]
        if (going := items.index).empty:
            break
    return asked


def study(name: str, kind: str) -> dict[str, Any]:
    X, q = read_test(SHARED / "data" / name)
    generator = np.random.default_rng(0)
    X = X[q.index].dropna().sample(frac=1, random_state=0)
    n_replayed = min(N_REPLAYED, 2 * len(X) // 5)
    model, X = MODELS[kind](q).fit(X[n_replayed:][:N_FITTED]), X[:n_replayed]
    verdicts = model.predict_proba(X) > 0.5

    def agreement(answers: pd.DataFrame) -> float:
        return ((model.predict_proba(answers) > 0.5) == verdicts).to_numpy().mean()

    ranks = (generator.random(X.shape).argsort(axis=1) for _ in range(N_HALVES))
    halves = np.mean([agreement(X.where(rank < len(q) / 2)) for rank in ranks])
    stopped, within = replay(model, X, len(q)), None
    for sure in SURE:
        if (asked := replay(model, X, len(q), sure=sure)).notna().to_numpy().mean() > 0.25:
            break
        within = asked

    def with_share(answers: pd.DataFrame) -> str:
        return f"{rate(agreement(answers))} ({answers.notna().to_numpy().mean():.0%})"

    return {
        "test": f"`{name}`",
        "items, skills": f"{q.shape[0]}, {q.shape[1]}",
        "model": kind,
        "random half": rate(halves),
        "a quarter on average": "–" if within is None else with_share(within),
        "a quarter each": rate(agreement(replay(model, X, len(q) // 4, sure=1))),
        "default": with_share(stopped),
    }


if __name__ == "__main__":
    print_table(study(name, kind) for name in sys.argv[1:] or TESTS for kind in MODELS)
