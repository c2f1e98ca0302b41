"""Times as people save them."""

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_series_equal

import qml

LAYOUTS = [
    {"timestamp": "%Y-%m-%dT%H:%M:%S+08:00"},
    {"created_at": "%Y-%m-%d %H:%M:%S UTC"},
    {"答题时间": "%Y/%m/%d %H:%M"},
    {"时间": "%Y年%m月%d日 %H:%M"},
    {"Timestamp": "%m/%d/%y %I:%M %p"},
    {"answered_at": "%d.%m.%Y %H:%M:%S"},
    {"Completed": "%A, %d %B %Y, %I:%M %p"},
    {"time": "%H:%M", "date": "%d/%m/%y"},
]


@pytest.mark.parametrize("layout", LAYOUTS, ids=str)
def test_written_dates_give_the_order_and_the_pauses(forgetful, layout):
    log, tracker = forgetful
    log = log[:1200]
    written = {
        at: [time.strftime(form) for time in log["timestamp"]] for at, form in layout.items()
    }
    shuffled = log.drop(columns="timestamp").assign(**written).sample(frac=1, random_state=0)
    assert_series_equal(tracker.predict_log(shuffled).sort_index(), tracker.predict_log(log))


def test_what_orders_the_lines_and_what_does_not(practice, tracker, log):
    times, numbers = practice.log["timestamp"], np.random.default_rng(0).integers(1, 9, len(log))
    for table in (
        log.assign(time=times.astype("int64")).sample(frac=1, random_state=0),
        log.assign(order_id=log.index, date=times.dt.date).sample(frac=1, random_state=0),
        log.assign(date=times.dt.date)[::-1],
        log.assign(timestamp=times.astype(str).mask(log.index % 9 == 0, "")),
        log.assign(time=numbers, attempt=numbers, date=None),
        log.assign(time="00:00:35", order=log.index % 10),
    ):
        assert_series_equal(tracker.predict_log(table).sort_index(), tracker.predict_log(log))


@pytest.mark.parametrize(
    ("dates", "cause"),
    [(["3/4/25", "4/3/25"], "day or the month"), (["3月1日", "3月2日"], "a year")],
)
def test_an_unknown_order_is_refused_and_never_taken_as_a_test(practice, log, dates, cause):
    dated = log.assign(date=np.resize(dates, len(log)))
    for call in (
        qml.MasteryTracker(practice.q_matrix).fit,
        lambda X: qml.analyze(X, practice.q_matrix),
    ):
        with pytest.raises(qml.InputError, match=cause):
            call(dated)


def test_a_pause_is_not_guessed_from_an_ambiguous_date(forgetful):
    log, tracker = forgetful
    day = log[:10].assign(timestamp="01/03/2026")
    expected = tracker.predict_log(day.assign(timestamp=pd.Timestamp("2026-03-01")))
    assert_series_equal(tracker.predict_log(day), expected)
    with pytest.raises(qml.InputError, match="day or the month"):
        tracker.predict_log(day, resume=True)
    with pytest.raises(qml.InputError, match="a date such as"):
        tracker.update(tracker.new_state(), "Item1", 1, "01/03/2026")
