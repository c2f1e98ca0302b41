"""Files as users bring them, through `qml analyze`, `qml score` and `qml demo`."""

import io
import json

import numpy as np
import openpyxl
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import qml


@pytest.fixture
def analyze(command, tmp_path, monkeypatch):
    """Run `qml analyze` on tables, or on the bytes of their files."""
    monkeypatch.chdir(tmp_path)

    def run(X, q, *options):
        for name, table in (("X.csv", X), ("q.csv", q)):
            content = table.to_csv() if isinstance(table, pd.DataFrame) else table
            (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return command("analyze", "X.csv", "q.csv", "--method", "gdi", *options)

    return run


def read(source):
    return pd.read_csv(source, index_col=0, dtype={0: str})


def as_long(X):
    return X.rename_axis(columns="item").stack().rename("score").to_csv()


VARIANTS = {
    "order, case, spaces and other columns": lambda X, q: (
        X.iloc[:, ::-1].rename(columns=lambda name: f" {name.lower()}").assign(sex="f"),
        q.sort_index(),
    ),
    "semicolons, title, UTF-16; transposed ticks": lambda X, q: (
        ("Spring test\n\n" + X.to_csv(sep=";", decimal=",")).encode("utf-16"),
        q.map({0: "", 1: "x"}.get).T,
    ),
    "TRUE and FALSE; no item names": lambda X, q: (X == 1, q.to_csv(index=False)),
    "long": lambda X, q: (as_long(X), q),
}


@pytest.mark.parametrize("variant", VARIANTS)
def test_variants_give_the_clean_result(analyze, command, analysis, X, q, variant):
    assert analyze(*VARIANTS[variant](X, q)).status == 0
    mastery = read("results/mastery.csv")
    assert mastery.index.equals(X.index)
    np.testing.assert_allclose(mastery.iloc[:, 1:3], analysis.mastery.iloc[:, 1:3], atol=1e-9)
    scored = command("score", "results/model.skops", "X.csv")
    assert_frame_equal(read(io.StringIO(scored.out)), mastery.drop(columns="in_fit"))


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda X, q: (X.drop(columns="I3"), q), "'I3'"),
        (lambda X, q: (X.assign(I2=X["I2"].replace(0, 9)), q), "--missing 9"),
        (lambda X, q: (X, q.replace({"B": {1: 2}})), "item 'I2', attribute 'B'"),
        (lambda X, q: (X, q.assign(C=0)), "attribute 'C'"),
        (lambda X, q: (X, q.mul(q.index != "I4", axis=0)), "item 'I4'"),
        (
            lambda X, q: (
                X,
                q.join(pd.DataFrame(1, q.index, [f"C{n}" for n in range(199)])).loc[
                    [*q.index] * 21
                ],
            ),
            "at most 200",
        ),
        (lambda X, q: (X[:1], q), "constant"),
        (lambda X, q: ("", q), "empty"),
    ],
)
def test_refusals(analyze, X, q, tmp_path, spoil, message):
    result = analyze(*spoil(X, q))
    assert (result.status, result.out) == (2, "") and message in result.err
    assert not (tmp_path / "results").exists()


def test_names_stay_text_and_read_back(analyze, command, X, q):
    q.columns = ["=1+1", "分数"]
    q.index = X.columns = ["<script>", "@SUM(A1)", *q.index[2:]]
    X.index = pd.Index(["=cmd()", "张三", "张三", *X.index[3:]], name="学号")
    assert analyze(X.to_csv().encode("gbk"), q.to_csv().encode("gbk")).status == 0
    revised = qml.read_q_matrix("results/revised_q_matrix.csv")
    assert revised.index.tolist() == q.index.tolist() and revised.columns.equals(q.columns)
    assert read("results/mastery.csv").index[:3].tolist() == ["'=cmd()", "张三", "张三"]
    book = openpyxl.load_workbook("results/results.xlsx")
    assert not [cell for sheet in book for row in sheet for cell in row if cell.data_type == "f"]
    result = command(
        "analyze", "X.csv", "q.csv", "--review", "results/review_sheet.csv", "--method", "none"
    )
    assert "changed the skills of 2" in result.out and "review_sheet_2.csv" in result.err


def test_options_reach_the_analysis(analyze, X, q, tmp_path):
    (tmp_path / "locked.csv").write_text("item,A,B\nI5,x,x\nI1,,\nI2,,\n")
    options = "--locked locked.csv --keep-q --model dina --monotone --gaps ignore --seed 5"
    result = analyze(X.to_csv() + "Total" + ",150" * 10 + "\n", q, *options.split())
    assert "1 item may need other skills" in result.out
    assert "taken for a summary" in " ".join(result.out.split())
    model = qml.load("results/model.skops")
    assert model.q_.frame().equals(q) and set(model.item_models_) == {"dina"} and model.monotone
    record = json.loads((tmp_path / "results/record.json").read_bytes())
    assert record["seed"] == 5 and record["settings"]["locked"] == [["I5", "A"], ["I5", "B"]]


def test_score_replays_codes_on_one_person(analyze, command, X, q, tmp_path):
    X.iloc[0, :2], X.iloc[1], X["I3"] = [9, -1], 9, 0
    assert analyze(X, q, "--missing", "9", "--wrong", "-1", "--method", "none").status == 0
    mastery = read("results/mastery.csv").drop(columns="in_fit")
    for row in (0, 1):
        X.iloc[[row]].drop(columns="I3").to_csv("new.csv")
        result = command("score", "results/model.skops", "new.csv", "--out", "scored.csv")
        assert (result.status, result.out) == (0, "")
        scored, expected = read("scored.csv"), mastery.iloc[[row]]
        assert scored.index.equals(expected.index)
        np.testing.assert_allclose(scored.iloc[:, :3], expected.iloc[:, :3])
    assert "No answers" in result.err and "takes the estimates as exact" in result.err

    (tmp_path / "damaged.skops").write_bytes((tmp_path / "results/model.skops").read_bytes()[:900])
    X.drop(columns="I4").to_csv("short.csv")
    assert "lack item 'I4'" in command("score", "results/model.skops", "short.csv").err
    for arguments, message in [
        ("damaged.skops new.csv", "damaged"),
        ("new.csv results/model.skops", "cannot be opened"),
        ("results/model.skops new.csv --out new.csv", "input files"),
    ]:
        result = command("score", *arguments.split())
        assert result.status == 2 and message in result.err


def test_inputs_are_never_overwritten(analyze, command, X, q):
    analyze(X, q)
    result = command("analyze", "X.csv", "results/revised_q_matrix.csv")
    assert result.status == 2 and "input files" in result.err
    for out in ("X.csv", "X.csv/results"):
        assert "is a file" in command("analyze", "X.csv", "q.csv", "--out", out).err


def test_person_with_1300_answers_is_scored(command, tmp_path):
    test = qml.simulate(n_persons=60, n_items=1300, n_attributes=2)
    qml.save(qml.GDINA(test.q_matrix, n_init=1).fit(test.responses), tmp_path / "model.skops")
    test.responses[:1].to_csv(tmp_path / "one.csv")
    scored = read(io.StringIO(command("score", tmp_path / "model.skops", tmp_path / "one.csv").out))
    assert scored.filter(like="_mastered").iloc[0].tolist() == test.profiles.iloc[0].tolist()


def test_steps_are_shown_on_a_terminal_only(analyze, X, q, monkeypatch):
    assert analyze(X, q).err == ""
    monkeypatch.setattr("sys.stderr.isatty", lambda: True)
    assert "Revising the Q-matrix" in analyze(X, q).err


def test_demo_tells_the_truth(command, tmp_path):
    result = command("demo", "--out", tmp_path)
    expert, truth, revised = (
        qml.read_q_matrix(tmp_path / f"{name}q_matrix.csv").to_numpy()
        for name in ("", "true_", "revised_")
    )
    planted, changed = expert != truth, expert != revised
    assert f"{planted.sum()} errors were planted" in result.out
    for word, entries in [
        ("found", planted & changed),
        ("missed", planted & ~changed),
        ("false", changed & ~planted),
    ]:
        assert result.out.count(f"\n  {word} ") == entries.sum()


def test_items_without_names_in_either_file_are_counted_from_one(analyze, command, X, q):
    X["I3"] = 1
    result = analyze(*(table.to_csv(header=False, index=False) for table in (X, q)))
    assert "1 item: Item3" in result.out
    revised = qml.read_q_matrix("results/revised_q_matrix.csv")
    assert revised.index.tolist() == [f"Item{number}" for number in range(1, 11)]
    assert command("score", "results/model.skops", "X.csv").status == 0
    assert "Items set aside: 'Item3'" in command("fit", "X.csv", "q.csv").out
