import pandas as pd
import pytest

import qml


@pytest.fixture(scope="session")
def small():
    """A clear test of two attributes. The expert wrongly says that I5 and I6 need only one."""
    rows = [[1, 0], [0, 1], [1, 0], [0, 1], [1, 1], [1, 1], [1, 0], [0, 1], [1, 0], [0, 1]]
    truth = pd.DataFrame(rows, pd.Index([f"I{n}" for n in range(1, 11)], name="item"), ["A", "B"])
    X = qml.simulate(q=truth, n_persons=300, quality="high", item_model="dina").responses
    X.index = pd.Index([f"{number:03}" for number in range(1, 301)], name="id")
    q = truth.copy()
    q.loc["I5", "B"] = q.loc["I6", "A"] = 0
    return X, q, truth


@pytest.fixture
def X(small):
    return small[0].copy()


@pytest.fixture
def q(small):
    return small[1].copy()


@pytest.fixture(scope="session")
def analysis(small):
    return qml.analyze(*small[:2], method="gdi")
