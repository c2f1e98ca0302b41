"""The time of the public calls and commands, on small, large, wide and sparse tests.

Run as ``python -m benchmarks speed.calls``.
"""

import os
import subprocess
import sys
import tempfile
import warnings
from collections.abc import Callable, Iterator
from contextlib import chdir
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import qml
from benchmarks.inputs import FILES, write_test
from benchmarks.markdown import print_table
from benchmarks.timing import best_seconds

SMALL = {"n_persons": 600, "n_items": 18, "n_attributes": 3}
TESTS = {
    "Small": SMALL,
    "Large, gaps": {"n_persons": 10_000, "n_items": 40, "n_attributes": 5}
    | {"missing": "mixed", "missing_rate": 0.15},
    "Wide": {"n_persons": 100, "n_items": 300, "n_attributes": 4},
    "Sparse": {"n_persons": 3000, "n_items": 150, "n_attributes": 4, "missing_rate": 0.85},
}
GIVEN_A_MODEL = (
    *(qml.fit_statistics, qml.item_fit, qml.pair_fit, qml.classify, qml.classification_accuracy),
    *(qml.item_table, qml.attribute_table, qml.person_table, qml.diagnose, qml.candidate_features),
    *(qml.response_conformity, qml.derive_grid, qml.gap_sensitivity, qml.check_attributes),
    qml.mastery_rates,
)
GIVEN_A_TEST = qml.clean, qml.dimensionality, qml.q_matrix_signal, qml.analyze
COMMANDS = {
    "--help": [],
    "check": FILES,
    "fit": [*FILES, "--out", "fitted"],
    "score": ["fitted/model.skops", FILES[0], "--out", "scored.csv"],
    "revise": FILES,
    "impute": FILES,
    "analyze": [*FILES, "--out", "results"],
}
# These take no files.
SIMULATING = ("demo", "simulate --out one", "study paper --set tests=20 --methods gdi --out study")


def simulate(condition: dict) -> tuple[pd.DataFrame, pd.DataFrame]:
    test = qml.simulate(random_state=41, density=0.3, wrong=0.1, item_model="mixed", **condition)
    return test.responses, test.q_matrix


def calls(X: pd.DataFrame, q: pd.DataFrame) -> dict[str, Callable[[], object]]:
    model, other = qml.GDINA(q), pd.DataFrame(q.to_numpy()[::-1], q.index, q.columns)
    reviser, files = qml.QMatrixReviser(q), write_test(X, q, Path())
    estimators = {
        "GDINA": model,
        'GDINA(item_model="auto")': qml.GDINA(q, "auto"),
        "NIDA": qml.NIDA(q),
        "PolytomousDINA": qml.PolytomousDINA(q),
        "MultiStrategyDINA": qml.MultiStrategyDINA([q, other]),
        "MixDINA": qml.MixDINA([q, other]),
        "RFTIImputer": qml.RFTIImputer(q),
        "QMatrixReviser": reviser,
        "QMatrixEstimator": qml.QMatrixEstimator(q.shape[1]),
        "GNPC": qml.GNPC(q),
    }
    for method in ("gdi", "wald-xpd", "hull", "mlr-b"):
        estimators[f'QMatrixReviser(method="{method}")'] = qml.QMatrixReviser(q, method)
    return {
        "read_responses": partial(qml.read_responses, files[0]),
        "check_q_matrix": partial(qml.check_q_matrix, q),
        **{f"{name}.fit": partial(each.fit, X) for name, each in estimators.items()},
        "GDINA.predict": partial(model.predict, X),
        "QMatrixReviser.review": partial(reviser.review, X),
        **{function.__name__: partial(function, model, X) for function in GIVEN_A_MODEL},
        "QMatrixReviser.compare": partial(reviser.compare, X),
        "QMatrixReviser.support(n_tests=1)": partial(reviser.support, X, n_tests=1),
        "compare_models": partial(qml.compare_models, [model, estimators["NIDA"]], X),
        "bootstrap_consistency(n_resamples=20)": partial(qml.bootstrap_consistency, model, X, 20),
        "dif": partial(qml.dif, model, X, groups=np.arange(len(X)) % 2),
        "GrowthGDINA.fit": partial(qml.GrowthGDINA(q).fit, [X, X]),
        **{each.__name__: partial(each, X, q) for each in GIVEN_A_TEST},
        "simulate": partial(qml.simulate, q=q, n_persons=len(X)),
        "write_table": partial(qml.write_table, X, "written.csv"),
        "plot_q_matrix": partial(qml.plot_q_matrix, q),
        "plot_item": partial(qml.plot_item, model, q.index[-1]),
        "save": lambda: qml.save(model, "model.skops"),
        "load": lambda: qml.load("model.skops"),
    }


def library_rows() -> Iterator[dict[str, str]]:
    seconds = {}
    for heading, condition in ({"First call, small": SMALL} | TESTS).items():
        jobs = calls(*simulate(condition))
        seconds[heading] = {name: f"{best_seconds(job):.3f}" for name, job in jobs.items()}
    for name, row in pd.DataFrame(seconds).iterrows():
        yield {"Seconds": f"`{name}`", **row}


def run(*arguments: str, **variables: str) -> float:
    command = [sys.executable, "-m", "qml", *arguments]
    return best_seconds(
        lambda: subprocess.run(command, check=True, capture_output=True, env=os.environ | variables)
    )


def command_rows() -> Iterator[dict[str, str]]:
    seconds = {}
    for heading in ("Small", "Large, gaps"):
        with tempfile.TemporaryDirectory() as folder, chdir(folder):
            write_test(*simulate(TESTS[heading]), Path())
            seconds[heading] = {
                f"`qml {name}`": run(name, *rest) for name, rest in COMMANDS.items()
            }
            if heading == "Small":
                seconds[heading] |= {f"`qml {line}`": run(*line.split()) for line in SIMULATING}
                first = run("revise", *FILES, NUMBA_CACHE_DIR=str(Path(folder, "compiled")))
                seconds[heading]["`qml revise`, the first time after installing"] = first
    for name, row in pd.DataFrame(seconds).iterrows():
        yield {"Seconds": name, **row.map("{:.2f}".format, na_action="ignore").fillna("")}


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        print_table(library_rows())
    print_table(command_rows())
