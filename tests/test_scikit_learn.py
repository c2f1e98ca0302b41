"""scikit-learn's own checks on every estimator, and its tools around them."""

import functools

import numpy as np
import pytest
from sklearn.base import BaseEstimator
from sklearn.utils.estimator_checks import parametrize_with_checks
from sklearn.utils.validation import check_is_fitted, validate_data

import qml
from qml.data.response_data import ResponseData
from qml.models.fitting import all_or_nothing


def one_attribute(n_items):
    return np.ones((n_items, 1))


def two_strategies(n_items):
    return [np.ones((n_items, 2)), np.tile([1, 0], (n_items, 1))]


# Each estimator's Q-matrix for a test of any length, and options that keep it quick.
ESTIMATORS = {
    "GDINA": (one_attribute, {"n_init": 2}),
    "NIDA": (one_attribute, {"n_init": 2}),
    "PolytomousDINA": (one_attribute, {}),
    "MultiStrategyDINA": (two_strategies, {"n_init": 2}),
    "MixDINA": (two_strategies, {"structure": "independent", "n_init": 1}),
    "QMatrixReviser": (one_attribute, {"method": "gdi"}),
    "RFTIImputer": (one_attribute, {"threshold": 0.7, "n_trees": 2}),
    "Cleaner": (one_attribute, {}),
}
TAKE_RESPONSES = ("transform", "predict", "predict_proba", "score", "score_samples")


def on_any_numbers(name):
    """The checks feed real numbers of any width: score those, and build a Q-matrix to fit them."""
    kind, (make_q, _) = getattr(qml, name), ESTIMATORS[name]

    def adapted(method):
        original, fits = getattr(kind, method), method.startswith("fit")

        def call(self, X, *arguments, **options):
            if isinstance(X, Scored | ResponseData):  # from another method
                return original(self, X, *arguments, **options)
            if not fits:
                check_is_fitted(self)
            X = validate_data(self, X, reset=fits, ensure_all_finite="allow-nan")
            X = np.where(np.isnan(X), np.nan, X * 1.37 % 1 > 0.5).view(Scored)
            q, self.q = self.q, make_q(X.shape[1])
            try:
                return original(self, X, *arguments, **options)
            finally:
                self.q = q

        call = functools.wraps(original)(call)
        return all_or_nothing(call) if fits else call

    methods = [m for m in ("fit", "fit_transform", *TAKE_RESPONSES) if hasattr(kind, m)]
    return type(name, (kind,), {"__module__": __name__, **{m: adapted(m) for m in methods}})


class Scored(np.ndarray):
    pass


globals().update({name: on_any_numbers(name) for name in ESTIMATORS})  # where pickle finds them


def test_every_estimator_is_in_the_table():
    kinds = {name: getattr(qml, name) for name in qml.__all__}
    classes = {name: kind for name, kind in kinds.items() if isinstance(kind, type)}
    estimators = {name for name, kind in classes.items() if issubclass(kind, BaseEstimator)}
    assert {name for name in estimators if hasattr(kinds[name], "fit")} == ESTIMATORS.keys()


@pytest.mark.filterwarnings("ignore")
@parametrize_with_checks([globals()[name](None, **row[1]) for name, row in ESTIMATORS.items()])
def test_conventions(estimator, check):
    check(estimator)
