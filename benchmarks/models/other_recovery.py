"""Rerun the studies of NIDA and Mix-DINA, beside a classifier that knows the true parameters.

Run as ``python -m benchmarks models.other_recovery``.
"""

from itertools import product
from typing import Any

import numpy as np
import pandas as pd

import qml
from benchmarks.markdown import print_table
from benchmarks.models._designs import MIX_DESIGNS, Case, mix_case, nida_case
from qml.simulation import random_q_matrix
from qml.simulation.other_models import simulate_nida

# Study, attributes, persons, items; then the paper's MMR, PMR and errors of slip and guess.
# The paper gives no sample size for Study 3.
NIDA_STUDIES = [
    (1, 5, 1000, 31, 0.9577, 0.8222, 0.0089, 0.0068),
    (2, 5, 200, 20, 0.952, 0.7932, 0.0196, 0.0167),
    (2, 5, 1000, 60, 0.9867, 0.9400, 0.0062, 0.0044),
    (2, 5, 5000, 100, 0.9983, 0.9919, 0.0036, 0.0034),
    (3, 4, 1000, 60, 0.9794, 0.9242, 0.0085, 0.0056),
    (3, 5, 1000, 60, 0.9568, 0.8187, 0.0093, 0.0069),
    (3, 6, 1000, 60, 0.9473, 0.7406, 0.0112, 0.0081),
    (3, 7, 1000, 60, 0.936, 0.6481, 0.0091, 0.0091),
]
# False positives / false negatives on each attribute, in thousandths of all persons.
PAPER_MISTAKES = {
    "Between persons, 1:2": "77/37 81/35 2/3 7/16 5/11 42/29 48/20",
    "Fully mixed, 1:1": "9/26 15/25 2/5 7/20 5/17 21/29 26/31",
    "Fully mixed, 1:2": "17/34 20/29 4/4 6/15 7/14 21/26 21/23",
}


def measure(case: Case, model: Any) -> dict[str, Any]:
    """Recovery by a model fitted to the case, and by the true parameters."""
    test, truth = case.test, case.test.profiles.to_numpy()
    diagnosis = model.fit(test.responses).predict(test.responses).to_numpy()
    errors = (model.item_parameters_ - test.item_parameters).abs()
    if test.strategies is not None:
        errors = errors[errors.index.isin(test.strategies.unique(), level="strategy")]
    measures = {"slip": errors.slip.mean(), "guess": errors.guess.mean()}
    for prefix, right in (("", diagnosis == truth), ("true_", case.true_diagnosis() == truth)):
        measures[f"{prefix}mmr"], measures[f"{prefix}pmr"] = right.mean(), right.all(axis=1).mean()
        measures[f"{prefix}first_five"] = right[:, :5].all(axis=1).mean()
    if test.strategies is not None:
        measures["strategy"] = (model.predict_strategy(test.responses) == test.strategies).mean()
        known = case.posterior.sum(axis=2).argmax(axis=1) + 1
        measures["true_strategy"] = (known == test.strategies).mean()
        measures["share"] = model.mixing_proportions_[1]
        for name, wrong in (("positives", diagnosis > truth), ("negatives", diagnosis < truth)):
            measures |= {f"{name}{place}": rate for place, rate in enumerate(wrong.mean(axis=0))}
    return measures


def beside_truth(means: pd.Series, name: str) -> str:
    return f"{means[name]:.4f} / {means['true_' + name]:.4f}"


def nida_table() -> list[dict[str, Any]]:
    rows = []
    for study, *size, mmr, pmr, slip, guess in NIDA_STUDIES:
        # A small sample's rates are noisy, so it gets more than the paper's 30 replications.
        seeds = [[study, *size, number] for number in range(30 if size[1] > 200 else 200)]
        cases = [nida_case(*size, seed) for seed in seeds]
        means, free = (
            pd.DataFrame(
                [measure(case, qml.NIDA(case.q, structure, diagnosis="plug_in")) for case in cases]
            ).mean()
            for structure in ("auto", "saturated")
        )
        rows.append(
            {
                "Study": study,
                "K, N, J": ", ".join(map(str, size)),
                "MMR: qml / true / paper": f"{beside_truth(means, 'mmr')} / {mmr:.4f}",
                "PMR: qml / true / paper": f"{beside_truth(means, 'pmr')} / {pmr:.4f}",
                "Slip error: qml / paper": f"{means.slip:.4f} / {slip:.4f}",
                "Guess error: qml / paper": f"{means.guess:.4f} / {guess:.4f}",
                "PMR if saturated": f"{free.pmr:.4f}",
            }
        )
    return rows


def structure_table() -> list[dict[str, Any]]:
    """What choosing NIDA's structure from the data costs when profiles are not uniform."""
    rows = []
    for distribution in ("correlated", "mvn", "uneven", "hierarchy"):
        rates: dict[str, list[float]] = {}
        for n_persons, number in product((200, 1000), range(30)):
            generator = np.random.default_rng([n_persons, number])
            q = random_q_matrix(20, 5, generator)
            settings = {"n_persons": n_persons, "distribution": distribution, "errors": (0, 0.3)}
            test = simulate_nida(q, random_state=generator, **settings)
            for structure in ("auto", "saturated"):
                diagnosis = (
                    qml.NIDA(q, structure, diagnosis="plug_in")
                    .fit(test.responses)
                    .predict(test.responses)
                )
                pmr = qml.profile_recovery(test.profiles, diagnosis).pmr
                rates.setdefault(f"N={n_persons}, {structure}", []).append(pmr)
        means = {name: f"{np.mean(values):.3f}" for name, values in rates.items()}
        rows.append({"Profiles": distribution, **means})
    return rows


def mix_tables() -> tuple[list[dict[str, Any]], list[dict[str, Any]]]:
    rows, mistakes = [], []
    for place, (label, design) in enumerate(MIX_DESIGNS.items()):
        cases = [mix_case(*design, seed=[place, number]) for number in range(20)]
        means = pd.DataFrame(
            [measure(case, qml.MixDINA(case.q, diagnosis="plug_in")) for case in cases]
        ).mean()
        rows.append(
            {
                "Design": label,
                "MMR": beside_truth(means, "mmr"),
                "PMR": beside_truth(means, "pmr"),
                "PMR, A1 to A5": beside_truth(means, "first_five"),
                "Strategy right": beside_truth(means, "strategy"),
                "Share of strategy 1": f"{means.share:.3f}",
                "Slip, guess error": f"{means.slip:.3f}, {means.guess:.3f}",
            }
        )
        rates = (1000 * means).round().astype(int)
        pairs = {
            f"A{at + 1}": f"{rates[f'positives{at}']}/{rates[f'negatives{at}']}" for at in range(7)
        }
        mistakes.append({"Design": label, **pairs})
        if label in PAPER_MISTAKES:
            printed = dict(zip(pairs, PAPER_MISTAKES[label].split(), strict=True))
            mistakes.append({"Design": "the paper", **printed})
    return rows, mistakes


if __name__ == "__main__":
    for table in (nida_table, structure_table):
        print_table(table())
    for rows in mix_tables():
        print_table(rows)
