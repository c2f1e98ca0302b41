import numpy as np
import pandas as pd
import pytest

import qml
from qml.errors import InputError


@pytest.mark.parametrize(
    ("header", "line", "gap"),
    [
        ("", "{1}", "."),
        ("", "{1}", " "),
        ("", "{0} {1}", " "),
        ("", "{0}{1}", " "),
        ("", "{0}   {1} 2", "9"),
        ("", "{1}\t{0}", "."),
        ("id,answers\n", "{0},{1}", "."),
        ("学号,作答\n", "{0},{1}", "9"),
    ],
)
def test_strings_of_answers(X, q, save, header, line, gap):
    X = X.astype(float)
    X.iloc[[0, 3, 5], [0, 4, 11]] = np.nan
    strings = X.map(lambda score: gap if np.isnan(score) else f"{score:.0f}").sum(axis=1)
    text = header + "".join(line.format(*person) + "\n" for person in strings.items())
    found = qml.clean(qml.read_responses(save(text), missing_codes=[9]), q).responses
    np.testing.assert_array_equal(found, X)
    assert "{0}" not in line or found.index.tolist() == X.index.tolist()


def test_strings_of_options_under_their_key(X, q, save):
    key = list("BDACCABDADCB")
    strings = map("".join, np.where(X, key, "E"))
    text = "".join(f"{id} {row}\n" for id, row in zip(X.index, strings, strict=True))
    with pytest.warns(match="the answer key"):
        table = qml.read_responses(save(f"KEY {''.join(key)}\n{text}"))
    np.testing.assert_array_equal(qml.clean(table, q).responses, X)


def test_ids_that_grow_longer_shift_no_answer(X, save):
    X = pd.concat([X] * 3).set_axis(range(10, 130))
    text = "".join(f"{person} {row}\n" for person, row in X.astype(str).sum(axis=1).items())
    np.testing.assert_array_equal(qml.read_responses(save(text)), X)


def test_string_that_lost_an_answer_is_refused(X, save):
    text = "\n".join("".join(map(str, row)) for row in X.to_numpy()) + "\n01011\n"
    with pytest.raises(InputError, match="'01011' has 5 characters"):
        qml.read_responses(save(text))


@pytest.mark.parametrize("ids", [range(20230001, 20230041), [f"{n:08b}" for n in range(40)]])
def test_ids_are_not_strings_of_answers(X, save, ids):
    table = X.iloc[:, :3].set_axis(pd.Index(ids, name="student"))
    assert qml.read_responses(save(table.to_csv())).shape == (40, 3)


@pytest.mark.parametrize("suffix", ["dta", "jsonl", "rds", "RData"])
def test_files_of_other_programs(X, tmp_path, suffix):
    table, path = X.astype(float), tmp_path / f"answers.{suffix}"
    table.iloc[0, 0] = np.nan
    if suffix == "dta":
        table.to_stata(path)
    elif suffix == "jsonl":
        table.reset_index().to_json(path, orient="records", lines=True)
    else:
        rdata, frame = pytest.importorskip("rdata"), table.reset_index().astype({"id": "string"})
        rdata.write_rds(path, frame) if suffix == "rds" else rdata.write_rda(path, {"x": frame})
    pd.testing.assert_frame_equal(qml.read_responses(path), table)


@pytest.mark.parametrize(
    ("suffix", "name"),
    [
        ("dta", "Stata"),
        ("rda", "R data"),
        ("jsonl", "JSON"),
        ("parquet", "not read .parquet files"),
    ],
)
def test_file_that_cannot_be_read_is_refused_by_its_format(save, suffix, name):
    with pytest.raises(InputError, match=name):
        qml.read_responses(save("something else", f"answers.{suffix}"))
