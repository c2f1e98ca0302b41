"""How well booklets and unreached items are told from skips, and what declaring them adds.

python -m benchmarks missing.designs
"""

import numpy as np
import pandas as pd

import qml
from benchmarks.markdown import print_frame
from benchmarks.missing.treatments import published_design
from qml.simulation.missing import draw_booklets

N_TESTS = 5


def unseen_items(design: str, shape: tuple[int, int], generator: np.random.Generator) -> np.ndarray:
    n_persons, n_items = shape
    if design == "six booklets":
        return draw_booklets(n_persons, n_items, 1 / 3, generator)
    if design == "random items":
        return generator.random(shape) < 1 / 3
    stops = generator.integers(n_items // 2, n_items, (n_persons, 1))
    return (np.arange(n_items) >= stops) & (generator.random((n_persons, 1)) < 0.25)


def compare(design: str, rate: int, number: int) -> dict[str, float]:
    test = published_design("mnar", rate, number)
    unseen = unseen_items(design, test.responses.shape, np.random.default_rng(number))
    X = test.responses.mask(unseen)

    def pmr(missing: str, **mask: np.ndarray) -> float:
        model = qml.GDINA(test.q_matrix, "dina", missing=missing, diagnosis="plug_in").fit(
            X, **mask
        )
        return qml.profile_recovery(test.profiles, model.predict_profile(X, **mask))["pmr"]

    return {
        "ignore": pmr("ignore"),
        "default": pmr("auto"),
        "default, declared": pmr("auto", administered=~unseen),
    }


if __name__ == "__main__":
    means = {
        (design, rate): pd.DataFrame([compare(design, rate, n) for n in range(N_TESTS)]).mean()
        for design in ("six booklets", "time runs out", "random items")
        for rate in (10, 30, 50)
    }
    print_frame(pd.DataFrame(means).T.rename_axis(["unseen items", "MNAR rate"]))
