"""The test behind `qml demo`, and how an analysis of it compares with the truth."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from qml.analysis.result import Analysis
from qml.simulation.simulate import SimulatedTest, simulate

_ATTRIBUTES = ["Place value", "Fractions", "Ratio", "Equations"]
_ROWS = (
    "1000 0100 0010 0001 1100 1000 0110 0100 0011 0010 "
    "1010 0001 0101 1000 1001 0100 1110 0010 0111 0001"
)


def demo_test(seed: int) -> SimulatedTest:
    """1,200 pupils who skip some of what they cannot do; 5% of the expert's entries are wrong."""
    entries = np.array([list(row) for row in _ROWS.split()], dtype=int)
    items = pd.Index([f"Q{number:02}" for number in range(1, len(entries) + 1)], name="item")
    return simulate(
        q=pd.DataFrame(entries, items, _ATTRIBUTES),
        n_persons=1200,
        distribution="higher_order",
        item_model="rrum",  # a sum goes wrong for want of any one of its skills
        wrong=0.05,
        missing="mnar",
        missing_rate=0.05,
        random_state=seed,
    )


def outcome(test: SimulatedTest, analysis: Analysis) -> Iterator[str]:
    """Lines that say which planted errors were found, and what else was changed."""
    expert, truth = test.q_matrix.stack(), test.true_q_matrix.stack()
    planted, changed = expert != truth, expert != analysis.revised.q_matrix.stack()
    yield (
        f"{planted.sum()} errors were planted in the Q-matrix. qml found "
        f"{(planted & changed).sum()}, and changed {(changed & ~planted).sum()} right entries."
    )
    kinds = {"found": planted & changed, "missed": planted & ~changed, "false": changed & ~planted}
    for kind, entries in kinds.items():
        for (item, attribute), is_needed in truth[entries].items():
            yield f"  {kind:<7} {item} {'needs' if is_needed else 'does not need'} {attribute}"
    verdicts = analysis.model.predict(test.responses)
    right = (verdicts == test.profiles).to_numpy().mean()
    yield f"{right:.1%} of the verdicts on mastery match the simulated truth."
