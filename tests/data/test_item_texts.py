import warnings

import pytest

import qml

TEXTS = {"Q1": "3 + 4", "Q2": "12 less 9", "Q3": "Do both"}
FILES = {
    "table": "item,Question text,add,borrow\nQ1,3 + 4,1,0\nQ2,12 less 9,0,1\nQ3,Do both,1,1",
    "Chinese": "期末\n题号,add,borrow,题干\nQ1,1,0,3 + 4\nQ2,0,1,12 less 9\nQ3,1,1,Do both",
    "lists": "item,stem,skills\nQ1,3 + 4,add\nQ2,12 less 9,borrow\nQ3,Do both,add;borrow",
}


@pytest.mark.parametrize("layout", FILES)
def test_texts_go_with_the_q_matrix(tmp_path, layout):
    (tmp_path / "q.csv").write_text(FILES[layout], encoding="utf-8")
    with warnings.catch_warnings(record=True, action="always") as caught:
        q = qml.read_q_matrix(tmp_path / "q.csv")
    assert q.to_dict("list") == {"add": [1, 0, 1], "borrow": [0, 1, 1]}
    assert q.attrs == {"item_texts": TEXTS}
    assert not [warning for warning in caught if "holds no entries" in str(warning.message)]


def test_an_attribute_called_text_is_no_text(tmp_path):
    (tmp_path / "q.csv").write_text("question,text,graph\nQ1,1,0\nQ2,0,1\nQ3,1,1")
    q = qml.read_q_matrix(tmp_path / "q.csv")
    assert q.columns.tolist() == ["text", "graph"] and q.attrs == {}
