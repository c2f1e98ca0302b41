import numpy as np
import pandas as pd
import pytest

import qml


@pytest.fixture(scope="session")
def fitted(dataset):
    """A tightly converged model of a named test that diagnoses as R does, and the responses."""
    cache = {}

    def fit(name, item_model="gdina"):
        if (name, item_model) not in cache:
            X, q = dataset(name)
            model = qml.GDINA(q, item_model, missing="ignore", n_init=1, tol=1e-7, max_iter=20000)
            cache[name, item_model] = model.set_params(diagnosis="plug_in").fit(X), X
        return cache[name, item_model]

    return fit


@pytest.fixture
def by_hand():
    """Two attributes with one item each, guess = slip = .2, and the profile shares given."""

    def make(shares=(0.25, 0.25, 0.25, 0.25)):
        q = pd.DataFrame(np.eye(2, dtype=int), ["x", "y"], ["add", "carry"])
        X = pd.DataFrame([[0, 0], [1, 0], [0, 1], [1, 1]], list("abcd"), ["x", "y"], dtype=float)
        model = qml.GDINA(q, missing="ignore", n_init=1, diagnosis="plug_in").fit(X)
        model.item_probabilities_ = [np.array([0.2, 0.8])] * 2
        model.class_proportions_ = model.structure_parameters_ = np.array(shares)
        return model, X

    return make
