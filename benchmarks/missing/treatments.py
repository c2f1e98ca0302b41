"""The simulation of You et al. (2023), with booklets and the default diagnosis added.

    python -m benchmarks missing.treatments [TESTS_PER_CONDITION]

The study is kept in checkpoints/missing_study/, so a run can be resumed.
"""

import sys

import numpy as np
import pandas as pd
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import qml
from benchmarks.markdown import print_frame
from qml.simulation import SimulatedTest
from qml.simulation.missing import MECHANISMS

DESIGN = {
    "n_attributes": 6,
    "n_items": 30,
    "density": 0.35,
    "quality": "good",
    "item_model": "dina",
}
GAPS = [
    {"name": "skips", "missing": MECHANISMS[:4], "missing_rate": [0.1, 0.2, 0.3, 0.4, 0.5]},
    {"name": "booklets", "missing": "booklets", "missing_rate": [0.17, 0.33, 0.5]},
]


def published_design(mechanism: str, rate: int, number: int, **changes: int) -> SimulatedTest:
    """One test of the paper's design, with this percentage of the answers missing."""
    gaps = {"missing": mechanism, "missing_rate": rate / 100}
    seed = [MECHANISMS.index(mechanism), rate, number]
    return qml.simulate(**DESIGN | changes, **gaps, random_state=seed)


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


def main(n_tests: int) -> None:
    dina = qml.GDINA(None, "dina", missing="ignore", diagnosis="plug_in")
    # The imputers treat every gap, those of booklets included.
    imputers = {
        "Scored wrong": SimpleImputer(strategy="constant").set_output(transform="pandas"),
        "EM imputation": FunctionTransformer(impute_by_em),
        "RFTI": qml.RFTIImputer(None, fill_unseen=True),
    }
    methods = {
        "Ignored": dina,
        **{name: make_pipeline(imputer, dina) for name, imputer in imputers.items()},
        '`"auto"`': qml.GDINA(None, "dina", diagnosis="plug_in"),
    }
    grid = qml.Grid(**DESIGN, block=GAPS, replications=n_tests)
    results = qml.run_study(grid, methods, "checkpoints/missing_study").results
    for title, rows in ("PMR", results), ("From 30% on", results.query("missing_rate >= 0.3")):
        factors = ["missing", "missing_rate"] if rows is results else "missing"
        print_frame(rows.pivot_table("pmr", factors, "method", sort=False), title)


if __name__ == "__main__":
    main(int(*sys.argv[1:] or [5]))
