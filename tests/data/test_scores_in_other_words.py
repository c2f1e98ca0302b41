import numpy as np
import pandas as pd
import pytest

import qml
from qml.errors import DataWarning, InputError

KEY = list("BDACCABDADCB")


def choices(X, right=KEY, wrong="E"):
    return pd.DataFrame(np.where(X, right, wrong), X.index, list(X))


def assert_scores(table, q, X, **options):
    np.testing.assert_array_equal(qml.clean(table, q, **options).responses, X)


@pytest.mark.parametrize("heading", ["1.0", "{} [Score]", "{}_score", "Points - {}"])
def test_points_beside_true_and_false_are_the_scores(X, q, save, heading):
    columns = [(~X[item].astype(bool), X[item].rename(heading.format(item))) for item in X]
    table = qml.read_responses(save(pd.concat(sum(columns, ()), axis=1).to_csv()))
    assert_scores(table, q, X)
    assert qml.clean(table, q).person_columns.shape[1] == 0
    assert (
        qml.GDINA(q, "dina")
        .fit(table)
        .predict(table)
        .equals(qml.GDINA(q, "dina").fit(X).predict(X))
    )


@pytest.mark.parametrize(
    ("right", "wrong", "options"),
    [
        ("1.00 / 1", "0.00 / 1", {}),
        ("4/4", "0/4", {}),
        (4, 0, {}),
        ([1, 2, 2.5, 10] * 3, 0, {}),
        ("Correct", "Incorrect", {"right_codes": "correct", "wrong_codes": "incorrect"}),
        ([10, 11] * 6, 70, {"right_codes": [10, 11], "wrong_codes": [70]}),
        (2, 1, {"right_codes": 2, "wrong_codes": 1}),
    ],
)
def test_scores_in_other_words(X, q, save, right, wrong, options):
    assert_scores(qml.read_responses(save(choices(X, right, wrong).to_csv())), q, X, **options)


def test_points_are_remembered_for_one_new_person(X, q, tmp_path):
    qml.save(qml.Cleaner(q).fit(X * 4), tmp_path / "cleaner.skops")
    cleaner = qml.load(tmp_path / "cleaner.skops")
    for table in (X * 4, X):
        np.testing.assert_array_equal(cleaner.transform(table[:1]), X[:1])
    with pytest.raises(InputError):
        cleaner.transform((X * 4)[:1].assign(Q1=1))


def test_a_code_is_not_taken_for_points(X, q):
    for table in (X.assign(Q1=X["Q1"] * 9), X.assign(Q1=X["Q1"] * 2, Q2=[2, *X["Q2"][1:]])):
        with pytest.raises(InputError, match="Undeclared"):
            qml.clean(table, q)


def test_one_beside_a_right_code_is_not_quietly_right(X, q):
    with pytest.raises(InputError, match="holds 1 beside"):
        qml.clean(X + X[::-1].to_numpy(), q, right_codes=2)


@pytest.mark.parametrize(
    ("change", "advice"),
    [
        (lambda X: choices(X, "correct", "incorrect"), "--right correct"),
        (lambda X: choices(X, [10, 11] * 6, 70), "--right CODES"),
        (lambda X: (X * 4)[:6].assign(Q10=0), "--right 4"),
        (lambda X: X + X[::-1].to_numpy(), "partial credit"),
        (lambda X: X.assign(Q1=[0.5, *X["Q1"][1:]]), "partial credit"),
        (lambda X: X.assign(Q1=["1 / 2", *X["Q1"][1:]]), "partial credit"),
        (lambda X: pd.concat([X, X.mean().to_frame().T]), "averages"),
        (choices, "--key"),
    ],
)
def test_no_advice_would_destroy_scores(X, q, change, advice):
    with pytest.raises(InputError, match=advice) as refusal:
        qml.clean(change(X), q)
    assert "--missing" not in str(refusal.value) and "--wrong" not in str(refusal.value)


@pytest.mark.parametrize(
    ("key", "answers", "expected"),
    [
        ("1000", ["1,000", "1000.0", "1 000", "1"], [1, 1, 1, 0]),
        ("1,000", ["1000", "1,000", "1", "100"], [1, 1, 0, 0]),
        ("1.25", ["1,25", "1,250", "1250", "125"], [1, 1, 0, 0]),
        ("None", ["None", "none", "Two", "NA"], [1, 1, 0, np.nan]),
        ("-", ["-", "+", "NA", "+"], [1, 0, np.nan, 0]),
    ],
)
def test_answers_in_other_spellings(save, key, answers, expected):
    table = pd.DataFrame({"E1": answers}, pd.Index(list("abcd"), name="id"))
    np.testing.assert_array_equal(
        qml.read_responses(save(table.to_csv()), key={"E1": key})["E1"], expected
    )


def test_user_missing_codes_of_spss_stay_missing_beside_a_declared_code(tmp_path):
    pyreadstat = pytest.importorskip("pyreadstat")
    table = pd.DataFrame({"id": list("abcd"), "E1": [12, 15, 98, 99]})
    pyreadstat.write_sav(table, str(path := tmp_path / "x.sav"), missing_ranges={"E1": [98, 99]})
    scores = qml.read_responses(path, key={"E1": 12}, wrong_codes=[98])["E1"]
    np.testing.assert_array_equal(scores, [1, 0, 0, np.nan])


@pytest.mark.parametrize(("encoding", "options"), [("big5", "甲乙丙"), ("cp1251", "АБВ")])
def test_garbled_options_are_not_all_wrong(command, X, q, save, tmp_path, encoding, options):
    key = pd.Series(list(options[:2] * 6), q.index, name="key")
    table = save(choices(X, key, options[2]).to_csv(), encoding=encoding)
    call = "check", table, save(q.to_csv(), "q.csv"), "--key", save(key.to_csv(), "key.csv")
    result = command(*call)
    assert result.status == 2 and "--encoding" in result.err
    assert command(*call, "--encoding", encoding, "--out", tmp_path / "out").status == 0
    np.testing.assert_array_equal(qml.read_responses(tmp_path / "out/cleaned_responses.csv"), X)


@pytest.mark.parametrize("label", ["KEY", "Key", "Answer key", "正确答案"])
def test_key_in_the_first_row(X, save, label):
    table = pd.concat([pd.DataFrame([KEY], [label], list(X)), choices(X)]).rename_axis("id")
    with pytest.warns(DataWarning, match="the answer key"):
        np.testing.assert_array_equal(qml.read_responses(save(table.to_csv())), X)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("is_scored", [False, True])
def test_key_on_another_sheet_is_used_unless_the_answers_are_scored(X, q, save, is_scored):
    key = pd.DataFrame({"answer": KEY}, q.index)
    path = save({"Key": key, "Class": X if is_scored else choices(X)})
    np.testing.assert_array_equal(qml.read_responses(path), X)
    assert qml.read_key(path) == key["answer"].to_dict()


@pytest.mark.parametrize("text", ["BD\n", "item,points,key\n1,4,B\n2,1,D\n"])
def test_key_as_a_string_or_beside_points(save, text):
    assert qml.read_key(save(text)) == {"1": "B", "2": "D"}


def test_formula_without_a_result_is_refused_unless_it_is_a_total(X, save):
    np.testing.assert_array_equal(
        qml.read_responses(save({"a": X.assign(Total="=B2")}))[list(X)], X
    )
    with pytest.raises(InputError, match=r"Row 2 .* formula with no stored result"):
        qml.read_responses(save({"a": X.assign(Q3='=IF(Z2="A",1,0)')}))
