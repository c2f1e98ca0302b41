"""Do forests that are shared between passes classify as well as forests grown anew each pass?

    python -m benchmarks missing.refit

One threshold of the literal algorithm takes minutes on a test of the published size. So the tests
here are smaller, and the literal passes are run at the threshold that the shared forests chose.
"""

import pandas as pd

import qml
from benchmarks.markdown import print_frame
from benchmarks.missing.treatments import measure, published_design

CONDITIONS = [("mnar", 30), ("mixed", 50), ("mar", 30), ("mcar", 50)]


def compare(mechanism: str, rate: int) -> dict[str, float]:
    test = published_design(mechanism, rate, 0, n_persons=500, n_items=15, n_attributes=3)
    shared = qml.RFTIImputer(test.q_matrix).fit(test.responses)
    literal = qml.RFTIImputer(test.q_matrix, shared.threshold_, refit=True).fit(test.responses)
    results = {
        name: measure(test, imputer.transform(test.responses))
        for name, imputer in {"shared": shared, "literal": literal}.items()
    }
    return {"literal passes": str(len(literal.forests_))} | {
        f"{metric}, {name}": results[name][metric]
        for metric in ("pmr", "cells right", "still missing")
        for name in results
    }


if __name__ == "__main__":
    table = pd.DataFrame({condition: compare(*condition) for condition in CONDITIONS}).T
    print_frame(table.rename_axis(["mechanism", "rate"]))
