import numpy as np
import pandas as pd
import pytest

import qml
from qml.errors import DataWarning, InputError

SPELLINGS = ["{}", "Q{}", "Q{:02}", "Item {}", "Q. {} /1.00", "{0}、第{0}题图形", "第{}题", "E{}"]


def respelled(table, spelling):
    return table.rename(columns=lambda name: spelling.format(int(name[1:])))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("in_responses", SPELLINGS)
@pytest.mark.parametrize("in_q_matrix", ["{}", "Q{}", "题{}"])
def test_items_are_matched_by_number(X, q, in_responses, in_q_matrix):
    table = respelled(X, in_responses).sample(frac=1, axis=1, random_state=0).assign(name="Li")
    np.testing.assert_array_equal(qml.clean(table, respelled(q.T, in_q_matrix).T).responses, X)


@pytest.mark.parametrize(
    "spellings", [("pre{}", "post{}"), ("Q{}_post",), ("Q{}a", "Q{}b"), ("Q1{}",)], ids=str
)
def test_numbers_that_are_not_one_to_one_are_refused(X, q, spellings):
    table = pd.concat([respelled(X, spelling) for spelling in spellings], axis=1)
    with pytest.raises(InputError, match=r"No column|the test.s items 2 times"):
        qml.clean(table, q.rename(index="{}_pre".format) if "_post" in spellings[0] else q)


@pytest.mark.parametrize(
    "headings", [("{}. Add", "{}. Add [Score]", "{}. Add [Feedback]"), ("Question {}", "Points{}")]
)
def test_among_an_items_numbered_columns_its_scores_are_taken(X, q, headings):
    parts = [respelled(X if at == 1 else 1 - X, name) for at, name in enumerate(headings)]
    np.testing.assert_array_equal(qml.clean(pd.concat(parts, axis=1), q).responses, X)


def test_columns_sorted_as_text_meet_an_unnamed_q_matrix_by_number(X, q):
    table = X.sort_index(axis=1)
    np.testing.assert_array_equal(qml.clean(table, q.to_numpy()).responses, X)
    with pytest.warns(DataWarning, match="by number"):
        assert qml.GDINA(q.to_numpy(), "dina").fit(table).q_.items.tolist() == list(X)
    for call in (qml.clean, lambda X, q: qml.GDINA(q).fit(X)):
        with pytest.raises(InputError, match="not in the order of the test"):
            call(table.drop(columns="Q5"), q.drop("Q5").to_numpy())


def test_q_matrix_sorted_as_text_meets_a_file_without_header_by_number(X, q, save):
    table = qml.read_responses(save(X.to_csv(header=False)))
    np.testing.assert_array_equal(qml.clean(table, q.sort_index()).responses[list(X)], X)


def test_attributes_named_like_items_do_not_turn_the_q_matrix(X, q, save):
    path = save(q.set_axis(["Q1", "Q2", "Q3"], axis=1).to_csv(index=False))
    np.testing.assert_array_equal(qml.read_q_matrix(path, items=X.columns), q)


def test_responses_with_items_in_rows(X, q, save):
    path = save(X.T.to_csv(index_label="item"))
    with pytest.raises(InputError, match="--transposed"):
        qml.clean(qml.read_responses(path), q)
    found = qml.read_responses(path, transposed=True)
    pd.testing.assert_frame_equal(found, X, check_dtype=False, check_names=False)
