import numpy as np
import pytest

import qml


@pytest.fixture(scope="session")
def test():
    settings = {"n_attributes": 3, "n_items": 12, "n_persons": 400, "quality": "good"}
    return qml.simulate(**settings, item_model="dina", missing="mnar", missing_rate=0.3)


@pytest.fixture(scope="session")
def imputer(test):
    return qml.RFTIImputer(test.q_matrix, n_trees=30).fit(test.responses)


@pytest.fixture
def in_booklets(test):
    """Each person answers all the items of two blocks out of three."""
    return test.complete_responses.mask(np.arange(12) % 3 == np.arange(400)[:, None] % 3)
