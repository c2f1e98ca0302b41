"""How often M2 rejects true and wrong models at the 5% level, under each kind of gap.

Run as ``python -m benchmarks models.m2 [TESTS]``.
"""

import sys
from collections.abc import Iterator

import numpy as np

import qml
from benchmarks.markdown import print_table

# The simulator leaves a fifth of the persons complete, so a rate of .25 removes 20% of the cells.
GAPS = {
    "None": {},
    "20%, completely at random": {"missing": "mcar", "missing_rate": 0.25},
    "Booklets, 50%; some pairs never meet": {"missing": "booklets", "missing_rate": 0.5},
    "20%, more among weak persons": {"missing": "mar", "missing_rate": 0.25},
    "20%, items that a person finds hard": {"missing": "mnar", "missing_rate": 0.25},
}
SMALL = {"n_attributes": 3, "n_items": 20, "n_persons": 1000, "identities": 2}
LARGE = {"n_attributes": 4, "n_items": 30, "n_persons": 2000, "identities": 2}
# The simulated test, and the item model fitted to it.
MODELS = {
    "True G-DINA": (SMALL, "gdina"),
    "True DINA": (LARGE | {"item_model": "dina", "distribution": "higher_order"}, "dina"),
    "DINA for G-DINA items": (SMALL, "dina"),
    "10% of Q wrong": (SMALL | {"wrong": 0.1}, "gdina"),
    "True G-DINA, 10,000 persons": (SMALL | {"n_persons": 10_000}, "gdina"),
}


def rejects(settings: dict, item_model: str, seed: list[int]) -> bool:
    test = qml.simulate(random_state=seed, **settings)
    model = qml.GDINA(test.q_matrix, item_model, n_init=2).fit(test.responses)
    fit = qml.fit_statistics(model, test.responses)
    if "m2_reason" in fit:
        raise SystemExit(fit["m2_reason"])
    return fit["m2_p"] < 0.05


def rejection_rates(n_tests: int = 200) -> Iterator[dict[str, str]]:
    for row, (label, gaps) in enumerate(GAPS.items()):
        rates = {}
        for column, (name, (test, items)) in enumerate(MODELS.items()):
            verdicts = [rejects(test | gaps, items, [row, column, seed]) for seed in range(n_tests)]
            rates[name] = f"{np.mean(verdicts):.1%}"
        yield {"Gaps": label, **rates}


if __name__ == "__main__":
    print_table(rejection_rates(*map(int, sys.argv[1:])))
