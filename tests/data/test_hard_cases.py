"""Files that invite a wrong result: each gives the right one, or a remedy that leads to it."""

import io
import json
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xlsxwriter
from pandas.testing import assert_frame_equal

import qml
from qml.analysis.pipeline import Job
from qml.errors import DataWarning, InputError

CASES = Path(__file__).parents[1] / "fixtures" / "cases"
QUICK = "--n-init 1 --diagnosis plug_in"


@pytest.fixture
def run(command, tmp_path, monkeypatch):
    """Run a command inside a case's folder, with its results in a folder of their own."""

    def run(case, line):
        monkeypatch.chdir(CASES / case)
        result = command(*shlex.split(line), "--out", tmp_path / "out")
        result.table = lambda name: pd.read_csv(tmp_path / "out" / f"{name}.csv", index_col=0)
        return result

    return run


def table(case, name="responses", **options):
    return pd.read_csv(CASES / case / f"{name}.csv", **{"index_col": 0} | options)


def assert_reads_as_clean(result, case, scale=1):
    assert result.status == 0, result.err
    clean = table(case, "clean_responses").drop(columns=["wave", "time"], errors="ignore")
    np.testing.assert_array_equal(result.table("cleaned_responses") * scale, clean)


def refusal(result):
    assert result.status == 2
    return " ".join(result.err.split())


def test_american_dates_run_as_iso_dates_do(run):
    options = f"q.csv --occasion date --method none {QUICK}"
    iso = run("dates_reversed", f"analyze iso.csv {options}").table("growth")
    result = run("dates_reversed", f"analyze us.csv {options}")
    np.testing.assert_allclose(result.table("growth")["estimate"], iso["estimate"])
    assert "From 9/15/2023 to 1/20/2024" in result.out and "rose" in result.out


def test_order_of_occasions_on_the_command_line(run):
    line = "check us.csv q.csv --occasion date --occasion-order"
    assert run("dates_reversed", f"{line} 9/15/2023,1/20/2024").status == 0
    assert run("dates_reversed", f"{line} 9/15/2023 --occasion-order 1/20/2024").status == 0
    assert "must name each of" in refusal(run("dates_reversed", f"{line} 1,2"))


def test_waves_in_a_log_are_no_attempts(run):
    message = refusal(run("log_with_wave", "analyze responses.csv q.csv"))
    assert "--occasion wave" in message and "--id-column wave,id" in message
    result = run("log_with_wave", "check responses.csv q.csv --occasion wave")
    assert_reads_as_clean(result, "log_with_wave")
    assert result.out.startswith("60 persons")
    path, clean = CASES / "log_with_wave/responses.csv", table("log_with_wave", "clean_responses")
    np.testing.assert_array_equal(qml.read_responses(path, occasion="wave"), clean)
    with pytest.warns(DataWarning, match="last attempt"):
        last = qml.read_responses(path, attempt="last")
    np.testing.assert_array_equal(last, clean.query("wave == 2").drop(columns="wave"))


def test_ids_that_start_afresh_in_each_country(command, save, tmp_path):
    log = table("log_with_wave").rename(columns={"wave": "country"})
    files = (
        save(log.replace({"country": {1: "CH", 2: "NZ"}}).to_csv()),
        CASES / "log_with_wave/q.csv",
    )
    assert "--id-column country,id" in refusal(command("check", *files))
    assert (
        len(qml.read_responses(files[0], id_column="country,id").loc[["CH S001", "NZ S001"]]) == 2
    )
    command("fit", *files, "--group", "country", *QUICK.split(), "--out", tmp_path / "out")
    assert pd.read_csv(tmp_path / "out/group_rates.csv")["n_persons"].eq(60).all()


@pytest.mark.parametrize("extra", ["attempt", "timestamp", "chosen"])
def test_what_goes_with_an_attempt_is_no_sitting(save, extra):
    log = table("log_with_wave")
    columns = {"attempt": log["wave"], "timestamp": range(len(log)), "chosen": 3 + log["resp"]}
    path = save(log.drop(columns="wave").assign(**{extra: columns[extra]}).to_csv())
    with pytest.warns(DataWarning, match="first attempt"):
        assert qml.read_responses(path).shape == (60, 12)


@pytest.mark.parametrize("q_file", ["q.csv", "q_named.csv"])
@pytest.mark.parametrize("responses", ["responses.csv", "responses_suffix.csv"])
def test_occasions_side_by_side(run, responses, q_file):
    first = run("prepost_wide", line := f"check {responses} {q_file}")
    assert "--occasion headings" in first.out + first.err and "add it" not in first.out
    result = run("prepost_wide", f"{line} --occasion headings")
    assert_reads_as_clean(result, "prepost_wide")
    assert result.out.startswith("80 persons on 2 occasions")


@pytest.mark.parametrize(
    ("earlier", "later"),
    [
        ("pre_Q{}", "post_Q{}"),
        ("Q{}_T1", "Q{}_T2"),
        ("pre{:02}", "post{:02}"),
        ("前测{}", "后测{}"),
    ],
)
def test_headings_give_the_occasions(X, q, earlier, later):
    def headed(scores, heading):
        return scores.set_axis([heading.format(n) for n in range(1, 13)], axis=1)

    wide = pd.concat([headed(1 - X, later), headed(X, earlier)], axis=1).sort_index(axis=1)
    job = Job(wide, q, occasions="headings")
    np.testing.assert_array_equal(job.cleaned.responses[job.design.occasions.codes == 0], X)


def test_a_series_goes_by_its_index():
    X, q = table("series_by_position", index_col=None), table("series_by_position", "q")
    model = qml.GDINA(q, n_init=1, diagnosis="plug_in").fit(X)
    expected = qml.mastery_differences(model, X, X["sex"])
    assert_frame_equal(qml.mastery_differences(model, X, X["sex"].sort_values()), expected)
    with pytest.raises(InputError, match="by its index"):
        qml.mastery_differences(model, X, X["sex"].set_axis(X.index + 1))
    # An array has no index, so that there the Series goes by position.
    mixed = X.sample(frac=1, random_state=0)
    by_position = Job(mixed[q.index].to_numpy(), q.to_numpy(), groups=mixed["sex"]).design.groups
    assert list(by_position) == mixed["sex"].tolist()


def test_a_mask_goes_by_its_index(X, q):
    X = X.reset_index(drop=True).astype(float)
    X.iloc[:10, :3] = np.nan
    model = qml.GDINA(q, "dina", n_init=1, diagnosis="plug_in")
    expected = model.fit(X, administered=X.notna()).predict_proba(X)
    assert_frame_equal(model.fit(X, administered=X.notna()[::-1]).predict_proba(X), expected)


@pytest.mark.parametrize("case", ["labels_as_numbers", "label_NA"])
def test_labels_stay_as_written(run, tmp_path, case):
    written = table(case, dtype=str, keep_default_na=False)["sex"]
    assert qml.read_responses(CASES / case / "responses.csv")["sex"].tolist() == written.tolist()
    assert run(case, f"fit responses.csv q.csv --group sex {QUICK}").status == 0
    rates = pd.read_csv(tmp_path / "out/group_rates.csv", dtype=str, keep_default_na=False)
    assert set(rates["group"]) == set(written) and rates["n_persons"].astype(float).eq(40).all()


def test_na_among_other_words_is_no_group(command, save, X, q):
    responses = save(X.assign(sex=["NA", "NA", *["girl", "boy"] * 19]).to_csv())
    result = command("fit", responses, save(q.to_csv(), "q.csv"), "--group", "sex")
    assert "has no label for person 'p00', 'p01'" in refusal(result)


def test_tags_that_are_spelled_alike_are_merged(command, save, X, q):
    tags = [
        "Whole numbers",
        "whole_numbers",
        "Ratio, rate",
        "ratio rate",
        "C",
        "C++",
        "1.12",
        "11.2",
    ]
    tags += ["Fraction", "Fractions"]
    q = pd.DataFrame(np.eye(10, dtype=int)[[*range(10), 0, 1]], q.index, tags)
    with pytest.warns(DataWarning, match="'whole_numbers' as 'Whole numbers'"):
        cleaned = qml.clean(X, q)
    assert list(cleaned.q_matrix) == [tags[0], tags[2], *tags[4:]]
    assert cleaned.q_matrix.sum().tolist()[:2] == [4, 2]
    assert "were merged" in cleaned.log["reason"].iloc[0]
    printed = command("check", save(X.to_csv()), save(q.to_csv(), "q.csv")).out
    assert "were merged" in printed and "kept apart: ('Fraction', 'Fractions')." in printed


def test_topics_of_timss(data_folder):
    with pytest.warns(DataWarning, match="were merged"):
        q = qml.read_q_matrix(data_folder("timss07_g8_rus") / "q_matrix_topic.csv")
    alike = qml.check_q_matrix(q).set_index("check").loc["names", "message"]
    assert (q.shape[1], alike.count("(")) == (39, 7)


@pytest.mark.parametrize("q_file", ["q.csv", "q_full_headings.csv"])
def test_titles_and_quarter_points_in_headings(run, q_file):
    result = run("gradescope_points", f"check responses.csv {q_file}")
    assert_reads_as_clean(result, "gradescope_points", scale=4)


@pytest.mark.parametrize(
    "heading",
    ["{} (2 points)", "{} - Add [max 2]", "{}. Add (2分)", "{} /2.00", "{} Add (out of 2)"],
)
def test_points_in_other_words(X, q, heading):
    items = [f"{n // 3 + 1}{'abc'[n % 3]}" for n in range(12)]
    scores = X + X[::-1].to_numpy() / 4
    headed = scores.set_axis([heading.format(item) for item in items], axis=1)
    job = Job(headed, q.set_axis(items), "gdina")
    np.testing.assert_array_equal(job.cleaned.responses, scores)
    assert job.estimator.max_score == [2] * 12


def test_shares_of_the_points_fit_as_the_points_do():
    X, q = table("stray_score", index_col=None)[1:200], table("stray_score", "q")
    points, shares = (
        qml.GDINA(q, "dina", max_score=top, n_init=1, diagnosis="plug_in").fit(scores)
        for top, scores in ((3, X), (1, X / 3))
    )
    assert_frame_equal(shares.predict_proba(X[:5] / 3), points.predict_proba(X[:5]))
    with pytest.raises(InputError, match="Round them"):
        qml.clean(X.assign(Item1=np.linspace(0, 1, len(X))), q, max_score=3)


def test_a_highest_score_of_one_is_a_binary_test(X, q):
    assert Job(X, q, "gdina", max_score=1).is_binary
    assert not Job(X / 2, q, "gdina", max_score=1).is_binary


def test_codes_that_share_a_score(run, command, tmp_path):
    case = "two_digit_partial_credit"
    line = "responses.csv q.csv --key key.csv --missing 9,99 --wrong 70,79 --max-score 2"
    message = refusal(run(case, f"check {line}"))
    assert "--recode" in message and "--missing" not in message
    assert "a score from 0" in refusal(run(case, f"check {line} --recode 20"))
    line += " --recode 20=2,21=2,10=1,11=1"
    assert_reads_as_clean(run(case, f"check {line}"), case)
    cleaned = run(case, f"fit {line} {QUICK}").table("mastery").filter(like="_probability")
    scored = command("score", tmp_path / "out/model.skops", "responses.csv").out
    assert_frame_equal(pd.read_csv(io.StringIO(scored), index_col=0)[cleaned.columns], cleaned)


def test_a_stray_score_is_named_but_not_saved():
    X, q = table("stray_score", index_col=None), table("stray_score", "q")
    cleaned = qml.clean(X, q, max_score=3)
    (stray,) = cleaned.log.query("gate == 'stray scores'").itertuples()
    assert stray.name == "Item1" and "3 for person 0 (row 1)" in stray.reason
    assert "stray scores" not in set(cleaned.data.cleaner.log_["gate"])
    X.iloc[0, 0] = 2  # the next step up, which the best pupil alone may well reach
    assert "stray scores" not in set(qml.clean(X, q, max_score=3).log["gate"])


def test_chance_agreement_is_no_duplicate():
    X, q = table("sparse_false_duplicates"), table("sparse_false_duplicates", "q")
    assert "duplicated items" not in set(qml.clean(X, q).log["gate"])


def test_scoring_a_log_that_lacks_items(run, command, tmp_path, save):
    assert run("score_partial_log", "fit log.csv q.csv").status == 0
    model = tmp_path / "out/model.skops"
    both = pd.read_csv(io.StringIO(command("score", model, "next.csv").out), index_col=0)
    log = table("score_partial_log", "next")
    assert both["n_answers"].to_dict() == log.index.value_counts().to_dict() and len(both) == 2
    result = command("score", model, save(log.loc["p3"].to_csv() + "p3,I999,1\n"))
    assert "no item 'I999'" in result.err
    alone = pd.read_csv(io.StringIO(result.out), index_col=0)
    assert_frame_equal(alone[both.columns], both.loc[["p3"]])


def test_an_item_without_a_column_was_not_given(X, q):
    model = qml.GDINA(q, "dina", n_init=1, diagnosis="plug_in").fit(X)
    with pytest.warns(DataWarning, match="lack item 'Q4'"):
        found = qml.diagnose(model, X.iloc[:, :3])
    expected = model.predict_proba(X.iloc[:, :3].reindex(columns=X.columns))
    np.testing.assert_allclose(found.filter(like="_probability"), expected)


def test_raw_sheet_of_a_quiz_platform(run):
    line = "check responses.xlsx q.csv"
    assert "--long" in refusal(run("kahoot_raw", line))
    result = run("kahoot_raw", f"{line} --long 'Player,Question Number,Correct'")
    assert_reads_as_clean(result, "kahoot_raw")


def test_sequences_ask_for_a_row_for_each_answer(run, save):
    message = refusal(run("four_line_sequences", "check responses.csv q.csv"))
    assert "a row for each answer" in message
    with pytest.raises(InputError, match="3 lines for each person"):
        qml.read_responses(save("3\n7,8,9\n1,0,1\n4\n7,9,8,8\n0,0,1,1\n"))


def test_tags_that_are_paths(run):
    assert "keep one level of the tree" in refusal(run("tag_paths", "check responses.csv q.csv"))
    assert run("tag_paths", "check responses.csv clean_q_matrix.csv").status == 0


@pytest.mark.parametrize("results", [[0, 0], [1, 0]])
def test_a_stored_zero_is_no_result(tmp_path, results):
    with xlsxwriter.Workbook(path := tmp_path / "marked.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["id", "Q1", "Q2", "Total"])
        for row, (name, result) in enumerate(zip(["Li\r\nNa", "Bo"], results, strict=True), 1):
            sheet.write_row(row, 0, [name, 1, None, "=B2+C2"])
            sheet.write_formula(row, 2, "=IF(ROW()=2,1,0)", value=result)
    if any(results):
        assert qml.read_responses(path)["Q2"].to_dict() == {"Li\nNa": 1, "Bo": 0}
    else:
        with pytest.raises(InputError, match=r"Row 2 .* formula"):
            qml.read_responses(path)


def test_json_lines_keep_nested_names_and_long_ids(save):
    ids = [90071992547409921, 90071992547409922, None]
    lines = (json.dumps({"id": n, "pre": {"Q1": 0}, "post": {"Q1": 1}}) for n in ids)
    found = qml.read_responses(save("\n".join(lines), "answers.jsonl"))
    assert found.index.tolist() == [*map(str, ids[:2]), ""] and list(found) == ["pre.Q1", "post.Q1"]


def test_a_guessed_encoding_is_logged(command, save, X, q):
    responses = save(X.assign(姓名="王小明", 班级="七年级一班").to_csv(), encoding="gbk")
    files = responses, save(q.to_csv(), "q.csv")
    assert command("check", *files).out.lower().count("was read as gb") == 1
    assert "was read as" not in command("check", *files, "--encoding", "gbk").out


@pytest.mark.parametrize("row", [0, 39])
def test_a_cell_may_hold_an_essay(save, X, row):
    essays = ["short"] * len(X)
    essays[row] = "It was, he said, a long day. " * 10_000
    found = qml.read_responses(save(X.assign(essay=essays).to_csv()))
    np.testing.assert_array_equal(found[X.columns], X)


def test_check_holds_each_item_to_its_own_highest_score(run):
    result = run("stray_score", "check responses.csv q.csv --max-score 1,2,3,1,2,3,3,1,2,1,2,3")
    assert "'Item1' is scored 0 to 1, but the responses hold 3" in refusal(result)
