"""The EM loop and its restarts."""

import numpy as np
import pytest

import qml
from qml.engine.em import Problem, run_em, run_starts
from qml.engine.family import FamilyModel
from qml.engine.measurement.item_set import ItemSet
from qml.engine.patterns import Patterns
from qml.engine.structures import Saturated
from qml.profiles import all_profiles, profile_index


class Linkage(Problem):
    """The example of Dempster, Laird & Rubin (1977), whose maximum is at 0.6268215."""

    def start(self, generator):
        return np.array([0.5])

    def step(self, parameters):
        (share,) = parameters
        hidden = 125 * share / (2 + share)
        objective = 125 * np.log(2 + share) + 38 * np.log(1 - share) + 34 * np.log(share)
        return np.array([(hidden + 34) / (hidden + 72)]), objective

    def project(self, proposal, anchor):
        return proposal.clip(0.01, 0.99)


class TwoHills(Problem):
    """The standard start climbs the lower hill, at -1, and every other start the one at 1."""

    def start(self, generator):
        return np.array([-0.5 if generator is None else generator.random()])

    def step(self, parameters):
        top = np.sign(parameters)
        return (parameters + top) / 2, (top - (parameters - top) ** 2).item()

    def project(self, proposal, anchor):
        return proposal


def test_the_published_maximum():
    solution = run_em(Linkage(), np.array([0.5]), 1e-10, 100)
    assert solution.converged
    assert solution.parameters == pytest.approx(0.6268215, abs=1e-7)


def test_a_leap_downhill_is_taken_back():
    problem = Linkage()
    problem.project = lambda proposal, anchor: np.array([0.01])
    assert run_em(problem, np.array([0.5]), 1e-9, 100).parameters == pytest.approx(0.6268215)


@pytest.mark.parametrize(
    ("n_init", "acceptable", "top"), [(1, None, -1), (3, None, 1), (3, lambda *_: False, -1)]
)
def test_the_best_acceptable_start_wins(n_init, acceptable, top):
    solution = run_starts(TwoHills(), n_init, 1e-6, 100, np.random.default_rng(0), acceptable)
    assert solution.parameters == pytest.approx(top, abs=1e-5)


@pytest.mark.parametrize(
    ("kind", "stop_early", "n_starts"),
    [(Linkage, True, 3), (Linkage, False, 6), (TwoHills, True, 6)],
)
def test_restarts_end_early_only_on_a_single_hill(kind, stop_early, n_starts):
    problem, starts = kind(), []
    problem.start = lambda generator: starts.append(generator) or kind().start(generator)
    run_starts(problem, 6, 1e-6, 100, np.random.default_rng(0), stop_early=stop_early)
    assert len(starts) == n_starts


@pytest.fixture(scope="module")
def solved():
    """Every item needs both attributes, so relabelling them leaves the likelihood as it is."""
    q, profiles = np.ones((12, 2), np.int8), all_profiles(2)
    X = qml.simulate(q=np.tile(np.eye(2), (6, 1)), quality="good").complete_responses.to_numpy()
    problem = FamilyModel(Patterns(X), ItemSet(q, profiles, ["gdina"] * 12), Saturated(profiles))
    start = np.append(np.tile([0.2, 0.8, 0.2, 0.8, 0.2, 0.2, 0.8, 0.8], 6), [0.25] * 4)
    return problem, run_em(problem, start, 1e-4, 500)


@pytest.mark.parametrize(
    ("columns", "flips", "kept"),
    [([0, 1], [0, 0], True), ([1, 0], [0, 0], False), ([0, 1], [1, 0], False)],
)
def test_traded_or_reversed_attributes_are_not_accepted(solved, columns, flips, kept):
    problem, standard = solved
    classes = profile_index(all_profiles(2)[:, columns] ^ flips)
    rival = standard.parameters.reshape(-1, 4)[:, classes].ravel()
    assert problem.step(rival)[1] == pytest.approx(standard.objective)
    assert problem.keeps_labels(rival, standard.parameters) is kept
