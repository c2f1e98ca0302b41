"""Which model `analyze` chooses by hidden answers, and what the choice costs or gains.

python -m benchmarks models.choice [simulated] [real]
"""

import sys
import time
import warnings
from collections.abc import Iterator
from itertools import product
from typing import Any

import numpy as np

import qml
from benchmarks.inputs import SHARED, read_test
from benchmarks.markdown import print_table, rate
from qml.analysis.pipeline import Job

Rows = Iterator[dict[str, Any]]

DESIGNS = list(
    product(
        (3, 4, 5),
        ("dina", "gdina", "mixed", "acdm"),
        ("uniform", "higher_order"),
        ("good", "medium"),
    )
)


def share_right(model: Any, test: Any) -> float:
    return (model.predict(test.responses) == test.profiles).to_numpy().mean()


def simulated() -> Rows:
    for n_persons in (30, 300):
        kept, lost = [], []
        for seed, (size, item_model, distribution, quality) in enumerate(DESIGNS, 5000):
            design = {"item_model": item_model, "distribution": distribution, "quality": quality}
            test = qml.simulate(
                n_persons=n_persons,
                n_attributes=size,
                n_items=5 * size,
                random_state=seed,
                **design,
            )
            job = Job(test.responses, test.q_matrix, "best")
            kept.append(job.choose_model()["chosen"].get("gdina", True))
            if not kept[-1]:
                gdina = Job(test.responses, test.q_matrix, "gdina").fit()
                lost.append(share_right(gdina, test) - share_right(job.fit(), test))
        yield {
            "Persons": n_persons,
            "Tests": len(kept),
            "G-DINA kept": rate(np.mean(kept)),
            "Right verdicts lost": f"{sum(lost) / len(kept):.4f}",
        }


def real() -> Rows:
    for folder in sorted((SHARED / "data").iterdir()):
        if not folder.is_dir() or folder.name == "probability_prepost":
            continue
        job, started = Job(*read_test(folder), "best"), time.process_time()
        table = job.choose_model()
        yield {
            "Test": folder.name,
            **{name: rate(loss) for name, loss in table["log_loss"].items()},
            "Error": rate(table["gain_error"].iloc[0]),
            "Chosen": table["chosen"].idxmax(),
            "Seconds": f"{time.process_time() - started:.1f}",
        }


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    for name in sys.argv[1:] or ("simulated", "real"):
        print_table({"simulated": simulated, "real": real}[name]())
