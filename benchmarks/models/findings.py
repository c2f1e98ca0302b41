"""How often each finding is raised where it should be, and where it should not.

python -m benchmarks models.findings [REPLICATIONS]

With Chromium and Playwright, it also times the report of 100,000 persons.
"""

import shutil
import sys
import tempfile
import time
import warnings
from collections.abc import Iterator
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit

import qml
from benchmarks.markdown import print_table
from qml.diagnostics.dimensions import beats_one_ability, dimensionality, shares_nothing
from qml.diagnostics.fit_verdict import fit_verdict

SIZES = (30, 60, 100, 200, 1000)
DESIGNS: list[dict[str, Any]] = [
    {"n_attributes": k, "n_items": j, "quality": quality, "distribution": distribution} | gaps
    for (k, j), quality, distribution, gaps in product(
        [(3, 12), (4, 20), (5, 30)],
        ["high", "medium", "low"],
        ["uniform", "higher_order"],
        [{}, {"missing_rate": 0.4}],
    )
]


def tests(n_persons: int, n_tests: int) -> Iterator[tuple[Any, np.random.Generator]]:
    """Each of the designs in turn."""
    for number in range(n_tests):
        seed = 1000 * n_persons + number
        design = DESIGNS[number % len(DESIGNS)]
        yield (
            qml.simulate(n_persons=n_persons, random_state=seed, **design),
            np.random.default_rng(seed + 10**9),
        )


def like(X: pd.DataFrame, probabilities: Any, generator: np.random.Generator) -> pd.DataFrame:
    """Other answers, with the labels and gaps of X."""
    return X * 0 + (generator.random(X.shape) < probabilities)


def trial(test: Any, generator: np.random.Generator) -> dict[str, bool]:
    X, q = test.responses, test.q_matrix
    n_persons, n_items = X.shape
    model = qml.GDINA(q, n_init=1, diagnosis="plug_in").fit(X)
    fit = qml.fit_statistics(model, X)

    lumped = qml.GDINA(q.iloc[:, :1] * 0 + 1, n_init=1).fit(X)

    def is_noise(responses: pd.DataFrame) -> bool:
        return shares_nothing(model.fitted_.match(responses), q.to_numpy())

    logits = generator.normal(size=(n_persons, 1)) - generator.normal(size=n_items)
    one_ability = like(X, 0.2 + 0.8 * expit(logits * generator.uniform(1, 2.5, n_items)), generator)
    item = generator.choice(X.columns)
    spoiled = X.assign(**{item: like(X, generator.uniform(0.3, 0.85), generator)[item]})
    flags = qml.item_table(qml.GDINA(q, n_init=1).fit(spoiled), spoiled)["flags"]
    is_weak = flags.str.contains("uninformative|worse")
    return {
        "coin flips: nothing to measure": is_noise(like(X, 0.5, generator)),
        "uneven coins: nothing to measure": is_noise(
            like(X, generator.uniform(0.1, 0.9, n_items), generator)
        ),
        "true model: nothing to measure": is_noise(X),
        "true model: poor": fit_verdict(fit) == "poor",
        "true model: undecided": fit_verdict(fit) == "undecided",
        "one attribute for all: poor": fit_verdict(qml.fit_statistics(lumped, X)) == "poor",
        "true model: raw SRMSR or RMSEA2 over .08": fit[["srmsr", "rmsea2"]].max() > 0.08,
        "true model: attributes better": beats_one_ability(dimensionality(X, q)),
        "one ability: attributes better": beats_one_ability(dimensionality(one_ability, q)),
        "noise item flagged": is_weak[item],
        "other items so flagged": is_weak.drop(item).mean(),
    }


def time_the_page(chromium: str) -> dict[str, str]:
    """The CPU time of the page's main thread, and the clock's time, until a step is drawn."""
    from playwright.sync_api import sync_playwright

    test = qml.simulate(n_persons=100_000, n_items=30, n_attributes=4)
    numbers = np.arange(len(test.responses))
    about = {"name": [f"Pupil {n * 7919 % 100_000}" for n in numbers], "class": numbers // 500}
    report = qml.analyze(test.responses.assign(**about), test.q_matrix, method=None).report()
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        (path := Path(folder, "report.html")).write_text(report, encoding="utf-8")
        page = playwright.chromium.launch(executable_path=chromium).new_page(offline=True)
        steps = {
            "Open": lambda: page.goto(path.as_uri()),
            "Sort by name": lambda: page.select_option("#person-sort", label="name"),
            "Filter by skill": lambda: page.select_option("#person-skill", "0"),
            "First search": lambda: page.fill("#person-search", "pupil 77"),
        }
        times = {"Size": f"{path.stat().st_size / 1e6:.1f} MB"}
        session, used = page.context.new_cdp_session(page), 0.0
        session.send("Performance.enable", {"timeDomain": "threadTicks"})
        for name, step in steps.items():
            start = time.perf_counter()
            step()
            page.evaluate("new Promise(requestAnimationFrame)")
            clock, metrics = time.perf_counter() - start, session.send("Performance.getMetrics")
            [total] = (m["value"] for m in metrics["metrics"] if m["name"] == "TaskDuration")
            times[name], used = f"{total - used:.2f} s ({clock:.2f} s)", total
    return times


def main(n_tests: int = 108) -> None:
    warnings.simplefilter("ignore")
    rates = {n: pd.DataFrame([trial(*test) for test in tests(n, n_tests)]).mean() for n in SIZES}
    table = pd.DataFrame(rates).map("{:.0%}".format).rename_axis("Persons").reset_index()
    print_table(table.to_dict("records"))
    if chromium := shutil.which("chromium"):
        print_table([time_the_page(chromium)])


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
