"""Measure how often 95% intervals cover the truth, and how closely two routes to a fit agree.

Run as ``python -m benchmarks models.other_intervals [coverage] [chains] [forms]``.
"""

import sys
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning

import qml
from benchmarks.markdown import print_table
from benchmarks.models._designs import INTERCEPT, MIX_DESIGNS, SLOPE, mix_case, nida_case
from qml.simulation import random_q_matrix
from qml.simulation.other_models import (
    SimulatedResponses,
    simulate_multi_strategy,
    simulate_polytomous,
)

Trial = tuple[Any, SimulatedResponses, pd.DataFrame]
"""An estimator, a test, and the true guesses and slips in the estimator's terms."""

# An interval needs far fewer draws than the defaults give, and coverage needs many tests.
SHORT_CHAIN = {"method": "mcmc", "n_chains": 1, "chain_length": 1500, "n_init": 1}


def nida(seed: Any) -> Trial:
    case = nida_case(5, 1000, 31, seed)
    return qml.NIDA(case.q), case.test, case.test.item_parameters


def mix_dina(seed: Any) -> Trial:
    case = mix_case(*list(MIX_DESIGNS.values())[seed[-1] % 4], seed)
    return qml.MixDINA(case.q), case.test, case.test.item_parameters


def multi_strategy(seed: Any) -> Trial:
    generator = np.random.default_rng(seed)
    q = [random_q_matrix(30, 4, generator, identities=2, most_attributes=3) for _ in range(2)]
    test = simulate_multi_strategy(q, errors=(0.1, 0.3), missing_rate=0.1, random_state=generator)
    return qml.MultiStrategyDINA(q), test, test.item_parameters


def sequential(seed: Any) -> Trial:
    generator = np.random.default_rng(seed)
    q, tops = random_q_matrix(20, 4, generator, identities=2), generator.integers(1, 4, 20)
    test = simulate_polytomous(q, tops, errors=(0.1, 0.3), missing_rate=0.1, random_state=generator)
    return qml.PolytomousDINA(q), test, test.item_parameters


def cumulative(seed: Any) -> Trial:
    model, test, truth = sequential(seed)
    reaching = truth.assign(slip=1 - truth.slip).groupby(level="item").cumprod()
    return model.set_params(form="cumulative"), test, reaching.assign(slip=1 - reaching.slip)


def coverage_of(trial: Callable[[Any], Trial], n_tests: int, **options: Any) -> dict[str, Any]:
    hits: dict[str, list[bool]] = {"guess": [], "slip": [], "structure": []}
    for number in range(n_tests):
        model, test, truth = trial([7, number])
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            table = model.set_params(**options).fit(test.responses).standard_errors(test.responses)
        values = {"guess": truth.guess.to_numpy(), "slip": truth.slip.to_numpy()}
        if trial is mix_dina:
            share = list(MIX_DESIGNS.values())[number % 4][1]
            values |= {
                "mixing_proportion": [share, 1 - share],
                "slope": SLOPE,
                "intercept": INTERCEPT,
            }
        values["proportion"] = 1 / len(model.profiles_)
        for kind, rows in table.groupby(level="parameter"):
            if kind in values:
                covered = (rows.lower <= values[kind]) & (rows.upper >= values[kind])
                hits[kind if kind in hits else "structure"].extend(covered)
    rates = {kind.title(): f"{np.mean(some):.1%}" if some else "" for kind, some in hits.items()}
    method = options.get("method", "em").upper()
    return {"Model": trial.__name__, "Method": method, "Tests": n_tests, **rates}


def coverage() -> list[dict[str, Any]]:
    trials = (nida, sequential, cumulative, multi_strategy, mix_dina)
    rows = [coverage_of(trial, 100) for trial in trials]
    return [*rows, coverage_of(nida, 100, **SHORT_CHAIN), coverage_of(mix_dina, 40, **SHORT_CHAIN)]


def chains() -> list[dict[str, Any]]:
    """EM against MCMC with its default chains, on the same tests."""
    rows = []
    for trial, n_tests in ((nida, 8), (mix_dina, 4)):
        results = []
        for number in range(n_tests):
            model, test, _ = trial([8, number])
            fits = [
                clone(model).set_params(method=way).fit(test.responses) for way in ("em", "mcmc")
            ]
            first, second = (fit.predict(test.responses).to_numpy() for fit in fits)
            truth, summary = test.profiles.to_numpy(), fits[1].posterior_summary_
            results.append(
                [
                    np.abs(fits[0].guess_slip_ - fits[1].guess_slip_).mean(),
                    (first == second).mean(),
                    (first == truth).all(axis=1).mean(),
                    (second == truth).all(axis=1).mean(),
                    summary.r_hat.max(),
                    summary[["ess_bulk", "ess_tail"]].min(axis=None),
                ]
            )
        means = np.mean(results, axis=0)
        rows.append(
            {
                "Model": trial.__name__,
                "Tests": n_tests,
                "Mean difference in guess and slip": f"{means[0]:.4f}",
                "Same mastery calls": f"{means[1]:.2%}",
                "PMR: EM / MCMC": f"{means[2]:.4f} / {means[3]:.4f}",
                "Highest R-hat": f"{np.max(results, axis=0)[4]:.4f}",
                "Lowest ESS": f"{np.min(results, axis=0)[5]:.0f}",
            }
        )
    return rows


def forms() -> list[dict[str, Any]]:
    gaps = []
    for number in range(100):
        model, test, _ = sequential([9, number])
        other = clone(model).set_params(form="cumulative").fit(test.responses)
        gaps.append(abs(model.fit(test.responses).log_likelihood_ - other.log_likelihood_))
    return [{"Tests": len(gaps), "Largest gap in log-likelihood": f"{max(gaps):.5f}"}]


if __name__ == "__main__":
    studies = {study.__name__: study for study in (coverage, chains, forms)}
    for name in sys.argv[1:] or studies:
        print_table(studies[name]())
