"""The parts of the published methods, worked by hand or by the plain formula."""

from types import SimpleNamespace

import numpy as np
import pytest
from scipy.stats import chi2
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss

import qml
from qml.errors import LimitError
from qml.profiles import all_profiles, profile_index, profile_labels
from qml.revision.methods.beta import Beta
from qml.revision.methods.delta import Delta
from qml.revision.methods.hull import upper_hull
from qml.revision.methods.lasso import lasso, nested_vectors
from qml.revision.methods.mlr_b import _nearest, regress
from qml.revision.methods.rss import RSS
from qml.revision.methods.wald import _Tests
from qml.revision.prepared import PreparedTest
from qml.revision.search import SearchMethod, best_by_size

VECTORS = all_profiles(3)[1:]


def test_gdi_takes_the_smallest_vector_past_the_cutoff():
    #        100   010   001   110   101   011   111
    pvaf = [[0.96, 0.10, 0.10, 0.99, 0.97, 0.20, 1], [0.5, 0.6, 0.1, 0.90, 0.96, 0.7, 1]]
    candidates = SimpleNamespace(pvaf=np.array(pvaf), vectors=VECTORS)

    def choose(cutoff, allowed):
        return profile_labels(VECTORS[qml.GDI(cutoff).choose(candidates, allowed)[0]])

    free = np.ones((2, 7), bool)
    assert choose(0.95, free) == ["100", "101"]
    assert choose(0.98, free) == ["110", "111"]
    assert choose(0.95, free & (VECTORS[:, 0] == 0)) == ["011", "011"]


@pytest.mark.parametrize(
    ("fits", "sizes", "bend"),
    [
        ([0.9, 0.96, 0.99, 1], [1, 2, 3, 4], 1),  # slopes .45, .03, .0075, .00125
        ([0.6, 0.97, 0.99, 1], [1, 2, 3, 4], 2),
        ([0.3, 0.35, 0.98, 1], [1, 3, 4], 3),  # the second point is under the chord
        ([0.1, 0.2, 0.4, 1], [4], 4),  # only the end points remain
        ([0.7, 1, 1, 1], [1, 2, 3, 4], 2),  # a level stretch follows
        ([-np.inf, 0.9, 1, -np.inf], [2, 3], 2),  # locks rule sizes out
        ([0.4, 0.402, 0.404, 0.4039], [1, 2, 3, 4], 1),  # a slight fall is no sharp bend
    ],
)
def test_the_hull_by_hand(fits, sizes, bend):
    found = upper_hull(np.array(fits))
    assert (found[0].tolist(), found[1]) == (sizes, bend)


def test_regressions_equal_scikit_learn():
    generator = np.random.default_rng(0)
    mastery, weights = generator.random((500, 3)), generator.integers(1, 4, 500).astype(float)
    answers = generator.logistic(size=500) < (mastery - 0.5) @ [3, 0, -3]
    aic, clear = regress(mastery, answers, weights, VECTORS)
    for vector, found in zip(VECTORS, aic, strict=True):
        columns = mastery[:, vector == 1]
        fit = LogisticRegression(C=1e12, tol=1e-8).fit(columns, answers, weights)
        loss = log_loss(answers, fit.predict_proba(columns), sample_weight=weights, normalize=False)
        assert found == pytest.approx(2 * loss + 2 * (vector.sum() + 1), abs=0.01)
    assert profile_labels(VECTORS[clear == 1]) == ["100"]


def test_the_lasso_keeps_the_true_slopes_in_order_and_shrinks_them():
    generator = np.random.default_rng(0)
    mastery = generator.random((3000, 4))
    answers = generator.logistic(size=3000) < (mastery - 0.5) @ [1.5, 0, 3, 0]
    slopes = lasso(mastery, answers, np.ones(3000))
    unpenalised = LogisticRegression(C=1e12).fit(mastery, answers).coef_[0]
    assert (slopes != 0).tolist() == [True, False, True, False]
    assert (slopes < unpenalised)[::2].all() and (slopes > 0.7 * unpenalised)[::2].all()
    assert profile_labels(nested_vectors(slopes[None])[0]) == ["0010", "1010", "1110", "1111"]


def test_rss_restores_the_rows_of_ideal_responses_with_gaps():
    truth = np.vstack([VECTORS[:3], VECTORS[:3], VECTORS])
    ideal = (all_profiles(3) @ truth.T == truth.sum(axis=1)).repeat(5, axis=0).astype(float)
    ideal[::7, 8] = np.nan
    expert = truth.copy()
    expert[[6, 9, 12]] = [1, 1, 0], [1, 0, 0], [0, 1, 1]
    np.testing.assert_array_equal(PreparedTest(ideal, expert).revise("rss").q, truth)


def test_mlr_b_searches_around_the_current_vector_when_there_are_many():
    vectors = all_profiles(15)[1:]
    current = np.array([1] * 6 + [0] * 9)
    tried = vectors[_nearest(vectors, current, np.ones(len(vectors), bool))]
    assert np.bincount((tried != current).sum(axis=1)).tolist() == [1, 15, 105, 455]


@pytest.mark.parametrize("information", ["complete", "incomplete"])
def test_the_wald_statistic_equals_that_from_the_whole_inverse(information):
    test = qml.simulate(n_attributes=3, n_items=10, identities=2, missing_rate=0.1)
    candidates = PreparedTest(test.responses, test.q_matrix).task.candidates()
    codes, posterior = candidates.patterns.codes, candidates.posterior
    groups = profile_index(candidates.model.profiles_[:, :2]) == np.arange(4)[:, None]
    chances = (groups @ candidates.right[0]) / (groups @ candidates.total[0])
    answers = codes[:, :1]
    own = (answers < 2) * (posterior @ groups.T) * (answers - chances) / (chances - chances**2)
    fitted = candidates.model.fitted_.score_function(information)
    scores = np.hstack([own, fitted.of_rows(codes, posterior)[:, fitted.columns[0].stop :]])
    covariance = np.linalg.inv(scores.T * candidates.patterns.weights @ scores)[:4, :4]
    expected = []
    for contrast in np.array([[[-1, 1, 0, 0], [0, 0, -1, 1]], [[-1, 0, 1, 0], [0, -1, 0, 1]]]):
        gaps = contrast @ chances
        expected.append(
            chi2.sf(gaps @ np.linalg.solve(contrast @ covariance @ contrast.T, gaps), 2)
        )
    p_values = _Tests(candidates, information).p_values(0, np.array([1, 1, 0]))
    np.testing.assert_allclose(np.log(p_values), np.log([*expected, 1]), rtol=1e-3)


class Scripted(SearchMethod):
    """Suggests what `script` gives for the current Q-matrix, and notes each one that it sees."""

    def __init__(self, script, iterate, max_rounds=10):
        self.script, self.iterate, self.max_rounds, self.seen = script, iterate, max_rounds, []

    def run(self, rows):
        def candidates(q):
            self.seen.append(" ".join(profile_labels(q)))
            return SimpleNamespace(vectors=VECTORS, pvaf_at=lambda q: q.sum(axis=1))

        task = SimpleNamespace(q=self.parse(rows), candidates=candidates, allowed=None)
        return " ".join(profile_labels(self.revise(task).q))

    def choose(self, candidates, allowed):
        chosen = profile_index(self.parse(self.script(self.seen[-1]))) - 1
        return chosen, best_by_size(np.zeros((2, 7)), VECTORS, np.ones((2, 7), bool))[0]

    @staticmethod
    def parse(rows):
        return np.array([list(row) for row in rows.split()]).astype(np.int8)


@pytest.mark.parametrize(
    ("iterate", "path"),
    [
        ("test", ["100 011", "111 001"]),
        ("test-attribute", ["100 011", "110 001", "111 001"]),
        ("item", ["100 011", "111 011", "111 001"]),
    ],
)
def test_each_scheme_takes_its_own_steps(iterate, path):
    method = Scripted(lambda _: "111 001", iterate)
    assert (method.run(path[0]), method.seen) == (path[-1], path)


def test_iteration_stops_at_a_cycle_an_empty_column_or_the_last_round():
    cycle = {"100 011": "110 001", "110 001": "101 010", "101 010": "110 001"}
    assert Scripted(cycle.get, "test").run("100 011") == "101 010"
    assert Scripted(cycle.get, "test", max_rounds=1).run("100 011") == "110 001"
    assert Scripted(lambda _: "100 010", "test").run("100 011") == "100 011"


@pytest.mark.parametrize(
    ("kind", "options"),
    [
        (qml.GDI, {"cutoff": 95}),
        (qml.GDI, {"cutoff": "logit"}),
        (qml.GDI, {"iterate": True}),
        (qml.Hull, {"index": "r2"}),
        (qml.MLRB, {"max_rounds": 0}),
        (qml.Wald, {"information": "xpd"}),
        (Delta, {"least_gain": -1}),
        (RSS, {"max_rounds": 0}),
        (Beta, {"search": "PAA"}),
        (qml.Wald, {"level": "0.05"}),
        (qml.Wald, {"cutoff": np.nan}),
    ],
)
def test_a_bad_option_is_named_before_any_fit(kind, options):
    with pytest.raises(qml.InputError, match=next(iter(options))):
        kind(**options).revise(None)


@pytest.mark.parametrize(
    ("method", "n_persons"),
    [("wald-ic", 5000)]
    + [(method, 50) for method in ("hull", "gdi-iterated", "wald-xpd", "delta", "rss", "beta")],
)
def test_what_would_take_too_long_is_refused_before_any_fit(method, n_persons, monkeypatch):
    test = qml.simulate(n_attributes=15, n_items=20, n_persons=n_persons, most_attributes=2)
    monkeypatch.setattr(qml.GDINA, "fit", None)
    with pytest.raises(LimitError, match="at most"):
        qml.QMatrixReviser(test.q_matrix, method).fit(test.responses)
