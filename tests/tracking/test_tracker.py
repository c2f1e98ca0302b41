import json
import pickle
from concurrent.futures import ThreadPoolExecutor
from copy import deepcopy
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal, assert_series_equal
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.metrics import log_loss, roc_auc_score

import qml
from qml.errors import LimitError
from qml.tracking.curves import learning_gains
from qml.tracking.filter import MEMORY_SPAN

REAL_LOG = Path(__file__).parents[3] / "shared" / "logs" / "assistments09"


def one_at_a_time(tracker, lines):
    state, predicted = tracker.new_state(), []
    for line in lines.itertuples():
        time = getattr(line, "timestamp", None)
        predicted.append(tracker.predict_answer(state, line.item_id, time))
        state = tracker.update(state, line.item_id, line.correct, time)
        state = json.loads(json.dumps(state, sort_keys=True, allow_nan=False))
    return state, predicted


@pytest.mark.parametrize("line", [0, 1, 17, 39])
def test_no_line_sees_its_own_or_a_later_answer_or_another_person(tracker, log, line):
    is_past = (log["user_id"] == "P1") & (log.index < line)
    changed = log.assign(correct=log["correct"].where(is_past, 1 - log["correct"]))
    before, after = tracker.predict_log(log), tracker.predict_log(changed)
    assert (before[: line + 1] == after[: line + 1]).all()
    assert (before[line + 1 : 40] != after[line + 1 : 40]).all()


def test_persons_may_be_interleaved_and_times_give_the_order(forgetful):
    log, tracker = forgetful
    expected = tracker.predict_log(log)
    shuffled = log.sample(frac=1, random_state=0)
    for table in shuffled, shuffled.astype({"timestamp": str}):
        assert_series_equal(tracker.predict_log(table), expected[table.index])


@pytest.mark.parametrize("is_timed", [False, True])
def test_one_answer_at_a_time_equals_the_batch(tracker, log, forgetful, is_timed):
    log, tracker = forgetful if is_timed else (log, tracker)
    lines = log[log["user_id"] == "P2"]
    state, predicted = one_at_a_time(tracker, lines)
    assert predicted == pytest.approx(tracker.predict_log(lines).tolist(), abs=1e-12)
    for kept in state, tracker.states()["P2"]:
        found = pd.DataFrame(tracker.read(kept))
        assert np.allclose(found["probability"], tracker.predict_proba(log).loc["P2"], atol=1e-12)
        assert np.allclose(found["level"], tracker.predict_level().loc["P2"], atol=1e-12)


def test_a_state_stays_small_and_still_equals_the_batch(tracker):
    items = [f"new{number}" for number in range(MEMORY_SPAN + 30)]
    tracker = deepcopy(tracker).add_items(dict.fromkeys(items, "A1"))
    # These items come back just within the span, and just past it.
    asked = [*items[: MEMORY_SPAN + 1], items[0], items[1], *items[-20:], items[2]]
    lines = pd.DataFrame({"user_id": 1, "item_id": asked, "correct": np.arange(len(asked)) % 2})
    state, predicted = one_at_a_time(tracker, lines)
    assert len(state["items"]) <= MEMORY_SPAN + 1
    assert predicted == pytest.approx(tracker.predict_log(lines).tolist(), abs=1e-12)
    assert state["items"].keys() == tracker.states(lines)[1]["items"].keys()


def test_threads_share_a_tracker_and_a_state(tracker, log):
    parts = [lines for _, lines in log[:400].groupby("user_id")]
    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(lambda lines: one_at_a_time(tracker, lines), parts))
    assert found == [one_at_a_time(tracker, lines) for lines in parts]
    before = deepcopy(state := found[0][0])
    assert tracker.update(state, "Item1", True) != state == before


@pytest.mark.parametrize("learning", ["gradual", "sudden"])
def test_verdicts_about_now_are_right_as_often_as_stated(learning):
    practice = qml.simulate_practice(700, 4, 40, 40, learning=learning)
    tracker = qml.MasteryTracker(practice.q_matrix, mastery_level=0.6)
    mastery = tracker.fit(practice.log.drop(columns="timestamp")).predict_proba()
    right = (tracker.predict() == (practice.levels > 0.6)).to_numpy().mean()
    assert right > 0.83
    assert right == pytest.approx(np.maximum(mastery, 1 - mastery).to_numpy().mean(), abs=0.02)
    assert (tracker.predict_level() - practice.levels).mean().abs().max() < 0.04


def test_a_class_that_has_all_learnt_is_not_split_in_two():
    practice = qml.simulate_practice(100, 2, 20, 60, learning="sudden", pace=3)
    assert qml.MasteryTracker(practice.q_matrix).fit(practice.log).predict().mean().min() > 0.9


def test_time_is_used_only_where_it_predicts_better(practice, forgetful):
    assert not qml.MasteryTracker(practice.q_matrix).fit(practice.log).uses_time_
    log, tracker = forgetful
    state = tracker.new_state()
    for _ in range(6):
        state = tracker.update(state, "Item1", 1, "2025-03-01")
    soon, late = (tracker.predict_answer(state, "Item3", f"2025-{at}-01") for at in ("03", "06"))
    assert tracker.uses_time_ and late < soon - 0.1
    with pytest.raises(qml.InputError, match="needs its time"):
        tracker.predict_log(log.drop(columns="timestamp"))
    with pytest.raises(qml.InputError, match="as dates"):
        tracker.update(state, "Item1", 1, 12345)
    with pytest.raises(qml.InputError, match="measures time otherwise"):
        tracker.read(state | {"clock": None})
    with pytest.raises(qml.InputError, match="lines that come after"):
        tracker.partial_fit(log)


def test_a_short_log_day_by_day_equals_all_at_once(practice, log, tracker):
    daily, days = qml.MasteryTracker(practice.q_matrix), log.groupby(log.index % 40 // 10)
    for _, day in days:
        daily.partial_fit(day)
    assert_frame_equal(daily.predict_proba(), tracker.predict_proba())


def test_a_long_log_goes_on_from_its_posterior(practice, log, tracker, monkeypatch):
    monkeypatch.setattr("qml.tracking.tracker._KEPT_LINES", 0)
    is_late = log.index % 40 >= 30
    daily = qml.MasteryTracker(practice.q_matrix).fit(log[~is_late]).partial_fit(log[is_late])
    assert daily.states()["P1"]["person"][0] == 40
    assert (daily.predict_level() - tracker.predict_level()).abs().mean().max() < 0.03
    losses = [log_loss(log["correct"], each.predict_log(log)) for each in (daily, tracker)]
    assert losses[0] < losses[1] + 0.005


def test_known_persons_can_resume(practice, log):
    is_late = log.index % 40 >= 30
    tracker = qml.MasteryTracker(practice.q_matrix).fit(log[~is_late])
    resumed = tracker.predict_log(log[is_late], resume=True)
    assert_series_equal(resumed, tracker.predict_log(log)[is_late])


def test_a_new_item_starts_from_its_skills_and_is_then_learnt(tracker, log):
    tracker = deepcopy(tracker)
    with pytest.raises(qml.InputError, match=r"lacks item 'hard'.*add_items"):
        tracker.update(tracker.new_state(), "hard", 1)
    before = tracker.predict_proba()
    tracker.add_items({"hard": ["A1", "A2"]})
    skills = tracker.parameters_.loc[["A1", "A2"], "ease"].mean()
    assert tracker.item_ease_.loc["hard", "ease"] == pytest.approx(skills)
    assert_frame_equal(tracker.predict_proba(), before)
    tracker.partial_fit(log[::40].assign(item_id="hard", correct=0))
    assert tracker.predict_answer(tracker.new_state(), "hard") < 0.25
    with pytest.raises(qml.InputError, match="known already"):
        tracker.add_items({"hard": "A3"})


def test_partial_credit_counts_as_a_share(practice, log):
    scores = log["correct"] * 2 + (log.index % 3 == 0)
    points = qml.MasteryTracker(practice.q_matrix, max_score=3).fit(log.assign(correct=scores))
    shares = qml.MasteryTracker(practice.q_matrix).fit(log.assign(correct=scores / 3))
    assert_frame_equal(points.predict_level(), shares.predict_level())
    assert points.predict_log(log.assign(correct=scores)).mean() == pytest.approx(
        scores.mean() / 3, abs=0.01
    )


def test_every_form_of_q_gives_the_same(practice, log, tracker):
    q = practice.q_matrix
    pairs = q.stack().loc[lambda entries: entries == 1].index.to_frame(False, ["item_id", "skill"])
    for form in pairs, pairs.groupby("item_id")["skill"].agg(list).to_dict():
        found = qml.MasteryTracker(form).fit(log).predict_proba()
        assert_frame_equal(found, tracker.predict_proba(), check_like=True, atol=1e-4)


def test_a_line_without_a_score_is_predicted_and_changes_nothing(tracker, log):
    blank = log.assign(correct=log["correct"].mask((log.index % 7 == 0) | (log.index < 40)))
    predicted = tracker.predict_log(blank)
    assert predicted.notna().all() and tracker.predict_proba(blank).loc["P1"].isna().all()
    assert_series_equal(predicted[blank.dropna().index], tracker.predict_log(blank.dropna()))


def test_it_is_saved_pickled_and_cloned(forgetful, tmp_path):
    log, tracker = forgetful
    qml.save(tracker, tmp_path / "model.skops")
    for copy in qml.load(tmp_path / "model.skops"), pickle.loads(pickle.dumps(tracker)):
        assert_frame_equal(copy.predict_proba(), tracker.predict_proba())
        assert_series_equal(copy.predict_log(log), tracker.predict_log(log))
        assert not copy.drop_persons().states()
    with pytest.raises(NotFittedError):
        clone(tracker).predict_log(log)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda log: log.drop(columns="correct"), "user_id, item_id and correct"),
        (lambda log: log.replace({"correct": {0: 9}}), "score 9.*max_score"),
        (lambda log: log.assign(correct="maybe"), "score 'maybe'"),
        (lambda log: log.assign(user_id=None), "lacks its person"),
        (lambda log: log[:0], "no answers"),
    ],
)
def test_a_faulty_log_is_refused(practice, log, change, message):
    with pytest.raises(qml.InputError, match=message):
        qml.MasteryTracker(practice.q_matrix).fit(change(log))


def test_a_faulty_state_is_refused(tracker):
    for state in json.dumps(tracker.new_state()), tracker.new_state() | {"person": [1]}:
        with pytest.raises(qml.InputError, match="state"):
            tracker.read(state)


def test_a_large_bank_fits_and_a_larger_one_is_refused(log):
    items = np.arange(100_000)
    lines = log[:200].assign(item_id=np.arange(200) * 499)
    pairs = pd.DataFrame({"item_id": items, "skill": items % 2000})
    assert qml.MasteryTracker(pairs).fit(lines).predict_proba().shape == (5, 2000)
    with pytest.raises(LimitError, match="5,000 attributes"):
        qml.MasteryTracker(pairs[:6000].assign(skill=items[:6000])).fit(lines)


def gains(log, q):
    tracing = qml.MasteryTracker(q).fit(log[:40]).tracing_
    return learning_gains(tracing.read(log), tracing.tags)


def test_learning_is_told_from_easier_items_and_from_second_tries(practice, log):
    q, still = practice.q_matrix, qml.simulate_practice(150, 3, 30, 40, pace=0).log
    assert gains(log, q)[1] and not gains(still, q)[1]
    rising = np.random.default_rng(0).random((150, 30)) < np.linspace(0.2, 0.9, 30)
    test = pd.DataFrame(rising, columns=q.index.rename("item_id")).rename_axis("user_id").stack()
    table, shows_learning = gains(test.rename("correct").reset_index(), q)
    assert table.isna().all().all() and not shows_learning
    again = pd.concat([still, still[still["correct"] == 0].assign(correct=1)])
    assert not gains(again.sort_index(kind="stable"), q)[1]


@pytest.mark.skipif(not REAL_LOG.is_dir(), reason="the public log is not in ../shared/logs")
def test_the_next_answer_in_a_real_log():
    train, test, q = (pd.read_csv(REAL_LOG / f"{name}.csv") for name in ("train", "test", "skills"))
    predicted = qml.MasteryTracker(q).fit(train).predict_log(test)
    gaps = (test["correct"] - predicted).groupby((10 * predicted).astype(int)).sum()
    assert roc_auc_score(test["correct"], predicted) >= 0.785
    assert gaps.abs().sum() / len(test) <= 0.01
