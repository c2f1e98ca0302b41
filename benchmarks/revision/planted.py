"""Plant mistakes in the published Q-matrices of real tests, and count how many a method repairs.

    python -m benchmarks revision.planted [--methods forest,hull] [--seed N] [--each] [--unseen]

Each test has a folder with responses.csv and q_matrix.csv. Repair is 1 less the wrong entries after
over those before: 0 for leaving the matrix alone, and below 0 for harm.
"""

import argparse
import warnings
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

import qml
from benchmarks.inputs import SHARED
from benchmarks.markdown import print_table
from qml.arrays import Floats, Integers
from qml.parallel import fan_out
from qml.revision.preparing import prepare
from qml.simulation import misspecify

CLEAR = "balance_scale bfi25 icar16 npi40 pie_pilot r_motivation roar_pa sat_subjects"
FAINT = (
    "aced chess ecpe fractions mars_calibration mathexam14w mcmi pisa12_deu pks_fraction17 "
    "probability spatial_rotation timss11_g4_aut transitive12 transitive16 zareki"
)
UNSEEN = "dbe_kt22 math1 probability_post timss07 timss07_g8_rus trog"
MISTAKES = {"mistagged": (0.15, "mistag"), "flipped": (0.1, "uniform")}


class Case(NamedTuple):
    test: str
    kind: str
    responses: Floats
    expert: Integers
    published: Integers


def cases(folder: Path, seed: int, names: str = f"{CLEAR} {FAINT}") -> Iterator[Case]:
    """Each published Q-matrix, and ten with each kind of mistake; three for long tests."""
    for place, name in enumerate(names.split()):
        X, q = (
            pd.read_csv(folder / name / file, index_col=0)
            for file in ("responses.csv", "q_matrix.csv")
        )
        q = q[[X[str(item)].count() >= 20 and X[str(item)].nunique() > 1 for item in q.index]]
        X = X[q.index.astype(str)].dropna(how="all").sample(frac=1, random_state=seed).head(3000)
        responses, published = X.to_numpy(float), q.loc[:, q.any()].to_numpy(int)
        yield Case(name, "published", responses, published, published)
        generator = np.random.default_rng([seed, place])
        for kind, (wrong, rule) in MISTAKES.items():
            for _ in range(10 if len(q) < 90 else 3):
                expert = misspecify(published, wrong, generator, rule)
                yield Case(name, kind, responses, expert, published)


def revise(method: str, case: Case) -> Integers | None:
    with warnings.catch_warnings(action="ignore"):
        try:
            return prepare(case.responses, case.expert).revise(method).q
        except qml.InputError:  # the method does not serve so many attributes
            return None


def repairs(planted: list[Case], revised: list[Integers | None]) -> pd.DataFrame:
    """By test: the repair of each kind of mistake, and the share of published entries changed."""
    counts = pd.DataFrame(
        {
            "test": case.test,
            "kind": case.kind,
            "before": (case.expert != case.published).mean(),
            "after": (q != case.published).mean(),
        }
        for case, q in zip(planted, revised, strict=True)
        if q is not None
    ).pivot_table(index="test", columns="kind")
    table = 1 - counts["after"][list(MISTAKES)] / counts["before"][list(MISTAKES)]
    return table.assign(changed=counts["after", "published"])


def summary(table: pd.DataFrame) -> dict[str, str]:
    means = table.groupby(np.where(table.index.isin(CLEAR.split()), "Clear", "Faint")).mean()
    return {
        **{
            f"{tests}, {kind}": f"{at:.2f}"
            for (tests, kind), at in means[list(MISTAKES)].stack().items()
        },
        "Worst test": f"{table[list(MISTAKES)].min(axis=None):.2f}",
        "Published entries changed": f"{table['changed'].mean():.1%}",
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path, default=SHARED / "data")
    parser.add_argument("--methods", default="forest")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--each", action="store_true", help="also show each test")
    parser.add_argument("--unseen", action="store_true", help="tests that shaped no design")
    parser.add_argument("--most-attributes", type=int, default=200, help="leave out wider tests")
    arguments = parser.parse_args()
    names = UNSEEN if arguments.unseen else f"{CLEAR} {FAINT}"
    every, rows = cases(arguments.folder, arguments.seed, names), []
    planted = [case for case in every if case.expert.shape[1] <= arguments.most_attributes]
    for method in arguments.methods.split(","):
        table = repairs(planted, list(fan_out(partial(revise, method), planted, -1, label=method)))
        rows.append({"Method": f"`{method}`", "Tests": len(table), **summary(table)})
        if arguments.each:
            print(table.round(2).to_string())
    print_table(rows)
