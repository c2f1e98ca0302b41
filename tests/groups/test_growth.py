"""Growth between occasions."""

from itertools import product

import numpy as np
import pandas as pd
import pytest

import qml
from qml.engine.chains.growth import history_posterior
from qml.engine.chains.persons import start_persons
from qml.errors import InputError


@pytest.fixture(scope="module")
def pupils(q):
    return qml.simulate_growth(q, n_persons=35, quality="high", absent=0.1)


@pytest.fixture(scope="module")
def growth(q, pupils):
    return qml.GrowthGDINA(q).fit(pupils.responses)


def test_the_posterior_of_a_history_is_the_one_worked_out_in_full():
    answers, success = [0, 2, 1], [0.2, 0.9]  # wrong, absent, right
    rates = np.array([[0.4, 0.4], [0.3, 0.8], [0.5, 0.7]])
    expected = np.zeros((3, 2, 2))
    for states in product([0, 1], repeat=3):
        steps = np.arange(3), [0, *states[:2]]
        prior = np.where(states, rates[steps], 1 - rates[steps]).prod()
        expected[*steps, states] += prior * (1 - success[states[0]]) * success[states[2]]
    draws = np.tile(success, (3000, 1)), np.tile(rates[..., None, None], (3000, 1, 1, 1, 12))
    persons = start_persons(
        np.int8(answers)[:, None], np.ones((1, 1), np.int8), np.empty((0, 2), int)
    )
    found = history_posterior(persons, *draws)
    np.testing.assert_allclose(found[0, :, :, 0], expected / expected[0].sum(), atol=0.015)


def test_one_class_is_enough(growth, pupils):
    truth = [profiles.mean() for profiles in pupils.profiles]
    assert abs(growth.mastery_rates_ - np.array(truth)).mean(axis=None) < 0.05
    change = growth.predict_change(pupils.responses).query("tested_both")
    gained = (pupils.profiles[1] > pupils.profiles[0]).stack()
    gained = gained[pd.MultiIndex.from_frame(change[["person", "attribute"]])].to_numpy()
    assert ((change["gained"] > 0.5) == gained).mean() > 0.85


def test_persons_are_matched_by_id(q, growth, pupils):
    before, after = pupils.responses
    retyped = after[::-1].rename(index=str)
    again = qml.GrowthGDINA(q).fit([before, retyped])
    pd.testing.assert_frame_equal(again.mastery_rates_, growth.mastery_rates_)
    whole, few = (growth.predict_proba([before, one])[1] for one in (after, retyped[:3]))
    assert few.index.equals(retyped.index[:3])
    np.testing.assert_allclose(few, whole[::-1][:3])


def test_three_overlapping_forms(q):
    study = qml.simulate_growth(q, 3, n_persons=400, quality="high", learning=0.3, forgetting=0.1)
    forms = [X.drop(columns=q.index[8 + 4 * n :][:4]) for n, X in enumerate(study.responses)]
    table = qml.GrowthGDINA(q).fit(dict(zip("abc", forms, strict=True))).summary()
    means = table.groupby("quantity")["estimate"].mean()
    np.testing.assert_allclose(means[["learning", "forgetting"]], [0.3, 0.1], atol=0.04)
    assert (table["upper"] - table["lower"]).between(0.03, 0.3).all()


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda a, b: a, "two or more tables"),
        (lambda a, b: [a, b.iloc[[0, 0, 1]]], "stands twice"),
        (lambda a, b: [a, b.rename(index="p{}".format)], "has the ID"),
        (lambda a, b: [a.to_numpy(), b.to_numpy()[:9]], "no IDs"),
        (lambda a, b: [a.reset_index(), a[::-1].reset_index()], "set_index"),
        (lambda a, b: [a, b.iloc[:, :1]], "nobody answered any item of attribute"),
        (lambda a, b: [a, b.replace(1, 7)], "On occasion 2"),
    ],
)
@pytest.mark.filterwarnings("ignore:.*by position")
def test_what_cannot_be_linked_is_refused(q, pupils, spoil, message):
    with pytest.raises(InputError, match=message):
        qml.GrowthGDINA(q).fit(spoil(*pupils.responses))
