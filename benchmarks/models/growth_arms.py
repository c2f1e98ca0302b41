"""Whether one arm of a trial grew more: the coverage of the interval, and a real trial.

python -m benchmarks models.growth_arms [N_TRIALS]
"""

import sys
import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtr

import qml
from benchmarks.inputs import SHARED
from benchmarks.markdown import print_frame, print_table, rate

Q = qml.simulate(n_attributes=3, n_items=15).q_matrix
LEARNING, FORGETTING, CORRELATION = np.array([-0.4, 0.2]), -1.6, 0.5
DESIGNS = {
    "2 arms of 40": {"n_persons": 80},
    "2 arms of 150": {"n_persons": 300},
    "The same, with partial credit": {"n_persons": 300, "max_score": 2},
    "The same, with weights": {"n_persons": 300, "weight_spread": 0.6},
    "2 arms of 10 classes of 15": {"n_persons": 300, "class_spread": 0.5},
}


def trial(
    seed: int, n_persons: int, max_score: int = 1, weight_spread: float = 0, class_spread: float = 0
) -> tuple[pd.DataFrame, float]:
    """The model's differences, and the true one. Classes differ in how well they are taught."""
    generator, arm = np.random.default_rng(seed), np.arange(n_persons) * 2 // n_persons
    classes, shape = np.arange(n_persons) // 15, (n_persons, Q.shape[1])

    def skills() -> Any:
        shared, own = generator.normal(size=(n_persons, 1)), generator.normal(size=shape)
        return np.sqrt(CORRELATION) * shared + np.sqrt(1 - CORRELATION) * own

    teaching = LEARNING[arm] + class_spread * generator.normal(size=classes[-1] + 1)[classes]
    before = skills() > 0.25
    after = skills() + np.where(before, -FORGETTING, teaching[:, None]) > 0
    guess, slip = generator.uniform(0.05, 0.25, (2, max_score, 1, len(Q)))
    tables = []
    for mastered in before, after:
        share = mastered @ Q.to_numpy().T / Q.sum(axis=1).to_numpy()
        passed = generator.random((max_score, *share.shape)) < guess + (1 - slip - guess) * share**2
        tables.append(pd.DataFrame(passed.cumprod(axis=0).sum(axis=0), columns=Q.index))
    model = qml.GrowthGDINA(Q, max_score=max_score if max_score > 1 else None).fit(
        tables,
        sample_weight=generator.lognormal(0, weight_spread, n_persons),
        groups=arm,
        clusters=classes if class_spread else None,
    )
    learners = ndtr(LEARNING / np.sqrt(1 + class_spread**2))
    return model.differences(), ndtr(0.25) * (learners[1] - learners[0])


def coverage(n_trials: int) -> Iterator[dict[str, Any]]:
    for name, design in DESIGNS.items():
        tables, truths = zip(*(trial(seed, **design) for seed in range(n_trials)), strict=True)
        table, truth = pd.concat(tables), truths[0]
        yield {
            "Design": name,
            "True difference": rate(truth),
            "Mean estimate": rate(table["difference"].mean()),
            "95% intervals that cover": rate(
                ((table["lower"] < truth) & (truth < table["upper"])).mean()
            ),
        }


def real_trial() -> None:
    folder = SHARED / "data" / "probability_prepost"
    X, q = (pd.read_csv(folder / name, index_col=0) for name in ("responses.csv", "q_matrix.csv"))
    tables = {occasion: X[X["occasion"] == occasion] for occasion in ("pre", "post")}
    model = qml.GrowthGDINA(q).fit(tables, groups="instruction")
    print_frame(model.summary(by_group=True).query("quantity == 'growth'").set_index("group"))
    print_frame(model.differences().set_index("attribute"))


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    real_trial()
    print_table(coverage(int(sys.argv[1]) if sys.argv[1:] else 100))
