"""The time of the public calls and commands, on small, large, wide and sparse tests.

    python -m benchmarks speed.calls [simulated] [real] [tenfold]

The last two time the library's calls once: on each real test, and at ten times the usual persons,
items or attributes. They need Unix, whose alarm stops a call that takes too long.
"""

import os
import signal
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import chdir
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.exceptions import NotFittedError

import qml
from benchmarks.inputs import FILES, SHARED, read_test, write_test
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
USUAL = {"n_persons": 1000, "n_items": 20, "n_attributes": 4}
TENFOLD = {
    "Usual": USUAL,
    "10,000 persons": USUAL | {"n_persons": 10_000},
    "200 items": USUAL | {"n_items": 200},
}
PATIENCE = 15  # seconds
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
    by_degrees, groups = qml.PartialMastery(q), np.arange(len(X)) % 2
    estimators = {
        "GDINA": model,
        "PartialMastery": by_degrees,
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
        "PartialMastery.predict_level": partial(by_degrees.predict_level, X),
        "impute_draws": partial(qml.impute_draws, by_degrees, X),
        "next_items": partial(
            qml.next_items, by_degrees, X.iloc[:100, ::2].reindex(columns=X.columns)
        ),
        "mastery_differences": partial(qml.mastery_differences, by_degrees, X, groups),
        "attribute_correlations": partial(qml.attribute_correlations, by_degrees),
        "QMatrixReviser.review": partial(reviser.review, X),
        **{function.__name__: partial(function, model, X) for function in GIVEN_A_MODEL},
        "QMatrixReviser.compare": partial(reviser.compare, X),
        "QMatrixReviser.support(n_tests=1)": partial(reviser.support, X, n_tests=1),
        "compare_models": partial(qml.compare_models, [model, estimators["NIDA"]], X),
        "bootstrap_consistency(n_resamples=20)": partial(qml.bootstrap_consistency, model, X, 20),
        "dif": partial(qml.dif, model, X, groups=groups),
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


def once(job: Callable[[], object]) -> float:
    """Seconds; infinite past `PATIENCE`, and NaN if the call refuses the test."""

    def stop(*_: object) -> None:
        raise KeyboardInterrupt

    signal.signal(signal.SIGALRM, stop)
    signal.alarm(PATIENCE)
    started = time.perf_counter()
    try:
        job()
    except (qml.InputError, NotFittedError):
        return np.nan
    except KeyboardInterrupt:
        if time.perf_counter() - started < PATIENCE:
            raise
        return np.inf
    finally:
        signal.alarm(0)
    return time.perf_counter() - started


def time_each(tests: dict[str, tuple[pd.DataFrame, pd.DataFrame]]) -> pd.DataFrame:
    """Seconds by call and test, once the compiled code is loaded."""
    for job in calls(*simulate(SMALL)).values():
        job()
    jobs = ((name, calls(*test)) for name, test in tests.items())
    return pd.DataFrame({name: pd.Series(each).map(once) for name, each in jobs})


def real_rows() -> Iterator[dict[str, object]]:
    folders = sorted(path.parent for path in SHARED.glob(f"data/*/{FILES[0]}"))
    tests = {at.name: read_test(at) for at in folders if at.name != "probability_prepost"}
    for name, row in time_each({at: (X[q.index], q) for at, (X, q) in tests.items()}).iterrows():
        slowest = ", ".join(f"{test} {seconds:.1f}" for test, seconds in row.nlargest(3).items())
        figures = {"Median": f"{row.median():.2f}", "Slowest": slowest, "Refused": row.isna().sum()}
        yield {"Seconds": f"`{name}`", **figures}


def tenfold_rows() -> Iterator[dict[str, object]]:
    tests = {name: simulate(condition) for name, condition in TENFOLD.items()}
    # The simulator lists every profile, so the wide test is ten usual ones side by side.
    X, q = tests["Usual"]
    X = pd.concat(
        [X.sample(frac=1, random_state=seed, ignore_index=True) for seed in range(10)], axis=1
    )
    q = pd.DataFrame(np.kron(np.eye(10, dtype=int), q)).add_prefix("A").add_prefix("Item", axis=0)
    tests["40 attributes"] = X.set_axis(q.index, axis=1), q
    for name, row in time_each(tests).map("{:.2f}".format).iterrows():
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
    tables = {
        "simulated": [library_rows, command_rows],
        "real": [real_rows],
        "tenfold": [tenfold_rows],
    }
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        for name in sys.argv[1:] or tables:
            for rows in tables[name]:
                print_table(rows())
