from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import qml
from qml.data.answer_log import AnswerLog
from qml.data.q_matrix import validate_q_matrix
from qml.data.response_data import match_responses
from qml.data.scales import Scale, on_whole_points
from qml.errors import DataWarning, InputError


@pytest.fixture
def log(X):
    rows = X.rename_axis(columns="item").stack().rename("score").reset_index()
    return rows.sample(frac=1, random_state=0)


@pytest.mark.parametrize(
    "header",
    [
        False,
        ["user_id", "problem_id", "correct"],
        ["stu_id", "exer_id", "is_correct"],
        ["学号", "题号", "得分"],
        ["wer", "was", "wie"],
    ],
    ids=str,
)
def test_shuffled_log_meets_an_unnamed_q_matrix_by_number(X, q, log, save, header):
    table = qml.read_responses(save(log.to_csv(index=False, header=header)))
    np.testing.assert_array_equal(qml.clean(table, q.to_numpy()).responses.loc[X.index], X)


def test_absent_line_moves_no_item(X, q, log, save):
    table = qml.read_responses(save(log.sort_index()[1:].to_csv(index=False)))
    expected = X.astype(float)
    expected.iloc[0, 0] = np.nan
    np.testing.assert_array_equal(qml.clean(table, q.to_numpy()).responses, expected)


def test_order_of_first_appearance_is_never_used(q, log, save):
    log["item"] = log["item"].map(dict(zip(q.index, "lkjihgfedcba", strict=True)))
    with pytest.raises(InputError, match="not in the order of the test"):
        qml.clean(qml.read_responses(save(log.to_csv(index=False))), q.to_numpy())


@pytest.mark.parametrize("header", [False, ["a", "b", "c", "d"]])
def test_unknown_layout_points_to_long(X, q, log, save, header):
    path = save(log.assign(when=range(5000, 5480)).to_csv(index=False, header=header))
    with pytest.raises(InputError, match="--long"):
        qml.clean(qml.read_responses(path), q)
    np.testing.assert_array_equal(qml.read_responses(path, long=["1", "2", "3"]).loc[X.index], X)


def test_persons_keep_their_own_columns(X, log, save):
    log = log.assign(name="N" + log["id"], seconds=range(len(log)))
    table = qml.read_responses(save(log.to_csv(index=False)))
    assert list(table) == ["name", *X] and (table["name"] == "N" + table.index).all()


REPEATS = """user,item,score,timestamp
Li,Q1,1,2026-05-04 10:00
Li,Q1,0,2026-05-04 09:00
Li,Q1,0,2026-05-04 11:00
Li,Q2,,2026-05-04 09:00
Li,Q2,1,2026-05-04 10:00
Li,Q2,0,2026-05-04 11:00
"""


@pytest.mark.parametrize(
    ("attempt", "expected"), [(None, [0, 1]), ("last", [0, 0]), ("best", [1, 1])]
)
def test_attempts_go_by_time(save, attempt, expected):
    with pytest.warns(DataWarning, match=f"2 case.*The {attempt or 'first'} attempt"):
        assert qml.read_responses(save(REPEATS), attempt=attempt).loc["Li"].tolist() == expected


def test_best_attempt_is_the_right_one_in_any_words(save):
    path = save("user,item,score\nLi,Q1,B\nLi,Q1,A\nLi,Q1,C\n")
    with pytest.warns(DataWarning):
        assert qml.read_responses(path, key={"Q1": "A"}, attempt="best").iloc[0, 0] == 1
    with pytest.raises(InputError, match="attempt"):
        qml.read_responses(path, attempt="worst")


def test_cleaning_log_says_which_attempt_counted(command, X, q, log, save, tmp_path):
    twice = pd.concat([log, log.assign(score=1 - log["score"])])
    files = save(twice.to_csv(index=False)), save(q.to_csv(), "q.csv")
    for options, expected in (([], X), (["--attempt", "last"], 1 - X)):
        result = command("check", *files, *options, "--out", tmp_path / "out")
        assert f"The {(options or ['first'])[-1]} attempt was used" in result.out
        found = qml.read_responses(tmp_path / "out" / "cleaned_responses.csv")
        np.testing.assert_array_equal(found.loc[X.index], expected)


def test_a_sparse_log_takes_its_scale_without_being_widened(X, q, monkeypatch):
    wide = match_responses(
        (X * 5 + 2 * X[::-1].to_numpy()).mask(np.eye(*X.shape) > 0),
        validate_q_matrix(q),
        max_score=7,
    )
    sparse = replace(wide, scores=AnswerLog.of(wide.scores))
    with monkeypatch.context() as patch:
        patch.delattr(AnswerLog, "__array__")
        scale = Scale.seen_in(sparse, np.full(12, 7.0), None)
        ranks = scale.categories(sparse)
        points = on_whole_points(ranks)
    assert scale.levels[0].tolist() == [0, 2, 5, 7]
    np.testing.assert_array_equal(ranks.scores, scale.categories(wide).scores)
    np.testing.assert_array_equal(points.scores, wide.scores)


@pytest.mark.parametrize(
    ("later", "earlier", "basis"),
    [
        ("1/20/2024 9:00", "9/15/2023 9:00", "'date'"),
        ("2024/1/2 9:00", "2023/9/15 9:00", "'date'"),
        ("3/1/2024", "2/11/2024", "the order of the lines"),
    ],
)
def test_attempts_go_by_dates_that_leave_no_doubt(save, later, earlier, basis):
    path = save(f"user,item,score,date\nLi,Q1,1,{later}\nLi,Q1,0,{earlier}\n")
    with pytest.warns(DataWarning, match=f"going by {basis}"):
        assert qml.read_responses(path).iloc[0, 0] == (basis != "'date'")
