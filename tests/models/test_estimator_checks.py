"""scikit-learn's own checks, which feed real numbers of any width, through an adapter."""

import numpy as np
import pytest
from sklearn.utils.estimator_checks import parametrize_with_checks
from sklearn.utils.validation import check_is_fitted, validate_data

import qml
from qml.models.fitting import all_or_nothing


class AnyDataGDINA(qml.GDINA):
    """Scores numbers as right or wrong, and gives every item the one attribute."""

    @all_or_nothing
    def fit(self, X, y=None, sample_weight=None):
        X = self._scored(X, reset=True)
        self.q = np.ones((X.shape[1], 1))
        super().fit(X, y, sample_weight)
        self.q = None
        return self

    def _align(self, X):
        check_is_fitted(self)
        return super()._align(self._scored(X, reset=False))

    def _scored(self, X, reset):
        X = validate_data(self, X, reset=reset, ensure_all_finite="allow-nan")
        return np.where(np.isnan(X), np.nan, X % 1 > 0.5)


@pytest.mark.filterwarnings("ignore")
@parametrize_with_checks([AnyDataGDINA(None, n_init=2)])
def test_scikit_learn_conventions(estimator, check):
    check(estimator)
