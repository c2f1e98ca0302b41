import numpy as np
import pandas as pd
import pytest

import qml


@pytest.fixture(scope="module")
def test():
    return qml.simulate(n_attributes=3, n_items=24, n_persons=300, quality="good")


@pytest.fixture(scope="module")
def model(test):
    return qml.GDINA(test.q_matrix, "dina", diagnosis="plug_in").fit(test.responses)


@pytest.fixture
def blank(test):
    return test.responses[:40] * np.nan


def test_the_choice_is_as_good_as_trying_every_answer(test, model, blank):
    so_far = blank[:1].assign(Item1=1, Item2=0)
    right, risks = model.predict_responses(so_far).iloc[0], {}
    for item in so_far.columns[2:]:
        mastery = model.predict_proba(pd.concat([so_far.assign(**{item: y}) for y in (0, 1)]))
        risks[item] = (mastery * (1 - mastery)).sum(axis=1) @ [1 - right[item], right[item]]
    chosen = qml.next_items(model, so_far, sure=1).iloc[0, 0]
    assert risks[chosen] < min(risks.values()) + 0.1 * np.ptp(list(risks.values()))


def test_it_asks_until_all_are_sure_and_never_twice(test, model, blank):
    while len(items := qml.next_items(model, blank)[1].dropna()):
        for person, item in items.items():
            assert np.isnan(blank.loc[person, item])
            blank.loc[person, item] = test.responses.loc[person, item]
    mastery = model.predict_proba(blank)
    has_items_left = blank.isna() @ test.q_matrix > 0
    assert (np.maximum(mastery, 1 - mastery) >= 0.85)[has_items_left].all().all()
    assert (blank.notna() @ test.q_matrix > 0).all().all()
    assert blank.notna().to_numpy().mean() < 0.35


def test_a_second_item_allows_for_the_first(test, model, blank):
    items = qml.next_items(model, blank[:1], n=2).iloc[0]
    assert test.q_matrix.loc[items].sum().max() == 1


def test_skills_and_a_pool_narrow_the_choice(test, model, blank):
    items = qml.next_items(model, blank[:1], n=3, attributes="A2").iloc[0]
    assert test.q_matrix.loc[items, "A2"].all()
    items = qml.next_items(model, blank[:1], n=3, pool=["Item5", "item7"]).iloc[0].tolist()
    assert set(items[:2]) == {"Item5", "Item7"} and items[2] is None
    assert qml.next_items(model, blank, pool=[]).isna().all().all()
    with pytest.raises(qml.InputError, match="no item 'Item99'"):
        qml.next_items(model, blank, pool=["Item99"])


def test_items_not_yet_asked_may_be_left_out(model, blank):
    so_far = blank[:1].assign(Item1=1, Item2=0)
    expected = qml.next_items(model, so_far, n=3).iloc[0].tolist()
    for form in so_far.dropna(axis=1), so_far.iloc[0].dropna(), {"item2": 0, "Item1": 1}:
        assert qml.next_items(model, form, n=3).iloc[0].tolist() == expected
    assert qml.next_items(model, {}).equals(qml.next_items(model, blank[:1]).set_axis([0]))
    with pytest.raises(qml.InputError):
        qml.next_items(model, {"Item99": 1})


def test_randomness_spreads_the_items(model, blank):
    first, again = (qml.next_items(model, blank, randomness=0.5, random_state=1) for _ in "12")
    assert first[1].nunique() > 2 and first.equals(again)


@pytest.mark.parametrize("kind", [qml.PartialMastery, qml.GDINA])
def test_partial_credit(test, blank, kind):
    scores = test.responses.copy()
    scores.iloc[:, :3] += np.random.default_rng(0).random((300, 3)) < 0.7 * scores.iloc[:, :3]
    model = kind(test.q_matrix, max_score=[2] * 3 + [1] * 21).fit(scores)
    items = qml.next_items(model, blank[:2].assign(Item1=2), n=23, sure=1)
    assert set(items.iloc[0]) == set(blank.columns[1:])


def test_a_tracker_takes_a_log_or_a_state(practice, tracker, log):
    early = log[(log.index % 40 < 5) & (log.index < 200)]
    items = qml.next_items(tracker, early, n=2, sure=1)
    for person, state in tracker.states(early).items():
        own = qml.next_items(tracker, state, n=2, sure=1).iloc[0].tolist()
        assert own == items.loc[person].tolist()
        assert not early.query("user_id == @person")["item_id"].isin(own).any()
    first = qml.next_items(tracker, tracker.new_state(), attributes=["A3"], sure=1).iloc[0, 0]
    assert practice.q_matrix.loc[first, "A3"]
