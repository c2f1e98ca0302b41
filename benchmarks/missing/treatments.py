"""The simulation of You et al. (2023), with booklets and the default diagnosis added.

    python -m benchmarks missing.treatments [TESTS_PER_CONDITION]

Each test is kept in checkpoints/missing_study/, so a run can be resumed.
"""

import copy
import sys
from pathlib import Path

import numpy as np
import pandas as pd

import qml
from benchmarks.markdown import print_frame
from qml.files import replacing
from qml.parallel import progress
from qml.simulation import SimulatedTest
from qml.simulation.missing import MECHANISMS

CONDITIONS = [(mechanism, rate) for mechanism in MECHANISMS[:4] for rate in (10, 20, 30, 40, 50)]
CONDITIONS += [("booklets", rate) for rate in (17, 33, 50)]
CHECKPOINTS = Path("checkpoints/missing_study")


def published_design(mechanism: str, rate: int, number: int, **changes: int) -> SimulatedTest:
    """A test of the paper's design, drawn again until each attribute has three items."""
    generator = np.random.default_rng([MECHANISMS.index(mechanism), rate, number])
    settings = {"n_attributes": 6, "n_items": 30, "density": 0.35, "quality": "good"} | changes
    gaps = {"missing": mechanism, "missing_rate": rate / 100}
    while True:
        test = qml.simulate(**settings, **gaps, item_model="dina", random_state=generator)
        if test.q_matrix.sum().min() >= 3:
            return test


def impute_by_em(X: pd.DataFrame) -> pd.DataFrame:
    """Multivariate normal EM, with each gap's conditional mean rounded to 0 or 1."""
    gaps, values = X.isna().to_numpy(), X.fillna(X.mean()).to_numpy()
    both, identity = gaps[:, :, None] & gaps[:, None, :], np.eye(X.shape[1])
    mean, covariance = values.mean(axis=0), np.cov(values.T, bias=True)
    for _ in range(200):
        precision = np.linalg.inv(covariance + 1e-6 * identity)
        # Among a person's gaps, the conditional covariance is the inverse of the precision's block.
        conditional = np.linalg.inv(np.where(both, precision, identity)) * both
        pull = np.where(gaps, 0, values - mean) @ precision
        values = np.where(gaps, mean - np.einsum("pij,pj->pi", conditional, pull), values)
        mean, before = values.mean(axis=0), covariance
        covariance = np.cov(values.T, bias=True) + conditional.mean(axis=0)
        if np.abs(covariance - before).max() < 5e-4:
            break
    return pd.DataFrame((values > 0.5).astype(float), X.index, X.columns)


def measure(test: SimulatedTest, X: pd.DataFrame, missing: str = "ignore") -> dict[str, float]:
    """Fit DINA to the treated responses, classify by MAP, and compare all with the truth."""
    model = qml.GDINA(test.q_matrix, "dina", missing=missing, diagnosis="plug_in").fit(X)
    filled = (test.responses.isna() & X.notna()).to_numpy()
    right, ones = X.eq(test.complete_responses).to_numpy(), filled & (X == 1).to_numpy()
    result = {
        **qml.profile_recovery(test.profiles, model.predict_profile(X)),
        "cells right": right[filled].mean() if filled.any() else np.nan,
        "ones right": right[ones].mean() if ones.any() else np.nan,
        "still missing": X.isna().to_numpy().mean(),
        "informative": float(model.missing_ == "informative"),
    }
    for name, truth in {"slip": 1 - test.chances.max(), "guess": test.chances.min()}.items():
        errors = model.item_parameters_[name] - truth
        result |= {f"{name} bias": errors.mean(), f"{name} rmse": np.sqrt((errors**2).mean())}
    return result


def compare_methods(test: SimulatedTest) -> pd.DataFrame:
    """One row for each method. The rivals treat every gap, those of booklets included."""
    X = test.responses
    rfti = qml.RFTIImputer(test.q_matrix, fill_unseen=True).fit(X)
    rfi = copy.copy(rfti)
    rfi.threshold_ = 0.5  # as a new fit at .5 would be, without growing the same forests again
    rows = {
        "ignore": measure(test, X),
        "wrong": measure(test, X.fillna(0)),
        "EM": measure(test, impute_by_em(X)),
        "RFI": measure(test, rfi.transform(X)),
        "RFTI": measure(test, rfti.transform(X)) | {"threshold": rfti.threshold_},
        "default": measure(test, X, "auto"),
    }
    return pd.DataFrame(rows).T.rename_axis("method")


def run(n_tests: int) -> pd.DataFrame:
    tasks = [(*condition, number) for number in range(n_tests) for condition in CONDITIONS]
    results = {}
    for task in progress(tasks, "Simulating", len(tasks)):
        path = CHECKPOINTS / "{}_{}_{}.csv".format(*task)
        if not path.exists():
            with replacing(path) as draft:
                compare_methods(published_design(*task)).to_csv(draft)
        results[task] = pd.read_csv(path, index_col=0)
    return pd.concat(results, names=["mechanism", "rate", "test"])


def main(n_tests: int) -> None:
    results = run(n_tests)
    means = results.groupby(["mechanism", "rate", "method"], sort=False).mean()

    def by_method(measure: str) -> pd.DataFrame:
        table = means[measure].unstack("method").loc[CONDITIONS]
        return table[results.index.unique("method")]

    pmr = by_method("pmr")
    pmr["lead"] = pmr["default"] - pmr.drop(columns="default").max(axis=1)
    print_frame(pmr.assign(informative=by_method("informative")["default"]), "PMR")
    print_frame(by_method("mmr"), "MMR")
    cells = [
        by_method(measure)[["EM", "RFI", "RFTI"]].add_suffix(suffix)
        for measure, suffix in {"cells right": ", all", "ones right": ", 1s"}.items()
    ]
    cells += [by_method(name)["RFTI"].rename(name) for name in ("still missing", "threshold")]
    print_frame(pd.concat(cells, axis=1), "Imputed cells")
    for name in ("slip", "guess"):
        bias, rmse = (by_method(f"{name} {kind}").map("{:.3f}".format) for kind in ("bias", "rmse"))
        print_frame(bias + " / " + rmse, f"{name.capitalize()}: bias / RMSE")
    heavy = pmr.query("rate >= 30 and mechanism != 'booklets'").drop(columns="lead")
    print_frame(heavy.groupby("mechanism", sort=False).mean(), "PMR at 30 to 50% missing")


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 5)
