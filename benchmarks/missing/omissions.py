"""Does modelling a real exam's skips predict held-out answers better than ignoring them?

    python -m benchmarks missing.omissions [FOLDER]

The folder is that of mathexam14w, with q_matrix.csv and responses_with_omissions.csv. Each model
is fitted to four fifths of the persons. Every answer of the others is predicted from their
remaining answers and, where the model uses them, their skips.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

import qml
from benchmarks.inputs import SHARED
from benchmarks.markdown import print_table

N_FOLDS = 5
TREATMENTS = ("ignore", "informative", "auto")


def log_probabilities(model: qml.GDINA, X: pd.DataFrame) -> pd.Series:
    """Each person's total over their answers, each predicted with itself hidden."""
    total = pd.Series(0.0, X.index)
    for item, success in zip(X, np.asarray(model.class_item_probabilities_), strict=True):
        answers = X[item].dropna()
        rest = X.loc[answers.index].assign(**{item: np.nan})
        # The hidden answer counts as not presented, so that it does not pass for a skip.
        presented = np.tile(X.columns != item, (len(rest), 1))
        right = model.predict_profile_proba(rest, administered=presented) @ success
        total[answers.index] += np.log(right.where(answers == 1, 1 - right))
    return total


def held_out(X: pd.DataFrame, q: pd.DataFrame, missing: str) -> pd.Series:
    folds = np.random.default_rng(0).permutation(len(X)) % N_FOLDS
    model = qml.GDINA(q, missing=missing)
    return pd.concat(
        log_probabilities(model.fit(X[folds != fold]), X[folds == fold]) for fold in range(N_FOLDS)
    )


def compare(X: pd.DataFrame, q: pd.DataFrame) -> list[dict[str, str]]:
    totals = {missing: held_out(X, q, missing) for missing in TREATMENTS}
    n_answers = X.count().sum()
    rows = []
    for missing, total in totals.items():
        gains = total - totals["ignore"]
        error = gains.std() * np.sqrt(len(gains))
        rows.append(
            {
                "`missing`": missing,
                "Log-probability of an answer": f"{total.sum() / n_answers:.4f}",
                "Gain (SE)": f"{gains.sum() / n_answers:+.4f} ({error / n_answers:.4f})",
            }
        )
    return rows


if __name__ == "__main__":
    folder = Path(sys.argv[1]) if sys.argv[1:] else SHARED / "data" / "mathexam14w"
    q = qml.read_q_matrix(folder / "q_matrix.csv")
    X = qml.read_responses(folder / "responses_with_omissions.csv")[q.index]
    X = X[X.count(axis=1) > 1]  # an only answer has no others to be predicted from
    print(f"{len(X)} persons. {qml.GDINA(q).fit(X).missing_reason_}\n")
    print_table(compare(X, q))
