import numpy as np
import pytest

from qml.errors import InputError
from qml.forests.growing import check_forest_settings, grow_classifier

ROWS = np.random.default_rng(0).normal(size=(200, 4))
LABELS = (ROWS[:, 0] > 0) + 2 * (ROWS[:, 1] > 0)


def test_a_class_never_seen_keeps_its_place():
    forest = grow_classifier(ROWS, 2 * LABELS, 8, {"n_estimators": 12, "bootstrap": False}, 0)
    assert len(forest.roots) == 12
    np.testing.assert_allclose(forest.predict(ROWS), np.eye(8)[2 * LABELS], atol=1e-9)


@pytest.mark.parametrize(
    "settings",
    [
        {"trees": 5},
        {"n_estimators": 0},
        {"max_depth": "deep"},
        {"random_state": 1},
        {"bootstrap": False, "max_samples": 0.5},
    ],
)
def test_bad_settings_are_named(settings):
    with pytest.raises(InputError, match=next(iter(settings))):
        check_forest_settings(settings, 4)
