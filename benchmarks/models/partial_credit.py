"""Partial credit: agreement with R, revision beside R's, and scores against 0 and 1.

python -m benchmarks models.partial_credit [simulated] [ratings]

``simulated`` needs Rscript with the package GDINA.
"""

import sys
import tempfile
import time
import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

import qml
from benchmarks.inputs import SHARED
from benchmarks.markdown import print_table, rate
from benchmarks.timing import table_from_r
from qml.simulation.mistakes import misspecify

Rows = Iterator[dict[str, Any]]

N_TESTS, FIRST_SEED = 6, 5000
MISTAKES = {"none": (0, "uniform"), "10%": (0.1, "uniform"), "20%": (0.2, "uniform")}
MISTAKES["15% mistagged"] = 0.15, "mistag"
TOPS = np.tile([2, 3, 1, 3], 5)
BASELINES = ("gdi", "wald-ic")


def by_step(q: pd.DataFrame) -> pd.DataFrame:
    steps = [(item, step + 1) for item, top in enumerate(TOPS, 1) for step in range(top)]
    return q.iloc[np.arange(len(q)).repeat(TOPS)].set_axis(pd.MultiIndex.from_tuples(steps))


def halved(X: pd.DataFrame) -> pd.DataFrame:
    """Right from the upper half of each item's range on."""
    return (X.max() + X.min() < 2 * X).astype(float).where(X.notna())


def beside_r(tests: list[Any]) -> pd.DataFrame:
    """By test: agreement and speed by step, and the wrong entries that a vote of R leaves."""
    rows, first_steps = [], np.cumsum(TOPS) - TOPS
    with tempfile.TemporaryDirectory() as folder:
        for case, test in enumerate(tests):
            np.savetxt(f"{folder}/{case}_scores", test.responses, "%d")
            np.savetxt(f"{folder}/{case}_q", by_step(test.q_matrix).reset_index(), "%d")
        for test, (case, r) in zip(
            tests, table_from_r(__file__, folder, len(tests)).iterrows(), strict=True
        ):
            X, q = test.responses.set_axis(range(1, len(TOPS) + 1), axis=1), by_step(test.q_matrix)
            truth, started = by_step(test.true_q_matrix), time.process_time()
            model = qml.GDINA(q, n_init=1).fit(X)
            row = {"fit": time.process_time() - started, "r_fit": r["fit"]}
            row["excess"] = -2 * model.log_likelihood_ - r["deviance"]
            for method in BASELINES:
                started = time.process_time()
                found = qml.QMatrixReviser(q, method, model=qml.GDINA(None, n_init=1)).fit(X)
                row["wald"], row["r_wald"] = time.process_time() - started, r["fit"] + r["wald"]
                theirs = np.loadtxt(f"{folder}/{case}_{method}")
                row[f"same {method}"] = np.mean(found.q_matrix_ == theirs)
                votes = np.add.reduceat(2 * theirs - 1, first_steps)
                voted = np.where(votes == 0, test.q_matrix, votes > 0)
                row[method] = (voted != test.true_q_matrix).sum().sum()
                row[f"{method} by step"] = (theirs != truth).sum().sum()
            row["by step"] = (qml.QMatrixReviser(q).fit(X).q_matrix_ != truth).sum().sum()
            rows.append(row)
    return pd.DataFrame(rows)


def simulated() -> Rows:
    design = {"n_attributes": 4, "n_items": len(TOPS), "item_model": "mixed", "max_score": TOPS}
    warm = qml.simulate(**design)
    qml.QMatrixReviser(warm.q_matrix, "wald-ic", max_score=3).fit(warm.responses)
    seeds, compared = iter(range(FIRST_SEED, 2 * FIRST_SEED)), []
    for name, (wrong, rule) in MISTAKES.items():
        settings = design | {"wrong": wrong, "error_rule": rule}
        sizes = np.tile([500, 1000], N_TESTS // 2).tolist()
        tests = [qml.simulate(**settings, n_persons=n, random_state=next(seeds)) for n in sizes]
        compared.append(beside_r(tests))
        counts = np.zeros(5)
        for test in tests:
            X, q, truth = test.responses, test.q_matrix, test.true_q_matrix
            views = (X, TOPS), (halved(X), None)
            found = [qml.QMatrixReviser(q, max_score=top).fit(x).q_matrix_ for x, top in views]
            models = [
                (qml.GDINA(truth, diagnosis="plug_in", max_score=top).fit(x), x) for x, top in views
            ]
            right = [(model.predict(x) == test.profiles).mean(axis=None) for model, x in models]
            counts += *((one != truth).sum().sum() for one in (q, *found)), *right
        yield {
            "Mistakes": name,
            **dict(zip(["Planted", "Default", "Cut to 0 and 1"], counts.astype(int), strict=False)),
            **{f"R's `{method}`": compared[-1][method].sum() for method in BASELINES},
            "By step: default / R's best": "{} / {}".format(
                compared[-1]["by step"].sum(),
                min(compared[-1][f"{method} by step"].sum() for method in BASELINES),
            ),
            "Right verdicts": " / ".join(map(rate, counts[3:] / N_TESTS)),
        }
    both = pd.concat(compared)
    same = both[both["excess"].abs() < 0.1]
    print(
        f"\nOf {len(both)} tests, {len(same)} end within 0.1 of R's deviance, and",
        f"{(both['excess'] >= 0.1).sum()} above it, by at most {both['excess'].max():.1f}.",
    )
    for method in BASELINES:
        shares = same[f"same {method}"].mean(), both[f"same {method}"].mean()
        print(
            "`{}` agrees in {:.2%} of those tests' entries, and {:.2%} of all.".format(
                method, *shares
            )
        )
    for work in "fit", "wald":
        print(f"{work}: {both[f'r_{work}'].sum() / both[work].sum():.0f} times R's speed.")


def ratings() -> Rows:
    folder = SHARED / "data" / "bfi25"
    X, q = qml.read_responses(folder / "scores.csv"), qml.read_q_matrix(folder / "q_matrix.csv")
    generator = np.random.default_rng(FIRST_SEED)
    experts = [q * 0 + misspecify(q.to_numpy(), 0.15, generator, "mistag") for _ in range(8)]
    for name, x, top in ("ratings", X, 6), ("cut to 0 and 1", halved(X), None):
        changed, *left = (
            (qml.QMatrixReviser(one, max_score=top).fit(x).q_matrix_ != q).sum().sum()
            for one in (q, *experts)
        )
        planted = sum((one != q).sum().sum() for one in experts)
        yield {
            "`bfi25`": name,
            "Repair": rate(1 - sum(left) / planted),
            "Published changed": changed,
        }


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    for study in simulated, ratings:
        if study.__name__ in sys.argv or len(sys.argv) == 1:
            print_table(study())
