"""A review sheet whose names a spreadsheet has taken for numbers or dates."""

import pandas as pd
import pytest

from qml.analysis.decisions import read_decisions, review_form
from qml.errors import InputError


def form_for(items, attributes, item, attribute):
    q = pd.DataFrame(1, items, attributes)
    entry = {"item": [item], "attribute": [attribute], "reason": "probably wrong"}
    return review_form(pd.DataFrame(entry), q, None), q


@pytest.mark.parametrize(
    ("names", "saved"),
    [
        (["1.1", "1.10"], "1.1"),
        (["1.1", "1.10"], "1,1"),
        (["1.10", "1.1"], "1.10"),
        (["1.2", "1.10"], "1.1"),
        (["7", "007"], "7"),
        (["1-1", "1-2"], "2-Jan"),
        (["1-1", "1-2"], "1月2日"),
    ],
)
def test_the_entry_that_was_proposed_is_changed(tmp_path, names, saved):
    form, q = form_for(names, names, names[1], names[1])
    form.assign(item=saved, attribute=saved).to_csv(path := tmp_path / "review.csv", index=False)
    assert read_decisions(path, q) == {(names[1], names[1]): True}


def test_added_row_that_could_mean_two_items_is_refused():
    form, q = form_for(["1.1", "1.10", "2"], ["A", "B"], "2", "A")
    with pytest.raises(InputError, match=r"could mean '1.1', '1.10'.*\[1.1\] \[A\]"):
        read_decisions(form.assign(item="1.1"), q)
    assert read_decisions(form.assign(item="1.1", entry="[1.1] [A]"), q) == {("1.1", "A"): True}


def test_attributes_of_a_bank_that_differ_in_case_alone():
    form, q = form_for(["I1"], ["Ratio", "ratio"], "I1", "ratio")
    assert read_decisions(form, q) == {("I1", "ratio"): True}
