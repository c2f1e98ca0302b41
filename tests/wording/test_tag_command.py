"""`qml tag`."""

import io

import pandas as pd
import pytest


@pytest.fixture(autouse=True)
def in_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("layout", ["table", "lists"])
def test_one_file_is_checked_and_its_untagged_items_are_tagged(command, bank, misfiled, layout):
    q, texts = bank("chinese")
    table = misfiled(q).astype(object)
    table = table if layout == "table" else misfiled(q).idxmax(axis=1).to_frame("知识点")
    table.loc["Q7"] = None
    table.assign(题干=texts).to_csv("q.csv", encoding="gbk")
    result = command("tag", "q.csv", "--write-review", "review.csv")
    assert pd.read_csv(io.StringIO(result.out), index_col=0)[q.columns].equals(q)
    assert "Q0: 面积" in result.err and "instead of 利息" in result.err
    assert pd.read_csv("review.csv", index_col=0)["status"].to_dict() == {
        "Q0": "changed",
        "Q7": "new",
    }


def test_texts_descriptions_and_new_items_may_have_files_of_their_own(command, bank):
    q, texts = bank(n_items=51)
    q[:48].to_csv("q.csv")
    texts[:48][::-1].rename("text").to_excel("texts.xlsx")
    texts[48:].rename("question").to_csv("new.csv")
    pd.Series({"area": "Of rectangles"}, name="description").to_csv("skills.csv")
    files = "--texts", "texts.xlsx", "--new", "new.csv", "--skills", "skills.csv"
    assert command("tag", "q.csv", *files, "--out", "o.csv", "--probabilities", "p.csv").status == 0
    assert pd.read_csv("o.csv", index_col=0).equals(q)
    assert (pd.read_csv("p.csv", index_col=0) > 0.5).equals(q == 1)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((), "no column headed 'text'"),
        (("--texts", "q.csv"), "needs a column headed 'text'"),
        (("--texts", "texts.csv", "--new", "texts.csv"), "needs a name of its own"),
        (("--texts", "texts.csv", "--out", "texts.csv"), "one of the input files"),
    ],
)
def test_faults_are_named(command, bank, arguments, message):
    q, texts = bank()
    q.to_csv("q.csv")
    texts.rename("text").to_csv("texts.csv")
    result = command("tag", "q.csv", *arguments)
    assert result.status == 2 and message in result.err
