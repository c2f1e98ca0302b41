from types import SimpleNamespace

import matplotlib
import numpy as np
import pytest

import qml

matplotlib.use("Agg")


@pytest.fixture(scope="session")
def hostile():
    """An analysis with gaps and changes, whose names are markup, mathematics and Chinese."""
    test = qml.simulate(n_persons=300, n_items=9, n_attributes=3, identities=2, quality="high")
    X, q = test.responses.copy(), test.q_matrix.copy()
    q.iloc[q.sum(axis=1).argmin()] = 1
    q.columns = ["分数加法", "<img src=x onerror=alert(1)>", "$x^2_$ & {{ 7*7 }}"]
    items = ["</script><b>bold", "</svg><script>alert(2)</script>", "第3题", "<!--", "W" * 90]
    q.index = X.columns = [*items, *q.index[len(items) :]]
    X.index = ["</script><script>alert(3)</script>", "张三", *(f"P{n}" for n in range(2, len(X)))]
    X.iloc[1], X.iloc[2:100, 6:], X["<iframe src=x>"] = np.nan, 7, "3b"
    analysis = qml.analyze(X, q, method="gdi", not_administered_codes=[7])
    return SimpleNamespace(X=X, q=q, analysis=analysis)
