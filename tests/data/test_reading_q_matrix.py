import numpy as np
import pandas as pd
import pytest

import qml
from qml.errors import DataWarning, InputError
from qml.io.reading import read_locked

EXPECTED = pd.DataFrame(
    [[1, 0], [0, 1], [1, 1], [1, 0], [0, 1]],
    pd.Index([f"E{n}" for n in range(1, 6)], name="item"),
    ["add", "carry"],
)
CLEAN = EXPECTED.to_csv()
TICKS = EXPECTED.replace({0: "", 1: "x"})


@pytest.fixture
def read(tmp_path):
    def read(text, reader=qml.read_q_matrix, **options):
        (path := tmp_path / "q.csv").write_text(text, encoding="utf-8")
        return reader(path, **options)

    return read


VARIANTS = {
    "clean": CLEAN,
    "transposed": EXPECTED.T.to_csv(),
    "transposed with its corner": EXPECTED.T.to_csv(index_label="item"),
    "blanks": EXPECTED.replace(0, "").to_csv(),
    "ticks": TICKS.to_csv(),
    "transposed ticks": TICKS.T.to_csv(),
    "trimmed ticks": TICKS.to_csv(lineterminator="\n").replace(",\n", "\n"),
    "Chinese ticks": TICKS.replace("x", "√").to_csv(index_label="题号"),
    "yes and no": EXPECTED.replace({0: "No", 1: "Yes"}).to_csv(),
    "booleans": EXPECTED.astype(bool).to_csv(sep="\t"),
    "decimal commas": EXPECTED.astype(float).to_csv(sep=";", decimal=","),
    "title": "Q-matrix, second draft\n\n" + CLEAN + "\n,,\n",
    "group headings": ",Attributes,\n" + CLEAN,
    "unnamed corner": CLEAN.replace("item", ""),
    "row numbers": EXPECTED.reset_index().set_axis(range(1, 6)).to_csv(),
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("text", VARIANTS.values(), ids=VARIANTS)
def test_variant_reads_as_the_clean_file(read, text):
    pd.testing.assert_frame_equal(read(text), EXPECTED)


def test_column_of_comments_is_left_out_with_a_warning(read):
    text = EXPECTED.assign(notes=["", "ask the author", "", "", ""]).to_csv()
    with pytest.warns(DataWarning, match="'notes'"):
        pd.testing.assert_frame_equal(read(text), EXPECTED)


@pytest.mark.parametrize("index", [True, False])
@pytest.mark.parametrize("header", [True, False])
@pytest.mark.parametrize("table", [EXPECTED, EXPECTED.T, TICKS, EXPECTED[["add"]].clip(1)])
def test_names_may_be_absent(read, table, index, header):
    expected = EXPECTED if table.size == EXPECTED.size else table
    np.testing.assert_array_equal(read(table.to_csv(index=index, header=header)), expected)


def test_numbered_items(read):
    assert read("no,a,b\n1,1,0\n2,0,1\n3,1,1\n").index.tolist() == ["1", "2", "3"]
    assert read('"","V1","V2"\n"1",1,0\n"2",0,1\n"3",1,1\n').shape == (3, 2)


def test_nearly_square_file_is_settled_by_names_or_refused(read):
    text = "item,u,v,w\nadd,1,0,1\ncarry,0,1,1\n"
    with pytest.raises(InputError, match="may be transposed"):
        read(text)
    assert read(text, items=["U", "V", "W"]).shape == (3, 2)
    assert read(text, items=["add", "carry"]).shape == read(text, transposed=False).shape == (2, 3)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN.replace("E3,1,1", "E3,1,2"), "item 'E3', attribute 'carry' holds '2'"),
        (CLEAN.replace("E3,1,1", "E3,1?,1"), "item 'E3', attribute 'add' holds '1\\?'"),
        (CLEAN.replace("E3,1,1", "E3,1,"), "item 'E3', attribute 'carry' is empty"),
        (CLEAN.replace("E3,1,1", "E3,0,0"), "no attribute to item 'E3'"),
        (EXPECTED.assign(borrow=0).to_csv(), "no item to attribute 'borrow'"),
        (CLEAN.replace("E3", "e1"), "more than one item named 'E1', 'e1'"),
        (CLEAN.replace("carry", "add"), "more than one attribute named 'add'"),
        (CLEAN.replace("E3", ""), "Line 4 .* no name"),
        (CLEAN.replace("carry", ""), "Column 3 .* no heading"),
    ],
)
def test_fault_is_named(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)


def test_locked_entries(read):
    locked = read("item,add,carry,borrow\nE2,x,,0\nE5,,,\n", read_locked)
    assert locked.index.tolist() == ["E2", "E5"]
    assert locked.to_numpy().tolist() == [[True, False, False], [False] * 3]
