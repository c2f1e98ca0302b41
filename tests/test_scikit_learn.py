"""scikit-learn's own checks on every estimator, and its tools around them."""

import functools
import warnings

import numpy as np
import pandas as pd
import pytest
from joblib import parallel_config
from sklearn import config_context
from sklearn.base import BaseEstimator
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks
from sklearn.utils.validation import check_is_fitted, validate_data

import qml
from qml.data.response_data import ResponseData
from qml.errors import DataWarning
from qml.models.fitting import all_or_nothing


def one_attribute(n_items):
    return np.ones((n_items, 1))


def two_strategies(n_items):
    return [np.ones((n_items, 2)), np.tile([1, 0], (n_items, 1))]


QUICK = {"diagnosis": "plug_in"}
# Each estimator's Q-matrix for a test of any length, and options that keep it quick.
ESTIMATORS = {
    "GDINA": (one_attribute, {"n_init": 2}),
    "NIDA": (one_attribute, {"n_init": 2, **QUICK}),
    "PolytomousDINA": (one_attribute, QUICK),
    "MultiStrategyDINA": (two_strategies, {"n_init": 2, **QUICK}),
    "MixDINA": (two_strategies, {"structure": "independent", "n_init": 1, **QUICK}),
    "PartialMastery": (one_attribute, {}),
    "NPC": (one_attribute, {}),
    "GNPC": (one_attribute, {}),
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


def counting(estimator):
    """The checks take a whole weight for so many copies of a row."""
    has_weights = "weight_kind" in estimator.get_params()
    return estimator.set_params(weight_kind="counts") if has_weights else estimator


def test_every_estimator_is_in_the_table():
    kinds = {name: getattr(qml, name) for name in qml.__all__}
    classes = {name: kind for name, kind in kinds.items() if isinstance(kind, type)}
    estimators = {name for name, kind in classes.items() if issubclass(kind, BaseEstimator)}
    # The checks make no list of tables, no log and no texts.
    estimators -= {"GrowthGDINA", "MasteryTracker", "ItemTagger"}
    assert {name for name in estimators if hasattr(kinds[name], "fit")} == {
        *ESTIMATORS,
        "QMatrixEstimator",
    }


@pytest.mark.filterwarnings("ignore")
@parametrize_with_checks(
    [counting(globals()[name](None, **row[1])) for name, row in ESTIMATORS.items()]
)
def test_conventions(estimator, check, few_sweeps):
    check(estimator)


@pytest.fixture(scope="module")
def test():
    return qml.simulate(n_attributes=3, n_items=9, n_persons=200, missing_rate=0.1)


@pytest.mark.filterwarnings("ignore:.*by position")
@pytest.mark.parametrize("name", ESTIMATORS)
def test_the_columns_seen_are_recorded(test, name):
    X, q = test.responses.iloc[:, ::-1].assign(school="east"), test.q_matrix
    q = [q, q[::-1].set_axis(q.index)] if ESTIMATORS[name][0] is two_strategies else q
    estimator = getattr(qml, name)(q, **ESTIMATORS[name][1]).fit(X)
    assert estimator.n_features_in_ == 10
    assert estimator.feature_names_in_.tolist() == X.columns.tolist()
    estimator.fit(test.responses.to_numpy())
    assert estimator.n_features_in_ == 9
    assert not hasattr(estimator, "feature_names_in_")


def test_a_pipeline_with_a_reviser_scores_under_metadata_routing(test):
    X, q = test.responses, test.q_matrix
    pipeline = make_pipeline(qml.Cleaner(q), qml.QMatrixReviser(q, "gdi")).fit(X)
    expected, weights = pipeline.score(X), np.arange(len(X)) < 50
    with config_context(enable_metadata_routing=True):
        assert pipeline.fit(X).score(X) == expected
        pipeline[-1].set_score_request(sample_weight=True)
        assert pipeline.score(X, sample_weight=weights) == pytest.approx(pipeline.score(X[:50]))


def test_nested_and_passed_over_steps_diagnose_as_a_flat_pipeline(test):
    X, q = test.responses.fillna(9), test.q_matrix
    steps = [qml.Cleaner(q, missing_codes=[9]), qml.RFTIImputer(q, 0.7, n_trees=2), qml.GDINA(q)]
    flat = make_pipeline(*steps).fit(X)
    before = make_pipeline("passthrough", flat[0], make_pipeline(flat[1]))
    nested = Pipeline([("before", before), ("none", None), ("last", make_pipeline(flat[2]))])
    pd.testing.assert_frame_equal(qml.diagnose(nested, X), qml.diagnose(flat, X))


JOBS = {
    "bootstrap": lambda X, q: qml.bootstrap_consistency(qml.GDINA(q).fit(X), X, 2, n_jobs=2),
    "imputer": lambda X, q: qml.RFTIImputer(q, 0.7, n_trees=2, n_jobs=2).fit_transform(X),
    "chains": lambda X, q: qml.NIDA(q, "uniform", "mcmc", chain_length=20, n_jobs=2).fit(X).draws_,
    "reviser": lambda X, q: qml.QMatrixReviser(q, n_jobs=2).fit(X).probabilities_,
    "study": lambda X, q: qml.run_study({"tests": 2}, ["gdi"], n_jobs=2).summary()["failed"],
}


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("job", JOBS)
def test_the_multiprocessing_back_end_gives_the_same(test, job):
    with parallel_config("threading"):
        expected = JOBS[job](test.responses, test.q_matrix)
    with parallel_config("multiprocessing"):
        np.testing.assert_allclose(JOBS[job](test.responses, test.q_matrix), expected, atol=1e-6)


def test_the_bootstrap_on_threads_is_silent_and_leaves_the_warning_filters_alone(test):
    X = test.responses.assign(Item1=1)
    with pytest.warns(DataWarning, match="are the same"):
        model = qml.GDINA(test.q_matrix, n_init=1).fit(X)
    with warnings.catch_warnings(action="error"), parallel_config("threading"):
        before = list(warnings.filters)
        qml.bootstrap_consistency(model, X, 16, n_jobs=4)
        assert warnings.filters == before
