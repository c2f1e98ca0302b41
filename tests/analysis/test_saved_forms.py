"""A study with groups, occasions and partial credit gives one result, however it was saved."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import qml
from qml.analysis.pipeline import Job
from qml.cli.options import Reading

CASE = Path(__file__).parents[1] / "fixtures" / "cases" / "log_with_wave"
ITEMS = [f"Q{number}" for number in range(1, 13)]
QUICK = {"method": None, "model": "dina", "n_init": 1, "diagnosis": "plug_in"}


def study():
    """Sixty pupils of two classes on two occasions, with quarter points, two points and a gap."""
    X = pd.read_csv(CASE / "clean_responses.csv").astype(dict.fromkeys(ITEMS, float))
    X["Q1"], X["Q2"] = X[["Q1", "Q4", "Q7"]].sum(axis=1) / 4, X["Q2"] + X["Q5"]
    X.loc[3, "Q6"] = np.nan
    X.insert(1, "class", np.where(X["id"].str[-1].astype(int) % 2, "7.1", "7.10"))
    return X.replace({"wave": {1: "pre", 2: "post"}})


def as_log(X):
    return X.melt(["id", "class", "wave"], var_name="item", value_name="score").dropna()


def dated(X, earlier, later):
    return X.assign(wave=X["wave"].map({"pre": earlier, "post": later}))


def side_by_side(X):
    wide = X.pivot(index=["id", "class"], columns="wave")
    return wide.set_axis([f"{item}_{wave}" for item, wave in wide.columns], axis=1).reset_index()


def sheets(X, path):
    with pd.ExcelWriter(path) as book:
        for wave, rows in X.groupby("wave"):
            rows.drop(columns="wave").to_excel(book, sheet_name=wave, index=False)


def json_lines(X, path):
    rows = X.astype(object).where(X.notna(), None).to_dict("records")
    nested = ({"responses": {item: row.pop(item) for item in ITEMS}} | row for row in rows)
    path.write_text("\n".join(map(json.dumps, nested)))


def text(change=lambda X: X, **dialect):
    return lambda X, path: change(X).to_csv(path, **{"index": False} | dialect)


def workbook(change=lambda X: X, **layout):
    return lambda X, path: change(X).to_excel(path, index=False, **layout)


def titled(X):
    return X.rename(columns={item: f"{item}: Sums ({X[item].max():g} pts)" for item in ITEMS})


FORMS = {
    "plain.csv": text(),
    "german.csv": text(sep=";", decimal=",", encoding="utf-8-sig", lineterminator="\r\n"),
    "unicode.txt": text(sep="\t", encoding="utf-16"),
    "from_r.csv": text(index=True, na_rep="NA", quoting=2),
    "chinese.csv": text(lambda X: dated(X, "前测", "后测").assign(姓名="王小明"), encoding="gbk"),
    "american.csv": text(lambda X: dated(X, "9/15/2023", "1/20/2024")),
    "shuffled.csv": text(lambda X: X.sample(frac=1, random_state=0).iloc[:, ::-1]),
    "titled.csv": text(titled),
    "log.csv": text(lambda X: as_log(X).sample(frac=1, random_state=0)),
    "side_by_side.csv": text(side_by_side),
    "dates.xlsx": workbook(lambda X: dated(X, *pd.to_datetime(["2023-09-15", "2024-01-20"]))),
    "margins.xlsx": workbook(startrow=2, startcol=1),
    "sheets.xlsx": sheets,
    "stata.dta": lambda X, path: X.rename(columns={"class": "form"}).to_stata(
        path, write_index=False
    ),
    "nested.jsonl": json_lines,
}
OTHERWISE = {
    "side_by_side.csv": {"occasions": "headings"},
    "sheets.xlsx": {"occasions": "sheet"},
    "stata.dta": {"groups": "form"},
}


def read(name, folder):
    """The keywords that a command makes of the study in this form."""
    FORMS[name](study(), path := folder / name)
    design = {"groups": "class", "occasions": "wave"} | OTHERWISE.get(name, {})
    declared = {} if name == "titled.csv" else {"max_score": "2"}
    return Reading().inputs(path, CASE / "q.csv").read(CASE / "q.csv", **design, **declared)


@pytest.mark.parametrize("name", FORMS)
def test_every_form_gives_the_same_sample(name, tmp_path):
    job, X = Job(**read(name, tmp_path)), study()
    found = job.cleaned.responses.rename_axis(index="id", columns=None).reset_index()
    found.insert(1, "class", np.asarray(job.design.groups))
    found.insert(2, "wave", np.array(["pre", "post"])[job.design.occasions.codes])
    found, X = (table.sort_values(["id", "wave"], ignore_index=True) for table in (found, X))
    assert_frame_equal(found, X, check_dtype=False, check_column_type=False)


def test_the_order_of_rows_and_columns_changes_no_result(tmp_path):
    plain, log = (qml.analyze(**read(name, tmp_path), **QUICK) for name in ("plain.csv", "log.csv"))
    assert len(plain.growth.rates) and set(plain.groups.rates["group"]) >= {"7.1", "7.10"}
    assert_frame_equal(log.growth.rates, plain.growth.rates, atol=1e-6)
    assert_frame_equal(log.groups.rates, plain.groups.rates, atol=1e-6)
