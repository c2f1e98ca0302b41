"""Do forests that are shared between passes classify as well as forests grown anew each pass?

    python -m benchmarks.missing_refit

The literal search of one test would take over an hour, so the literal passes are run at the
threshold that the shared forests chose. That still takes a minute or two a test.
"""

import time

import pandas as pd

import qml
from benchmarks.missing_study import measure, print_markdown, published_design

CONDITIONS = [("mnar", 30), ("mixed", 50), ("mar", 30), ("mcar", 50)]


def compare(mechanism: str, rate: int) -> dict[str, dict[str, float]]:
    test = published_design(mechanism, rate, 0)
    shared = qml.RFTIImputer(test.q_matrix).fit(test.responses)
    start = time.process_time()
    literal = qml.RFTIImputer(test.q_matrix, shared.threshold_, refit=True).fit(test.responses)
    print(
        f"{mechanism} {rate}: {len(literal.forests_)} passes, {time.process_time() - start:.0f} s"
    )
    return {
        name: {"threshold": imputer.threshold_} | measure(test, imputer.transform(test.responses))
        for name, imputer in {"shared": shared, "literal": literal}.items()
    }


if __name__ == "__main__":
    results = {condition: pd.DataFrame(compare(*condition)).T for condition in CONDITIONS}
    table = pd.concat(results, names=["mechanism", "rate", "forests"])
    columns = ["threshold", "pmr", "mmr", "cells right", "ones right", "still missing"]
    print_markdown(table[columns], "Shared and literal passes")
