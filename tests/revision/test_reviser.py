"""What `QMatrixReviser` promises, whatever the method."""

import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline

import qml
from qml.cli.options import METHOD_HELP
from qml.errors import DataWarning
from qml.revision.methods import METHODS
from qml.revision.prepared import PreparedTest
from qml.revision.task import Method, Revision

TEST = qml.simulate(n_items=16, n_persons=400, quality="high", wrong=0.15, missing_rate=0.1)
X, Q = TEST.responses, TEST.q_matrix
FORESTS = ["forest", "rf-p", "rf-l", "rf-r"]
ANY_SIZE = ["forest", "gdi", "wald-ic", "wald-xpd", "hull", "mlr-b"]


class Fixed(Method):
    """Gives the same answer to any task."""

    def __init__(self, answer):
        self.answer = answer

    def revise(self, task):
        return self.answer


def assert_valid(reviser):
    revised = np.asarray(reviser.q_matrix_)
    assert revised.any(axis=0).all() and revised.any(axis=1).all()
    assert len(reviser.changes_) == (revised != np.asarray(reviser.q)).sum()
    if reviser.probabilities_ is not None:
        chances = np.asarray(reviser.probabilities_)
        assert ((chances >= 0) & (chances <= 1)).all()
        np.testing.assert_array_equal(chances > 0.5, revised)


@pytest.mark.parametrize("method", METHODS)
def test_any_order_and_any_number_of_threads_give_the_same_result(method):
    locked = [("Item7", "A2"), "Item9"]
    reviser = qml.QMatrixReviser(Q, method, locked, n_jobs=1).fit(X)
    assert_valid(reviser)
    assert (reviser.probabilities_ is not None) == (method in FORESTS)

    def shuffled(table, seed):
        return table.sample(frac=1, random_state=seed).sample(frac=1, axis=1, random_state=seed)

    other = qml.QMatrixReviser(shuffled(Q, 1), method, locked, n_jobs=2).fit(shuffled(X, 2))
    assert_frame_equal(other.q_matrix_.reindex_like(Q), reviser.q_matrix_)
    if method in FORESTS:
        chances = other.probabilities_.reindex_like(Q)
        assert_frame_equal(chances, reviser.probabilities_, check_exact=True)
    assert_frame_equal(other.predict(X)[Q.columns], reviser.predict(X))


def test_arrays_give_arrays_and_their_order_does_not_matter():
    labelled = qml.QMatrixReviser(Q).fit(X)
    reviser = qml.QMatrixReviser(Q.to_numpy()[::-1, ::-1]).fit(X.to_numpy()[::-1, ::-1])
    for name in ("q_matrix_", "probabilities_"):
        assert isinstance(getattr(reviser, name), np.ndarray)
        np.testing.assert_array_equal(getattr(reviser, name)[::-1, ::-1], getattr(labelled, name))
    assert isinstance(reviser.predict(X.to_numpy()[:1]), np.ndarray)


@pytest.mark.parametrize("method", [*ANY_SIZE, "rf-p", "rf-l", "rf-r"])
def test_the_truth_is_recovered_from_booklets_whose_items_never_meet(method):
    truth = np.tile(np.eye(4, dtype=int), (6, 1))
    expert = truth.copy()
    expert[[1, 10, 19], [0, 1, 2]] = 1
    responses = qml.simulate(q=truth, n_persons=1500, quality="high").responses.to_numpy(copy=True)
    responses[:750, :8] = responses[750:, 16:] = np.nan
    revised = qml.QMatrixReviser(expert, method).fit(responses).q_matrix_
    # The published forests ignore the expert, and tend to give an item too many attributes.
    assert (revised != truth).sum() <= (1 if method in ANY_SIZE else 4)


@pytest.mark.parametrize("method", [*ANY_SIZE, "rf-r"])
def test_locked_entries_stay_and_free_ones_still_change(method):
    wrong = TEST.true_q_matrix != Q
    locked = wrong & (np.arange(16) % 2 == 0)[:, None]
    reviser = qml.QMatrixReviser(Q, method, locked).fit(X)
    assert_valid(reviser)
    changed = reviser.q_matrix_ != Q
    assert not (changed & locked).any(axis=None)
    assert (changed & wrong).any(axis=None)
    if method in FORESTS:
        assert ((reviser.probabilities_ == Q) | ~locked).all(axis=None)


@given(st.integers(0, 1000), st.floats(0, 1), st.floats(0, 1), st.booleans())
def test_no_answer_of_a_method_breaks_a_lock_or_empties_a_line(seed, density, share, weighed):
    draws = np.random.default_rng(seed).random((3, *Q.shape))
    locked = draws[0] < share
    answer = Revision((draws[1] < density).astype(int), draws[2] if weighed else None)
    revised, chances, *_ = PreparedTest(X, Q, locked).revise(Fixed(answer))
    assert revised.any(axis=0).all() and revised.any(axis=1).all()
    np.testing.assert_array_equal(revised[locked], Q.to_numpy()[locked])
    if weighed:
        np.testing.assert_array_equal(chances > 0.5, revised)


def test_an_empty_row_gets_its_most_probable_entry():
    test = PreparedTest(X, Q)
    chances = Q.to_numpy(dtype=float, copy=True)
    chances[15] = 0.1, 0.1, 0.4, 0.2
    answer = Revision(test.arrange(chances > 0.5), test.arrange(chances))
    assert test.revise(Fixed(answer)).q[15].tolist() == [0, 0, 1, 0]


@pytest.mark.parametrize(
    "answer", [None, np.ones((4, 16)), np.full((16, 4), 2), Revision(Q.to_numpy(), Q * np.nan)]
)
def test_a_faulty_method_is_named(answer):
    with pytest.raises(qml.InputError, match="did not return"):
        PreparedTest(X, Q).revise(Fixed(answer))


def test_every_way_to_write_locks_gives_the_same_mask():
    mask = np.zeros(Q.shape, bool)
    mask[2], mask[5, 1] = True, True
    table = pd.DataFrame(mask, Q.index, Q.columns)
    for locked in (
        mask,
        mask.astype(int).tolist(),
        table.iloc[::-1, ::-1],
        table.iloc[[5, 2]],
        table.reset_index(drop=True).iloc[:, ::-1],
        [" item3", ("ITEM6", "a2")],
        {"Item3", ("Item6", "A2")},
    ):
        np.testing.assert_array_equal(PreparedTest(X, Q, locked).locked, mask)
    for locked in (Q.index[[2]], np.array(["Item3"])):
        assert PreparedTest(X, Q, locked).locked.sum(axis=1).nonzero()[0].tolist() == [2]
    assert not PreparedTest(X, Q, []).locked.any()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"locked": ["Item99"]}, "'Item99', but .* no such item"),
        ({"locked": [("Item1", "B")]}, "'B', but .* no such attribute"),
        ({"locked": np.ones((3, 4))}, "shape"),
        ({"locked": "Item1"}, "got a str"),
        ({"locked": True}, "got a bool"),
        ({"locked": {"Item1": "A1"}}, "got a dict"),
        ({"method": "hul"}, "one of forest"),
        ({"method": qml.GDI}, "one of forest"),
        ({"method": 3}, "one of forest"),
        ({"random_state": -1}, "random_state"),
        ({"n_jobs": 0}, "n_jobs"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(qml.InputError, match=message):
        qml.QMatrixReviser(Q, **options).fit(X)


def test_the_model_that_waits_is_fitted_to_the_answers_as_they_were():
    test = qml.simulate(n_attributes=3, n_items=12, n_persons=200)
    answers, q = test.responses.to_numpy(np.int8, copy=True), test.q_matrix.to_numpy()
    reviser, expected = qml.QMatrixReviser(q, None).fit(answers), qml.GDINA(q).fit(answers)
    answers[:] = 0
    assert reviser.model_.log_likelihood_ == expected.log_likelihood_
    assert reviser.model_ is reviser.model_


@pytest.mark.parametrize("method", [*ANY_SIZE, "rf-r"])
def test_items_and_persons_without_evidence_are_left_alone(method):
    responses = X.assign(Item14=1.0, Item15=np.nan, Item16=X["Item16"] * 0)
    responses.iloc[0] = np.nan
    with pytest.warns(DataWarning) as caught:
        reviser = qml.QMatrixReviser(Q, method).fit(responses)
    named = re.findall(r"Item\d+", " ".join(str(warning.message) for warning in caught))
    assert set(named) == {"Item14", "Item15", "Item16"}
    assert_valid(reviser)
    assert_frame_equal(reviser.q_matrix_.iloc[13:], Q.iloc[13:])
    assert reviser.predict(responses).iloc[0].isna().all()


def test_an_attribute_that_no_answer_measures_is_named():
    with pytest.raises(qml.InputError, match="attribute 'A1'"):
        qml.QMatrixReviser(Q).fit(X.assign(**dict.fromkeys(Q.index[Q["A1"] == 1], np.nan)))


@pytest.mark.parametrize("method", METHODS)
def test_one_attribute_leaves_nothing_to_revise(method):
    with pytest.warns(DataWarning, match="nothing to revise"):
        reviser = qml.QMatrixReviser(np.ones((16, 1)), method).fit(X.to_numpy())
    assert reviser.q_matrix_.all() and reviser.changes_.empty


@pytest.mark.filterwarnings("ignore::qml.errors.DataWarning")
@pytest.mark.parametrize("method", ANY_SIZE)
@pytest.mark.parametrize(("n_attributes", "n_persons"), [(2, 300), (8, 150), (3, 4)])
def test_other_sizes(method, n_attributes, n_persons):
    test = qml.simulate(
        n_attributes=n_attributes, n_items=12, n_persons=n_persons, most_attributes=2, wrong=0.1
    )
    assert_valid(qml.QMatrixReviser(test.q_matrix, method).fit(test.responses))


def test_the_diagnosis_is_that_of_gdina_under_the_revised_q_matrix():
    reviser = qml.QMatrixReviser(Q, "gdi").fit(X)
    model = qml.GDINA(reviser.q_matrix_).fit(X)
    assert_frame_equal(reviser.predict_proba(X), model.predict_proba(X))
    assert reviser.score(X) == model.score(X)


def test_input_is_not_changed_and_a_failed_fit_leaves_the_last_one():
    responses, q = X.copy(), Q.copy()
    reviser = qml.QMatrixReviser(q, "hull").fit(responses)
    assert responses.equals(X) and q.equals(Q)
    model = reviser.model_
    with pytest.raises(qml.InputError):
        reviser.fit(X * 2)
    assert reviser.model_ is model


@pytest.mark.parametrize("call", ["predict", "score", "review", "compare", "mesa", "support"])
def test_it_must_be_fitted_first(call):
    with pytest.raises(NotFittedError):
        getattr(qml.QMatrixReviser(Q), call)(X)


@pytest.mark.filterwarnings("ignore:Nobody answered")
def test_clone_pipeline_and_cross_validation():
    reviser = qml.QMatrixReviser(Q, qml.GDI(), locked=["Item1"])
    copy = clone(reviser).set_params(method__cutoff=0.8)
    assert (reviser.method.cutoff, copy.method.cutoff) == (0.95, 0.8)
    pipeline = make_pipeline(qml.Cleaner(Q, missing_codes=[9]), copy)
    coded = X.fillna(9).assign(Item16=1)
    assert pipeline.fit(coded).predict(coded).shape == (400, 4)
    assert np.isfinite(cross_val_score(pipeline, coded, cv=2, error_score="raise")).all()


@pytest.mark.parametrize("method", ["forest", qml.Wald(level=0.01), qml.Hull("mcfadden", None)])
def test_a_fitted_reviser_is_saved_and_loaded(method, tmp_path):
    reviser = qml.QMatrixReviser(Q, method, [("Item2", "A1")]).fit(X)
    qml.save(reviser, tmp_path / "reviser.skops")
    loaded = qml.load(tmp_path / "reviser.skops")
    for name in ("q_matrix_", "changes_", "doubtful_"):
        assert_frame_equal(getattr(loaded, name), getattr(reviser, name))
    assert_frame_equal(loaded.predict_proba(X), reviser.predict_proba(X))
    assert_frame_equal(clone(loaded).fit(X).changes_, reviser.changes_)


def test_a_saved_method_is_named_by_its_file(tmp_path):
    qml.save(qml.GDI(0.7), tmp_path / "method.skops")
    test = PreparedTest(X, Q)
    by_file, expected = test.revise(tmp_path / "method.skops"), test.revise(qml.GDI(0.7))
    np.testing.assert_array_equal(by_file.q, expected.q)


def test_the_command_lists_every_method():
    assert METHOD_HELP.split(", ")[:-2] == list(METHODS)
