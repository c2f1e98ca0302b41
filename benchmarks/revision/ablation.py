"""What each group of the default forest's features earns: retrain without it, and score again.

Run as ``python -m benchmarks revision.ablation`` after ``python training/train_default.py``, whose
saved features it reads. It needs the stored suites and the real tests.
"""

import warnings

import numpy as np
import pandas as pd

import qml
from benchmarks.inputs import SHARED, read_suite
from benchmarks.markdown import print_table
from benchmarks.revision import planted
from benchmarks.revision.suites import SUITES, own_tests
from qml.arrays import Floats, Integers
from qml.parallel import fan_out
from qml.revision.evidence import FEATURE_GROUPS, FEATURE_NAMES, entry_features
from qml.revision.prepared import PreparedTest
from qml.revision.training.entries import EntryTrainer
from qml.revision.training.examples import Example, collect_examples

TRAINER, N_TREES = EntryTrainer(afresh=True), 30


def as_example(test: tuple[Floats, Integers, Integers]) -> Example:
    responses, expert, truth = test
    with warnings.catch_warnings(action="ignore"):
        prepared = PreparedTest(responses, expert)
    return Example(None, entry_features(prepared.task), prepared.task.q, prepared.arrange(truth))


def without(group: str, examples: list[Example]) -> list[Example]:
    """No tree splits on a constant, and a posterior that is always zero gets no weight."""
    kept = ~np.isin(FEATURE_NAMES, FEATURE_GROUPS.get(group, ()))
    return [example._replace(features=example.features * kept) for example in examples]


def scores(
    group: str,
    training: list[Example],
    suites: dict[str, list[Example]],
    cases: list[planted.Case],
    real: list[Example],
) -> dict[str, str]:
    model = TRAINER.fit(without(group, training), {"n_estimators": N_TREES}, 0, -1)

    def revised(examples: list[Example]) -> list[Integers]:
        return [revision.q for revision in TRAINER.decide(model, without(group, examples))]

    row = {"Without": group}
    for name, examples in suites.items():
        rates = [(q == at.truth).mean() for q, at in zip(revised(examples), examples, strict=True)]
        row[f"`{name}`"] = f"{pd.Series(rates).mean():.4f}"
    cases = [
        case._replace(expert=example.q, published=example.truth)
        for case, example in zip(cases, real, strict=True)
    ]
    return row | planted.summary(planted.repairs(cases, revised(real)))


def main() -> None:
    grid = qml.Grid.read("default")
    training, _ = collect_examples(grid, TRAINER, 0, "checkpoints/default.sqlite", -1)
    tests = {name: read_suite(SHARED / "benchmark" / f"{name}.npz", 1) for name in SUITES}
    tests["mistagged"] = own_tests("mistagged")[0]
    suites = {name: list(fan_out(as_example, tests[name], -1, label=name)) for name in tests}
    cases = list(planted.cases(SHARED / "data", 0))
    real = list(fan_out(as_example, [case[2:] for case in cases], -1, label="Real tests"))
    print_table(
        scores(each, training, suites, cases, real) for each in ("nothing", *FEATURE_GROUPS)
    )


if __name__ == "__main__":
    main()
