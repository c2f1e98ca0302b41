"""`qml fit`."""

from itertools import product

import numpy as np
import pandas as pd
import pytest

import qml


@pytest.fixture
def files(tmp_path, monkeypatch):
    """A test with a constant item and a person who answered nothing, and a second strategy."""
    monkeypatch.chdir(tmp_path)
    test = qml.simulate(n_attributes=3, n_items=12, n_persons=300, distribution="higher_order")
    X, q = test.responses.assign(Item12=1.0), test.q_matrix
    X.iloc[0] = np.nan
    X.to_csv("x.csv")
    q.to_csv("q.csv")
    q.set_axis(["A2", "A3", "A1"], axis=1).to_csv("q2.csv")
    return X, q


def read(name):
    return pd.read_csv(f"out/{name}.csv", index_col=0)


def test_results_equal_those_of_the_library(command, files):
    X, q = files
    result = command("fit", "x.csv", "q.csv", "--out", "out")
    assert result.status == 0
    assert "Items set aside: 'Item12'" in result.out
    assert "averages over the uncertainty of the parameters" in result.out
    expected = qml.GDINA(q.drop("Item12")).fit(X)
    assert read("fit_statistics").loc["n_parameters", "value"] == expected.n_parameters_
    mastery = read("mastery")
    assert mastery.index.tolist() == X.index.tolist()
    for chances in (
        mastery.filter(regex=r"A\d_prob"),
        qml.load("out/model.skops").predict_proba(X),
    ):
        np.testing.assert_allclose(chances, expected.predict_proba(X), atol=1e-3)
    assert set(read("parameters").index) == {"items", "probabilities", "deltas", "structure"}


def test_options_reach_the_model(command, files):
    arguments = "--model dina --model item2=llm --model Item12=dino --prerequisite A1,A2,A3 "
    arguments += "--monotone --prior 2 3 --gaps ignore --n-init 2 --tol 1e-5 --seed 4 --out out"
    arguments += " --diagnosis plug_in"
    assert command("fit", "x.csv", "q.csv", *arguments.split()).status == 0
    options = qml.load("out/model.skops").get_params()
    del options["q"]
    assert options == {
        "item_model": ["dina", "llm", *["dina"] * 9],
        "structure": [("A1", "A2"), ("A2", "A3")],
        "monotone": True,
        "prior": (2, 3),
        "missing": "ignore",
        "n_init": 2,
        "tol": 1e-5,
        "max_iter": 2000,
        "random_state": 4,
        "diagnosis": "plug_in",
        "max_score": None,
        "weight_kind": "sampling",
    }


@pytest.mark.parametrize(
    ("arguments", "kind", "table", "column"),
    [
        ("--model auto", "GDINA", "item_choice", "rrum"),
        ("--structure higher-order", "GDINA", "mastery", "ability_se"),
        ("--model nida", "NIDA", "parameters", "standard_error"),
        ("--model nida --method mcmc --chain-length 200", "NIDA", "parameters", "r_hat"),
        ("--model ms-dina --strategy q2.csv", "MultiStrategyDINA", "items", "guess"),
        ("--model mix-dina --strategy q2.csv", "MixDINA", "mastery", "strategy_2_probability"),
    ],
)
def test_every_kind_of_model(command, files, arguments, kind, table, column):
    assert command("fit", "x.csv", "q.csv", "--out", "out", *arguments.split()).status == 0
    assert type(qml.load("out/model.skops")).__name__ == kind
    assert read(table)[column].notna().mean() > 0.9


@pytest.mark.parametrize("by_step", [False, True])
def test_partial_credit(command, files, by_step):
    X, q = files
    X.assign(Item1=X["Item1"] + X["Item1"] * X["Item2"]).to_csv("x.csv")
    if by_step:
        steps = pd.concat([q.assign(Step=1), q.loc[["Item2"]].set_axis(["Item1"]).assign(Step=2)])
        steps[["Step", *q.columns]].to_csv("q.csv", index_label="item")
    assert command("fit", "x.csv", "q.csv", "--model", "polytomous", "--out", "out").status == 0
    model = qml.load("out/model.skops")
    assert model.max_scores_.tolist() == [2] + [1] * 10
    assert model.step_q_[1].tolist() == q.iloc[int(by_step)].tolist()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--model rasch", "--model must be one of"),
        ("--model dina --model dino", "Give one --model"),
        ("--model Item99=dina", "no such item"),
        ("--model nida --model Item1=dina", "cannot be mixed"),
        ("--model nida --monotone", "--monotone does not apply"),
        ("--model nida --n-chains 2", "needs --method mcmc"),
        ("--model mix-dina", "second Q-matrix"),
        ("--strategy q2.csv", "--strategy does not apply"),
        ("--prerequisite A1", "two or more"),
        ("--prerequisite A1,A2 --structure independent", "leave out --structure"),
        ("--out q.csv", "is a file"),
    ],
)
def test_a_bad_option_gets_one_message(command, files, arguments, message):
    result = command("fit", "x.csv", "q.csv", *arguments.split())
    assert (result.status, result.out) == (2, "")
    assert message in result.err


def test_an_input_is_never_overwritten(command, files):
    files[1].to_csv("items.csv")
    result = command("fit", "x.csv", "items.csv", "--out", ".")
    assert result.status == 2
    assert qml.read_q_matrix("items.csv").to_numpy().tolist() == files[1].to_numpy().tolist()


def test_a_second_run_replaces_its_own_files_and_no_others(command, files, tmp_path):
    for model in ("dina", "dino"):
        assert command("fit", "x.csv", "q.csv", "--model", model, "--out", "out").status == 0
    assert set(read("items")["model"]) == {"dino"}
    for folder, name in product(["out", "."], ["items.csv", "mastery.csv", "model.skops"]):
        path, written = tmp_path / folder / name, (tmp_path / "out" / name).read_bytes()
        path.write_text("the user's own")
        result = command("fit", "x.csv", "q.csv", "--out", folder)
        assert result.status == 2 and name in result.err
        assert path.read_text() == "the user's own"
        (tmp_path / name).unlink(missing_ok=True)
        (tmp_path / "out" / name).write_bytes(written)


@pytest.mark.parametrize("model", ["gdina", "polytomous", "ms-dina --strategy q.csv"])
def test_without_any_names_items_keep_their_numbers(command, files, model):
    X, q = files
    X[1:].assign(Item5=1).astype(int).to_csv("x.csv", header=False, index=False)
    q.to_csv("q.csv", header=False, index=False)
    assert command("fit", "x.csv", "q.csv", "--out", "out", "--model", *model.split()).status == 0
    assert read("cleaning_log").query("subject == 'item'")["name"].tolist() == ["Item5", "Item12"]
    assert read("items").index.tolist() == [f"Item{n}" for n in range(1, 12) if n != 5]
    assert command("score", "out/model.skops", "x.csv", "--out", "out/scored.csv").status == 0
    np.testing.assert_allclose(read("scored")["A1_probability"], read("mastery")["A1_probability"])


def test_the_tables_of_an_analysis_are_not_replaced(command, files, tmp_path):
    assert command("analyze", "x.csv", "q.csv", "--method", "none", "--out", "out").status == 0
    before = {path: path.read_bytes() for path in (tmp_path / "out").iterdir()}
    for name in ("fit", "check"):
        assert "holds an analysis" in command(name, "x.csv", "q.csv", "--out", "out").err
        assert {path: path.read_bytes() for path in (tmp_path / "out").iterdir()} == before


def test_a_mastery_level_asks_for_skills_by_degrees(command, files):
    assert command("fit", "x.csv", "q.csv", "--mastery-level", 0.7, "--out", "out").status == 0
    model = qml.load("out/model.skops")
    assert isinstance(model, qml.PartialMastery) and model.mastery_level == 0.7
    assert (
        "does not apply"
        in command("fit", "x.csv", "q.csv", "--mastery-level", 0.7, "--model", "dina").err
    )
