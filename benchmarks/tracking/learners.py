"""The tracker's verdicts about now on simulated learners, beside Bayesian knowledge tracing (BKT).

python -m benchmarks tracking.learners [verdicts | detection | revision]
"""

import sys
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from scipy.optimize import minimize
from scipy.special import expit

import qml
from benchmarks.markdown import print_table, rate
from qml.arrays import Floats
from qml.tracking.curves import learning_gains
from qml.tracking.log import PracticeLog
from qml.tracking.tags import Tags

LEARNING, SEEDS = ("gradual", "sudden"), range(100, 104)
DESIGNS: dict[str, dict[str, Any]] = {
    "500 persons": {"n_persons": 500},
    "in runs of 6": {"n_persons": 500, "run_length": 6},
    "forgetting 3% a day": {"n_persons": 500, "forgetting": 0.03},
    "40 persons": {"n_persons": 40},
}


def bkt(log: pd.DataFrame, forgets: bool) -> pd.Series:
    """Each person's probability of knowing one skill at the end, at the maximum likelihood."""
    turns = log.assign(turn=log.groupby("user_id").cumcount())
    answers = turns.pivot(index="turn", columns="user_id", values="correct")

    def trace(logits: Floats) -> tuple[float, Floats]:
        first, learn, guess, slip, forget = expit(logits) * [1, 1, 0.5, 0.5, forgets]
        known, loss = np.full(answers.shape[1], first), 0.0
        for right in answers.to_numpy():
            with_skill = known * np.where(right == 1, 1 - slip, slip)
            chance = with_skill + (1 - known) * np.where(right == 1, guess, 1 - guess)
            loss -= np.log(chance[~np.isnan(right)]).sum()
            after = learn + with_skill / chance * (1 - forget - learn)
            known = np.where(np.isnan(right), known, after)
        return loss, known

    best = minimize(lambda logits: trace(logits)[0], [-0.5, -2, -0.5, -1.5, -3], method="L-BFGS-B")
    return pd.Series(trace(best.x)[1], answers.columns)


def verdicts() -> Iterator[dict[str, Any]]:
    """A gradual learner is a master above a model's own cut: for BKT, that which gives its rate."""
    for learning in LEARNING:
        for name, design in DESIGNS.items():
            found = []
            for seed in SEEDS:
                practice = qml.simulate_practice(learning=learning, random_state=seed, **design)
                log, q = practice.log, practice.q_matrix
                tracker = qml.MasteryTracker(q).fit(log)
                own = {at: log[log["item_id"].map(q[at]) == 1] for at in q}
                peer = pd.DataFrame({at: bkt(own[at], "forgetting" in design) for at in q})
                levels = practice.levels
                truths = levels > tracker.mastery_level_, levels.rank(pct=True) > 1 - peer.mean()
                truths = truths if learning == "gradual" else (levels > 0.55,) * 2
                columns = tracker.predict_proba(), peer, *truths
                found.append(pd.concat([each.stack() for each in columns], axis=1).dropna())
            ours, theirs, *truths = pd.concat(found).to_numpy(float).T
            row = {"learning": learning, "design": name}
            for model, mastery, truth in zip(
                ("tracker", "BKT"), (ours, theirs), truths, strict=True
            ):
                row[f"{model}: right"] = rate(np.mean((mastery > 0.5) == truth))
                row[f"{model}: stated"] = rate(np.maximum(mastery, 1 - mastery).mean())
            yield row


def detection() -> Iterator[dict[str, Any]]:
    """The share of logs that `analyze` finds to show learning."""
    for n_persons in 30, 300:
        row: dict[str, Any] = {"persons": n_persons}
        for pace in 0, 0.3, 1:
            shown = []
            for seed in range(100):
                settings = {"learning": LEARNING[seed % 2], "pace": pace, "random_state": seed}
                practice = qml.simulate_practice(n_persons, **settings)
                tags = Tags.read(practice.q_matrix)
                log = PracticeLog.read(practice.log, tags, np.ones(len(tags.items)))
                shown.append(learning_gains(log, tags)[1])
            row[f"pace {pace}"] = f"{np.mean(shown):.0%}"
        yield row


def revision() -> Iterator[dict[str, Any]]:
    """The right entries that the default reviser changes, on first attempts."""
    for learning in LEARNING:
        row: dict[str, Any] = {"learning": learning}
        for pace in 0, 1:
            changes = 0
            for seed in range(20):
                settings = {"learning": learning, "pace": pace, "run_length": 1 + 5 * (seed % 2)}
                practice = qml.simulate_practice(500, 4, 32, 50, random_state=seed, **settings)
                first = practice.log.groupby(["user_id", "item_id"])["correct"].first().unstack()
                changes += len(qml.QMatrixReviser(practice.q_matrix).fit(first).changes_)
            row[f"pace {pace}: of {20 * 4 * 32:,} entries"] = changes
        yield row


if __name__ == "__main__":
    for study in verdicts, detection, revision:
        if study.__name__ in (sys.argv[1:] or [study.__name__]):
            print_table(study())
