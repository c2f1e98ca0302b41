"""Growth in one class, and whether one arm of a trial grew more, simulated and real.

python -m benchmarks models.growth [N_TRIALS]
"""

import sys
import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

import qml
from benchmarks.inputs import SHARED
from benchmarks.markdown import print_frame, print_table, rate
from benchmarks.models.groups import random_q

Q = qml.simulate(n_attributes=3, n_items=15).q_matrix
INITIAL, LEARNING = 0.4, {"control": 0.3, "taught": 0.55}
TRUTH = (1 - INITIAL) * (LEARNING["taught"] - LEARNING["control"])
DESIGNS: dict[str, dict[str, Any]] = {
    "Arms of 40": {"n_persons": 40},
    "Arms of 150": {"n_persons": 150},
    "Arms of 150, with partial credit": {"n_persons": 150, "max_score": 2},
    "Arms of 150, with weights": {"n_persons": 150, "weight_spread": 0.6},
    "Arms of 10 classes of 15": {"n_persons": 150, "cluster_size": 15, "cluster_spread": 0.5},
}


def trial(seed: int, weight_spread: float = 0, **design: Any) -> pd.DataFrame:
    design |= {"initial": INITIAL, "learning": LEARNING, "quality": "good", "random_state": seed}
    study = qml.simulate_growth(Q, **design)
    weights = np.random.default_rng([seed, 1]).lognormal(0, weight_spread, len(study.groups))
    model = qml.GrowthGDINA(Q, max_score=design.get("max_score")).fit(
        study.responses,
        sample_weight=weights,
        groups=study.groups,
        clusters=study.clusters if "cluster_size" in design else None,
    )
    return model.differences(reference="control")


def coverage(n_trials: int) -> Iterator[dict[str, Any]]:
    for name, design in DESIGNS.items():
        table = pd.concat([trial(seed, **design) for seed in range(n_trials)])
        covers = (table["lower"] < TRUTH) & (table["upper"] > TRUTH)
        yield {
            "Design": name,
            "Bias": f"{table['difference'].mean() - TRUTH:+.3f}",
            "95% intervals that cover": rate(covers.mean()),
        }


def one_class(replications: int = 50) -> Iterator[dict[str, Any]]:
    designs = {
        "medium items": {},
        "strong items": {"quality": "high"},
        "weak items": {"quality": "low"},
        "one attribute taught": {"learning": [0.8, 0.05, 0.05]},
        "no change": {"learning": 0, "forgetting": 0},
        "a tenth absent": {"absent": 0.1},
    }
    for name, design in designs.items():
        errors, covered = [], []
        for seed in range(replications):
            q = random_q(seed, 3, 18)
            study = qml.simulate_growth(q, n_persons=35, random_state=seed, **design)
            table = qml.GrowthGDINA(q).fit(study.responses).summary().query("quantity == 'growth'")
            errors.append(table["estimate"] - (study.profiles[1] - study.profiles[0]).mean().array)
            truth = 0.6 * np.array(design.get("learning", 0.5)) - 0.4 * design.get(
                "forgetting", 0.05
            )
            covered.append((table["lower"] <= truth) & (truth <= table["upper"]))
        yield {
            "design": name,
            "mean error": rate(np.mean(np.abs(errors))),
            "bias": f"{np.mean(errors):+.3f}",
            "covered": rate(np.mean(covered)),
        }


def real_trial() -> None:
    folder = SHARED / "data" / "probability_prepost"
    X, q = (pd.read_csv(folder / name, index_col=0) for name in ("responses.csv", "q_matrix.csv"))
    tables = {occasion: X[X["occasion"] == occasion] for occasion in ("pre", "post")}
    model = qml.GrowthGDINA(q).fit(tables, groups="instruction")
    print_frame(model.summary(by_group=True).query("quantity == 'growth'").set_index("group"))
    print_frame(model.differences().set_index("attribute"))


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    real_trial()
    print_table(one_class())
    print_table(coverage(int(sys.argv[1]) if sys.argv[1:] else 100))
