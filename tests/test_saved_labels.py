"""A model file keeps whatever pandas takes as a label."""

from datetime import time
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest

import qml

DAYS = pd.date_range("2024-03-01", periods=3)
LABELS = {
    "bands": pd.cut([1, 5, 9], 3),
    "whole bands": pd.interval_range(0, 3, closed="left"),
    "bands of time": pd.cut(DAYS, 3),
    "bands of zoned time": pd.IntervalIndex.from_breaks(pd.date_range("2024", periods=4, tz="UTC")),
    "timestamps": DAYS,
    "nanoseconds": DAYS.as_unit("ns") + pd.Timedelta(1, "ns"),
    "zoned times": DAYS.tz_localize("Asia/Shanghai"),
    "times with an offset": DAYS.tz_localize("+08:00"),
    "dates": DAYS.date,
    "terms": pd.period_range("2024Q1", periods=3, freq="Q-AUG"),
    "durations": pd.to_timedelta([-1, 30, 90], "min"),
    "times of day": [time(8), time(9, 30), time(14)],
    "decimals": [Decimal("7.1"), Decimal("7.2"), Decimal(8)],
    "ordered categories": pd.Categorical(
        ["low", "mid", "high"], ["low", "mid", "high", "top"], True
    ),
}
if not pd.__version__.startswith("2."):  # pandas 2.2 itself fails to make these
    LABELS["times zoned by dateutil"] = DAYS.tz_localize("dateutil/Asia/Shanghai")


@pytest.fixture(scope="module")
def test():
    return qml.simulate(n_attributes=3, n_items=9, n_persons=150)


@pytest.mark.parametrize("kind", LABELS)
def test_a_model_with_such_groups_diagnoses_as_before(test, tmp_path, kind):
    X = test.responses
    groups = pd.Series(LABELS[kind]).take(np.arange(len(X)) % 3).set_axis(X.index)
    model = qml.GDINA(test.q_matrix, n_init=1, diagnosis="plug_in").fit(X, groups=groups)
    qml.save(model, tmp_path / "model.skops")
    loaded = qml.load(tmp_path / "model.skops")
    assert loaded.group_mastery_.index.tolist() == model.group_mastery_.index.tolist()
    assert loaded.predict_proba(X, groups=groups).equals(model.predict_proba(X, groups=groups))


@pytest.mark.parametrize("kind", LABELS)
def test_such_labels_come_back_as_they_were(tmp_path, kind):
    labels = pd.Index(LABELS[kind])
    q = pd.DataFrame(np.eye(3), labels)
    qml.save(qml.GDINA(q, max_score=dict.fromkeys(labels, 2)), tmp_path / "model.skops")
    loaded = qml.load(tmp_path / "model.skops")
    assert loaded.q.index.tolist() == list(loaded.max_score) == labels.tolist()
    assert loaded.q.index.dtype == labels.dtype or "dateutil" in kind


def test_a_path_is_kept_as_text(test, tmp_path):
    qml.save(qml.QMatrixReviser(test.q_matrix, tmp_path / "forest.skops"), tmp_path / "model.skops")
    assert qml.load(tmp_path / "model.skops").method == str(tmp_path / "forest.skops")
