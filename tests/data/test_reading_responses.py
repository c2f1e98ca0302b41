import io
import warnings

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import qml
from qml.errors import DataWarning, InputError

CLEAN = "person,E1,E2,E3\n007,1,0,1\n008,0,,1\n009,,,\n010,1,1,0\n"
SCORES = [[1, 0, 1], [0, np.nan, 1], [np.nan] * 3, [1, 1, 0]]
EXPECTED = pd.DataFrame(
    SCORES, pd.Index(["007", "008", "009", "010"], name="person"), ["E1", "E2", "E3"]
)


@pytest.fixture
def read(tmp_path):
    def read(text, saved_as="utf-8", **options):
        path = tmp_path / "responses.csv"
        path.write_bytes(text.encode(saved_as))
        return qml.read_responses(path, **options)

    return read


def respell(one="1", zero="0", gap="", separator=","):
    rows = [line.split(",") for line in CLEAN.splitlines()]
    spellings = {"1": one, "0": zero, "": gap}
    return "".join(separator.join(spellings.get(c, c) for c in row) + "\n" for row in rows)


VARIANTS = {
    "semicolons": respell(separator=";"),
    "tabs": respell(separator="\t"),
    "full-width commas": respell(separator="，"),
    "spaces": respell(gap="NA", separator="  "),
    "padding": respell(separator=" , "),
    "decimal commas": respell("1,0", "0,0", separator=";"),
    "quoted decimal commas": respell('"1,0"', '"0,0"'),
    "decimal points": respell("1.0", "0.00"),
    "booleans": respell("TRUE", "false"),
    "full-width digits": respell("１", "０"),
    **{f"gap {gap!r}": respell(gap=gap) for gap in ["  ", "NA", "NaN", ".", "#NULL!", "#N/A"]},
    "byte-order mark": "\ufeff" + CLEAN,
    "Windows line ends": CLEAN.replace("\n", "\r\n"),
    "old Mac line ends": CLEAN.replace("\n", "\r"),
    "title": "Grammar test, spring\nExported: 2024\n\n" + CLEAN,
    "padded title": "Grammar test,,,\n,,,\n" + CLEAN,
    "wordy title": "Test,grammar,form B\n" + CLEAN,
    "separator line": "sep=;\n" + respell(separator=";"),
    "empty rows": CLEAN.replace("\n008", "\n\n,,,\n008") + ",,,\n\n",
    "empty columns": "".join(f",{line},,\n" for line in CLEAN.splitlines()),
    "trailing separators": CLEAN.replace("\n", ",\n").replace(",\n", "\n", 1),
    "R's row numbers": "".join(f'"{n or ""}",{line}\n' for n, line in enumerate(CLEAN.split())),
    "R's unnamed column": CLEAN.replace("person", '""'),
    "R's write.table": respell(gap="NA", separator=" ").replace("person ", ""),
    "IDs last": "".join(",".join(np.roll(line.split(","), -1)) + "\n" for line in CLEAN.split()),
    "header repeated": CLEAN.replace("009", "person,E1,E2,E3\n009"),
    "long": EXPECTED.reset_index().melt("person", None, "item", "score").to_csv(index=False),
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("text", VARIANTS.values(), ids=VARIANTS)
def test_variant_reads_as_the_clean_file(read, text):
    pd.testing.assert_frame_equal(read(text), EXPECTED)


@pytest.mark.parametrize(
    "line",
    ["Total,2,1,2", "合计,2,1,2", "Mean,1,1,1", "Source: the exam office,,,", "# end", "```"],
)
def test_line_below_the_table_is_left_out_with_a_warning(read, line):
    with pytest.warns(DataWarning, match="Line 6"):
        pd.testing.assert_frame_equal(read(f"{CLEAN}{line}\n"), EXPECTED)


@pytest.mark.parametrize(
    "encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "gbk"]
)
@pytest.mark.parametrize("repeats", [1, 3000])
@pytest.mark.parametrize(
    "header", ["学号,第一题,第二题", "姓名,题1,题2", "考号,加法,减法", "学生,E1,E2"]
)
def test_chinese_names(read, encoding, repeats, header):
    table = read(header + "".join(f"\n{n + 10},1,0" for n in range(repeats)), encoding)
    assert [table.index.name, *table.columns] == header.split(",")


@pytest.mark.parametrize("repeats", [1, 300])
@pytest.mark.parametrize(
    "name",
    ["题1", "加", "语法", "A卷", "题a", "Q矩阵", "Q第一a", "語法", "①", "（1）"],
)
def test_gbk_with_one_or_two_characters(read, name, repeats):
    assert list(read(f"id,{name},E2\n" + "".join(f"{n},1,0\n" for n in range(repeats)), "gbk")) == [
        name,
        "E2",
    ]


@pytest.mark.parametrize("word", ["一班", "男", "√", "对"])
def test_gbk_with_a_few_characters_that_recur(read, word):
    text = "id,第1题,第2题,第3题,第4题,第5题\n" + "".join(
        f"{n},{word},1,0,1,0\n" for n in range(50)
    )
    assert set(read(text, "gbk")["第1题"]) == {word}


WESTERN = ["Peña", "Åsa", "Hélène", "Größe", "Conceição", "CONCEIÇÃO", "l’élève", "Jääskeläinen"]


@pytest.mark.parametrize(
    "names", [["José", "Müller"], ["Zoë", "François"], WESTERN, *([name] for name in WESTERN)]
)
def test_western_european_names(read, names):
    table = read("name;E1;E2\n" + "".join(f"{name};1;0\n" for name in names), "cp1252")
    assert table.index.tolist() == names


@pytest.mark.parametrize("encoding", ["utf-8", "gbk"])
@pytest.mark.parametrize("gap", [".", '"."', "#N/A", "√"])
def test_table_full_of_punctuation_is_still_text(read, encoding, gap):
    text = "学号\t第1题\t第2题" + "".join(f"\n{n:03}\t{gap}\t{gap}" for n in range(30))
    assert list(read(text, encoding)) == ["第1题", "第2题"]


def test_other_encodings_are_named(read):
    assert list(read("id,语法,词汇\n11,1,0\n", "gbk", encoding="gbk")) == ["语法", "词汇"]
    for rare in ("題1", "玥"):  # too little for the detector to go by
        assert list(read(f"id,{rare},E2\n11,1,0\n", "gbk", encoding="gbk")) == [rare, "E2"]
    assert read("id,E1\nPeña,1\n", "cp1252", encoding="cp1252").index[0] == "Peña"
    assert list(read("學號,語法,詞彙\n11,1,0\n", "big5", encoding="big5")) == ["語法", "詞彙"]
    with pytest.raises(InputError, match="Unknown encoding"):
        read(CLEAN, encoding="klingon")
    with pytest.raises(InputError, match="not utf-8 text"):
        read("学号,E1\n11,1\n", "gbk", encoding="utf-8")


@pytest.mark.parametrize("header", ["E1,E2,E3\n", "a,b,c\n", "1,2,3\n", "0,1,2\n", ""])
def test_without_ids_every_row_and_column_is_kept(read, header):
    with pytest.warns(DataWarning, match="kept as persons"):
        table = read(header + "1,0,1\n0,,1\n,,\n1,1,0\n")
    np.testing.assert_array_equal(table, SCORES)
    assert table.index.tolist() == [1, 2, 3, 4]


def test_without_header(read):
    table = read(CLEAN.partition("\n")[2])
    pd.testing.assert_frame_equal(table, EXPECTED.set_axis(range(3), axis=1))


def test_without_header_sparse_first_rows_are_not_titles(read):
    assert read(",,,,,1\n1,,,,,\n1,0,1,1,0,1\n").shape == (3, 6)


def test_person_named_like_a_summary_is_kept(read):
    assert read(CLEAN + "Sum,1,0,1\n").index[-1] == "Sum"


def test_wide_table_with_a_total_is_not_taken_for_long(read):
    assert list(read("student,task,E1,score\nLi,B,1,1\nWu,B,0,0\n")) == ["task", "E1", "score"]


def test_one_person(read):
    assert read("who,E1,E2\nLi,1,0\n").index.tolist() == ["Li"]
    assert read("E1,E2\n99,0\n").shape == (1, 2)


def test_repeated_ids_are_kept_and_reported(read):
    with pytest.warns(DataWarning, match="repeated.*'007'"):
        assert read(CLEAN.replace("010", "007")).index.tolist() == ["007", "008", "009", "007"]


def test_ids_and_other_columns_stay_as_written(read):
    table = read("class,id,card,E1\n3b,NA,110101199003074518,1\n3b,1e3,110101199003074519,0\n")
    assert table.index.tolist() == ["NA", "1e3"]
    assert table["card"].iloc[1] == "110101199003074519"
    assert read("a,b,E1\nLi,01,1\nWu,02,0\n", id_column="B").index.tolist() == ["01", "02"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN.replace("008,0,,1", "008,0,1"), "Line 3 .* too few"),
        (CLEAN.replace("008,0,,1", "008,0,1,,1"), "Line 3 .* has 5 cells"),
        (CLEAN[:-3], "Line 5 .* too few"),
        (CLEAN.replace("008", '"008'), "quotation mark"),
        ("", "empty"),
        ("person,E1,E2\n", "no rows"),
        ("\0\1\2" * 50, "not .*text"),
        ("PK\x03\x04 broken", "damaged"),
    ],
)
def test_broken_file_is_refused_with_the_cause(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)


def test_declared_codes(read):
    text = "id,a,b,c\nP1,9,-1,omit\nP2,9.0,1,\nP3,0,NA,8\n"
    table = read(text, missing_codes=9, wrong_codes=[-1, "OMIT", "NA"], not_reached_codes=["8"])
    np.testing.assert_array_equal(table, [[np.nan, 0, 0], [np.nan, 1, np.nan], [0, 0, np.nan]])
    assert read(CLEAN, wrong_codes=["blank"]).loc["008"].tolist() == [0, 0, 1]
    with pytest.raises(InputError, match="declared missing and wrong"):
        read(text, missing_codes=[9], wrong_codes=["9"])
    with pytest.raises(InputError, match="is a score"):
        read(text, missing_codes=[1])


@pytest.mark.parametrize(
    "key", ["item,key\nE1,A\nE2,b|C\nE3,12\n", "E1,A\nE2,b|C\nE3,12\n", "E1,E2,E3\nA,b|C,12\n"]
)
def test_answer_key(read, tmp_path, key):
    (tmp_path / "key.csv").write_text(key)
    text = "id,E1,E2,E3\nP1,a,B,12.0\nP2,D,C,9\nP3,AB,,twelve\n"
    table = read(text, key=tmp_path / "key.csv")
    np.testing.assert_array_equal(table, [[1, 1, 1], [0, 1, 0], [0, np.nan, 0]])


@pytest.mark.parametrize(("right", "stray"), [("A", "9"), ("A", "X"), ("2", "9"), ("2", "0")])
def test_key_does_not_mark_an_undeclared_code_wrong(read, right, stray):
    text = f"id,E1\nP1,{right}\nP2,{stray}\n"
    with pytest.raises(InputError, match=f"'E1' holds '?{stray}"):
        read(text, key={"E1": right})
    assert read(text, key={"E1": right}, missing_codes=[stray])["E1"].isna().tolist() == [0, 1]


def test_long_table(read):
    text = "who,what,when,got\nP2,E1,5,1\nP1,e1 ,7,0\nP1,E2,9,1\n"
    table = read(text, long=("who", "what", "got"))
    assert (table.index.tolist(), list(table)) == (["P2", "P1"], ["E1", "E2"])
    np.testing.assert_array_equal(table, [[1, np.nan], [0, 1]])


def test_workbook(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["About this file"])
    sheet = book.create_sheet("成绩")
    for row in [["Title"], [], ["person", "E1", "E2", "E3"], [7, True, 0.0, "1"], [8, 0, None, 1]]:
        sheet.append(row)
    sheet["A4"].number_format = sheet["A5"].number_format = "000"
    book.save(path := tmp_path / "book.xlsx")
    for choice in (None, "成绩", 2):
        pd.testing.assert_frame_equal(qml.read_responses(path, sheet=choice), EXPECTED[:2])
    with pytest.raises(InputError, match=r"no sheet 'Q'.*成绩"):
        qml.read_responses(path, sheet="Q")
    book.create_sheet("Other").append(["a", "b"])
    book.save(path)
    with pytest.warns(DataWarning, match="'成绩' was read"):
        qml.read_responses(path)


def test_spss(tmp_path):
    pyreadstat = pytest.importorskip("pyreadstat")
    path = tmp_path / "responses.sav"
    ranges = {item: [9] for item in EXPECTED}
    pyreadstat.write_sav(EXPECTED.fillna(9).reset_index(), str(path), missing_ranges=ranges)
    pd.testing.assert_frame_equal(qml.read_responses(path), EXPECTED)
    pd.testing.assert_frame_equal(qml.read_responses(path, wrong_codes=[9]), EXPECTED.fillna(0))


@given(
    seed=st.integers(0, 1000),
    shape=st.tuples(st.integers(1, 30), st.integers(1, 8)),
    separator=st.sampled_from(",;\t"),
    decimal=st.sampled_from(".,"),
    gap=st.sampled_from(["", "NA", ".", " "]),
    title=st.sampled_from(["", "期中考试\n", "Form B\n\n"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "gbk"]),
)
def test_any_export_reads_back(
    tmp_path_factory, seed, shape, separator, decimal, gap, title, encoding
):
    scores = np.random.default_rng(seed).choice([0, 1, np.nan], shape)
    persons = pd.Index([f"{n:03}" for n in range(shape[0])], name="学号")
    table = pd.DataFrame(scores, persons, [f"第{n}题" for n in range(shape[1])])
    text = title + table.to_csv(sep=separator, decimal=decimal, na_rep=gap)
    (path := tmp_path_factory.getbasetemp() / "export.csv").write_bytes(text.encode(encoding))
    pd.testing.assert_frame_equal(qml.read_responses(path), table)


@given(st.text('01,,;\t\n\n" .xE#题', max_size=40) | st.binary(max_size=40))
def test_any_content_is_read_or_refused(tmp_path_factory, content):
    path = tmp_path_factory.getbasetemp() / "anything.csv"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    for reader in (qml.read_responses, qml.read_q_matrix):
        try:
            with warnings.catch_warnings(action="ignore", category=DataWarning):
                assert reader(path).size
        except InputError as error:
            assert str(error)


def test_only_paths_are_taken():
    with pytest.raises(InputError, match="path of a file"):
        qml.read_responses(io.StringIO(CLEAN))
